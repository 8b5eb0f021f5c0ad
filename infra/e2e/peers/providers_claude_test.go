package peers_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const (
	adaptedCode = "option_adapted"
	profileARN  = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/"
)

// useClaude points the rig's route at a model, by the provider's name for it.
func useClaude(r *rig.Rig, provider, model string) {
	switch {
	case provider != converse:
	case strings.HasPrefix(model, "claude-"):
		model = "global.anthropic." + model
	default:
		model = profileARN + model
	}
	r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: &model})
}

// postAs sends a question with further fields to one of the chat endpoints.
func postAs(r *rig.Rig, path, fields string) *rig.Reply {
	request := rig.Ask("Hello.")
	switch path {
	case "responses":
		request = rig.Object{"model": rig.ModelName, "input": "Hello."}
	case "messages":
		request["max_tokens"] = 20000
	}
	return r.Do(http.MethodPost, "/v1/"+path, r.App.Secret, request.With(rig.Decode[rig.Object](r.T, fields)).JSON())
}

// demands are requests that some Claude model refuses as they are. The one that is named must warn.
var demands = []struct{ path, fields, refusedBy string }{
	{"chat/completions", `{"reasoning_effort":"none"}`, "claude-opus-5-5"},
	{"chat/completions", `{"reasoning_effort":"xhigh"}`, "claude-sonnet-4-6"},
	{"chat/completions", `{"temperature":0.2}`, "claude-opus-4-7"},
	{"chat/completions", `{"temperature":1.4,"top_p":0.9}`, "claude-haiku-4-5"},
	{"chat/completions", `{"temperature":0,"reasoning_effort":"low"}`, "claude-sonnet-4-6"},
	{"chat/completions", `{"tools":[{"type":"function","function":{"name":"lookup"}}],"tool_choice":"required",
		"reasoning_effort":"low"}`, "claude-haiku-4-5"},
	{"responses", `{"reasoning":{"effort":"none"},"top_p":0.5}`, "claude-sonnet-5-5"},
	{"responses", `{"tools":[{"type":"function","name":"lookup"}],"tool_choice":"required"}`, "claude-fable-5-1"},
	{"messages", `{"thinking":{"type":"disabled"}}`, "claude-fable-5"},
	{"messages", `{"thinking":{"type":"disabled"},"output_config":{"effort":"max"}}`, "claude-sonnet-5-5"},
	{"messages", `{"thinking":{"type":"enabled","budget_tokens":4000},"top_k":5}`, "claude-sonnet-5"},
	{"messages", `{"thinking":{"type":"adaptive"},"output_config":{"effort":"xhigh"}}`, "claude-sonnet-4-6"},
	{"messages", `{"tools":[{"name":"lookup","input_schema":{"type":"object"}}],
		"tool_choice":{"type":"tool","name":"lookup"}}`, "claude-opus-5-6"},
	{"messages", `{"tools":[{"name":"lookup","input_schema":{"type":"object"}}],"tool_choice":{"type":"any"},
		"thinking":{"type":"enabled","budget_tokens":4000},
		"context_management":{"edits":[{"keep":"all","type":"clear_thinking_20251015"}]}}`, "claude-sonnet-4-6"},
	{"messages", `{"messages":[{"role":"user","content":"Hi."},{"role":"system","content":"Be brief."}]}`, ""},
	{"messages", `{"messages":[{"role":"user","content":"A list?"},{"role":"assistant","content":"["}]}`, "claude-opus-5"},
}

