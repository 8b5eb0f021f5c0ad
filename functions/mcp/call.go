package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
	"toolgate/shared/web"
)

// maxFactsAge is how old a call's facts may be once its server is open. That
// takes two round trips to the tables and the vault, unless something holds them up.
const maxFactsAge = 100 * time.Millisecond

var errUnknownTool error = &jsonrpc.Error{
	Code:    jsonrpc.CodeInvalidParams,
	Message: "No registered tool has this name (UNKNOWN_TOOL). tools/list gives the names.",
}

// answerCall answers tools/call.
func (v *visit) answerCall(ctx context.Context, request *sdk.CallToolRequest) (sdk.Result, error) {
	if err := v.takeInputResponse(request.Params); err != nil {
		return nil, err
	}
	result, err := v.dispatch(ctx, request)
	if need, ok := errors.AsType[*connectionNeeded](err); ok && acceptedLink(request) && v.awaitConsent(ctx, need) {
		result, err = v.dispatch(ctx, request)
	}
	if need, ok := errors.AsType[*answerNeeded](err); ok {
		result, err = v.askUser(ctx, request, need)
	}
	if need, ok := errors.AsType[*connectionNeeded](err); ok {
		return v.askToConnect(request, need)
	}
	return result, err
}

func (v *visit) dispatch(ctx context.Context, request *sdk.CallToolRequest) (sdk.Result, error) {
	name, arguments := request.Params.Name, rawjson.Value(request.Params.Arguments)
	switch {
	case v.searches && name == searchTool:
		return v.search(arguments)
	case v.searches && name == callTool:
		return v.callFound(arguments, v.progressRelay(ctx, request))
	}
	return v.call(name, arguments, v.progressRelay(ctx, request))
}

// call calls a registered tool. It decides by the registry first, so that a call which is denied anyway
// reaches no server. Then it decides on the same facts with the tool as the server lists it now.
func (v *visit) call(name string, arguments rawjson.Value, onProgress func(mcpclient.Progress)) (sdk.Result, error) {
	key, err := v.keyOf(name)
	if err != nil {
		return nil, err
	}
	call := gate.Call{
		Kind: gate.ToolCall, Door: api.DoorMCP, Caller: v.caller, Conversation: v.conversation,
		Key: key, Arguments: arguments,
		Operation: gate.Invoke, Ask: gate.AskNever,
	}
	if len(call.Key) > api.MaxToolKeyBytes || name == "" {
		return nil, errUnknownTool
	}
	if rawjson.Absent(call.Arguments) {
		call.Arguments = []byte("{}")
	}
	facts, err := v.gate.Load(v.ctx, call)
	if err != nil {
		return nil, err
	}
	var listed *definition // The registry's, which is the one that the client was shown.
	var unmapped error
	if tool := facts.Definition(); tool != nil {
		listed = v.definitionOf(tool)
		call.Arguments, unmapped = listed.forServer(call.Arguments)
		facts = facts.WithArguments(call.Arguments)
	}
	decision := gate.Decide(facts)
	if decision.Verdict == api.Deny {
		return v.deny(decision)
	}
	if unmapped != nil {
		return failed(fmt.Sprintf("The call was not made, because %s.", unmapped)), nil
	}
	result, err := v.openAndRun(facts, delivery{onProgress, v.outputSchema(listed, decision.Tool.Class)})
	if refusal, worded := errors.AsType[*api.Error](err); worded { // It becomes a result, so that the model reads it.
		return failed(web.Explain(v.ctx, refusal).Message + " The call was not made."), nil
	}
	return result, err
}

func (v *visit) deny(decision *gate.Decision) (sdk.Result, error) {
	recorded, err := v.gate.Record(v.ctx, decision)
	if err != nil {
		return nil, err
	}
	if recorded.Has(gate.CodeUnknownTool) {
		return nil, errUnknownTool
	}
	return v.notMade(recorded), nil
}

// progressRelay returns what passes a server's progress on to the client, or nil if it takes none.
func (v *visit) progressRelay(ctx context.Context, request *sdk.CallToolRequest) func(mcpclient.Progress) {
	token := request.Params.GetProgressToken()
	if token == nil || !v.streams {
		return nil
	}
	return func(p mcpclient.Progress) {
		progress := &sdk.ProgressNotificationParams{
			ProgressToken: token, Progress: p.Done, Total: p.Total, Message: p.Message,
		}
		_ = request.Session.NotifyProgress(ctx, progress) // A client that has gone needs no report.
	}
}

