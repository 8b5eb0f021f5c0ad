package chat

import (
	"context"
	"fmt"
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/once"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/gate"
	"toolgate/shared/table"
)

// This file has every way in which chat gives a stored result again. Each asks the gate first.
// A reply that holds a withheld result is refused whole, since its text may repeat the result.
// A conversation that goes on from one has a note in the result's place.

// replay returns the work of giving a stored reply again.
func (s *service) replay(ctx context.Context, a *authorized, earlier once.Record) (*work, error) {
	reply, err := table.Unpack[once.Reply](ctx, s.Store, earlier.Reply)
	if err != nil {
		return nil, err
	}
	var sources []gate.Source
	for _, call := range reply.Calls() {
		if call.Sent && call.Source == nil {
			call.Source = a.sourceOf(call)
		}
		if call.Source != nil {
			sources = append(sources, *call.Source)
		}
	}
	err = s.refuseIfWithheld(ctx, a.caller, sources, "This request has been carried out, and its stored reply "+
		"is not given again: the organisation has since ruled out a call that it made (CONTAINED).")
	return &work{authorized: a, ready: &reply}, err
}

// sourceOf returns the source of a call in a reply that was stored in format 1, which kept none.
// A request that gets a stored reply names the same servers as the one that stored it.
func (a *authorized) sourceOf(call *conv.ServerCall) *gate.Source {
	for _, target := range a.targets {
		if target.Name == call.Server {
			return new(target.Source(call.Tool, ""))
		}
	}
	return nil
}

// refuseIfWithheld returns a 403 with a message if the result of any of the sources is withheld.
func (s *service) refuseIfWithheld(ctx context.Context, caller *auth.Caller, sources []gate.Source, message string) error {
	withheld, err := s.gate.Withheld(ctx, caller, sources)
	if len(withheld) > 0 {
		return api.Errorf(http.StatusForbidden, "contained", "%s", message)
	}
	return err
}

// withholdFromTurn puts a note in place of each withheld result of a stored turn.
func (s *service) withholdFromTurn(ctx context.Context, caller *auth.Caller, turn *loop.Turn) ([]conv.Warning, error) {
	sources := turn.Sources()
	withheld, err := s.gate.Withheld(ctx, caller, sources)
	if err != nil {
		return nil, err
	}
	turn.Withhold(withheld)
	return withheldWarnings(sources, withheld), nil
}

// withholdFromHistory puts a note in place of each withheld result in a
// request's messages. The sources are those of the results that the gateway supplied.
func (s *service) withholdFromHistory(
	ctx context.Context, caller *auth.Caller, r *conv.Request, sources []gate.Source,
) error {
	withheld, err := s.gate.Withheld(ctx, caller, sources)
	if err != nil || len(withheld) == 0 {
		return err
	}
	// A call in a history says no more of its source than these two names.
	type names struct{ server, tool string }
	hidden := map[names]bool{}
	for source := range withheld {
		hidden[names{source.Server, source.Tool}] = true
	}
	for _, message := range r.Messages {
		for _, block := range message.Blocks {
			if call := block.Echo; call != nil && hidden[names{call.Server, call.Tool}] {
				call.Result = conv.ResultWithheld
			}
		}
	}
	r.Warnings = append(r.Warnings, withheldWarnings(sources, withheld)...)
	return nil
}

// withheldWarnings tells the caller, once for each tool, what the model no longer sees.
func withheldWarnings(sources []gate.Source, withheld map[gate.Source]bool) []conv.Warning {
	var warnings []conv.Warning
	told := map[conv.Warning]bool{}
	for _, source := range sources {
		warning := conv.Warning{
			Code: "result_withheld", Server: source.Server, Tool: fmt.Sprintf("%.200s", source.Tool),
			Message: "The model is not shown this tool's earlier results: " +
				"the organisation has since ruled the call out (CONTAINED).",
		}
		if withheld[source] && !told[warning] {
			told[warning] = true
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
