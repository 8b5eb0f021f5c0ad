package chat

import (
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/openairesponses"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
)

func TestResponsesIsChosenWhereAModelNeedsIt(t *testing.T) {
	const (
		own        = "https://api.openai.com/v1"
		deployment = "https://acme.openai.azure.com/openai/deployments/gpt-6-astra?api-version=2024-10-21"
	)
	tools := conv.Prompt{Tools: []conv.Tool{{Name: "f"}}}
	effort := func(level string) conv.Prompt {
		return conv.Prompt{Tools: tools.Tools, Options: conv.Options{Reasoning: &conv.Reasoning{Effort: level}}}
	}
	seeded := tools
	seeded.Native = conv.NewNative(conv.Completions, rawjson.Object{{Name: "seed", Value: rawjson.Value("1")}})
	thought := conv.Thinking{Signature: conv.EncryptedToken("origin", "content")}.Block()
	lastRound := conv.Prompt{Messages: []conv.Message{{Role: conv.Assistant, Blocks: []conv.Block{thought}}}}

	for _, c := range []struct {
		base, name string
		prompt     conv.Prompt
		want       string // The model's name in Responses, or "" for Chat Completions.
	}{
		{own, "gpt-6-astra", tools, "gpt-6-astra"},
		{own, "gpt-6.2-sol", effort("none"), "gpt-6.2-sol"},
		{own, "gpt-6-astra", lastRound, "gpt-6-astra"},
		{own, "gpt-5.6-terra", tools, "gpt-5.6-terra"},
		{own, "gpt-5.4-mini", effort("low"), "gpt-5.4-mini"},
		{own, "gpt-5.1-codex-max", conv.Prompt{}, "gpt-5.1-codex-max"},
		{own, "gpt-6-astra", conv.Prompt{Options: effort("max").Options}, "gpt-6-astra"},
		{own, "o3-pro", conv.Prompt{}, "o3-pro"},
		{own + "/responses", "gpt-4.1", conv.Prompt{}, "gpt-4.1"},
		{deployment, "house", tools, "gpt-6-astra"},
		{own, "gpt-6-astra", conv.Prompt{}, ""},
		{own, "gpt-5.6-terra", effort("none"), ""},
		{own, "gpt-5.6", seeded, ""},
		{own, "gpt-5.5", tools, ""},
		{own, "gpt-5.4", tools, ""},
		{own, "gpt-5-mini", effort("high"), ""},
		{"https://acme.openai.azure.com", "gpt-35-turbo", tools, ""},
		{"https://acme.openai.azure.com", "gpt-4o-prod", tools, ""},
		{"https://llm.example.com/v1", "gpt-6-astra", tools, ""},
	} {
		route := api.ModelRoute{ModelRouteSpec: api.ModelRouteSpec{Provider: api.ProviderOpenAI, BaseURL: c.base}}
		endpoint, err := registry.Endpoint(route.ModelRouteSpec)
		if err != nil {
			t.Fatal(err)
		}
		wanted := wantedModel{modelChoice: modelChoice{route: route, providerName: c.name}}
		model := wanted.modelAt(provider.Route{Endpoint: endpoint, Name: c.name})
		if either, is := model.(eitherFormat); is {
			model = either.modelFor(c.prompt)
		}
		if responses, _ := model.(openairesponses.Model); responses.Name != c.want {
			t.Errorf("%s at %s, asked %+v: got %T %q, want %q", c.name, c.base, c.prompt, model, responses.Name, c.want)
		}
	}
}
