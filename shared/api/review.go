package api

import "cmp"

// OnChange is what a change to a reviewed server's tools stops. Until somebody chooses, it is empty.
type OnChange string

// The choices.
const (
	OnChangeServer OnChange = "server" // The server becomes unknown.
	OnChangeTool   OnChange = "tool"   // The server keeps its state, and the new and changed tools are held.
)

// MarshalText spells out the default.
func (o OnChange) MarshalText() ([]byte, error) { return []byte(cmp.Or(o, OnChangeServer)), nil }

// A ServerReview is what a person last said of a server's definitions. It outlasts a change to them, so that
// the unchanged tools can be told from the others, and so that it can hold again if the change is undone.
type ServerReview struct {
	TrustState     TrustState `json:"trust_state" enum:"approved,unsigned"`
	CapabilityHash string     `json:"capability_hash"`
	Generation     int        `json:"generation"`

	CoversContent bool `json:"covers_content,omitzero" doc:"Without this it is older than the discovery of content, which is then held and does not end it."`
	FirstAskedIn  int  `json:"first_asked_in,omitzero" doc:"For such a review, the generation in which content was first asked for. Tools that were new in it are held too."`
}

// BeginReview has the server's state, if it is a reviewed one, stand for the definitions that it has now.
// Any other state ends the last review for good.
func (s *Server) BeginReview() {
	s.Review, s.HeldTools = nil, 0
	if s.TrustState.Reviewed() {
		s.Review = &ServerReview{
			TrustState: s.TrustState, CapabilityHash: s.CapabilityHash, Generation: s.Generation,
			CoversContent: s.ContentAsked,
		}
	}
}

// Holds reports whether the server is reviewed, but a definition that was stored in some generation is not.
// A server that was reviewed in format 1 has no Review until its tools change.
func (s *Server) Holds(generation int) bool {
	reviewed := s.Generation
	if s.Review != nil {
		reviewed = s.Review.Generation
	}
	return s.TrustState.Reviewed() && generation > reviewed
}

// TrustOf returns the trust state of a tool whose definition was stored in some generation.
func (s *Server) TrustOf(generation int) TrustState {
	if s.Holds(generation) {
		return TrustUnknown
	}
	return s.TrustState
}

// AwaitsReview reports whether the server is unknown, or has kept its trust through a change that nobody has reviewed.
func (s Server) AwaitsReview() bool {
	return s.TrustState == TrustUnknown || s.TrustState.Reviewed() && s.ChangeFinding != ""
}
