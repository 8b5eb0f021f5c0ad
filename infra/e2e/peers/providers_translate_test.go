package peers_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

func everything() conv.Prompt {
	image := &conv.Media{Type: "image/png", Data: pixels}
	return conv.Prompt{
		Messages: []conv.Message{
			says(conv.System, conv.Block{Kind: conv.KindText, Text: "Be brief.", Cache: &conv.Cache{TTL: "1h"}}),
			says(conv.User, conv.Text("Look."), conv.Block{Kind: conv.KindMedia, Media: image},
				conv.Block{Kind: conv.KindMedia, Media: &conv.Media{Document: true, Type: "application/pdf", Data: "JVBERg==", Name: "q1.pdf"}}),
			says(conv.Assistant, conv.Block{Kind: conv.KindThinking, Thinking: &conv.Thinking{Text: "Nobody signed this."}},
				conv.Block{Kind: conv.KindCall, Call: &conv.Call{ID: "c1", Name: "shot", Arguments: `{"n":9007199254740993}`}}),
			(&conv.Result{CallID: "c1", Blocks: []conv.Block{conv.Text("Here: "), {Kind: conv.KindMedia, Media: image, Text: "[an image]"}}}).Message(),
		},
		Tools:  []conv.Tool{{Name: "shot", Description: "Shoot.", Strict: true, Cache: &conv.Cache{TTL: "1h"}, Schema: rawjson.Value(`{"type":"object","properties":{"n":{"maximum":9007199254740993}}}`)}},
		Choice: conv.Choice{Mode: conv.Required, Name: "shot"},
		Options: conv.Options{
			MaxTokens: 500, Temperature: new(0.0), TopP: new(0.9), Stop: []string{"END"}, SerialCalls: true, Cache: new(conv.Cache), EndUser: "u-1",
			Format: &conv.Format{Name: "out", Schema: rawjson.Value(`{"type":"object"}`), Strict: true}, Reasoning: &conv.Reasoning{Effort: "high"},
		},
	}
}

