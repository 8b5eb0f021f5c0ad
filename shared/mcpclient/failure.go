package mcpclient

import (
	"errors"
	"fmt"
	"net/http"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

// A Fault says how far a failed request got.
type Fault int

// After any fault but Lost, the server has not acted on the request, or has
// said that it failed.
const (
	Refused      Fault = iota + 1 // The egress guard does not allow the URL.
	Unreachable                   // The request was not delivered.
	Unauthorized                  // The server refused the credentials.
	Rejected                      // The server answered with an error.
	Lost                          // The request may have arrived, and no answer can be read.
	SessionLost                   // The request was not sent, because a Loss is in force.
)

// A Failure is why a request has no result. Its text is safe to show, and
// continues a sentence about the server: "it refused the connection".
type Failure struct {
	Fault Fault
	text  string

	status int       // The HTTP status, if there was one.
	rpc    *rpcError // The server's own error, if it sent one.
}

func (f *Failure) Error() string { return f.text }

func fail(fault Fault, format string, args ...any) *Failure {
	return &Failure{Fault: fault, text: fmt.Sprintf(format, args...)}
}

// NoToken is the failure of a request that was not sent, for want of a credential.
func NoToken(why error, refused bool) *Failure {
	if refused {
		return fail(Unauthorized, "%v", why)
	}
	return fail(Unreachable, "%v", why)
}

func networkFailure(err error, connected bool) *Failure {
	fault := Unreachable
	if _, refused := errors.AsType[*egress.Refusal](err); refused {
		fault = Refused
	} else if connected {
		fault = Lost
	}
	return fail(fault, "%s", egress.Describe(err))
}

// Delivered reports whether the server may have taken the request up.
func (f *Failure) Delivered() bool { return f.Fault == Rejected || f.Fault == Lost }

// reachedTool reports whether the server may have handed the call to its tool, or the tool itself failed.
func (f *Failure) reachedTool() bool {
	return f.Fault == Lost || f.Fault == Rejected && f.status < http.StatusBadRequest
}

// Stale reports whether the failure casts doubt on what is cached about the server.
func (f *Failure) Stale() bool {
	if f.Fault == SessionLost {
		return false
	}
	return !f.Delivered() || f.status == http.StatusBadRequest || f.status == http.StatusNotFound
}

type rpcError struct {
	Code    int64         `json:"code"`
	Message string        `json:"message"`
	Data    rawjson.Value `json:"data,omitzero"`
}

const (
	codeMethodNotFound     = -32601
	codeUnsupportedVersion = -32022
)
