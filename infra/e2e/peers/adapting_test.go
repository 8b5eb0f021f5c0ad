package peers_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

// listTools has a server list the tools, and answer each call with its name and arguments.
func listTools(s *rig.Server, tools ...definition) {
	var listed []rig.Object
	for _, tool := range tools {
		listed = append(listed, rig.Object{"name": tool.Name, "description": tool.Description, "inputSchema": tool.Schema})
	}
	s.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		switch req.Method {
		case "tools/list":
			req.Respond(w, string(rig.Object{"tools": listed}.JSON()))
		case "tools/call":
			req.Respond(w, textResult(req.Params.Name+" "+string(req.Params.Arguments)))
		}
		return strings.HasPrefix(req.Method, "tools/")
	})
}

func toolWith(name, properties string) definition {
	return definition{Name: name, Schema: json.RawMessage(`{"type":"object","properties":{` + properties + `}}`)}
}

var aliasStem = regexp.MustCompile(`<\w+>`)

// asShown completes each <stem> in arguments to the alias under which the first tool shows that property.
func asShown(p rig.Prompt, arguments string) string {
	return aliasStem.ReplaceAllStringFunc(arguments, func(stem string) string {
		return regexp.MustCompile(strings.Trim(stem, "<>") + `_\d+`).FindString(string(p.Tools[0].Function.Parameters))
	})
}

// callsOnce has the model call the first tool, unless it has a result already.
func callsOnce(r *rig.Rig, arguments string) {
	r.Model.Script(func(p rig.Prompt) rig.Say {
		if len(p.Results()) > 0 {
			return rig.Say{Text: "Done."}
		}
		return rig.Use(p.ToolNames()[0], asShown(p, arguments))
	})
}

func TestRefusedPropertyNames(t *testing.T) {
	t.Parallel()
	const (
		written = `{"<top>":9007199254740993,"where":{"<seen_gte>":1.10}}`
		meant   = `{"$top":9007199254740993,"where":{"seen[gte]":1.10}}`
	)
	rig.EachProvider(t, func(t *testing.T, provider string) {
		r := rig.New(t).Behind(provider)
		desk := newDesk(r)
		listTools(desk, toolWith("find", `"$top":{"type":"integer"},"where":{"properties":{"seen[gte]":{"type":"number"}}}`))
		callsOnce(r, written)
		modelSeesItsOwn := func(when string) {
			p := r.Model.Last()
			at := slices.IndexFunc(p.Messages, func(m rig.PromptMessage) bool { return len(m.ToolCalls) > 0 })
			rig.Equal(t, when, p.Messages[at].ToolCalls[0].Function.Arguments, asShown(p, written))
		}

		request := ask(desk, rig.Object{"require_approval": "always"}).With(rig.Object{"mcp_include_results": true})
		pause := r.Chat(request)
		question := pause.Paused(1)[0]
		rig.Equal(t, "asked", question.Approval.Arguments, meant)
		reply := r.Chat(request.Then(pause.Message(), rig.Approve(question.ID, true))).OK()
		rig.Equal(t, "reported", *reply.ServerCalls[0].Arguments, meant)
		rig.Equal(t, "received", lastResult(r), "find "+meant)
		modelSeesItsOwn("in the turn")

		echo := rig.Object{"role": "assistant", "content": "Found.", "server_tool_calls": []rig.Object{{
			"id": "mine", "type": "mcp", "server": "desk", "tool": "find", "status": "ok", "arguments": meant, "result": "One.",
		}}}
		r.Chat(request.Then(echo, rig.User("And?"))).OK()
		modelSeesItsOwn("in an echo")

		callsOnce(r, `{"<top>":1,"$top":2}`)
		rig.Equal(t, "under both names", r.Chat(request).OK().ServerCalls[0].ReasonCodes, []string{"INVALID_ARGUMENTS"})
		rig.Equal(t, "calls", count(desk, "tools/call"), 1)
	})
}

