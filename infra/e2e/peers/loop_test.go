package peers_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

// callEverything has the model call each tool but the caller's own, once.
func callEverything(r *rig.Rig, own ...string) {
	r.Model.Script(func(p rig.Prompt) (say rig.Say) {
		for _, name := range p.ToolNames() {
			if len(p.Results()) == 0 && !slices.Contains(own, name) {
				say.Calls = append(say.Calls, rig.Call{Name: name, Arguments: "{}"})
			}
		}
		return say
	})
}

func TestAwkwardNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("n", 70)
	names := []string{"get.page", "get/page", "get page", "get_page", "get__page", "页面", "页码", long + "1", long + "2", long[:59]}
	each(t, map[string]string{"plain": "desk", "odd": "9 büro/desk", "long": long}, func(t *testing.T, server string) {
		r, desk := setUp(t)
		callEverything(r)
		var tools []rig.Object
		for _, name := range names {
			tools = append(tools, rig.Object{"name": name})
		}
		desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
			result := map[string]string{"tools/list": string(rig.Object{"tools": tools}.JSON()), "tools/call": textResult(req.Params.Name)}[req.Method]
			if result != "" {
				req.Respond(w, result)
			}
			return result != ""
		})
		entry := rig.Object{"name": server}
		r.Chat(ask(desk, entry, unasked)).OK()
		rig.Equal(t, "tools reached", r.Model.Last().Results(), names)

		aliases := r.Model.Last().ToolNames()
		r.Restart()
		r.Chat(ask(desk, entry, unasked, rig.Object{"allowed_tools": names[1:]})).OK()
		rig.Equal(t, "aliases in another request", r.Model.Last().ToolNames(), aliases[1:])
	})
}

func TestSharedNames(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	one := r.NewServer("one", rig.ServerOptions{}, rig.Tool{Name: "b"}, rig.Tool{Name: "get_x"})
	two := r.NewServer("two", rig.ServerOptions{}, rig.Tool{Name: "_b"}, rig.Tool{Name: "get_x"})
	own := []string{"get_x", "a__get_x"}
	request := func(rule rig.Object) rig.Object {
		return rig.Ask("Go on.", one.Entry(rig.Object{"name": "a_"}, unasked), two.Entry(rig.Object{"name": "a"}, rule)).
			With(rig.Object{"tools": []rig.Object{function(own[0]), function(own[1])}})
	}
	callEverything(r, own...)
	r.Chat(request(unasked)).OK()
	rig.Equal(t, "results", r.Model.Last().Results(), []string{"one ran b with {}", "one ran get_x with {}", "two ran _b with {}", "two ran get_x with {}"})

	reply := r.Chat(request(rig.Object{"require_approval": []string{"get_x"}}))
	rig.Equal(t, "the server whose rule pauses", reply.Paused(1)[0].Approval.Server, "a")
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"b ok", "get_x ok", "_b ok"})

	r.Model.Plays(rig.Use(own[1], "{}"))
	rig.Equal(t, "the caller's own", r.Chat(request(unasked)).Paused(1)[0].Function.Name, own[1])
}

