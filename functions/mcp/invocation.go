package mcp

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
)

const maxMetaBytes = 64 << 10

// An invocation is a client's request that goes through the gate.
type invocation struct {
	kind      gate.Kind
	name      string // As the client wrote it.
	key       string // The registry's, for any kind but a tool call, whose name gives it.
	arguments rawjson.Value
	request   sdk.Request

	// visit.answer fills in the rest.
	ctx       context.Context // It ends if the client cancels the request.
	reply     context.Context // The SDK's, by which it finds the request's stream.
	scope     func() string   // What a repeat must have in common with the request. See elicitationID.
	meta      rawjson.Value
	responses rawjson.Object // Its inputResponses.
	state     string         // Its requestState.
	modes     mcpclient.Modes
	continues *continuation // Set if it answers a server.
}

// readParams completes an invocation from its params as they came, because the SDK's types round large numbers.
func (v *visit) readParams(in *invocation) error {
	raw := v.message.Get("params")
	if raw == nil { // It is one of a batch.
		var err error
		if raw, err = json.Marshal(in.request.GetParams()); err != nil {
			return err
		}
	}
	params, _ := rawjson.MembersInPlace(raw)
	in.meta = params.Get("_meta")
	if len(in.meta) > maxMetaBytes {
		return invalidParams(fmt.Sprintf("_meta is past the limit of %d KB.", maxMetaBytes>>10))
	}
	in.responses, _ = rawjson.MembersInPlace(params.Get("inputResponses"))
	in.state = params.Text("requestState")
	in.modes = v.modesOf(in.meta)
	kind, name, arguments := in.kind, in.name, in.arguments
	in.scope = func() string { // A client need not spell the arguments alike when it repeats them.
		return fmt.Sprintf("%s %q %q %q %s", kind, v.conversation.Name, v.server, name, rawjson.Canonical(arguments))
	}
	return nil
}

func invalidParams(message string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
}

// modesOf returns the elicitations that the client can be asked in answer to a request with this _meta.
func (v *visit) modesOf(meta rawjson.Value) mcpclient.Modes {
	if v.revision >= modern {
		members, _ := rawjson.MembersInPlace(meta)
		declared := elicitationsIn(members.Get(sdk.MetaKeyClientCapabilities))
		return mcpclient.Modes{Forms: declared.Forms, Links: declared.Links}
	}
	declared := v.session.Elicits()
	return mcpclient.Modes{
		Forms: declared.Forms && v.revision >= withForms,
		Links: declared.Links && v.revision >= withURLElicitation,
	}
}

// options returns what the invocation carries to its server besides its arguments.
func (v *visit) options(in invocation) mcpclient.Options {
	options := mcpclient.Options{
		Meta: mcpclient.ForeignMeta(in.meta), Trace: cmp.Or(mcpclient.TraceInMeta(in.meta), v.trace),
		OnProgress: v.progressRelay(in),
	}
	switch {
	case v.revision >= modern:
		options.Modes = in.modes
	case v.stream != nil:
		options.Modes, options.Ask = in.modes, v.askOnStream
	}
	return options
}

// progressRelay returns what passes a server's progress on to the client, or nil if it takes none.
func (v *visit) progressRelay(in invocation) func(mcpclient.Progress) {
	token := in.request.GetParams().GetMeta()["progressToken"]
	session, isServers := in.request.GetSession().(*sdk.ServerSession)
	if token == nil || !v.streams || !isServers {
		return nil
	}
	return func(p mcpclient.Progress) {
		progress := &sdk.ProgressNotificationParams{
			ProgressToken: token, Progress: p.Done, Total: p.Total, Message: p.Message,
		}
		_ = session.NotifyProgress(in.reply, progress) // A client that has gone needs no report.
	}
}

// addServerMeta puts what a server's result has in its _meta beside the gateway's own.
func addServerMeta(result sdk.Result, outcome *gate.Outcome) {
	if outcome.Result == nil {
		return
	}
	meta := sdk.Meta{}
	for _, member := range outcome.Result.Meta() {
		meta[member.Name] = member.Value
	}
	maps.Copy(meta, result.GetMeta())
	result.SetMeta(meta)
}
