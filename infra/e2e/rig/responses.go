package rig

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolgate/infra/check/strict"
)

type responsesRequest struct {
	Model       string
	Input       []json.RawMessage
	Tools       []json.RawMessage
	ToolChoice  json.RawMessage `json:"tool_choice"`
	Parallel    *bool           `json:"parallel_tool_calls"`
	Stream      bool
	Store       *bool
	Include     []string
	MaxTokens   *int `json:"max_output_tokens"`
	Temperature *float64
	TopP        *float64 `json:"top_p"`
	User        string
	Reasoning   struct{ Effort, Summary, Context, Mode string }
	Text        struct {
		Verbosity string
		Format    *struct {
			Type, Name, Description string
			Schema                  json.RawMessage
			Strict                  *bool
		}
	}

	Truncation     string
	Tier           string          `json:"service_tier"`
	MaxToolCalls   int             `json:"max_tool_calls"`
	CacheKey       string          `json:"prompt_cache_key"`
	CacheRetention string          `json:"prompt_cache_retention"`
	CacheOptions   json.RawMessage `json:"prompt_cache_options"`
}

// readResponses refuses what OpenAI's Responses API refuses. It has stored nothing, and insists on storing nothing.
func (p *Prompt) readResponses() error {
	var in responsesRequest
	if err := strictly([]byte(p.Body), &in); err != nil {
		return err
	}
	p.Model, p.Stream, p.ToolChoice = in.Model, in.Stream, in.ToolChoice
	switch format := in.Text.Format; {
	case in.Model == "" || len(in.Input) == 0:
		return errors.New("missing required parameter: 'model' or 'input'")
	case p.Counting && (in.Store != nil || in.Include != nil || in.MaxTokens != nil || in.User != ""):
		return errors.New("unknown parameter in a count")
	case !p.Counting && (in.Store == nil || *in.Store):
		return errors.New("store must be false for this account")
	case in.MaxTokens != nil && *in.MaxTokens < 16:
		return errors.New("invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16")
	case len(in.User) > 64:
		return errors.New("invalid 'user': string too long")
	case format != nil && format.Type == "json_schema" && (format.Name == "" || format.Schema == nil):
		return errors.New("missing required parameter: 'text.format.name' or 'text.format.schema'")
	case len(in.Tools) == 0 && in.ToolChoice != nil:
		return errors.New("'tool_choice' is only allowed when 'tools' are specified")
	}
	for i, raw := range in.Tools {
		if err := p.readResponsesTool(raw); err != nil {
			return fmt.Errorf("tools[%d]: %w", i, err)
		}
	}
	items := itemReader{prompt: p, answered: map[string]bool{}}
	for i, raw := range in.Input {
		if err := items.read(raw); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return items.end()
}

func (p *Prompt) readResponsesTool(raw json.RawMessage) error {
	var kind struct{ Type string }
	if json.Unmarshal(raw, &kind) == nil && slices.Contains([]string{"web_search", "custom"}, kind.Type) {
		return nil
	}
	var tool struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
	}
	if err := strictly(raw, &tool); err != nil {
		return err
	}
	// The real one makes such a function strict without a word, and the model then invents optional arguments.
	if tool.Type != "function" || tool.Strict == nil || tool.Parameters == nil {
		return errors.New("a function needs parameters and strict")
	}
	if !functionName.MatchString(tool.Name) || slices.Contains(p.ToolNames(), tool.Name) {
		return fmt.Errorf("the function name %q is invalid or repeated", tool.Name)
	}
	shown := PromptTool{Type: tool.Type}
	shown.Function.Name, shown.Function.Description = tool.Name, tool.Description
	shown.Function.Parameters = tool.Parameters
	p.Tools = append(p.Tools, shown)
	return strict.Parameters(tool.Parameters)
}

// itemMembers are those that each type of item may have.
var itemMembers = map[string]string{
	"message":                 "role content phase",
	"reasoning":               "summary encrypted_content",
	"function_call":           "call_id name arguments",
	"function_call_output":    "call_id output",
	"custom_tool_call":        "call_id name input",
	"custom_tool_call_output": "call_id output",
	"web_search_call":         "status action",
	"configuration_update":    "reasoning",
}

type responsesItem struct {
	Type, Role, Phase, Name, Arguments string

	CallID          string `json:"call_id"`
	Encrypted       string `json:"encrypted_content"`
	Summary         []struct{ Text string }
	Content, Output json.RawMessage
}

// An itemReader adds items to a prompt's messages. The assistant's items in a row are one message.
type itemReader struct {
	prompt   *Prompt
	answered map[string]bool // Has every call.
	previous string          // The type of the last item.
}

