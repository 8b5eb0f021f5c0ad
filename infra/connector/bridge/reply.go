package bridge

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
)

const (
	typeJSON        = "application/json"
	typeEventStream = "text/event-stream"
)

func newReply(status int, contentType string, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: body}
}

func emptyReply(status int) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}
}

func jsonReply(status int, m message) *http.Response {
	return newReply(status, typeJSON, io.NopCloser(bytes.NewReader(m.JSON())))
}

// asEvent returns JSON as an event of a stream.
func asEvent(data []byte) []byte {
	return slices.Concat([]byte("data: "), oneLine(data), []byte("\n\n"))
}

func isEventStream(resp *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return mediaType == typeEventStream
}

// A refusal is a reply whose status is no success. It travels as an error, and reaches the gateway as a reply.
type refusal struct {
	status int
	header http.Header
	body   []byte
}

func (r *refusal) Error() string { return fmt.Sprintf("it answered HTTP %d", r.status) }

func (r *refusal) reply() *http.Response {
	return &http.Response{StatusCode: r.status, Header: r.header.Clone(), Body: io.NopCloser(bytes.NewReader(r.body))}
}

// refuse returns a refusal of the bridge's own.
func refuse(status int, m message, code int, text string) *refusal {
	return &refusal{status, http.Header{"Content-Type": {typeJSON}}, errorMessage(m.id(), code, text).JSON()}
}

// noSuchSession tells the gateway that the request was not sent, and that it may open another session.
func noSuchSession(m message) *refusal {
	return refuse(http.StatusNotFound, m, codeInvalidRequest, "The session has ended.")
}

// needsSession refuses a message that has no session, for a server that shakes hands.
func needsSession(m message) *refusal {
	code := codeInvalidRequest
	if m.method() == methodDiscover {
		code = codeMethodNotFound
	}
	return refuse(http.StatusBadRequest, m, code, "This server needs a session. Send initialize first.")
}

// postedMessage returns the message of a request that must be a POST of one.
func postedMessage(r request) (message, error) {
	m, isMessage := parseMessage(r.body)
	switch {
	case r.method != http.MethodPost:
		return m, refuse(http.StatusMethodNotAllowed, m, codeInvalidRequest, "This server has no standing stream.")
	case !isMessage:
		return m, refuse(http.StatusBadRequest, m, codeInvalidRequest, "The body is not one JSON-RPC message.")
	}
	return m, nil
}
