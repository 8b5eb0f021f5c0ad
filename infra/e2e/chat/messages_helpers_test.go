package chat_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
)

type (
	object = rig.Object
	list   = []rig.Object
)

const (
	owner    = "Priya owns it, and it is due on Friday."
	question = "Look into SUP-4412."
)

// helpdeskThatReads returns a gateway whose model reads one ticket, and the server that has it.
func helpdeskThatReads(t *testing.T) (*rig.Rig, *rig.Server) {
	t.Helper()
	r := rig.New(t)
	r.Model.Plays(rig.Use(getTicket, ticket))
	return r, r.NewServer("helpdesk", rig.ServerOptions{}, rig.Helpdesk()...)
}

func askMessages(servers ...object) object {
	return rig.Ask(question, servers...).With(object{"max_tokens": 4096})
}

func user(blocks ...object) object { return object{"role": "user", "content": blocks} }

func assistant(blocks ...object) object { return object{"role": "assistant", "content": blocks} }

func text(s string) object { return object{"type": "text", "text": s} }

func toolResult(id, content string) object {
	return object{"type": "tool_result", "tool_use_id": id, "content": content}
}

func tool(name string) object { return object{"name": name, "input_schema": object{"type": "object"}} }

// bothWays runs a test with replies that are streamed and that are not. Add mode to each request.
func bothWays(t *testing.T, test func(t *testing.T, mode object)) {
	t.Helper()
	rig.BothWays(t, func(t *testing.T, mode object) { test(t, object{"stream": mode["stream"]}) })
}

// everyWay runs a test both ways for each provider, with a helpdesk.
func everyWay(t *testing.T, test func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object)) {
	t.Helper()
	rig.EachProvider(t, func(t *testing.T, provider string) {
		bothWays(t, func(t *testing.T, mode object) {
			r, desk := helpdeskThatReads(t)
			test(t, r.Behind(provider), desk, mode)
		})
	})
}
