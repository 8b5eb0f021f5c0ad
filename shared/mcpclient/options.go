package mcpclient

import (
	"context"
	"maps"
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

// Options are what a call carries besides its arguments.
// The zero Options are those of a caller that can answer nothing.
type Options struct {
	Meta       rawjson.Object // The client's _meta, from ForeignMeta.
	Trace      Trace
	OnProgress func(Progress) // If it is set, the call asks for reports.

	// Modes are the elicitations that the caller can put to a person.
	Modes Modes
	// Ask is set if the caller can do that while the call goes on, which is the only way to answer an older server.
	// It must return once its context ends. Its error says why there is no answer, in words for a model.
	Ask func(context.Context, Elicitation) (InputResponse, error)
	// NobodyToAsk says why a caller has neither Modes nor Ask, if its client is not the reason. Only the gate sets it.
	NobodyToAsk error

	// Responses and State make the call the continuation of one that ended with InputRequired. Only the gate sets them.
	Responses map[string]InputResponse
	State     rawjson.Value
}

// addTo returns a call's params with what the options add to them.
func (o *Options) addTo(params rawjson.Object) rawjson.Object {
	params = slices.Clone(params)
	meta := append(slices.Clone(o.Meta), o.Trace.meta()...)
	if o.OnProgress != nil {
		meta.Set("progressToken", rawjson.String("call"))
	}
	if len(meta) > 0 {
		params.Set("_meta", meta.JSON())
	}
	var responses rawjson.Object
	for _, key := range slices.Sorted(maps.Keys(o.Responses)) {
		responses.Set(key, o.Responses[key].JSON())
	}
	if responses != nil {
		params.Set("inputResponses", responses.JSON())
	}
	if o.State != nil {
		params.Set("requestState", o.State)
	}
	return params
}

// ForeignMeta returns the members of a _meta that may cross the gateway, in either direction. It leaves out those
// that belong to one hop: the protocol's own, the gateway's, and trace context, which Trace carries once it is checked.
func ForeignMeta(meta rawjson.Value) rawjson.Object {
	members, _ := rawjson.Members(meta)
	return slices.DeleteFunc(members, func(m rawjson.Member) bool { return isOwnMeta(m.Name) })
}

// isOwnMeta ignores letter case, as some servers' decoders do.
func isOwnMeta(key string) bool {
	key = strings.ToLower(strings.ToUpper(key))
	prefix, _, hasPrefix := strings.Cut(key, "/")
	if !hasPrefix {
		return slices.Contains([]string{"progresstoken", traceParent, traceState}, key) ||
			strings.HasPrefix(key, clientName)
	}
	return slices.ContainsFunc(strings.Split(prefix, "."), func(label string) bool {
		return label == "modelcontextprotocol" || label == "mcp" || label == clientName
	})
}
