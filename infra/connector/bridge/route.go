package bridge

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

// listen routes what the server sends until the link ends, and says why it has.
func (s *session) listen() error {
	for {
		data, err := s.link.receive()
		if err != nil {
			return err
		}
		messages, ok := parseMessages(data)
		if !ok && len(bytes.TrimSpace(data)) > 0 {
			s.log.output("skipped output that is not JSON-RPC", data)
		}
		for _, m := range messages {
			if s.hooks.toolDone != nil && s.endsToolCall(m) {
				s.hooks.toolDone()
			}
			s.route(m)
		}
	}
}

// endsToolCall reports whether a message is the response to a tool call, or to a forgotten call that may have been one.
func (s *session) endsToolCall(m message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.callWithID(m.id())
	return m.method() == "" && s.stage == toolCalled && (c == nil || c.method == methodCallTool)
}

// route puts a message of the server's into the reply that it belongs to.
func (s *session) route(m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch method := m.method(); {
	case method == "":
		s.routeResponse(m)
	case m.isRequest():
		s.routeRequest(m)
	case method == methodProgress:
		if c := s.callWithID(m.at("params", "progressToken")); c != nil && !rawjson.Absent(c.callerToken) {
			c.push(m.with(c.callerToken, "params", "progressToken"))
		}
	case method == methodCancelled:
		if c := s.closeQuestion(m.at("params", "requestId")); c != nil {
			c.push(m)
		}
	case changedList(method) != "":
		s.noteChange(changedList(method))
	default:
		if c := s.carrier(); c != nil {
			c.push(m)
		}
	}
}

func (s *session) callWithID(id rawjson.Value) *call {
	key := idKey(id)
	for _, c := range s.calls {
		if string(c.id) == key {
			return c
		}
	}
	return nil
}

func (s *session) routeResponse(m message) {
	// An error without an id may be about a notification, so it must not pass for the answer to a call that still runs.
	if rawjson.Absent(m.id()) {
		s.log.output("skipped a response without an id", m.JSON())
		return
	}
	c := s.callWithID(m.id())
	if c == nil {
		return
	}
	s.remove(c)
	s.touch()
	s.working.Store(true)
	if c.ctx.Err() == nil {
		s.pushChanges(c)
		c.push(m.with(c.callerID, "id"))
	}
}

// routeRequest passes a request on. If nobody is there to take it, the bridge answers, so that the server goes on.
func (s *session) routeRequest(m message) {
	if c := s.carrier(); c != nil && c.push(m) {
		c.questions = append(c.questions, idKey(m.id()))
		return
	}
	if m.method() == methodPing {
		s.sendOwn(newMessage(`"id":%s,"result":{}`, m.id()))
		return
	}
	s.sendOwn(errorMessage(m.id(), codeInvalidRequest, "The client can be asked only during a request of its own."))
}

// noteAnswer notes that the gateway has answered a request of the server's.
func (s *session) noteAnswer(id rawjson.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeQuestion(id)
}

// closeQuestion forgets a request of the server's, and returns the call that it went with, or nil.
func (s *session) closeQuestion(id rawjson.Value) *call {
	for _, c := range s.calls {
		if i := slices.Index(c.questions, idKey(id)); i >= 0 {
			c.questions = slices.Delete(c.questions, i, i+1)
			return c
		}
	}
	return nil
}

// carrier returns the call whose reply takes a message that names no call, or nil.
// In a shared process there is none, since any call could be another caller's.
//
// A link does not say which request caused a message. Servers take calls in order, and each asks one
// thing at a time. So it is the oldest call that has no question open, and a list only if there is no other.
func (s *session) carrier() *call {
	candidates := slices.DeleteFunc(s.awaited(), func(c *call) bool { return !c.takesMessages() })
	if s.shared || len(candidates) == 0 {
		return nil
	}
	unlikeliness := func(c *call) int {
		if strings.HasSuffix(c.method, "/list") {
			return math.MaxInt
		}
		return len(c.questions)
	}
	return slices.MinFunc(candidates, func(a, b *call) int { return cmp.Compare(unlikeliness(a), unlikeliness(b)) })
}

// takesMessages reports whether the call is more than the upkeep of its session, whose replies are only a response.
func (c *call) takesMessages() bool { return c.method != methodInitialize && c.method != methodPing }

// noteChange keeps the news that a list has changed until there is a response to send it with.
func (s *session) noteChange(list string) {
	// Before the first request, a change is only part of how every session starts.
	if s.stage != opened && !slices.Contains(s.changed, list) {
		s.changed = append(s.changed, list)
	}
}

// pushChanges gives a call the news that concerns it. The gateway would overlook it in another reply, such as a ping's.
func (s *session) pushChanges(c *call) {
	s.changed = slices.DeleteFunc(s.changed, func(list string) bool {
		concerns := c.method == methodCallTool || strings.HasPrefix(c.method, list+"/")
		return concerns && c.push(newMessage(`"method":"notifications/%s/list_changed"`, list))
	})
}

// changedList returns the list whose change a method announces, or "".
func changedList(method string) string {
	for _, list := range []string{"tools", "resources", "prompts"} {
		if method == "notifications/"+list+"/list_changed" {
			return list
		}
	}
	return ""
}