func TestEverythingNeutralHasAForm(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","properties":{"n":{"maximum":9007199254740993}}}`
	const anthropicImage = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"PIXELS"}}`
	const converseImage = `{"image":{"format":"png","source":{"bytes":"PIXELS"}}}`
	want := map[string]string{
		openAI: `{"model":"scripted","messages":[{"role":"system","content":"Be brief."},
			{"role":"user","content":[{"type":"text","text":"Look."},{"type":"image_url","image_url":{"url":"data:image/png;base64,PIXELS"}},
				{"type":"file","file":{"filename":"q1.pdf","file_data":"data:application/pdf;base64,JVBERg=="}}]},
			{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"shot","arguments":"{\"n\":9007199254740993}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"Here: [an image]"}],
			"tools":[{"type":"function","function":{"name":"shot","description":"Shoot.","strict":true,"parameters":` + schema + `}}],
			"tool_choice":{"type":"function","function":{"name":"shot"}},"parallel_tool_calls":false,
			"max_tokens":500,"temperature":0,"top_p":0.9,"stop":["END"],"user":"u-1","reasoning_effort":"high",
			"response_format":{"type":"json_schema","json_schema":{"name":"out","schema":{"type":"object"},"strict":true}}}`,
		claudeAPI: `{"model":"scripted","system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral","ttl":"1h"}}],"messages":[
			{"role":"user","content":[{"type":"text","text":"Look."},` + anthropicImage + `,
				{"type":"document","title":"q1.pdf","source":{"type":"base64","media_type":"application/pdf","data":"JVBERg=="}}]},
			{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"shot","input":{"n":9007199254740993}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"Here: "},` + anthropicImage + `]}]}],
			"tools":[{"name":"shot","description":"Shoot.","strict":true,"input_schema":` + schema + `,"cache_control":{"type":"ephemeral","ttl":"1h"}}],
			"tool_choice":{"type":"tool","name":"shot","disable_parallel_tool_use":true},
			"max_tokens":500,"temperature":0,"top_p":0.9,"stop_sequences":["END"],"metadata":{"user_id":"u-1"},"cache_control":{"type":"ephemeral"},
			"thinking":{"type":"adaptive"},"output_config":{"effort":"high","format":{"type":"json_schema","schema":{"type":"object"}}}}`,
		converse: `{"system":[{"text":"Be brief."},{"cachePoint":{"type":"default","ttl":"1h"}}],"messages":[
			{"role":"user","content":[{"text":"Look."},` + converseImage + `,{"document":{"format":"pdf","name":"q1 pdf","source":{"bytes":"JVBERg=="}}}]},
			{"role":"assistant","content":[{"toolUse":{"toolUseId":"c1","name":"shot","input":{"n":9007199254740993}}}]},
			{"role":"user","content":[{"toolResult":{"toolUseId":"c1","content":[{"text":"Here: "},` + converseImage + `]}},{"cachePoint":{"type":"default"}}]}],
			"toolConfig":{"toolChoice":{"tool":{"name":"shot"}},"tools":[
				{"toolSpec":{"name":"shot","description":"Shoot.","strict":true,"inputSchema":{"json":` + schema + `}}},{"cachePoint":{"type":"default","ttl":"1h"}}]},
			"inferenceConfig":{"maxTokens":500,"temperature":0,"topP":0.9,"stopSequences":["END"]},"additionalModelResponseFieldPaths":["/stop_sequence"],
			"requestMetadata":{"user_id":"u-1"},"additionalModelRequestFields":{"thinking":{"type":"adaptive"}},
			"outputConfig":{"effort":"high","textFormat":{"type":"json_schema","structure":{"jsonSchema":{"name":"out","schema":"{\"type\":\"object\"}"}}}}}`,
	}
	rig.EachProvider(t, func(t *testing.T, name string) {
		r := rig.New(t)
		model, prompt := direct(r, name), everything()
		r.Model.Script(func(rig.Prompt) rig.Say { return rig.Say{Text: "{}", StopSequence: "END"} })
		_, answer := complete(t, model, prompt)
		sent(t, r, want[name])
		rig.Equal(t, "the prompt afterwards", prompt, everything())

		tokens := rig.Must(model.Count(bounded(t), prompt))(t)
		if name == openAI {
			rig.Equal(t, "the estimate counts the image, and asks nobody", tokens > 1500 && tokens < 2000 && len(r.Model.Prompts()) == 1, true)
			return
		}
		rig.Equal(t, "stop sequence", answer.StopSequence, "END")
		rig.Equal(t, "tokens", tokens, rig.CountedTokens)
		rig.Equal(t, "what was counted", append(r.Model.Last().ToolNames(), r.Model.Last().Model), []string{"shot", map[string]string{claudeAPI: "scripted", converse: "anthropic.claude-scripted-v1:0"}[name]})
	})
}

func TestACallersImageInAResultFollowsItForOpenAI(t *testing.T) {
	t.Parallel()
	r, prompt := rig.New(t), everything()
	prompt.Messages[3].Result().Blocks[1].Text = ""
	complete(t, direct(r, openAI), prompt)
	messages := r.Model.Last().Messages
	rig.Equal(t, "result", messages[3].Text(), "Here: [An attachment follows the results.]")
	rig.Contains(t, "the message after it", messages[4].Role+messages[4].Text(), "user[", "call c1", "data:image/png;base64,"+pixels)
}

func TestWhatHasNoFormIsRefusedByName(t *testing.T) {
	t.Parallel()
	part := func(json string) string { return `{"messages":[{"role":"user","content":[` + json + `]}]}` }
	eachClaude(t, func(t *testing.T, r *rig.Rig, name string) {
		cases := map[string]string{
			`{"seed":7}`:              "seed",
			`{"frequency_penalty":1}`: "frequency_penalty",
			`{"response_format":{"type":"json_object"}}`:                                       "JSON without a schema",
			`{"tools":[{"type":"custom","custom":{"name":"x"}}]}`:                              "tool of type custom",
			`{"messages":[{"role":"function","content":"x"}]}`:                                 "role function",
			part(`{"type":"input_audio","input_audio":{"data":"AA==","format":"wav"}}`):        "input_audio",
			part(`{"type":"image_url","image_url":{"url":"data:image/tiff;base64,SUkqAA=="}}`): "image/tiff",
		}
		if name == converse {
			cases[part(`{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}`)] = "by its URL"
		}
		for fields, named := range cases {
			rig.Contains(t, fields, r.Chat(rig.Ask("Hello.").With(rig.Decode[rig.Object](t, fields))).Fails(http.StatusBadRequest, "untranslatable").Message, named)
		}
		rig.Equal(t, "prompts", len(r.Model.Prompts()), 0)
	})
	t.Run(openAI, func(t *testing.T) {
		t.Parallel()
		prompt := everything()
		prompt.Options.TopK = new(int64(5))
		_, err := direct(rig.New(t), openAI).Complete(bounded(t), prompt, nil)
		rig.Equal[error](t, "error", err, conv.Untranslatable("top_k", "top_k"))
	})
}

func TestAnEffortBecomesWhatTheModelTakes(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(claudeAPI)
	const adaptive = `{"max_tokens":16000,"thinking":{"type":"adaptive"},"output_config":{"effort":"low"}}`
	const budget = `{"max_tokens":18048,"thinking":{"type":"enabled","budget_tokens":2048}}`
	for _, c := range []struct{ model, fields, want string }{
		{"claude-opus-4-7", `{"reasoning_effort":"minimal"}`, adaptive},
		{"claude-sonnet-5", `{"reasoning_effort":"low"}`, adaptive},
		{"claude-haiku-4-5", `{"reasoning_effort":"low"}`, budget},
		{"claude-sonnet-4-20250514", `{"reasoning_effort":"low"}`, budget},
		{"claude-opus-4-1-20250805", `{"reasoning_effort":"high","max_tokens":3000}`, `{"max_tokens":3000,"thinking":{"type":"enabled","budget_tokens":1500}}`},
		{"claude-haiku-4-5", `{"reasoning_effort":"none"}`, `{"max_tokens":16000,"thinking":{"type":"disabled"}}`},
	} {
		r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: &c.model})
		r.Chat(rig.Ask("Hello.").With(rig.Decode[rig.Object](t, c.fields))).OK()
		sent(t, r, c.want, "model", "messages")
	}
	r.Chat(rig.Ask("Hello.").With(rig.Object{"reasoning_effort": "low", "max_tokens": 1000})).Fails(http.StatusBadRequest, "untranslatable")
}

func TestAnotherMakersModelOnBedrockGetsNoneOfClaudesSettings(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(converse)
	r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: new("openai.gpt-oss-120b-1:0")})
	r.Chat(rig.Ask("Hello.").With(rig.Decode[rig.Object](t, `{"reasoning_effort":"low","cache_control":{"type":"ephemeral"},"stop":"x"}`))).OK()
	sent(t, r, `{"messages":[{"role":"user","content":[{"text":"Hello."}]}],"inferenceConfig":{"stopSequences":["x"]},"additionalModelRequestFields":{"reasoning_effort":"low"}}`)
	rig.Equal(t, "param", r.Chat(rig.Ask("Hello.").With(rig.Object{"top_k": 5})).Fails(http.StatusBadRequest, "untranslatable").Param, "top_k")
}

func TestAnEndUsersAddressIsSentAsADigest(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, _ string) {
		r.Chat(rig.Ask("Hello.").With(rig.Object{"user": "zoë@example.com"})).OK()
		rig.Contains(t, "prompt", r.Model.Last().Body, `"user_id":"`)
		rig.Lacks(t, "prompt", r.Model.Last().Body, "example.com")
	})
}

