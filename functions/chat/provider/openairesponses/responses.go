// Package openairesponses asks a model that speaks OpenAI's Responses.
//
// The provider is told to store nothing. So each request has the whole history, no item of it has an id for
// the provider to look up, and the model's reasoning goes back in the encrypted form in which it came.
package openairesponses

import (
	"context"
	"net/http"
	"net/url"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/openai"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
)

// A Model is one model at one provider.
type Model provider.Route

// Beside returns the model of a route for Chat Completions, asked in Responses at the same base.
// Its Endpoint is another URL, so the caller must check that the Key may go there.
func Beside(to provider.Route) Model {
	if deployment := registry.AzureDeployment(to.Endpoint); deployment != "" {
		to.Name = deployment
	}
	to.Endpoint = registry.ResponsesEndpoint(to.Endpoint)
	return Model(to)
}

// origin stands for the model in its encrypted reasoning, which is sent to no other.
func (m Model) origin() string { return provider.Digest(m.Endpoint.Host + " " + m.Name)[:12] }

// Complete implements conv.Model.
func (m Model) Complete(ctx context.Context, prompt conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	body, err := m.encodePrompt(prompt)
	if err != nil {
		return conv.Answer{}, err
	}
	resp, err := m.send(ctx, m.Endpoint, body.JSON())
	if err != nil {
		return conv.Answer{}, err
	}
	defer resp.Body.Close()

	c := &collector{emit: emit, origin: m.origin(), wantsJSON: prompt.Options.Format != nil}
	if provider.Streams(resp, provider.EventStream) {
		err = m.readStream(resp.Body, c)
	} else {
		err = m.readResponse(resp, c)
	}
	answer := c.answer()
	answer.Warnings = limitWarnings(prompt.Options)
	return answer, err
}

// countedMembers are those of a request that a count of its tokens takes.
var countedMembers = []string{"model", "input", "tools", "tool_choice", "parallel_tool_calls", "reasoning", "text"}

// Count implements conv.Model. Azure and most other servers cannot count, and get an estimate.
func (m Model) Count(ctx context.Context, prompt conv.Prompt) (int64, error) {
	body, err := m.encodePrompt(prompt)
	if err != nil {
		return 0, err
	}
	if registry.LooksLikeAzure(m.Endpoint) {
		return openai.Model(m).Count(ctx, prompt)
	}
	resp, err := m.send(ctx, m.Endpoint.JoinPath("input_tokens"), only(rawjson.Object(body), countedMembers...).JSON())
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusMethodNotAllowed {
		return openai.Model(m).Count(ctx, prompt)
	}
	reply, err := m.readWhole(resp)
	tokens, counted := provider.Tokens(reply, "input_tokens")
	if err == nil && !counted {
		err = provider.Unusable("its reply is not a count of tokens; check the route's base_url")
	}
	return tokens, err
}

func (m Model) send(ctx context.Context, to *url.URL, body []byte) (*http.Response, error) {
	req, err := provider.NewRequest(ctx, to, body)
	if err != nil {
		return nil, err
	}
	provider.Route(m).Authorize(req)
	return provider.Route(m).Send(req)
}

// only returns those of the named members that are set.
func only(members rawjson.Object, names ...string) rawjson.Object {
	var kept rawjson.Object
	for _, name := range names {
		if value := members.Get(name); !rawjson.Absent(value) {
			kept = append(kept, rawjson.Member{Name: name, Value: value})
		}
	}
	return kept
}

// objects returns the objects in a list.
func objects(list rawjson.Value) []rawjson.Object {
	elements, _ := rawjson.Elements(list)
	var found []rawjson.Object
	for _, element := range elements {
		if members, isObject := rawjson.Members(element); isObject {
			found = append(found, members)
		}
	}
	return found
}
