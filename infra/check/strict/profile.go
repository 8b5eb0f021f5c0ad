package strict

import "unicode/utf8"

// A Profile is a provider of Chat Completions. The zero Profile refuses only what OpenAI's own service does.
type Profile string

// The providers that "OpenAI-compatible" stands for.
const (
	Azure      Profile = "azure"
	Gemini     Profile = "gemini"
	Mistral    Profile = "mistral"
	DeepSeek   Profile = "deepseek"
	Groq       Profile = "groq"
	OpenRouter Profile = "openrouter"
	Moonshot   Profile = "moonshot"
	Ollama     Profile = "ollama"
	VLLM       Profile = "vllm"
	LlamaCPP   Profile = "llama.cpp"
)

// Profiles are all of them.
var Profiles = []Profile{Azure, Gemini, Mistral, DeepSeek, Groq, OpenRouter, Moonshot, Ollama, VLLM, LlamaCPP}

// CheckToolAt refuses a function that the provider would. The error is the provider's whole message.
// Every profile has OpenAI's rules, after its own.
func (p Profile) CheckToolAt(index int, name, description string, parameters []byte) error {
	if length := utf8.RuneCountInString(description); p == Azure && length > 1024 {
		return refuse("Invalid 'tools[%d].function.description': string too long. "+
			"Expected a string with maximum length 1024, but got a string with length %d instead.", index, length)
	}
	if err := p.checkOwnRules(index, name, parameters); err != nil {
		return err
	}
	if err := Parameters(parameters); err != nil {
		return refuse("Invalid schema for function '%s': %v.", name, err)
	}
	return each(parameters, openAIPatterns(name))
}

func (p Profile) checkOwnRules(index int, name string, parameters []byte) error {
	switch p {
	case Gemini:
		return each(parameters, gemini(index))
	case DeepSeek:
		return each(parameters, deepSeekPatterns(name))
	case Moonshot:
		return each(parameters, moonshot)
	case Ollama:
		return each(parameters, ollama)
	case VLLM:
		return each(parameters, vLLM)
	case LlamaCPP:
		return each(parameters, llamaCPP)
	case Mistral:
		if err := wellFormed(parameters); err != nil {
			return refuse("Invalid tool schema: %v", err)
		}
	case Groq:
		if err := wellFormed(parameters); err != nil {
			return refuse("invalid JSON schema for tool %s, tools[%d].function.parameters: %v", name, index, err)
		}
	case OpenRouter: // It passes a schema on, and Anthropic has the most demands among its usual providers.
		if err := AnthropicTool(name, parameters); err != nil {
			return refuse("tools.%d.custom.%v", index, err)
		}
	case Azure:
	}
	return nil
}