func TestWhatAClaudeModelRefusesIsAdaptedByItsNameWithAWarning(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, provider string) {
		for _, model := range []string{
			"claude-haiku-4-5", "claude-sonnet-4-6", "claude-opus-4-7", "claude-opus-5", "claude-sonnet-5", "claude-fable-5",
			"claude-fable-5-1", "claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-5", "claude-opus-5-6",
		} {
			useClaude(r, provider, model)
			for _, demand := range demands {
				before := len(r.Model.Prompts())
				reply := postAs(r, demand.path, demand.fields).OK()
				rig.Equal(t, model+"'s prompts for "+demand.fields, len(r.Model.Prompts())-before, 1)
				if model == demand.refusedBy {
					rig.Contains(t, model+"'s reply to "+demand.fields, reply.Body, adaptedCode)
				}
			}
		}
	})
}

func TestWhatAClaudeModelRefusesIsLearntWhenItsNameSaysNothing(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, provider string) {
		for _, alias := range []string{rig.LatestAlias, rig.EarlyAlias} {
			useClaude(r, provider, alias)
			for _, demand := range demands {
				postAs(r, demand.path, demand.fields).OK()
				before := len(r.Model.Prompts())
				postAs(r, demand.path, demand.fields).OK()
				rig.Equal(t, alias+"'s prompts the second time for "+demand.fields, len(r.Model.Prompts())-before, 1)
			}
		}
		rig.Contains(t, "reply", postAs(r, "messages", `{"max_tokens":100000}`).OK().Body, adaptedCode, "64000")
	})
}

//nolint:misspell // Anthropic's word.
func TestThinkingBecomesTheNearestThatAClaudeModelHas(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(claudeAPI)
	for _, c := range []struct {
		model, fields, want string
		warns               bool
	}{
		{"claude-opus-5-5", `{"thinking":{"type":"disabled"}}`,
			`{"thinking":{"type":"adaptive"},"output_config":{"effort":"low"}}`, true},
		{"claude-opus-5-5", `{"thinking":{"type":"enabled","budget_tokens":10000,"display":"summarized"}}`,
			`{"thinking":{"type":"adaptive","display":"summarized"},"output_config":{"effort":"high"}}`, true},
		{"claude-sonnet-5-5", `{"thinking":{"type":"disabled"}}`, `{"thinking":{"type":"between_tools"}}`, true},
		{"claude-sonnet-5", `{"thinking":{"type":"between_tools"}}`, `{"thinking":{"type":"disabled"}}`, true},
		{"claude-opus-5", `{"thinking":{"type":"disabled"},"output_config":{"effort":"max"}}`,
			`{"thinking":{"type":"disabled"},"output_config":{"effort":"high"}}`, true},
		{"claude-haiku-4-5", `{"thinking":{"type":"adaptive"},"output_config":{"effort":"low"}}`,
			`{"thinking":{"type":"enabled","budget_tokens":2048}}`, true},
		{"claude-haiku-4-5", `{"output_config":{"effort":"low"},"temperature":0}`, `{"temperature":0}`, true},
		{"claude-opus-4-5", `{"output_config":{"effort":"low"},"temperature":0}`,
			`{"output_config":{"effort":"low"},"temperature":0}`, false},
		{"claude-haiku-5-5", `{"thinking":{"type":"disabled"}}`, `{"thinking":{"type":"disabled"}}`, false},
		{"claude-sonnet-4-6", `{"thinking":{"type":"enabled","budget_tokens":2000}}`,
			`{"thinking":{"type":"enabled","budget_tokens":2000}}`, false},
	} {
		useClaude(r, claudeAPI, c.model)
		reply := postAs(r, "messages", c.fields).OK()
		sent(t, r, c.want, "model", "messages", "max_tokens")
		rig.Equal(t, c.model+" warns of "+c.fields, strings.Contains(reply.Body, adaptedCode), c.warns)
		postAs(r, "messages/count_tokens", c.fields).OK()
	}
}

