package mcpclient

import (
	"sync/atomic"

	"toolgate/shared/rawjson"
)

// A declaration is what a server has said of itself, in its answer to initialize or to server/discover.
type declaration struct {
	noTools      bool // It has given its capabilities, and tools are not among them.
	resources    bool
	prompts      bool
	instructions rawjson.Value
}

// declared holds a session's latest declaration.
type declared struct{ atomic.Pointer[declaration] }

// declaration returns the zero value for a session that went on from an earlier one without a handshake.
func (s *Session) declaration() declaration {
	if latest := s.declared.Load(); latest != nil {
		return *latest
	}
	return declaration{}
}

// noteCapabilities reads the answer to initialize or to server/discover.
func (s *Session) noteCapabilities(result rawjson.Object) {
	capabilities, _ := rawjson.Members(result.Get("capabilities"))
	declares := func(name string) bool { return !rawjson.Absent(capabilities.Get(name)) }
	s.declared.Store(&declaration{
		noTools: !declares("tools"), resources: declares("resources"), prompts: declares("prompts"),
		instructions: result.Get("instructions"),
	})
}
