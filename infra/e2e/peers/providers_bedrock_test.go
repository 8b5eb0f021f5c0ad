package peers_test

import (
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestEachFamilyOnBedrockGetsItsOwnFieldsForReasoning(t *testing.T) {
	t.Parallel()
	const nova = "global.amazon.nova-2-lite-v1:0"
	own := func(fields string) string { return `"additionalModelRequestFields":` + fields }
	novas := func(level string) string {
		return own(`{"reasoningConfig":{"type":"enabled","maxReasoningEffort":"` + level + `"}}`)
	}
	r := rig.New(t).Behind(converse)
	for _, c := range []struct {
		model, fields, want string
		warns               bool
	}{
		{nova, `{"reasoning_effort":"minimal"}`, novas("low"), false},
		{nova, `{"reasoning_effort":"none"}`, "", false},
		{nova, `{"thinking":{"type":"adaptive"}}`, novas("medium"), false},
		{nova, `{"reasoning_effort":"max","temperature":0}`, novas("high"), true},
		{nova, `{"reasoning_effort":"high","max_tokens":900}`, novas("medium") + `,"inferenceConfig":{"maxTokens":900}`, true},
		{"us.amazon.nova-pro-v1:0", `{"reasoning_effort":"low"}`, "", true},
		{"openai.gpt-oss-20b-1:0", `{"reasoning_effort":"none"}`, own(`{"reasoning_effort":"low"}`), true},
		{"us.openai.gpt-5.6-sol", `{"reasoning_effort":"xhigh"}`, own(`{"reasoning":{"effort":"xhigh"}}`), false},
		{"moonshotai.kimi-k2.5", `{"reasoning_effort":"high"}`, own(`{"reasoning_config":"high"}`), false},

		// These are learnt from a refusal.
		{"us.openai.gpt-5.6-sol", `{"stop":"END","temperature":0}`, "", true},
		{"global.xai.grok-4.6", `{"temperature":1}`, "", true},
		{"us.deepseek.r1-v1:0", `{"reasoning_effort":"low"}`, "", true},
	} {
		r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: &c.model})
		reply := postAs(r, "chat/completions", c.fields).OK()
		sent(t, r, "{"+c.want+"}", "messages")
		rig.Equal(t, c.model+" warns of "+c.fields, strings.Contains(reply.Body, adaptedCode), c.warns)
	}
}

func TestAToolConversationFitsLlamaAndMistralOnBedrock(t *testing.T) {
	t.Parallel()
	const history = `{"tools":[{"name":"lookup","input_schema":{"type":"object"}}],"tool_choice":{"type":"any"},"stream":true,
		"messages":[{"role":"user","content":"Who?"},
		{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"claudes"},{"type":"text","text":"Looking."},
			{"type":"tool_use","id":"toolu_01A","name":"lookup","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_01A","content":"Priya."},{"type":"text","text":"And?"}]}]}`
	r := rig.New(t).Behind(converse)
	r.Model.Script(func(rig.Prompt) rig.Say { return rig.Say{Text: "Nobody."} })
	for _, model := range []string{"us.meta.llama3-3-70b-instruct-v1:0", "us.mistral.pixtral-large-2502-v1:0"} {
		r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: &model})
		rig.Contains(t, "reply", postAs(r, "messages", history).OK().Body, "Nobody.")
		rig.Contains(t, "prompt", r.Model.Last().Body, "Looking.", "Priya.", "And?")
	}
}

func TestNovaGetsOnlyTheCachePointsThatItTakes(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(converse)
	r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: new("us.amazon.nova-2-lite-v1:0")})
	r.Model.Plays(rig.Use(getTicket, ticket))
	r.Chat(rig.Ask("Who?", newDesk(r).Entry()).With(rig.Object{"cache_control": rig.Object{"type": "ephemeral", "ttl": "1h"}})).OK()
	rig.Contains(t, "the first prompt", r.Model.Prompts()[0].Body, `{"cachePoint":{"type":"default"}}`)
	rig.Lacks(t, "the prompt with a result", r.Model.Last().Body, "cachePoint")
}

func TestNovaTakesAToolWithMoreAtItsSchemasRoot(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(converse)
	r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: new("us.amazon.nova-2-lite-v1:0")})
	postAs(r, "messages", `{"tools":[{"name":"lookup",
		"input_schema":{"type":"object","title":"Lookup","properties":{"q":{"type":"string"}},"additionalProperties":false}}]}`).OK()
	rig.Equal(t, "tools", r.Model.Last().ToolNames(), []string{"lookup"})
}

func TestASchemaThatBedrockCannotEnforceIsToldInWords(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(converse)
	useClaude(r, converse, "claude-opus-4-8")
	reply := postAs(r, "chat/completions", `{"tools":[{"type":"function","function":{"name":"lookup","strict":true}}],
		"response_format":{"type":"json_schema","json_schema":{"name":"out","schema":{"type":"object","required":["total"]}}}}`)
	rig.Equal(t, "warnings", strings.Count(reply.OK().Body, adaptedCode), 2)
	rig.Contains(t, "question", r.Model.Last().Messages[0].Text(), `"required":["total"]`)
}
