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
	return v.answer(ctx, invocation{
		kind: gate.ToolCall, name: request.Params.Name, arguments: rawjson.Value(request.Params.Arguments),
		request: request,
	})
}

// answer takes an invocation through the gate, and asks its user whatever has to be asked on the way.
func (v *visit) answer(ctx context.Context, in invocation) (sdk.Result, error) {
	if err := v.readParams(&in); err != nil {
		return nil, err
	}
	cancellable, done := v.watchForCancellation()
	defer done()
	in.ctx, in.reply = cancellable, ctx
	var err error
	if in.continues, err = v.readContinuation(in); err != nil {
		return nil, err
	}
	if err := v.takeInputResponse(in); err != nil {
		return nil, err
	}

	result, err := v.dispatch(in)
	if need, ok := errors.AsType[*connectionNeeded](err); ok && acceptedLink(in) && v.awaitConsent(in.ctx, need) {
		result, err = v.dispatch(in)
	}
	if need, ok := errors.AsType[*answerNeeded](err); ok {
		result, err = v.askUser(in, need)
	}
	if need, ok := errors.AsType[*connectionNeeded](err); ok {
		return v.askToConnect(in, need)
	}
	return result, err
}

func (v *visit) dispatch(in invocation) (sdk.Result, error) {
	searches := v.searches && in.kind == gate.ToolCall
	switch {
	case searches && in.name == searchTool:
		return v.search(in.arguments)
	case searches && in.name == callTool:
		return v.callFound(in)
	}
	return v.call(in)
}

