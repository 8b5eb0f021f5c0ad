package mcpclient

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/tunnel"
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

	status    int       // The HTTP status, if there was one.
	rpc       *rpcError // The server's own error, if it sent one.
	challenge challenge // What it said of the credential that it wants.
	revisions []string  // Those that it named when it refused ours.
	foreign   bool      // Its reply does not look like MCP.
	noToken   error     // Why there was no token to send, or no new one.
	scopes    []string  // Those that the server asked for, if it said that the token lacks one.
}

func (f *Failure) Error() string { return f.text }

func fail(fault Fault, format string, args ...any) *Failure {
	return &Failure{Fault: fault, text: fmt.Sprintf(format, args...)}
}

// NoToken is the failure of a request that was not sent, for want of a credential.
func NoToken(why error, refused bool) *Failure {
	failure := &Failure{Fault: Unreachable, text: whyNoToken(why), noToken: why}
	if refused {
		failure.Fault = Unauthorized
	}
	return failure
}

// TokenError returns why there was no token to send, or none to replace a refused one. It is nil for other failures.
func (f *Failure) TokenError() error { return f.noToken }

// WantedScopes returns the scopes that the server named in refusing a token for its scope. It has not acted.
func (f *Failure) WantedScopes() []string { return f.scopes }

func networkFailure(err error, connected bool) *Failure {
	fault := Unreachable
	if _, refused := errors.AsType[*egress.Refusal](err); refused {
		fault = Refused
	} else if connected {
		fault = Lost
	}
	if failure, ok := errors.AsType[*tunnel.Failure](err); ok {
		return fail(fault, "%.500s", failure.Text)
	}
	return fail(fault, "%s", egress.Describe(err))
}

// Delivered reports whether the server may have taken the request up.
func (f *Failure) Delivered() bool { return f.Fault == Rejected || f.Fault == Lost }

// reachedServer reports whether the request got as far as the server, or something in front of it.
func (f *Failure) reachedServer() bool { return f.Delivered() || f.status != 0 }

var aboutMethod = regexp.MustCompile(`(?i)(unknown|unsupported) method|method not (found|supported|implemented)`)

// namesNoMethod reports whether the server's error is that it does not have the request's method.
func (f *Failure) namesNoMethod() bool {
	return f.rpc != nil && (f.rpc.Code == codeMethodNotFound || aboutMethod.MatchString(f.rpc.Message))
}

// lacksMethod reports whether the server has plainly said that it does not have the request's method.
func (f *Failure) lacksMethod() bool {
	if f.rpc != nil {
		return f.namesNoMethod()
	}
	statuses := []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	return slices.Contains(statuses, f.status) || aboutMethod.MatchString(f.text)
}

// refusesMessage reports whether the server objects to the message itself, and not to its sender or the moment.
func (f *Failure) refusesMessage() bool {
	return f.lacksMethod() || f.Fault == Rejected && f.status != http.StatusTooManyRequests
}

var aboutSession = regexp.MustCompile(`(?i)\bsession|not initiali[sz]ed`)

// blamesSession reports whether the server's error may mean that it has forgotten the session, whatever its status.
func (f *Failure) blamesSession() bool {
	return f.rpc != nil && aboutSession.MatchString(f.rpc.Message)
}

// endsSession reports whether the failure is the 404 of a session that has ended, and cannot be a tool's own error.
func (f *Failure) endsSession() bool {
	return f.status == http.StatusNotFound && (f.rpc == nil || f.blamesSession() || f.namesNoMethod())
}

// refusesOnlyPing reports whether a failed ping has shown that its session is there.
func (f *Failure) refusesOnlyPing() bool {
	return f.Fault == Rejected && f.status == http.StatusOK && !f.blamesSession()
}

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

	informal bool // It does not have JSON-RPC's form, and Data holds all of it.
}

// UnmarshalJSON takes any value, so that a server's answer is not lost for the form of its error.
func (e *rpcError) UnmarshalJSON(data []byte) error {
	type formal rpcError
	if json.Unmarshal(data, (*formal)(e), rawjson.Lenient) != nil || e.Code == 0 && e.Message == "" {
		*e = rpcError{Data: slices.Clone(data), informal: true}
	}
	return nil
}

const (
	codeMethodNotFound     = -32601
	codeUnsupportedVersion = -32022
)
