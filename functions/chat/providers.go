package chat

import (
	"cmp"
	"context"
	"fmt"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/anthropic"
	"toolgate/functions/chat/provider/bedrock"
	"toolgate/functions/chat/provider/openai"
	"toolgate/functions/chat/provider/openairesponses"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/registry"
	"toolgate/shared/vault"
)

// modelAt returns the model, asked in the format of its route's provider.
func (m wantedModel) modelAt(to provider.Route) conv.Model {
	switch {
	case m.route.Provider == api.ProviderAnthropic:
		return anthropic.Model(to)
	case m.route.Provider == api.ProviderBedrock:
		return bedrock.Model(to)
	case registry.SpeaksResponses(m.route.Provider, to.Endpoint):
		to.Name = m.openAIName()
		return openairesponses.Model(to)
	case registry.IsOpenAIsOwn(to.Endpoint) && openairesponses.MayBeNeeded(m.openAIName()):
		return eitherFormat{name: m.openAIName(), completions: openai.Model(to), responses: m.responsesAt(to)}
	}
	return openai.Model(to)
}

// openAIName returns the provider's name for the model. A deployment in Azure's URL overrides any other.
func (m modelChoice) openAIName() string {
	base, err := egress.Parse(m.route.BaseURL)
	if err != nil {
		return m.providerName
	}
	return cmp.Or(registry.AzureDeployment(base), m.providerName)
}

// responsesAt returns the model of a route for Chat Completions, asked in Responses.
func (m wantedModel) responsesAt(to provider.Route) conv.Model {
	model := openairesponses.Beside(to)
	if m.binding == nil || registry.KeyMayGo(m.binding.Row().Value.Covers, model.Endpoint) {
		return model
	}
	refusal := vault.NotAllowed().About("model")
	refusal.Message = fmt.Sprintf("This model takes the request only at %s, which the allowed_urls of "+
		"its route's vault secret do not cover. Store the secret again with that URL too.",
		model.Endpoint.Scheme+"://"+model.Endpoint.Host+model.Endpoint.EscapedPath())
	return unusableModel{refusal}
}

// check refuses, before anything runs, what a request has left to a provider of Responses, if its model has none.
func (m modelChoice) check(prompt conv.Prompt) error {
	if prompt.Native.Refusal == nil {
		return nil
	}
	endpoint, err := registry.Endpoint(m.route.ModelRouteSpec)
	if err != nil {
		return err
	}
	chosen := m.route.Provider == api.ProviderOpenAI && registry.IsOpenAIsOwn(endpoint) &&
		openairesponses.MayBeNeeded(m.openAIName())
	if chosen || registry.SpeaksResponses(m.route.Provider, endpoint) {
		return nil
	}
	return prompt.Native.Refusal
}

// maxTools returns how many tools the model takes in a prompt, or 0 if that is not known.
func (m modelChoice) maxTools() int {
	if m.route.Provider == api.ProviderOpenAI {
		return openai.MaxTools(m.providerName)
	}
	return 0
}

// eitherFormat is one of OpenAI's models at a host that has both formats. Each prompt goes to the one that takes it.
type eitherFormat struct {
	name                   string
	completions, responses conv.Model
}

func (e eitherFormat) modelFor(prompt conv.Prompt) conv.Model {
	if openairesponses.IsNeeded(e.name, prompt) {
		return e.responses
	}
	return e.completions
}

func (e eitherFormat) Complete(ctx context.Context, prompt conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	return e.modelFor(prompt).Complete(ctx, prompt, emit)
}

func (e eitherFormat) Count(ctx context.Context, prompt conv.Prompt) (int64, error) {
	return e.modelFor(prompt).Count(ctx, prompt)
}

// An unusableModel fails whatever it is asked.
type unusableModel struct{ why error }

func (u unusableModel) Complete(context.Context, conv.Prompt, func(conv.Delta)) (conv.Answer, error) {
	return conv.Answer{}, u.why
}

func (u unusableModel) Count(context.Context, conv.Prompt) (int64, error) { return 0, u.why }
