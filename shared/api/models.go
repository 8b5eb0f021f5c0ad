package api

import "time"

// The providers.
const (
	ProviderOpenAI    = "openai"    // Any that speaks OpenAI's Chat Completions.
	ProviderAnthropic = "anthropic" // Any that speaks Anthropic's Messages.
	ProviderBedrock   = "bedrock"   // Amazon Bedrock, through Converse.
)

// ModelRouteSpec says where requests for a model name go.
type ModelRouteSpec struct {
	Name          string `json:"name" minLength:"1" maxLength:"200" doc:"The request's model. A trailing * matches any rest, and passes it through."`
	Provider      string `json:"provider" enum:"openai,anthropic,bedrock"`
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
	Provider      *string `json:"provider,omitzero" enum:"openai,anthropic,bedrock"`
	BaseURL       *string `json:"base_url,omitzero" maxLength:"500"`
	UpstreamModel *string `json:"upstream_model,omitzero" maxLength:"200"`
	VaultSecret   *string `json:"vault_secret,omitzero" maxLength:"100"`
	Fallback      *string `json:"fallback,omitzero" maxLength:"200"`
}

// Apply returns spec with the patch's fields.
func (p ModelRoutePatch) Apply(spec ModelRouteSpec) ModelRouteSpec {
	if p.Provider != nil && *p.Provider != spec.Provider { // One provider's address and key are of no use to another.
		spec.BaseURL, spec.VaultSecret = "", ""
	}
	patch(&spec.Name, p.Name)
	patch(&spec.Provider, p.Provider)
	patch(&spec.BaseURL, p.BaseURL)
	patch(&spec.UpstreamModel, p.UpstreamModel)
	patch(&spec.VaultSecret, p.VaultSecret)
	patch(&spec.Fallback, p.Fallback)
	return spec
}
