// Package peers_test tests the gateway with what is on either side of it. A file's prefix says what that is:
//
//   - none: MCP servers and models that are odd, broken or past the gateway's limits
//   - providers: a strict stand-in for each model provider
//   - interop: programs that others wrote, such as MCP servers, the conformance suite, SDKs and agent frameworks
package peers_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

func TestMain(m *testing.M) { outside.MainUnlessShort(m) }

const (
	getTicket   = "desk__get_ticket"
	closeTicket = "desk__close_ticket"
	ticket      = `{"id":"T-1"}`
	oneCall     = "get_ticket " + ticket

	eventStream = "text/event-stream"
	plainJSON   = "application/json"
)

var (
	streamed = rig.Object{"stream": true, "stream_options": rig.Object{"include_usage": true}}
	unasked  = rig.Object{"require_approval": "never"}
)

// setUp returns a gateway, a helpdesk, and a model that reads one ticket.
func setUp(t *testing.T) (*rig.Rig, *rig.Server) {
	t.Helper()
	r := rig.New(t)
	r.Model.Plays(rig.Use(getTicket, ticket))
	return r, r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
}

// ask returns a request that names the server.
func ask(s *rig.Server, fields ...rig.Object) rig.Object {
	return rig.Ask("Go on.", s.Entry(fields...))
}

// each runs the cases side by side.
func each[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// lastResult returns the latest tool result that the model was shown.
func lastResult(r *rig.Rig) string {
	results := append([]string{""}, r.Model.Last().Results()...)
	return results[len(results)-1]
}

// answers has a server give one result, as JSON text, to every request of a method.
func answers(s *rig.Server, method, result string) {
	s.On(method, func(w http.ResponseWriter, req rig.Request) { req.Respond(w, result) })
}

func count(s *rig.Server, method string) (n int) {
	for _, received := range s.Methods() {
		if received == method {
			n++
		}
	}
	return n
}

// socketBuffers is more than a sender can have written that its reader has not read.
const socketBuffers = 48 << 20

// flood writes head, and then unit again and again. It reports whether the
// reader hung up, having taken about limit bytes at most.
func flood(w io.Writer, head, unit string, limit int) bool {
	block := []byte(strings.Repeat(unit, 1+32<<10/len(unit)))
	_, err := io.WriteString(w, head)
	for sent := 0; err == nil && sent < limit+socketBuffers; sent += len(block) {
		_, err = w.Write(block)
	}
	return err != nil
}

// drop cuts the connection, or over HTTP/2 the stream.
func drop() { panic(http.ErrAbortHandler) }
