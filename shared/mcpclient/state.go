package mcpclient

// State is what is known about speaking to a server. The zero State is nothing.
type State struct {
	Revision  string `json:"revision,omitzero"`
	Stateful  bool   `json:"stateful,omitzero"` // It hands out session ids.
	SessionID string `json:"session_id,omitzero"`
	Cookies   string `json:"cookies,omitzero"` // Those that were set in the session, as a Cookie header.

	// Called says that a tool was called in the session, so the server may remember something in it.
	Called bool `json:"called,omitzero"`
	Loss   Loss `json:"loss,omitzero"`

	// OwnTools says that the tools have changed during a call in the session. The change may be for
	// this session alone, as when a call turns on a set of tools, so it shares no cached list with others.
	OwnTools bool `json:"own_tools,omitzero"`

	Elicitation Modes    `json:"elicitation,omitzero"` // What the session's handshake declared.
	Standing    Standing `json:"standing,omitzero"`
}

func (s State) modern() bool { return s.Revision == modernRevision }

// A Loss says that a session in which a tool had been called is gone. Whoever made those calls still
// counts on what they set up, such as a selected project. So no privileged call is made while it is in force.
type Loss string

// The stages of a loss. It is in force in all but NoLoss.
const (
	NoLoss     Loss = ""
	LossUntold Loss = "untold" // No answer has said so yet.
	LossTold   Loss = "told"   // An answer has said so, and its reader may not have seen it yet.
)

// liveState is a session's State while it is in use. Its cookies are in the jar, and not in State.Cookies.
// Each session has a jar of its own, so a late reply in an old session cannot set a cookie in the new one.
type liveState struct {
	State
	jar *jar
}

// State returns what to store in order to resume the session. It holds no credential.
func (s *Session) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.state.State
	state.Cookies = s.state.jar.storable(s.mask())
	if s.mask().Text(state.SessionID) != state.SessionID { // The id repeats a credential, so it cannot be kept.
		return state.Gone()
	}
	return state
}

// Gone returns what is left of a State once its session has ended.
func (s State) Gone() State {
	left := State{Revision: s.Revision, Stateful: s.Stateful, Loss: s.Loss}
	if s.Called {
		left.Loss = LossUntold
	}
	return left
}

// Used reports whether this Session, and not an earlier one that it goes on from, has called a tool.
func (s *Session) Used() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}

// LiftLoss lets privileged calls through again, if an answer has told of the loss.
// Call it once no call is left that was chosen before that answer could be read.
func (s *Session) LiftLoss() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Loss == LossTold {
		s.state.Loss = NoLoss
		s.lifted = true
	}
}

// RestoreLoss undoes LiftLoss. It is for when the answer that told of the loss has been thrown away.
func (s *Session) RestoreLoss() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifted {
		s.state.Loss = LossUntold
	}
}

// noteAnswer records what became of a call in the session that had a State.
func (s *Session) noteAnswer(in State, answer Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answer.SessionLost && s.state.Loss == LossUntold {
		s.state.Loss = LossTold
	}
	if in.SessionID == "" || answer.Failure != nil && !answer.Failure.reachedTool() {
		return
	}
	s.used = true
	if in.SessionID == s.state.SessionID {
		s.state.Called = true
	} else if s.state.Loss == NoLoss { // Another call found the session gone, and did not know of this one.
		s.state.Loss = LossUntold
	}
}
