package api

import (
	"strings"
	"time"
)

// The providers.
const (
	ProviderOpenAI          = "openai"           // Any that speaks OpenAI's Chat Completions.
	ProviderOpenAIResponses = "openai_responses" // Any that speaks OpenAI's Responses.
	ProviderAnthropic       = "anthropic"        // Any that speaks Anthropic's Messages.
	ProviderBedrock         = "bedrock"          // Amazon Bedrock, through Converse.
)

// sameAccount reports whether two providers share their addresses and keys, as OpenAI's two formats do.
func sameAccount(a, b string) bool {
	isOpenAI := func(provider string) bool { return provider == ProviderOpenAI || provider == ProviderOpenAIResponses }
	return a == b || isOpenAI(a) && isOpenAI(b)
}

// ModelRouteSpec says where requests for a model name go.
type ModelRouteSpec struct {
	Name          string `json:"name" minLength:"1" maxLength:"200" doc:"The request's model. A trailing * matches any rest, and passes it through."`
	Provider      string `json:"provider" enum:"openai,openai_responses,anthropic,bedrock"`
	BaseURL       string `json:"base_url,omitzero" maxLength:"500" doc:"By default the provider's own; for bedrock, in the gateway's region."`
	UpstreamModel string `json:"upstream_model,omitzero" maxLength:"200" doc:"The provider's name for the model; a trailing * stands for the rest. By default the name, or the rest."`
	VaultSecret   string `json:"vault_secret,omitzero" maxLength:"100" doc:"The vault secret that holds the provider's key. Without one, bedrock uses the gateway's role."`
	Fallback      string `json:"fallback,omitzero" maxLength:"200" doc:"The model to ask when this one fails before it has begun to answer."`

	Headers map[string]string `json:"headers,omitempty" doc:"Sent to the provider with each request. They are not secret."`
}

// ModelRoute is a stored route.
type ModelRoute struct {
	ID string `json:"id"`
	ModelRouteSpec
	CreatedAt time.Time `json:"created_at"`
}

// ModelRoutePatch changes the fields that it holds.
type ModelRoutePatch struct {
	Name          *string `json:"name,omitzero" minLength:"1" maxLength:"200"`
	Provider      *string `json:"provider,omitzero" enum:"openai,openai_responses,anthropic,bedrock"`
	BaseURL       *string `json:"base_url,omitzero" maxLength:"500"`
	UpstreamModel *string `json:"upstream_model,omitzero" maxLength:"200"`
	VaultSecret   *string `json:"vault_secret,omitzero" maxLength:"100"`
	Fallback      *string `json:"fallback,omitzero" maxLength:"200"`

	Headers *map[string]string `json:"headers,omitzero" doc:"Replaces all of the route's headers."`
}

// Apply returns spec with the patch's fields.
func (p ModelRoutePatch) Apply(spec ModelRouteSpec) ModelRouteSpec {
	// One provider's address, key and headers are of no use to another.
	if p.Provider != nil && !sameAccount(*p.Provider, spec.Provider) {
		spec.BaseURL, spec.VaultSecret, spec.Headers = "", "", nil
	}
	patch(&spec.Name, p.Name)
	patch(&spec.Provider, p.Provider)
	patch(&spec.BaseURL, p.BaseURL)
	patch(&spec.UpstreamModel, p.UpstreamModel)
	patch(&spec.VaultSecret, p.VaultSecret)
	patch(&spec.Fallback, p.Fallback)
	patch(&spec.Headers, p.Headers)
	return spec
}

// ParseHeaders reads a route's headers as people type them: one "Name: value" a line. It passes over blank lines.
func ParseHeaders(lines []string) (map[string]string, error) {
	headers := map[string]string{}
	for _, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		if _, repeated := headers[name]; !found || repeated {
			return nil, Invalid("headers", `Write each header once, as "Name: value".`)
		}
		headers[name] = strings.TrimSpace(value)
	}
	return headers, nil
}
