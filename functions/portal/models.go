package portal

import (
	"maps"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/registry"
)

func (p *portal) modelRoutes() {
	editing := needing(modelRoute, api.SettingsWrite)
	p.get("/model-routes", func(v *visit) (view, error) {
		found, err := browse(v, api.ListModelRoutes)
		return view{template: "model-routes", section: "routes", Title: "Model routes", Data: found}, err
	})
	p.get("/new/model-route", editing)
	p.post("/new/model-route", saveModelRoute, editing)
	p.get("/model-routes/{id}", editing)
	p.post("/model-routes/{id}", saveModelRoute, editing)
	p.post("/model-routes/{id}/delete",
		removal(api.DeleteModelRoute, "model-routes", "The route has been deleted."), editing)
}

func modelRoute(v *visit) (view, error) {
	routes, err := v.client.ModelRoutes(v.ctx)
	if err != nil {
		return view{}, err
	}
	var r api.ModelRoute
	title, page := "Add a model route", formPage{Back: "model-routes", BackLabel: "Model routes", Form: form{Action: "new/model-route", Submit: "Save route"}}
	if v.id() != "" {
		r, err = get(v, api.GetModelRoute)
		title, page.Form.Action, page.Form.Edits = r.Name, "model-routes/"+v.id(), true
		page.Actions = []form{v.confirmation(page.Form.Action+"/delete", "Delete", "Delete "+r.Name, "Requests for this model fail from then on.", false)}
	}
	if r.BaseURL == registry.DefaultBaseURL(r.Provider) { // Left empty, it follows a change of provider.
		r.BaseURL = ""
	}
	page.Form.Intro, page.Form.Fields = "A route says where requests for a model name go.", []field{
		{Name: "name", Label: "Model name", Required: true, Value: r.Name, Example: "gpt", Help: "What requests call it. A trailing * matches any rest, and passes it through."},
		{Name: "provider", Label: "Provider", Kind: "select", Value: r.Provider,
			Options: options(api.ProviderOpenAI, api.ProviderOpenAIResponses, api.ProviderAnthropic, api.ProviderBedrock),
			Help:    "Choose OpenAI, OpenAI Responses or Anthropic for any server that speaks that format."},
		{Name: "upstream_model", Label: "The provider's name for it", Value: r.UpstreamModel, Help: "By default the model name."},
		{Name: "base_url", Label: "Base URL", Value: r.BaseURL, Help: "If empty, the provider's own."},
		v.secretField("vault_secret", r.VaultSecret, "The secret that holds the provider's key. Without one, Bedrock uses the gateway's role."),
		{Name: "fallback", Label: "Fallback", Value: r.Fallback, Options: options(each(routes, func(r api.ModelRoute) string { return r.Name })...), Help: "The model to ask when this one fails before it has begun to answer."},
		{Name: "headers", Label: "Headers", Kind: "lines", Value: headerLines(r.Headers),
			Example: "OpenAI-Project: proj_123",
			Help:    "Sent to the provider with each request, one a line. They are not secret."},
	}
	return v.formView("routes", title, page), err
}

func headerLines(headers map[string]string) string {
	lines := each(slices.Sorted(maps.Keys(headers)), func(name string) string { return name + ": " + headers[name] })
	return strings.Join(lines, "\n")
}

func saveModelRoute(v *visit) (outcome, error) {
	headers, err := api.ParseHeaders(v.lines("headers"))
	if err != nil {
		return outcome{}, err
	}
	whole := api.ModelRoutePatch{
		Name: new(v.typed("name")), Provider: new(v.typed("provider")), BaseURL: new(v.typed("base_url")),
		UpstreamModel: new(v.typed("upstream_model")), VaultSecret: new(v.typed("vault_secret")), Fallback: new(v.typed("fallback")),
		Headers: &headers,
	}
	if v.member() == "" {
		_, err = v.client.CreateModelRoute(v.ctx, whole.Apply(api.ModelRouteSpec{}))
	} else {
		_, err = v.client.UpdateModelRoute(v.ctx, v.member(), whole)
	}
	return goTo("model-routes", "The route has been saved."), err
}
