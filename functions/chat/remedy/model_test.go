package remedy

import (
	"context"
	"net/http"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/infra/check"
	"toolgate/shared/rawjson"
)

// A refuser sends one body, and refuses it in the words that refuse returns, unless those are "".
type refuser struct {
	route  provider.Route
	body   string
	refuse func(sent string) string
}

func (r refuser) Complete(context.Context, conv.Prompt, func(conv.Delta)) (conv.Answer, error) {
	body, _ := rawjson.Members(rawjson.Value(r.body))
	if words := r.refuse(string(r.route.Mended(provider.Fields(body)))); words != "" {
		return conv.Answer{}, provider.Refusal{Status: http.StatusBadRequest, Message: words}.Err()
	}
	return conv.Answer{}, nil
}

func (refuser) Count(context.Context, conv.Prompt) (int64, error) { return 0, nil }

// ask returns the lessons that were kept, and whether there was an answer.
func ask(t *testing.T, body string, refuse func(sent string) string) (kept []Lesson, answered bool) {
	t.Helper()
	m := Model{
		Open: func(route provider.Route) conv.Model { return refuser{route, body, refuse} },
		Keep: func(_ context.Context, _, now Lessons) { kept = now.all() },
	}
	_, err := m.Complete(t.Context(), conv.Prompt{}, func(conv.Delta) {})
	return kept, err == nil
}

func TestEachWordingGetsItsMend(t *testing.T) {
	t.Parallel()
	const (
		hi      = `{"role":"user","content":"Hi"}`
		call    = `{"role":"assistant","content":null,"tool_calls":[{"id":"a","function":{"name":"f"}}]}`
		result  = `{"role":"tool","tool_call_id":"a","content":""}`
		options = `{"messages":[` + hi + `],"user":"u","stop":["x"],"top_p":1,"reasoning_effort":"max"}`
	)
	messages := func(list string) string { return `{"messages":[` + list + `]}` }
	for _, c := range []struct{ words, body, want string }{
		{"Developer instruction is not enabled for this model", messages(`{"role":"system","content":"Be"},` + hi), messages(`{"role":"user","content":"Be\n\nHi"}`)},
		{"System role not supported", messages(`{"role":"system","content":"Be"}`), messages(`{"role":"user","content":"Be"}`)},
		{"'developer' is not one of ['system', 'user']", messages(`{"role":"developer","content":"Be"}`), messages(`{"role":"system","content":"Be"}`)},
		{"invalid message content type: <nil>", messages(`{"role":"assistant","content":null}`), messages(`{"role":"assistant","content":""}`)},
		{"text content is empty", messages(call + "," + result), messages(call + `,{"role":"tool","tool_call_id":"a","content":"(empty)"}`)},
		{"parts[0].function_response.name: Name cannot be empty.", messages(call + "," + result), messages(call + `,{"role":"tool","tool_call_id":"a","content":"","name":"f"}`)},
		{
			"Conversation roles must alternate",
			messages(hi + `,{"role":"user","content":[{"type":"image_url"}]}`),
			messages(`{"role":"user","content":[{"type":"text","text":"Hi"},{"type":"image_url"}]}`),
		},
		{"Unrecognized request argument supplied: reasoning_effort", options, `{"messages":[` + hi + `],"user":"u","stop":["x"],"top_p":1}`}, //nolint:misspell // OpenAI's word.
		{`"tiny" does not support thinking`, options, `{"messages":[` + hi + `],"user":"u","stop":["x"],"top_p":1}`},
		{"reasoning_effort: Input should be 'low', 'medium' or 'high'", options, `{"messages":[` + hi + `],"user":"u","stop":["x"],"top_p":1,"reasoning_effort":"high"}`},
		{"property 'top_p' is unsupported, did you mean 'user'?", options, `{"messages":[` + hi + `],"user":"u","stop":["x"],"reasoning_effort":"max"}`},
		{"Unsupported value: 'max' is not supported. Supported values are: 'high'. (effort)", `{"reasoning":{"effort":"bogus"}}`, ""},
		{"Unsupported parameter: 'stop' is not supported with this model.", options, ""},
		{"Invalid 'top_p': decimal above maximum value.", options, ""},
	} {
		var last string
		_, answered := ask(t, c.body, func(sent string) string {
			if last = sent; sent == c.body {
				return c.words
			}
			return ""
		})
		check.Equal(t, c.words+": answered", answered, c.want != "")
		if answered {
			check.Equal(t, c.words, last, c.want)
		}
	}
}

func TestAMendThatDoesNotHelpIsNotKept(t *testing.T) {
	t.Parallel()
	const body = `{"messages":[{"role":"user","content":"Hi"}],"user":"u","seed":1}`
	refuseSeed := func(sent string) string {
		if rawjson.Has(rawjson.Value(sent), "seed") {
			return "seed is not supported for this user"
		}
		return ""
	}
	kept, _ := ask(t, body, refuseSeed)
	check.Equal(t, "lessons", kept, []Lesson{{Remedy: "tuning", Subject: "seed"}})

	kept, answered := ask(t, body, func(sent string) string { return "user and seed are unsupported in " + sent })
	check.Equal(t, "answered", answered, false)
	check.Equal(t, "the lessons of a request that failed", len(kept), 0)
}

func TestRepeatedIDsBecomeDistinct(t *testing.T) {
	t.Parallel()
	const round = `{"role":"assistant","tool_calls":[{"id":"abcdefghi"}]},{"role":"tool","tool_call_id":"abcdefghi"}`
	body, _ := rawjson.Members(rawjson.Value(`{"messages":[` + round + "," + round + `]}`))
	got := withPlainIDs(objectsIn(body, "messages"))
	second := objectsIn(got[2], "tool_calls")[0].Text("id")
	check.Equal(t, "the first result's id", got[1].Text("tool_call_id"), "abcdefghi")
	check.Equal(t, "the second result's id", got[3].Text("tool_call_id"), second)
	check.Equal(t, "it is plain, and another", isPlainID(second) && second != "abcdefghi", true)
}

func TestEveryRemedyIsWellFormed(t *testing.T) {
	t.Parallel()
	for i, r := range remedies {
		check.Equal(t, r.name+" is the only one of its name", Lesson{Remedy: r.name}.row(), i)
		check.Equal(t, r.name+" fits any refusal", r.objection().MatchString("No."), false)
	}
}
