package rig

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"toolgate/infra/check/strict"
	"toolgate/shared/api"
)

// A Model is a scripted provider of Chat Completions, Responses, Messages and Converse.
// Like a real one, it answers 400 to a malformed prompt. Each answer uses 100
// prompt tokens, 40 of them cached, and 10 completion tokens, 3 of them for
// reasoning, which Converse does not report. Asked to count, it says CountedTokens.
type Model struct {
	URL string // As the base_url of an openai route.

	mu      sync.Mutex
	profile strict.Profile
	prompts []Prompt
	handle  func(http.ResponseWriter, Prompt)
}

// A Prompt is what a Model was asked. Body is as it was sent. Whichever the
// provider, the messages and tools are as Chat Completions would have them.
type Prompt struct {
	Provider   string          `json:"-"`
	Profile    strict.Profile  `json:"-"` // For Chat Completions: see Model.Imitate.
	Counting   bool            `json:"-"` // It asks only for a count of tokens.
	HTTP       *http.Request   `json:"-"`
	Body       string          `json:"-"`
	Model      string          `json:"model"`
	Stream     bool            `json:"stream"`
	Messages   []PromptMessage `json:"messages"`
	Tools      []PromptTool    `json:"tools"`
	ToolChoice json.RawMessage `json:"tool_choice"`
}

// A PromptMessage is one message of a Prompt.
type PromptMessage struct {
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	ToolCalls  []ToolCall      `json:"tool_calls"`
	ToolCallID string          `json:"tool_call_id"`
	Thinking   []Thought       `json:"-"` // Those that came back, with their signatures intact.
}

// A PromptTool is one tool of a Prompt.
type PromptTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// Text returns the message's content: its text, or else its JSON.
func (m PromptMessage) Text() string {
	var text string
	if json.Unmarshal(m.Content, &text) != nil {
		return string(m.Content)
	}
	return text
}

// ToolNames returns the names of the tools on offer.
func (p Prompt) ToolNames() []string {
	var names []string
	for _, tool := range p.Tools {
		names = append(names, tool.Function.Name)
	}
	return names
}

// Results returns the text of each tool message.
func (p Prompt) Results() []string {
	var results []string
	for _, m := range p.Messages {
		if m.Role == "tool" {
			results = append(results, m.Text())
		}
	}
	return results
}

// Transcript returns a line a message: its role, its text and the tools that it calls.
func (p Prompt) Transcript() []string {
	var lines []string
	for _, m := range p.Messages {
		line := strings.TrimSpace(m.Role + ": " + m.Text())
		for _, call := range m.ToolCalls {
			line += " <" + call.Function.Name + ">"
		}
		lines = append(lines, line)
	}
	return lines
}

// A Say is one answer of a Model.
type Say struct {
	Thinking []Thought // Chat Completions gives their text as reasoning_content.
	Text     string
	Calls    []Call
	Finish   string // In Chat Completions' words, or else the provider's. By default "stop" or "tool_calls".
	Extra    Object // Further members of the message.

	StopSequence string   // For Messages and Converse.
	Blocks       []Object // For Messages and Responses: whole blocks or items that come before the text.
	Citations    []Object // For Messages and Responses: those of the text.

	Phase string // For Responses: that of the text.

	Cut func(text string) []string // Cuts a text into the pieces of a stream, in place of the usual ones.
}

// A Call is a Model's call of a tool. Its id is call_0, call_1 and so on in every
// answer, with toolu_ in Messages and tooluse_ in Converse.
type Call struct {
	Name, Arguments string
	Extra           Object
}

// Use returns an answer that calls tools. Its arguments are pairs: a name, and arguments.
func Use(pairs ...string) Say {
	var say Say
	for pair := range slices.Chunk(pairs, 2) {
		say.Calls = append(say.Calls, Call{Name: pair[0], Arguments: pair[1]})
	}
	return say
}

func newModel(r *Rig) *Model { return r.NewModel("model") }

