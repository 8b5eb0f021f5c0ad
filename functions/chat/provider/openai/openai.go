// Package openai asks a model that speaks OpenAI's Chat Completions.
package openai

import (
	"context"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
)

// A Model is one model at one provider.
type Model provider.Route

// Complete implements conv.Model.
func (m Model) Complete(ctx context.Context, prompt conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	body, err := encodePrompt(m.Name, prompt)
	if err != nil {
		return conv.Answer{}, err
	}
	req, err := provider.NewRequest(ctx, m.Endpoint, provider.Route(m).Mended(body))
	if err != nil {
		return conv.Answer{}, err
	}
	provider.Route(m).Authorize(req)
	resp, err := provider.Route(m).Send(req)
	if err != nil {
		return conv.Answer{}, err
	}
	defer resp.Body.Close()
	return m.read(resp, emit)
}

// mediaTokens is about what a large image costs. Its bytes say nothing of that.
const mediaTokens = 1500

// Count implements conv.Model. The format has no way to ask, so it is an estimate.
func (m Model) Count(_ context.Context, prompt conv.Prompt) (int64, error) {
	body, err := encodePrompt(m.Name, prompt)
	size := len(body.JSON())
	for _, message := range prompt.Messages {
		blocks := message.Blocks
		if result := message.Result(); result != nil {
			blocks = result.Blocks
		}
		for _, b := range blocks {
			if b.Media != nil && !b.Media.Document && b.Text == "" {
				size += 4*mediaTokens - len(b.Media.Data)
			}
		}
	}
	return int64(max(size, 0)+3) / 4, err
}
