package strict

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

// CheckTool refuses a function that the provider would.
func (p Profile) CheckTool(_, _ string, parameters []byte) error { return Parameters(parameters) }
