package toolbox

import (
	"context"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/classify"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/upstream"
)

// A Tool is one tool that a request's server lists.
type Tool struct {
	Alias    string // The name by which a model knows it.
	Deferred bool   // The model is shown it only once it has found it.

	server     *server
	definition *mcpclient.Tool

	// These are as the request began. They order the calls of a round and describe echoed ones, and decide none.
	key    string
	prefix string
	class  classify.Class
	flow   api.FlowFacts

	// These are what the request says about the tool.
	excluded bool
	ask      gate.Ask
}

// A Ref names a tool from one request to the next.
type Ref struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
}

// Ref returns the tool's Ref.
func (t *Tool) Ref() Ref { return Ref{t.server.Name, t.definition.Name} }

// Privileged reports whether the tool can change anything.
func (t *Tool) Privileged() bool { return t.class.Privileged() }

// ForServer returns a model's arguments under the real names of the tool's properties, which are all that
// the gate, the caller and the server ever see.
func (t *Tool) ForServer(arguments string) (string, error) {
	adapted, err := t.definition.Adapted()
	if err != nil { // The model was shown no other names.
		return arguments, nil
	}
	return adapted.ForServer(arguments)
}

// ForModel is the reverse of ForServer.
func (t *Tool) ForModel(arguments string) string {
	adapted, err := t.definition.Adapted()
	if err != nil {
		return arguments
	}
	return adapted.ForModel(arguments)
}

// Call returns a call of the tool, for the gate to decide.
func (t *Tool) Call(caller *auth.Caller, arguments string, exposure conversation.Exposure) gate.Call {
	return gate.Call{
		Kind: gate.ToolCall, Door: api.DoorChat, Caller: caller, Server: &t.server.Server, Tool: t.definition,
		Arguments: []byte(arguments), Operation: gate.Invoke, Exposure: exposure, Excluded: t.excluded, Ask: t.ask,
	}
}

// Source returns what to store with one of the tool's results.
func (t *Tool) Source() *gate.Source { return new(t.server.Source(t.definition.Name, t.class)) }

// Session returns the session in which the tool is called.
func (t *Tool) Session() *mcpclient.Session { return t.server.Session }

// Elicitation returns the kinds of question that the caller can answer for the tool's server.
func (t *Tool) Elicitation() mcpclient.Modes { return t.server.spec.Answers.Modes }

// Optional reports whether the request goes on without the tool's server.
func (t *Tool) Optional() bool { return t.server.spec.Optional }

// Unconnected returns the error of a call's failure that the owner's consent would mend, and nil for any other.
func (t *Tool) Unconnected(failure *mcpclient.Failure) *upstream.Unconnected {
	return t.server.Unconnected(failure)
}

// Disconnected returns that error for a call whose connection the gate has found revoked.
func (t *Tool) Disconnected() *upstream.Unconnected { return t.server.Disconnected() }

// NoteFailure notes a call's failure. It returns an error if that ends the
// request, because the server cannot be reached or refuses the credential.
func (t *Tool) NoteFailure(ctx context.Context, failure *mcpclient.Failure) error {
	t.server.NoteFailure(ctx, failure)
	if failure.Delivered() || failure.Fault == mcpclient.SessionLost || t.Optional() {
		return nil
	}
	return t.server.Refusal(failure)
}
