package tunnel

import (
	"fmt"
	"net/http"
	"strings"
)

// A Request is what a door asks of a connector. It names a server, and has no place for a URL or a command.
type Request struct {
	Server    string      `json:"server"`
	Method    string      `json:"method"`
	Header    http.Header `json:"header"`
	TimeoutMS int64       `json:"timeout_ms"` // How long the door waits for the whole reply.
	Body      []byte      `json:"-"`
}

// A Part is the next piece of a reply. One that is empty says only that the connector still waits for its server.
type Part struct {
	Status  int         `json:"status,omitzero"` // One part has it, with the Header, before or with the first Body.
	Header  http.Header `json:"header,omitempty"`
	Body    []byte      `json:"-"`
	End     bool        `json:"end,omitzero"`
	Failure *Failure    `json:"failure,omitzero"` // It ends the reply too.
	From    string      `json:"from"`             // The connector's id.
}

// A Failure is why an exchange has no reply, or only a piece of one.
type Failure struct {
	// Text is safe to show, and continues a sentence about the server: "its program could not be started".
	Text string `json:"text"`
	// NotSent says that the server has not had the request, and never will.
	NotSent bool `json:"not_sent,omitzero"`
}

func (f *Failure) Error() string { return f.Text }

// NotSent returns the Failure of a request that the server has not had, and never will.
func NotSent(format string, args ...any) *Failure {
	return &Failure{Text: fmt.Sprintf(format, args...), NotSent: true}
}

// Lost returns the Failure of a request that the server may have had.
func Lost(format string, args ...any) *Failure { return &Failure{Text: fmt.Sprintf(format, args...)} }

// SessionHeader holds the id of an MCP session.
const SessionHeader = "Mcp-Session-Id"

// JoinSession returns the id by which the gateway knows a session. It names the connector, where the session stays.
func JoinSession(connectorID, serversID string) string { return connectorID + "." + serversID }

// SplitSession is the inverse of JoinSession.
func SplitSession(id string) (connectorID, serversID string) {
	connectorID, serversID, _ = strings.Cut(id, ".")
	return connectorID, serversID
}
