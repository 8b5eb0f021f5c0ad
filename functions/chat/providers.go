package chat

import (
	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/anthropic"
	"toolgate/functions/chat/provider/bedrock"
	"toolgate/functions/chat/provider/openai"
	"toolgate/shared/api"
)

// modelAt returns the model, asked in the format of its route's provider.
func (m modelChoice) modelAt(to provider.Route) conv.Model {
	switch m.route.Provider {
	case api.ProviderAnthropic:
		return anthropic.Model(to)
	case api.ProviderBedrock:
		return bedrock.Model(to)
	}
	return openai.Model(to)
}

// maxTools returns how many tools the model takes in a prompt, or 0 if that is not known.
func (m modelChoice) maxTools() int {
	if m.route.Provider == api.ProviderOpenAI {
		return openai.MaxTools(m.providerName)
	}
	return 0
}