// call calls what the registry has. It decides by the registry first, so that a call which is denied anyway
// reaches no server. Then it decides on the same facts with the tool as the server lists it now.
func (v *visit) call(in invocation) (sdk.Result, error) {
	if in.kind == gate.ToolCall {
		var err error
		if in.key, err = v.keyOf(in.name); err != nil {
			return nil, err
		}
	}
	call := gate.Call{
		Kind: in.kind, Door: api.DoorMCP, Caller: v.caller, Conversation: v.conversation,
		Key: in.key, Arguments: in.arguments,
		Operation: gate.Invoke, Ask: gate.AskNever,
	}
	if len(call.Key) > api.MaxToolKeyBytes || in.name == "" {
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
	if tool := facts.Definition(); tool != nil && in.kind == gate.ToolCall {
		listed = v.definitionOf(tool)
		call.Arguments, unmapped = listed.forServer(call.Arguments)
		facts = facts.WithArguments(call.Arguments)
	}
	decision := gate.Decide(facts)
	switch {
	case decision.Verdict != api.Deny:
	case in.continues == nil:
		return v.deny(decision)
	case !decision.ReachedPolicies(): // Policies judge a continuation by other facts. Any other denial ends it too.
		return v.endContinuation(in, facts)
	}
	switch {
	case unmapped != nil && in.continues != nil:
		return v.abandon(in, fmt.Sprintf("The call cannot go on, because %s.", unmapped))
	case unmapped != nil:
		return failed(fmt.Sprintf("The call was not made, because %s.", unmapped)), nil
	}
	var output *schema.Schema
	if listed != nil {
		output = v.outputSchema(listed, decision.Tool.Class)
	}
	result, err := v.openAndRun(in, facts, output)
	if refusal, worded := errors.AsType[*api.Error](err); worded { // It becomes a result, so that the model reads it.
		return v.notSent(in, web.Explain(v.ctx, refusal).Message)
	}
	return result, err
}

// notSent is the result of an invocation that cannot be taken to its server. The reason is in whole sentences.
func (v *visit) notSent(in invocation, reason string) (sdk.Result, error) {
	if in.continues != nil {
		return v.abandon(in, reason)
	}
	return failed(reason + " The call was not made."), nil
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

// openAndRun opens the server of a call that the registry does not rule out, and takes the call on from there.
// The client holds the result to the output schema, if there is one.
func (v *visit) openAndRun(in invocation, facts *gate.Facts, output *schema.Schema) (sdk.Result, error) {
	server, _ := facts.Registered()
	if server.Mock {
		return v.notSent(in, "The tool is a mock integration's, and its server does not exist.")
	}
	open, err := v.open(v.ctx, server)
	if unconnected, ok := errors.AsType[*upstream.Unconnected](err); ok {
		if in.continues != nil { // A client that is asked to connect repeats the call unseen, and as a new one.
			return v.abandon(in, unconnected.Refusal.Message)
		}
		return nil, &connectionNeeded{why: unconnected}
	}
	if err != nil {
		return nil, err
	}
	open.ReportSightings(v.ctx)
	connection := open.Each[0]
	result, err := v.runListed(in, facts, connection, output)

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
func (v *visit) runListed(
	in invocation, facts *gate.Facts, connection *upstream.Connection, output *schema.Schema,
) (sdk.Result, error) {
	tool := facts.Definition()
	if in.kind == gate.ToolCall {
		_, toolName := facts.Registered()
		listed := connection.Listing.Tools
		at := slices.IndexFunc(listed, func(tool *mcpclient.Tool) bool { return tool.Name == toolName })
		if at < 0 {
			return v.notSent(in, whyNotListed(connection))
		}
		tool = listed[at]
	}
	facts = facts.WithListing(&connection.Server, tool)
	// A server can take seconds to list its tools, and a token to mint. A block that came meanwhile must stop the call.
	if connection.Waited() || facts.Age(v.Store.Now()) > maxFactsAge {
		fresh, err := v.gate.Load(v.ctx, facts.Call())
		if err != nil {
			return nil, err
		}
		facts = fresh
	}
	return v.run(in, facts, connection, output)
}

func (v *visit) open(ctx context.Context, server *api.Server) (*upstream.Connections, error) {
	var b table.Batch
	plan := v.opener.Plan(&b, v.caller.Credential.Owner(""), v.specOf(server))
	if err := v.Store.Read(ctx, &b); err != nil {
		return nil, err
	}
	targets, err := plan.Authorize(v.caller)
	if err != nil {
		return nil, err
	}
	return v.opener.Open(ctx, upstream.Request{
		Caller: v.caller, Targets: targets, BaseURL: v.base, Conversation: v.conversation,
	})
}

// decide records the decision about an invocation. If that does not allow it, decide returns the result to give.
func (v *visit) decide(in invocation, facts *gate.Facts) (allowed *gate.Recorded, result sdk.Result, err error) {
	var recorded *gate.Recorded
	if in.continues != nil {
		recorded, err = v.gate.Continue(v.ctx, facts.Call(), in.continues.ticket, in.continues.answers)
	} else {
		recorded, err = v.gate.Submit(v.ctx, facts)
	}
	if misfit, ok := errors.AsType[gate.AnswerError](err); ok {
		return nil, nil, invalidParams(fmt.Sprintf(
			"The inputResponses were not sent, and can be given again with the same requestState: %v.", misfit))
	}
	switch {
	case errors.Is(err, gate.ErrClaimed) && in.continues != nil:
		return nil, failed(answeredAlready), nil
	case errors.Is(err, gate.ErrClaimed):
		return nil, failed("The call was approved, and another request is making it or has made it. " +
			"Do not repeat it without checking first."), nil
	case errors.Is(err, gate.ErrInputOver):
		return nil, nil, errBadState
	case err != nil:
		return nil, nil, err
	case slices.Contains(recorded.Awaited, approval.Caller):
		return nil, nil, &answerNeeded{recorded}
	case recorded.Verdict != api.Allow:
		return nil, v.notMade(recorded), nil
	}
	return recorded, nil, nil
}

// endContinuation has the gate end a waiting call that the registry now rules out. It cannot
// allow one with these facts, which lack the destination that the call is bound to.
func (v *visit) endContinuation(in invocation, facts *gate.Facts) (sdk.Result, error) {
	allowed, result, err := v.decide(in, facts)
	if allowed != nil {
		return nil, errors.New("mcp: a call was continued without its server")
	}
	return result, err
}

func (v *visit) run(
	in invocation, facts *gate.Facts, connection *upstream.Connection, output *schema.Schema,
) (sdk.Result, error) {
	recorded, result, err := v.decide(in, facts)
	if recorded == nil {
		return result, err
	}
	outcome, err := v.gate.Run(in.ctx, recorded, connection.Session, v.options(in))
	if err != nil {
		return nil, err
	}
	if outcome.Failure != nil && outcome.Failure.Fault != mcpclient.Withdrawn {
		connection.NoteFailure(v.ctx, outcome.Failure)
	}
	// An error now would invite a second call, and the decision is on record.
	if err := outcome.Write.Wait(); err != nil {
		web.Log(v.ctx).Error("an outcome was not recorded", "action_id", recorded.ActionID, "error", err.Error())
	}
	switch {
	case outcome.Input != nil:
		return v.inputRequired(in, recorded, outcome.Input), nil
	case len(outcome.Links) > 0 && in.modes.Links && gate.MayAnswer(v.caller) && !openedLinks(in):
		return v.askToOpen(recorded, outcome)
	case outcome.Failure != nil:
		if unconnected := connection.Unconnected(outcome.Failure); unconnected != nil {
			return nil, &connectionNeeded{unconnected, about(recorded, outcome.Status)}
		}
	}
	result = v.made(recorded, outcome, output)
	addServerMeta(result, outcome)
	if note := outcome.Note(); note != "" {
		addNote(result, note)
	}
	return result, nil
}