func TestValidArguments(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	listTools(desk, toolWith("find", `"a":{"type":"string","nullable":true},"b":{"type":"string"}`))
	for written, received := range map[string]string{
		`null`: `{}`, ``: `{}`, `{"a":null}`: `{"a":null}`, `"{\"b\":\"x\"}"`: `{"b":"x"}`,
		`{"b":null}`: "", `"null"`: "", `"{\"b\":"`: "", `"{\"b\":\"x\",\"b\":\"y\"}"`: "", `null{"b":1}`: "",
	} {
		callsOnce(r, written)
		before := count(desk, "tools/call")
		r.Chat(ask(desk, unasked)).OK()
		if received == "" {
			rig.Equal(t, written+": calls", count(desk, "tools/call"), before)
		} else {
			rig.Equal(t, written, lastResult(r), "find "+received)
		}
	}
}

func TestAToolThatCannotBeShownIsLeftOut(t *testing.T) {
	t.Parallel()
	// The provider refuses the second tool in these words, whatever its schema.
	each(t, map[string]string{
		"too large": "",
		"by name":   "Invalid schema for function 'desk__odd': it is odd.",
		"by place":  "* GenerateContentRequest.tools[0].function_declarations[1].parameters: it is odd.",
	}, func(t *testing.T, refusal string) {
		r, desk := setUp(t)
		odd := toolWith("odd", `"a":{"type":"integer","minimum":1}`)
		if refusal == "" {
			odd = toolWith("odd", `"a":{"description":"`+strings.Repeat("Long. ", 90_000)+`"}`)
		}
		listTools(desk, toolWith("find", ``), odd)
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			if len(p.Tools) > 1 {
				rig.Refuse(w, p, http.StatusBadRequest, refusal)
				return
			}
			rig.Say{Text: "Done."}.Write(w, p)
		})
		r.Chat(ask(desk)).OK()

		before := len(r.Model.Prompts())
		reply := r.Chat(ask(desk)).OK()
		rig.Equal(t, "attempts of a later request", len(r.Model.Prompts())-before, 1)
		rig.Equal(t, "tools", r.Model.Last().ToolNames(), []string{"desk__find"})
		rig.Equal(t, "warnings", reply.WarningCodes(), []string{"tool_skipped"})
		rig.Equal(t, "left out", reply.Warnings[0].Server+"."+reply.Warnings[0].Tool, "desk.odd")
	})
}

func TestAwkwardToolsOnEveryProvider(t *testing.T) {
	t.Parallel()
	wordy := toolWith("wordy", `"$top":{"type":"integer"}`)
	wordy.Description = strings.Repeat("Finds a book. ", 100)
	tools := []definition{
		wordy,
		toolWith("21 patterns", `"a":{"type":"string","pattern":"^(?!x)\\p{L}","maxLength":9000}`),
		toolWith("ratings", `"stars":{"enum":[1,2,3]},"mood":{"type":"string","enum":["","glad"]}`),
		toolWith("sets", `"a":{"type":"array","uniqueItems":true},"b":{"type":["string","null"],"format":"binary"},"c":true`),
		{Name: "closed", Schema: json.RawMessage(`{"title":"Closed","type":"object","additionalProperties":false}`)},
	}
	eachRoute(t, func(t *testing.T, r *rig.Rig) {
		rig.Equal(t, "tools called", useAll(t, r, newDesk(r), tools).called, len(tools))
	})
}

func TestASecretIsKeptNoLongerUnderAnAlias(t *testing.T) {
	t.Parallel()
	copiesStored := func(property, written string) int {
		r, desk := setUp(t)
		listTools(desk, toolWith("sign_in", `"`+property+`":{"type":"string"}`))
		callsOnce(r, `{"`+written+`":"hunter2"}`)
		request := ask(desk, rig.Object{"require_approval": "always"})
		pause := r.Chat(request)
		r.Chat(request.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))).OK()
		return strings.Count(r.Storage.Written(), `\"hunter2\"`)
	}
	// A pause needs the secret for a while. What outlasts the pause is stored without it.
	rig.Equal(t, "copies", copiesStored("user[password]", "<user_password>"), copiesStored("password", "password"))
}
