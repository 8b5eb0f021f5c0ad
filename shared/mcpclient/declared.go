package mcpclient

import (
	"sync/atomic"

	"toolgate/shared/rawjson"
)

// declared is what a server has said of itself, in its answer to initialize or to server/discover.
type declared struct {
	noTools atomic.Bool // It has given its capabilities, and tools are not among them.
	content atomic.Bool // Resources or prompts are.
}

// noteCapabilities reads the answer to initialize or to server/discover.
func (s *Session) noteCapabilities(result rawjson.Object) {
	capabilities, _ := rawjson.Members(result.Get("capabilities"))
	declares := func(name string) bool { return !rawjson.Absent(capabilities.Get(name)) }
	s.declared.noTools.Store(!declares("tools"))
	s.declared.content.Store(declares("resources") || declares("prompts"))
}
