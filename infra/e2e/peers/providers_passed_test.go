package peers_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestOnlyARouteChoosesAModel(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for param, fields := range map[string]string{
		"models":                         `{"models":["big"]}`,
		"Fallbacks":                      `{"Fallbacks":["big"]}`,
		"context_window_fallback_dict":   `{"context_window_fallback_dict":{"scripted":"big"}}`,
		"preset":                         `{"preset":"big"}`,
		"api_base":                       `{"api_base":"https://other.example.com"}`,
		"extra_body.model":               `{"extra_body":{"model":"big"}}`,
		"providerOptions.gateway.models": `{"providerOptions":{"gateway":{"models":["big"]}}}`,
		"plugins[0].allowed_models":      `{"plugins":[{"id":"auto-router","allowed_models":["big"]}]}`,
		"tools[0].parameters.model":      `{"tools":[{"type":"openrouter:advisor","parameters":{"model":"big"}}]}`,
	} {
		rig.Equal(t, fields, r.Chat(rig.Ask("Hello.").With(rig.Decode[rig.Object](t, fields))).Fails(http.StatusBadRequest, "invalid_request").Param, param)
	}
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 0)

	const car = `{"type":"object","properties":{"model":{"type":"string"}}}`
	r.Chat(rig.Ask("Hello.").With(rig.Decode[rig.Object](t, `{"models":[],"provider":{"allow_fallbacks":false},"metadata":{"model":"Mini"},"guided_json":`+car+`,
		"response_format":{"type":"json_schema","json_schema":{"name":"car","schema":`+car+`}},"tools":[{"type":"function","function":{"name":"f","parameters":`+car+`}}]}`))).OK()
}

func TestServersInsideAMessageReachNoProvider(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	misplaced := rig.User("Hello.").With(rig.Object{"mcp_servers": []rig.Object{{"name": "desk", "authorization_token": "a-token"}}})
	rig.Equal(t, "param", r.Chat(rig.Ask("Hi.").Then(misplaced)).Fails(http.StatusBadRequest, "invalid_request").Param, "messages[1].mcp_servers")
}

func TestACallKeepsWhatItsProviderAdded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Plays(rig.Say{Calls: []rig.Call{{Name: "lookup", Arguments: "{}", Extra: rig.Object{"extra_content": rig.Object{"signature": "c2ln"}}}}})
	for _, mode := range modes {
		rig.Contains(t, "the reply", r.Chat(rig.Ask("Look.").With(lookup, mode)).OK().Body, `"extra_content":{"signature":"c2ln"}`)
	}
}