// NewModel starts a further Model, at NAME.example.com.
func (r *Rig) NewModel(name string) *Model {
	m := new(Model)
	m.Plays()
	m.URL = r.Net.Serve(name, m) + "/v1"
	return m
}

// Plays gives the nth answer to a prompt that has n assistant messages, and
// "Done." when they run out. It keeps no state, so it serves any number of conversations.
func (m *Model) Plays(answers ...Say) {
	m.Script(func(p Prompt) Say {
		n := 0
		for _, message := range p.Messages {
			if message.Role == "assistant" {
				n++
			}
		}
		if n < len(answers) {
			return answers[n]
		}
		return Say{Text: "Done."}
	})
}

// Script has f choose each answer.
func (m *Model) Script(f func(Prompt) Say) {
	m.Handle(func(w http.ResponseWriter, p Prompt) { f(p).Write(w, p) })
}

// Handle has f write each reply to a well-formed prompt.
func (m *Model) Handle(f func(http.ResponseWriter, Prompt)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handle = f
}

// Imitate makes the model's Chat Completions refuse, and answer, as one provider's do.
func (m *Model) Imitate(profile strict.Profile) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.profile = profile
}

// Prompts returns everything asked so far.
func (m *Model) Prompts() []Prompt {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.prompts)
}

// Last returns the latest prompt, or the zero Prompt.
func (m *Model) Last() Prompt {
	prompts := append([]Prompt{{}}, m.Prompts()...)
	return prompts[len(prompts)-1]
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	p := Prompt{HTTP: r, Body: string(body), Profile: m.profile}
	m.mu.Unlock()
	err := p.read()
	m.mu.Lock()
	m.prompts = append(m.prompts, p)
	handle := m.handle
	m.mu.Unlock()
	switch {
	case errors.Is(err, errSignature):
		Refuse(w, p, http.StatusForbidden, err.Error())
	case err != nil && p.Provider == api.ProviderOpenAI:
		refuseCompletion(w, p, err)
	case err != nil:
		Refuse(w, p, http.StatusBadRequest, err.Error())
	case p.Counting && p.Provider == api.ProviderBedrock:
		writeJSON(w, Object{"inputTokens": CountedTokens})
	case p.Counting:
		writeJSON(w, Object{"input_tokens": CountedTokens})
	default:
		handle(w, p)
	}
}

func (p *Prompt) read() error {
	switch path := p.HTTP.URL.Path; {
	case strings.HasPrefix(path, "/model/"):
		p.Provider = api.ProviderBedrock
		return p.readConverse()
	case path == "/v1/messages", path == "/v1/messages/count_tokens":
		p.Provider, p.Counting = api.ProviderAnthropic, path != "/v1/messages"
		return p.readMessages()
	case strings.HasSuffix(path, "/responses"), strings.HasSuffix(path, "/responses/input_tokens"):
		p.Provider, p.Counting = api.ProviderOpenAIResponses, strings.HasSuffix(path, "/input_tokens")
		return p.readResponses()
	}
	p.Provider = api.ProviderOpenAI
	if err := json.Unmarshal([]byte(p.Body), p); err != nil {
		return err
	}
	return p.check()
}

// Write sends the answer as the prompt's provider would, streamed in small pieces if the prompt asks for a stream.
func (s Say) Write(w http.ResponseWriter, p Prompt) {
	switch p.Provider {
	case api.ProviderAnthropic:
		s.writeMessages(w, p)
	case api.ProviderBedrock:
		s.writeConverse(w, p)
	case api.ProviderOpenAIResponses:
		s.writeResponse(w, p)
	default:
		s.writeCompletion(w, p)
	}
}

func (s Say) words(text string) []string {
	if s.Cut != nil {
		return s.Cut(text)
	}
	return strings.SplitAfter(text, " ")
}

func (s Say) pieces(text string) []string {
	if s.Cut != nil {
		return s.Cut(text)
	}
	var pieces []string
	for piece := range slices.Chunk([]rune(text), max(7, len(text)/50)) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}