func (r *itemReader) read(raw json.RawMessage) error {
	var members map[string]json.RawMessage
	var item responsesItem
	if err := cmp.Or(json.Unmarshal(raw, &members), json.Unmarshal(raw, &item)); err != nil {
		return err
	}
	if members["id"] != nil {
		return fmt.Errorf("item with id %s not found. Items are not persisted when `store` is set to false", members["id"])
	}
	for name := range members {
		if !slices.Contains(strings.Fields(itemMembers[item.Type]+" type"), name) {
			return fmt.Errorf("unknown parameter: '%s'", name)
		}
	}
	byModel := item.Role == "assistant" || item.Type == "reasoning" || strings.HasSuffix(item.Type, "_call")
	if r.previous == "reasoning" && !byModel {
		return errLoneReasoning
	}
	r.previous = item.Type
	switch item.Type {
	case "reasoning":
		return r.reasoning(item)
	case "message":
		return r.message(item)
	case "function_call", "custom_tool_call":
		return r.call(item)
	case "function_call_output", "custom_tool_call_output":
		return r.output(item)
	}
	return nil
}

var errLoneReasoning = errors.New("item of type 'reasoning' was provided without its required following item")

func (r *itemReader) end() error {
	if r.previous == "reasoning" {
		return errLoneReasoning
	}
	for id, answered := range r.answered {
		if !answered {
			return fmt.Errorf("no tool output found for function call %s", id)
		}
	}
	return nil
}

func (r *itemReader) assistant() *PromptMessage {
	p := r.prompt
	if n := len(p.Messages); n == 0 || p.Messages[n-1].Role != "assistant" {
		p.Messages = append(p.Messages, PromptMessage{Role: "assistant", Content: jsonText("")})
	}
	return &p.Messages[len(p.Messages)-1]
}

// Encrypted returns the thought as a Model's Responses encrypts it.
func (t Thought) Encrypted() string {
	return "gAAAA" + Thought{Text: t.Text, Redacted: true}.Signature()
}

func (r *itemReader) reasoning(item responsesItem) error {
	data, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(item.Encrypted, "gAAAA"))
	thought := Thought{Text: string(data[min(len(data), sha256.Size):])}
	switch {
	case item.Summary == nil || item.Encrypted == "":
		return errors.New("missing required parameter: 'summary' or 'encrypted_content'")
	case item.Encrypted != thought.Encrypted():
		return fmt.Errorf("the encrypted content %.8s... could not be verified", item.Encrypted)
	}
	said := r.assistant()
	said.Thinking = append(said.Thinking, thought)
	return nil
}

func (r *itemReader) message(item responsesItem) error {
	if !slices.Contains([]string{"user", "assistant", "system", "developer"}, item.Role) {
		return fmt.Errorf("invalid value for role: %q", item.Role)
	}
	text, err := readParts(item.Content, item.Role == "assistant")
	if item.Role == "assistant" {
		said := r.assistant()
		said.Content = jsonText(said.Text() + text)
	} else {
		r.prompt.Messages = append(r.prompt.Messages, PromptMessage{Role: item.Role, Content: jsonText(text)})
	}
	return err
}

var responsesCallID = regexp.MustCompile(`^.{1,64}$`)

func (r *itemReader) call(item responsesItem) error {
	_, repeated := r.answered[item.CallID]
	if repeated || !responsesCallID.MatchString(item.CallID) || !functionName.MatchString(item.Name) {
		return fmt.Errorf("the call %q is malformed or repeated", item.CallID)
	}
	r.answered[item.CallID] = false
	call := ToolCall{ID: item.CallID, Type: "function"}
	call.Function.Name, call.Function.Arguments = item.Name, item.Arguments
	said := r.assistant()
	said.ToolCalls = append(said.ToolCalls, call)
	return nil
}

func (r *itemReader) output(item responsesItem) error {
	if answered, called := r.answered[item.CallID]; answered || !called {
		return fmt.Errorf("no tool call found for function call output with call_id %s", item.CallID)
	}
	r.answered[item.CallID] = true
	text, err := readParts(item.Output, false)
	result := PromptMessage{Role: "tool", ToolCallID: item.CallID, Content: jsonText(text)}
	r.prompt.Messages = append(r.prompt.Messages, result)
	return err
}

// readParts returns the text of content.
func readParts(content json.RawMessage, byModel bool) (text string, err error) {
	if json.Unmarshal(content, &text) == nil {
		return text, nil
	}
	var parts []struct {
		Type, Text, Detail, Filename string

		Image      string          `json:"image_url"`
		Data       string          `json:"file_data"`
		URL        string          `json:"file_url"`
		File       string          `json:"file_id"`
		Breakpoint json.RawMessage `json:"prompt_cache_breakpoint"`
	}
	if err := strictly(content, &parts); err != nil {
		return "", err
	}
	for _, part := range parts {
		wellFormed := map[string]bool{
			"output_text": byModel,
			"input_text":  !byModel,
			"input_image": !byModel && part.Image+part.File != "",
			"input_file":  !byModel && part.Data+part.URL+part.File != "" && (part.Data == "") == (part.Filename == ""),
		}
		if !wellFormed[part.Type] {
			return "", fmt.Errorf("a part of type %q is malformed or out of place", part.Type)
		}
		text += part.Text
	}
	return text, nil
}

func jsonText(text string) json.RawMessage {
	content, _ := json.Marshal(text)
	return content
}
