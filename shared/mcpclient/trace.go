package mcpclient

import (
	"net/http"
	"regexp"
	"strings"

	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
)

// The names of W3C trace context, both as HTTP headers and in _meta.
const (
	traceParent = "traceparent"
	traceState  = "tracestate"

	maxTraceStateBytes = 512 // What the standard asks everybody to pass on.
)

var (
	traceParentForm = regexp.MustCompile(`^00-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}$`)
	traceEntryForm  = regexp.MustCompile(`^[ \t]*([a-z0-9][a-z0-9_*/@-]*=[\x20-\x2b\x2d-\x3c\x3e-\x7e]+)?[ \t]*$`)
)

// A Trace is the caller's trace context. The gateway makes no spans, so it goes to the server as it came.
type Trace struct{ parent, state string }

// TraceIn returns the trace context in a request's headers. It is zero if there is none that is valid.
func TraceIn(h http.Header) Trace {
	return newTrace(strings.Join(h.Values(traceParent), ","), strings.Join(h.Values(traceState), ","))
}

// TraceInMeta is TraceIn for a request's _meta.
func TraceInMeta(meta rawjson.Value) Trace {
	members, _ := rawjson.MembersInPlace(meta)
	return newTrace(members.Text(traceParent), members.Text(traceState))
}

// newTrace drops what is not valid, as the standard asks, and refuses nothing.
func newTrace(parent, state string) Trace {
	ids := traceParentForm.FindStringSubmatch(parent)
	if ids == nil || strings.Trim(ids[1], "0") == "" || strings.Trim(ids[2], "0") == "" {
		return Trace{}
	}
	if !fitTraceState(state) {
		state = ""
	}
	return Trace{parent, strings.TrimSpace(state)}
}

func fitTraceState(state string) bool {
	if len(state) > maxTraceStateBytes {
		return false
	}
	for entry := range strings.SplitSeq(state, ",") {
		if !traceEntryForm.MatchString(entry) {
			return false
		}
	}
	return len(inspect.Arguments(rawjson.String(state)).Credentials) == 0
}

func (t Trace) meta() (members rawjson.Object) {
	t.each(func(name, value string) { members.Set(name, rawjson.String(value)) })
	return members
}

func (t Trace) each(set func(name, value string)) {
	if t.parent != "" {
		set(traceParent, t.parent)
	}
	if t.state != "" {
		set(traceState, t.state)
	}
}
