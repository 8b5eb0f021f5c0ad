package registry_test

import (
	"net/url"
	"strings"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/registry"
)

func TestEndpointsOfOpenAIsFormats(t *testing.T) {
	hosts := strings.NewReplacer("OPENAI", "https://api.openai.com", "AZURE", "https://acme.openai.azure.com",
		"OTHER", "https://llm.example.com", "DATED", "?api-version=2024-10-21", "LATEST", "?api-version=2025-04-01-preview")
	const v1, v1Responses = "AZURE/openai/v1/chat/completions", "AZURE/openai/v1/responses"
	for _, c := range []struct{ base, completions, responses string }{
		{"OPENAI/v1", "OPENAI/v1/chat/completions", "OPENAI/v1/responses"},
		{"OPENAI/v1/chat/completions/", "OPENAI/v1/chat/completions", "OPENAI/v1/responses"},
		{"OPENAI/v1/responses", "OPENAI/v1/responses", "OPENAI/v1/responses"},
		{"OTHER", "OTHER/chat/completions", "OTHER/responses"},
		{"OTHER/chat/completions", "OTHER/chat/completions", "OTHER/responses"},
		{"OTHER/a%2Fb/openai?team=1", "OTHER/a%2Fb/openai/chat/completions?team=1", "OTHER/a%2Fb/openai/responses?team=1"},
		{"AZURE", v1, v1Responses},
		{"AZURE/openai/", v1, v1Responses},
		{"AZURE/openai/v1/", v1, v1Responses},
		{"AZURE/openai/v1DATED", v1, v1Responses},
		{"AZURE/openai/v1?api-version=preview", v1 + "?api-version=preview", v1Responses + "?api-version=preview"},
		{"AZURE/openai/deployments/prod", "AZURE/openai/deployments/prod/chat/completionsLATEST", v1Responses},
		{"AZURE/openai/deployments/prodDATED", "AZURE/openai/deployments/prod/chat/completionsDATED", v1Responses},
		{"AZURE/openai/deployments/prod/chat/completionsDATED", "AZURE/openai/deployments/prod/chat/completionsDATED", v1Responses},
		{"AZURE/openai/responsesLATEST", "AZURE/openai/responsesLATEST", "AZURE/openai/responsesLATEST"},
		{"AZURE/openai/responsesDATED", v1Responses, v1Responses},
		{"AZURE/modelsDATED", "AZURE/models/chat/completionsDATED", v1Responses},
		{"OTHER/eu/openai/deployments/prodDATED&team=1", "OTHER/eu/openai/deployments/prod/chat/completionsDATED&team=1",
			"OTHER/eu/openai/v1/responses?team=1"},
	} {
		for provider, want := range map[string]string{api.ProviderOpenAI: c.completions, api.ProviderOpenAIResponses: c.responses} {
			got, err := registry.Endpoint(api.ModelRouteSpec{Provider: provider, BaseURL: hosts.Replace(c.base)})
			if err != nil || got.String() != hosts.Replace(want) || !strings.HasPrefix(got.Path, "/") {
				t.Errorf("%s at %s: got %v, %v; want %s", provider, c.base, got, err, want)
			}
		}
	}
}

func TestOpenAIsOwnHosts(t *testing.T) {
	for host, want := range map[string]bool{
		"api.openai.com": true, "eu.api.openai.com": true, "acme.openai.azure.com": true, "acme.openai.azure.us": true,
		"acme.cognitiveservices.azure.com": true, "acme.services.ai.azure.com": true, "eastus.api.cognitive.microsoft.com": true,
		"api.openai.com.example.com": false, "openrouter.ai": false, "acme.azure-api.net": false,
	} {
		if got := registry.IsOpenAIsOwn(&url.URL{Host: host}); got != want {
			t.Errorf("%s: got %v", host, got)
		}
	}
}

func TestAKeyIsExcusedOnlyAzuresVersion(t *testing.T) {
	withoutQuery := func(u *url.URL) bool { return u.RawQuery == "" }
	for query, want := range map[string]bool{"": true, "api-version=1": true, "api-version=1&team=2": false, "team=2": false} {
		if got := registry.KeyMayGo(withoutQuery, &url.URL{RawQuery: query}); got != want {
			t.Errorf("?%s: got %v", query, got)
		}
	}
}