func TestAToolThatCannotBeForcedIsAskedForUntilItIsCalled(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, provider string) {
		useClaude(r, provider, "claude-opus-5-5")
		desk := newDesk(r)
		r.Model.Plays(rig.Use(getTicket, ticket))
		choice := rig.Object{"type": "function", "function": rig.Object{"name": "desk.get_ticket"}}
		reply := r.Chat(rig.Ask("Who?", desk.Entry()).With(rig.Object{"tool_choice": choice})).OK()
		rig.Equal(t, "warnings", reply.WarningCodes(), []string{adaptedCode})
		rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + ticket})
		rig.Contains(t, "the first question", r.Model.Prompts()[0].Messages[0].Text(), "Who?", "call the tool "+getTicket)
		rig.Lacks(t, "the second prompt", r.Model.Last().Body, "call the tool")
	})
}

func TestAStopReasonThatIsNotKnownRunsNothingOnClaude(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, _ string) {
		desk := newDesk(r)
		for _, reason := range []string{"schema_enforcement_failed", "server_timeout", "malformed_tool_use", "yet_to_come"} {
			read := rig.Use(getTicket, ticket)
			read.Text, read.Finish = "Reading.", reason
			r.Model.Plays(read)
			for _, mode := range modes {
				reply := r.Chat(rig.Ask("Go on.", desk.Entry()).With(mode)).OK()
				rig.Equal(t, "text", reply.Content, "Reading.")
				rig.Contains(t, "reply", reply.Body, reason)
			}
		}
		rig.Equal(t, "calls", desk.Calls(), nil)
	})
}

func TestAnotherProvidersLeftoversDoNotFailClaude(t *testing.T) {
	t.Parallel()
	const history = `{"tools":[{"name":"lookup","input_schema":{"type":"object"}}],"messages":[{"role":"user","content":"Who?"},
		{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"from-another-maker"},
			{"type":"tool_use","id":"functions.lookup:0","name":"functions.lookup","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"functions.lookup:0","content":"Priya."}]}]}`
	eachClaude(t, func(t *testing.T, r *rig.Rig, _ string) {
		postAs(r, "messages", history).OK()
		rig.Equal(t, "results", r.Model.Last().Results(), []string{"Priya."})
		rig.Lacks(t, "prompt", r.Model.Last().Body, "from-another-maker")
	})
}

// addRoute adds a route to the rig's model, and returns a question for it.
func addRoute(r *rig.Rig, name, provider, secret string, headers map[string]string) rig.Object {
	spec := r.RouteTo(r.Model, provider)
	spec.Name, spec.VaultSecret, spec.Headers = name, secret, headers
	rig.Must(r.Admin.CreateModelRoute(r.T.Context(), spec))(r.T)
	return rig.Ask("Hello.").With(rig.Object{"model": name, "max_tokens": 100})
}

func TestAnOrganisationsKeyNeedsTheRouteToNameAWorkspace(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.PutSecret("whole", rig.OrganisationKey, r.Model.URL)
	refusal := r.Chat(addRoute(r, "bare", claudeAPI, "whole", nil)).Fails(http.StatusBadGateway, "model_provider_unauthorized")
	rig.Contains(t, "refusal", refusal.Message, "route's headers", "anthropic-workspace-id")

	ask := addRoute(r, "named", claudeAPI, "whole", map[string]string{"anthropic-workspace-id": "wrkspc_1", "Anthropic-Beta": "a, b"})
	r.Do(http.MethodPost, "/v1/messages", r.App.Secret, ask.JSON(), "Anthropic-Beta", "b,c").OK()
	rig.Equal(t, "betas", r.Model.Last().HTTP.Header.Values("Anthropic-Beta"), []string{"a,b,c"})
}

func TestARoutesHeadersAreSignedForBedrock(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Chat(addRoute(r, "aws", converse, "", map[string]string{"X-Amz-Meta-Team": "blue", "anthropic-beta": "a,b"})).OK()
	rig.Contains(t, "signature", r.Model.Last().HTTP.Header.Get("Authorization"), "x-amz-meta-team")
	rig.Contains(t, "prompt", r.Model.Last().Body, `"anthropic_beta":["a","b"]`)
}