// A delivery is what the client expects of a call's answer.
type delivery struct {
	onProgress func(mcpclient.Progress) // Nil if it takes no reports.
	output     *schema.Schema           // What it holds the result to, if anything.
}

// openAndRun opens the server of a call that the registry does not rule out, and takes the call on from there.
func (v *visit) openAndRun(facts *gate.Facts, to delivery) (sdk.Result, error) {
	server, _ := facts.Registered()
	if server.Mock {
		return failed("The tool is a mock integration's, and its server does not exist. The call was not made."), nil
	}
	open, err := v.open(server)
	if unconnected, ok := errors.AsType[*upstream.Unconnected](err); ok {
		return nil, &connectionNeeded{why: unconnected}
	}
	if err != nil {
		return nil, err
	}
	open.ReportSightings(v.ctx)
	connection := open.Each[0]
	result, err := v.runListed(facts, connection, to)

	connection.Session.LiftLoss() // The client reads this result before it chooses its next call.
	unkept := table.Together(
		func() error { open.Release(v.ctx); return nil },
		func() error { return open.KeepSessions(v.ctx, conversation.Pauses{}) },
	)
	if unkept != nil {
		web.Log(v.ctx).Error("a server's session was not stored", "error", unkept.Error())
		addNote(result, sessionNotKept)
	}
	return result, err
}

// runListed takes a call on with the tool as its open server lists it.
func (v *visit) runListed(facts *gate.Facts, connection *upstream.Connection, to delivery) (sdk.Result, error) {
	_, toolName := facts.Registered()
	listed := connection.Listing.Tools
	at := slices.IndexFunc(listed, func(tool *mcpclient.Tool) bool { return tool.Name == toolName })
	switch {
	case at < 0 && connection.Connection.ID != "":
		return failed("The server does not offer this tool to the connected account. The call was not made."), nil
	case at < 0:
		return failed("The server no longer lists this tool. The call was not made."), nil
	}
	facts = facts.WithListing(&connection.Server, listed[at])
	// A server can take seconds to list its tools, and a token to mint. A block that came meanwhile must stop the call.
	if connection.Waited() || facts.Age(v.Store.Now()) > maxFactsAge {
		fresh, err := v.gate.Load(v.ctx, facts.Call())
		if err != nil {
			return nil, err
		}
		facts = fresh
	}
	return v.run(facts, connection, to)
}

func (v *visit) open(server *api.Server) (*upstream.Connections, error) {
	var b table.Batch
	plan := v.opener.Plan(&b, v.caller.Credential.Owner(""), upstream.Registered(server))
	if err := v.Store.Read(v.ctx, &b); err != nil {
		return nil, err
	}
	targets, err := plan.Authorize(v.caller)
	if err != nil {
		return nil, err
	}
	return v.opener.Open(v.ctx, upstream.Request{
		Caller: v.caller, Targets: targets, BaseURL: v.base, Conversation: v.conversation,
	})
}

func (v *visit) run(facts *gate.Facts, connection *upstream.Connection, to delivery) (sdk.Result, error) {
	recorded, err := v.gate.Submit(v.ctx, facts)
	switch {
	case errors.Is(err, gate.ErrClaimed):
		return failed("The call was approved, and another request is making it or has made it. " +
			"Do not repeat it without checking first."), nil
	case err != nil:
		return nil, err
	case slices.Contains(recorded.Awaited, approval.Caller):
		return nil, &answerNeeded{recorded}
	case recorded.Verdict != api.Allow:
		return v.notMade(recorded), nil
	}
	outcome, err := v.gate.RunWith(v.ctx, recorded, connection.Session, mcpclient.Options{OnProgress: to.onProgress})
	if err != nil {
		return nil, err
	}
	if outcome.Failure != nil {
		connection.NoteFailure(v.ctx, outcome.Failure)
	}
	// An error now would invite a second call, and the decision is on record.
	if err := outcome.Write.Wait(); err != nil {
		web.Log(v.ctx).Error("an outcome was not recorded", "action_id", recorded.ActionID, "error", err.Error())
	}
	if outcome.Failure != nil {
		if unconnected := connection.Unconnected(outcome.Failure); unconnected != nil {
			return nil, &connectionNeeded{unconnected, about(recorded, outcome.Status)}
		}
	}
	result := v.made(recorded, outcome, to.output)
	if note := outcome.Note(); note != "" {
		addNote(result, note)
	}
	return result, nil
}