func TestArguments(t *testing.T) {
	t.Parallel()
	type attempt struct{ arguments, sent, problem string }
	const exact = `{"z":9007199254740993,"a":1.10,"s":"\u00e9<"}`
	each(t, map[string]attempt{
		"empty":         {arguments: "", sent: "{}"},
		"blank":         {arguments: " \n", sent: "{}"},
		"exact bytes":   {arguments: exact, sent: exact},
		"broken":        {arguments: `{"z":`, problem: "ends before"},
		"not an object": {arguments: `[1]`, problem: "must be a JSON object"},
		"duplicate":     {arguments: `{"z":1,"z":2}`, problem: "twice"},
		"letter case":   {arguments: `{"Z":1}`, problem: "letter case"},
		"too large":     {arguments: `{"z":9007199254740994}`, problem: "maximum"},
		"two branches":  {arguments: `{"x":1,"y":1}`, problem: "oneOf"},
		"too deep":      {arguments: `{"a":` + nested(128) + `}`, problem: "limit of 128"},
	}, func(t *testing.T, c attempt) {
		r, desk := setUp(t)
		answers(desk, "tools/list", `{"tools":[{"name":"search_tickets","inputSchema":{"properties":{"z":{"maximum":9007199254740993}},`+
			`"oneOf":[{"required":["x"]},{"required":["y"]},{"properties":{"x":false,"y":false}}]}}]}`)
		r.Model.Plays(rig.Use("desk__search_tickets", c.arguments), rig.Use("desk__search_tickets", `{"x":1}`))
		reply := r.Chat(ask(desk).With(streamed)).OK()
		rig.Contains(t, "prompt", r.Model.Last().Body, `"maximum":9007199254740993`)
		calls, outcomes := []string{"search_tickets " + c.sent, `search_tickets {"x":1}`}, []string{"search_tickets ok", "search_tickets ok"}
		if c.problem != "" {
			calls, outcomes[0] = calls[1:], "search_tickets denied INVALID_ARGUMENTS"
			rig.Contains(t, "result", r.Model.Last().Results()[0], c.problem)
		}
		rig.Equal(t, "calls", desk.Calls(), calls)
		rig.Equal(t, "outcomes", reply.Outcomes(), outcomes)
	})
}

func TestKindsOfResult(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	const big, link = `{"n":9007199254740993}`, `{"type":"resource_link","uri":"doc://2"}`
	for _, c := range [][2]string{
		{`{"content":[]}`, "[The tool returned no content.]"},
		{`{"structuredContent":` + big + `}`, big},
		{`{"content":[{"type":"text","text":"One."}],"structuredContent":` + big + `}`, "One.\n" + big},
		{`{"content":[{"type":"text","text":"{\"n\": 1}"}],"structuredContent":{"n":1}}`, `{"n": 1}`},
		{`{"content":[{"type":"image","mimeType":"image/png","data":"AA=="}]}`, "[The tool returned image content (image/png), which was left out.]"},
		{`{"content":[{"type":"resource","resource":{"uri":"doc://1","text":"Body."}},` + link + `]}`, "[Resource doc://1]\nBody.\n" + link},
		{`{"content":[{"type":"resource","resource":{"uri":"doc://1","mimeType":"a/b","blob":"AA=="}}]}`, "[The tool returned the binary resource doc://1 (a/b), which was left out.]"},
	} {
		answers(desk, "tools/call", c[0])
		r.Chat(ask(desk)).OK()
		rig.Equal(t, c[0], lastResult(r), c[1])
	}
}

func TestOpaqueDataIsReplayed(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, desk := setUp(t)
		r.Model.Plays(rig.Say{
			Extra: rig.Object{"thinking_blocks": []rig.Object{{"signature": "c2ln", "thinking": ""}}, "reasoning_content": ""},
			Calls: []rig.Call{{Name: getTicket, Arguments: ticket, Extra: rig.Object{"extra_content": rig.Object{"google": rig.Object{"thought_signature": "dGhv"}}}}},
		})
		r.Chat(ask(desk).With(mode)).OK()
		rig.Contains(t, "prompt", r.Model.Last().Body,
			`"thinking_blocks":[{"signature":"c2ln","thinking":""}]`, `"reasoning_content":""`, `"extra_content":{"google":{"thought_signature":"dGhv"}}`)
	})
}

func TestEveryCallInAHistoryGetsAResult(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	calls := []rig.Object{{"id": "a", "function": rig.Object{"name": "one", "arguments": "{}"}}, {"id": "b", "function": rig.Object{"name": "two", "arguments": "{}"}}}
	r.Chat(rig.Ask("Go on.").Then(rig.Object{"role": "assistant", "tool_calls": calls}, rig.Result("b", "Two."), rig.User("And?"))).OK()
	rig.Equal(t, "prompt", r.Model.Last().Transcript(),
		[]string{"user: Go on.", "assistant: <one> <two>", "tool: Two.", "tool: Error: The caller gave no result for this call.", "user: And?"})
}
