package chat

import (
	"context"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/format1"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/once"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/auth"
	"toolgate/shared/classify"
	"toolgate/shared/gate"
	"toolgate/shared/history"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
	"toolgate/shared/toolname"
)

// Format 1 kept turns and replies in the rows of their pauses and keys, and kept no sources.
// These read them, and work the sources out, so that containment reaches their results too.

// sourceOf returns the source of a call to one of the request's servers.
// A request that gets a stored reply or turn names the same servers as the one that stored it.
func (a *authorized) sourceOf(server, tool string) *gate.Source {
	for _, target := range a.targets {
		if target.Name == server {
			return new(target.Source(tool, ""))
		}
	}
	return nil
}

func (s *service) loadFormat1Reply(ctx context.Context, a *authorized, earlier once.Record) (*once.Reply, error) {
	reply, err := table.Unpack[*once.Reply](ctx, s.Store, earlier.Reply)
	if err != nil {
		return nil, err
	}
	for _, call := range reply.Calls() {
		if call.Sent {
			call.Source = a.sourceOf(call.Server, call.Tool)
		}
	}
	return reply, nil
}

func (s *service) loadFormat1Turn(ctx context.Context, a *authorized, paused once.Record) (*loop.Turn, error) {
	turn, err := table.Unpack[*loop.Turn](ctx, s.Store, paused.Turn)
	if err != nil {
		return nil, err
	}
	for _, slot := range turn.Open {
		if slot.Result != nil && slot.Server != "" {
			setFormat1Source(slot.Result, a.sourceOf(slot.Server, slot.Tool))
		}
	}
	for i := range turn.Unreported {
		if call := &turn.Unreported[i]; call.Sent {
			call.Source = a.sourceOf(call.Server, call.Tool)
		}
	}
	return turn, nil
}

// setFormat1Source marks a result as that of an MCP call, unless there is no source.
func setFormat1Source(result *conv.Result, source *gate.Source) {
	if source != nil {
		result.Source = source
		result.ActionID = "act_" // It is older than any that has an id.
	}
}

// withholdInFormat1Turn withholds what it must of the results in the turn's finished rounds. It needs the
// tools, and so a round trip of its own, because those rounds know a tool only by its alias.
// It returns the sources that it has traced.
func (x *exchange) withholdInFormat1Turn(ctx context.Context, tools *toolbox.Box) ([]gate.Source, error) {
	aliases := map[string]string{} // By the id of the call.
	for _, m := range x.turn.History {
		for _, call := range m.Calls() {
			aliases[call.ID] = call.Name
		}
		if result := m.Result(); result != nil {
			x.traceFormat1Result(result, aliases[result.CallID], tools)
		}
	}
	stored := loop.StoredIn(x.turn, nil, nil)
	sources := stored.Sources()
	withheld, err := x.readWithheld(ctx, x.caller, sources)
	if err != nil {
		return nil, err
	}
	stored.Withhold(withheld)
	x.warnOnce(withheldWarnings(sources, withheld)...)
	return sources, nil
}

// traceFormat1Result gives a result the source that the alias of its call stands for.
// If that is a tool which can no longer be named, the gate cannot be asked, so a note takes the result's place.
func (x *exchange) traceFormat1Result(result *conv.Result, alias string, tools *toolbox.Box) {
	if tool := tools.ByAlias(alias); tool != nil {
		setFormat1Source(result, tool.Source())
		return
	}
	if slices.ContainsFunc(x.Tools, func(own conv.Tool) bool { return own.Name == alias }) {
		return
	}
	for _, server := range x.turn.Servers { // The tool is no longer listed, or its server has been skipped.
		if toolname.IsHashed(server, alias) {
			result.Blocks = []conv.Block{conv.Text(conv.ResultMissing)}
			x.warnOnce(conv.Warning{
				Code: "history_not_restored", Server: server,
				Message: "An earlier result is not shown to the model, because its tool is no longer listed.",
			})
			return
		}
		if tool, spelled := strings.CutPrefix(alias, server+"__"); spelled {
			setFormat1Source(result, x.sourceOf(server, tool))
			return
		}
	}
}

// warnOnce gives those of the warnings that have not been given.
func (x *exchange) warnOnce(warnings ...conv.Warning) {
	for _, warning := range warnings {
		if !slices.Contains(x.warnings, warning) {
			x.warn(warning)
		}
	}
}

// noteFormat1Sources adds to sources those of the calls among a response's items, by the id of the call.
// A call's action says where it went. Once that has expired, the record does, for the response's own calls.
func (s *service) noteFormat1Sources(
	ctx context.Context, caller *auth.Caller, sources map[string]*gate.Source, record format1.Record, items []rawjson.Value,
) error {
	calls := responses.Calls(items)
	var b table.Batch
	actions := make([]*table.Wanted[history.Action], len(calls))
	for i, call := range calls {
		actions[i] = table.Want[history.Action](&b, history.Key(caller.Org.ID, call.ID))
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return err
	}
	for i, call := range calls {
		source := &gate.Source{Server: call.Server, Tool: call.Tool}
		used := slices.IndexFunc(record.Used, func(use format1.Use) bool { return slices.Contains(use.Tools, call.Tool) })
		switch action := &actions[i].Row().Value; {
		case action.Principal == caller.Principal.ID && action.Allowed():
			source.URL, source.Secret, source.Class = action.Call.Server, action.Call.VaultSecret, classify.Class(action.Call.Class)
		case action.ID == "" && used >= 0:
			source.URL = record.Used[used].URL
		default:
			continue
		}
		sources[call.ID] = source
	}
	return nil
}