func TestAnthropicsOwnPassesThrough(t *testing.T) {
	t.Parallel()
	const (
		use      = `{"id":"srvtoolu_1","input":{"query":"tides"},"name":"web_search","type":"server_tool_use"}`
		found    = `{"content":[{"encrypted_content":"abc","type":"web_search_result"}],"tool_use_id":"srvtoolu_1","type":"web_search_tool_result"}`
		citation = `{"encrypted_index":"xyz","type":"web_search_result_location"}`
		tool     = `{"type":"web_search_20250305","name":"web_search","max_uses":2}`
	)
	for _, stream := range []bool{false, true} {
		r := rig.New(t)
		search := rig.Decode[rig.Object](t, use).With(rig.Object{"input": rig.Object{"query": "tides"}})
		r.Model.Plays(rig.Say{Blocks: []rig.Object{search, rig.Decode[rig.Object](t, found)}, Text: "At noon.", Citations: []rig.Object{rig.Decode[rig.Object](t, citation)}, Finish: "pause_turn", Extra: rig.Object{"container": "box"}})
		model, prompt := direct(r, claudeAPI), conv.Prompt{
			Stream: stream, Messages: []conv.Message{says(conv.User, conv.Text("Tides?"))}, Tools: []conv.Tool{{Native: native(conv.Messages, tool)}},
			Native:  native(conv.Messages, `{"max_tokens":99,"service_tier":"auto","anthropic-beta":"a-2026,b-2026"}`),
			Options: conv.Options{MaxTokens: 1, Temperature: new(0.5)},
		}
		deltas, answer := complete(t, model, prompt)
		rig.Equal(t, "deltas", outline(deltas), []string{"block " + use, "block " + found, `native {"citations":[` + citation + `]}`, "text At noon.", `native {"citations":[]}`})
		rig.Equal(t, "ending", []string{string(answer.Finish), string(answer.Native.Members.JSON())}, []string{"pause_turn", `{"container":"box"}`})

		prompt.Messages = append(prompt.Messages, answer.Message)
		complete(t, model, prompt)
		sent(t, r, `{"max_tokens":99,"service_tier":"auto","tools":[`+tool+`],"messages":[{"role":"user","content":[{"type":"text","text":"Tides?"}]},
			{"role":"assistant","content":[`+strings.Join([]string{use, found, `{"type":"text","text":"At noon.","citations":[` + citation + `]}`}, ",")+`]}]}`, "model", "stream")
		rig.Equal(t, "header", r.Model.Last().HTTP.Header.Get("Anthropic-Beta"), "a-2026,b-2026")
	}
}
