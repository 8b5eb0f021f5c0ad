package chat

import (
	"context"
	"fmt"
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/memory"
	"toolgate/functions/chat/once"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/table"
)

// Chat asks the gate before it gives any stored result again. A reply that holds a withheld result is refused whole,
// since its text may repeat the result. A conversation that goes on from one has a note in its place: see prepare.

// alsoDisconnected follows a message about a withheld result of a call that used a connection.
const alsoDisconnected = " Revoking a connection, or connecting again, rules out the calls that were made with it."

// loadPart reads one part with all that it holds. It returns nil if the part has been erased, or has expired.
func (s *service) loadPart(ctx context.Context, caller *auth.Caller, ref conversation.PartRef) (*memory.Part, error) {
	content, err := conversation.LoadContent(ctx, s.Store, caller.Org.ID, ref)
	if content == nil || err != nil {
		return nil, err
	}
	return memory.Decode(ref.Part, content)
}

// replay returns the work of giving a stored reply again.
func (s *service) replay(ctx context.Context, a *authorized, earlier once.Record) (*work, error) {
	reply, err := s.loadReply(ctx, a, earlier)
	if err != nil {
		return nil, err
	}
	err = s.refuseIfWithheld(ctx, a.caller, reply.Sources(), "This request has been carried out, and its "+
		"stored reply is not given again: the organisation has since ruled out a call that it made (CONTAINED).")
	return &work{ready: reply}, err
}

func (s *service) loadReply(ctx context.Context, a *authorized, earlier once.Record) (*once.Reply, error) {
	if earlier.Part == (conversation.PartRef{}) {
		return s.loadFormat1Reply(ctx, a, earlier)
	}
	part, err := s.loadPart(ctx, a.caller, earlier.Part)
	if err != nil {
		return nil, err
	}
	if part == nil || part.Reply == nil {
		return nil, api.Conflict("erased", "This request has been carried out, and its reply has since been erased.")
	}
	return part.Reply, nil
}

// refuseIfWithheld returns a 403 with a message if the result of any of the sources is withheld. Some may be nil.
func (s *service) refuseIfWithheld(ctx context.Context, caller *auth.Caller, sources []*gate.Source, message string) error {
	var known []gate.Source
	for _, source := range sources {
		if source != nil {
			known = append(known, *source)
		}
	}
	withheld, err := s.readWithheld(ctx, caller, known)
	for source := range withheld {
		if source.Connection.ID != "" {
			return api.Errorf(http.StatusForbidden, "contained", "%s%s", message, alsoDisconnected)
		}
	}
	if len(withheld) > 0 {
		return api.Errorf(http.StatusForbidden, "contained", "%s", message)
	}
	return err
}

// readWithheld asks the gate which of the sources are withheld, in a round trip of its own.
func (s *service) readWithheld(ctx context.Context, caller *auth.Caller, sources []gate.Source) (map[gate.Source]bool, error) {
	var b table.Batch
	wanted, err := gate.WantWithheld(&b, caller, sources)
	if err != nil {
		return nil, err
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return nil, err
	}
	return wanted.Withheld()
}

// withheldWarnings tells the caller, once for each tool, what the model no longer sees.
func withheldWarnings(sources []gate.Source, withheld map[gate.Source]bool) []conv.Warning {
	var warnings []conv.Warning
	told := map[conv.Warning]bool{}
	for _, source := range sources {
		if !withheld[source] {
			continue
		}
		warning := conv.Warning{
			Code: "result_withheld", Server: source.Server, Tool: fmt.Sprintf("%.200s", source.Tool),
			Message: "The model is not shown this tool's earlier results: " +
				"the organisation has since ruled the call out (CONTAINED).",
		}
		if source.Connection.ID != "" {
			warning.Message += alsoDisconnected
		}
		if !told[warning] {
			told[warning] = true
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
