package rig

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolgate/infra/check/strict"
)

// OrganisationKey is a key of Anthropic's that belongs to no one workspace.
const OrganisationKey = "a-key-of-the-whole-organisation"

type cacheControl struct{ Type, TTL string }

type messagesRequest struct {
	Model    string
	Stream   *bool
	System   json.RawMessage
	Messages []struct {
		Role    string
		Content json.RawMessage
		Output  json.RawMessage `json:"output_config"`
	}
	Tools       []json.RawMessage
	ToolChoice  json.RawMessage `json:"tool_choice"`
	MaxTokens   *int64          `json:"max_tokens"`
	Temperature *float64
	TopP        *float64 `json:"top_p"`
	TopK        *float64 `json:"top_k"`
	Stop        []string `json:"stop_sequences"`
	Thinking    thinkingConfig
	Cache       *cacheControl `json:"cache_control"`
	Metadata    *struct {
		UserID string `json:"user_id"`
	}
	Output struct {
		Effort string
		Format *struct {
			Type   string
			Schema map[string]json.RawMessage
		}
	} `json:"output_config"`

	Container, Speed, Diagnostics json.RawMessage
	Tier                          json.RawMessage `json:"service_tier"`
	Geo                           json.RawMessage `json:"inference_geo"`
	Context                       json.RawMessage `json:"context_management"`
	OutputFormat                  json.RawMessage `json:"output_format"`
}

// readMessages refuses what Anthropic's Messages API refuses.
func (p *Prompt) readMessages() error {
	var in messagesRequest
	if err := strictly([]byte(p.Body), &in); err != nil {
		return err
	}
	p.Model, p.Stream, p.ToolChoice = in.Model, in.Stream != nil && *in.Stream, in.ToolChoice
	d := dialogue{thinking: in.Thinking, maxTokens: *cmp.Or(in.MaxTokens, new(int64))}
	d.sampling.temperature, d.sampling.topP, d.sampling.topK = in.Temperature, in.TopP, in.TopK
	d.effort = in.Output.Effort
	switch format := in.Output.Format; {
	case p.HTTP.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case p.HTTP.Header.Get("X-Api-Key") == OrganisationKey && p.HTTP.Header.Get("Anthropic-Workspace-Id") == "":
		return errors.New("this API key is not scoped to a workspace, " +
			"so this request must include the anthropic-workspace-id header")
	case strings.Contains(string(in.Context), "clear_thinking_") && in.Thinking.Type == "disabled":
		return errors.New("`clear_thinking_20251015` strategy requires `thinking` to be enabled or adaptive")
	case in.Model == "", !p.Counting && in.MaxTokens == nil:
		return errors.New("model and max_tokens: Field required")
	case p.Counting && (in.MaxTokens != nil || in.Stream != nil || in.Temperature != nil || in.TopP != nil || in.TopK != nil || in.Stop != nil || in.Metadata != nil):
		return errors.New("extra inputs are not permitted in a count")
	case format != nil && (format.Type != "json_schema" || format.Schema == nil), !slices.Contains(efforts, in.Output.Effort):
		return errors.New("output_config is malformed")
	}
	if err := cmp.Or(d.mark(in.Cache), p.readMessagesTools(&d, in)); err != nil {
		return err
	}
	if in.System != nil {
		parts, err := d.readBlocks(in.System)
		if err != nil || slices.ContainsFunc(parts, func(b block) bool { return b.kind != "text" }) {
			return errors.Join(errors.New("system holds only text"), err)
		}
		d.turns = append(d.turns, turn{"system", parts})
	}
	for i, m := range in.Messages {
		parts, err := d.readBlocks(m.Content)
		switch last := len(d.turns) - 1; {
		case err != nil:
			return fmt.Errorf("messages.%d: %w", i, err)
		case m.Role != "user" && m.Role != "assistant" && (m.Role != "system" || i == 0):
			return fmt.Errorf("messages.%d: unexpected role %q", i, m.Role)
		case m.Role == "system" && len(parts) == 0 && m.Output != nil: // It only changes the effort.
		case last >= 0 && d.turns[last].role == m.Role && len(parts) > 0:
			d.turns[last].parts = append(d.turns[last].parts, parts...)
		default:
			d.turns = append(d.turns, turn{m.Role, parts})
		}
	}
	if err := d.check(p); err != nil {
		return err
	}
	if len(p.Tools) == 0 && len(p.Results()) > 0 {
		return errors.New("requests which include tool_use or tool_result blocks must define tools")
	}
	return nil
}

var efforts = []string{"", "low", "medium", "high", "xhigh", "max"}

func (d *dialogue) mark(cache *cacheControl) error {
	if cache == nil {
		return nil
	}
	if d.marks++; cache.Type != "ephemeral" || !slices.Contains([]string{"", "5m", "1h"}, cache.TTL) {
		return errors.New("cache_control is malformed")
	}
	return nil
}

func (p *Prompt) readMessagesTools(d *dialogue, in messagesRequest) error {
	for i, raw := range in.Tools {
		var tool struct {
			Type, Name, Description string
			Schema                  json.RawMessage `json:"input_schema"`
			Cache                   *cacheControl   `json:"cache_control"`
		}
		err := json.Unmarshal(raw, &tool)
		if strings.Contains(tool.Type, "_20") { // One of Anthropic's own.
			tool.Schema = json.RawMessage(`{"type":"object"}`)
		} else if cmp.Or(tool.Type, "custom") != "custom" {
			return fmt.Errorf("a tool cannot be of type %q", tool.Type)
		}
		if err := strict.AnthropicTool(tool.Name, tool.Schema); err != nil {
			return fmt.Errorf("tools.%d.custom.%w", i, err)
		}
		if err = cmp.Or(err, d.mark(tool.Cache), p.addTool(tool.Name, tool.Description, tool.Schema)); err != nil {
			return err
		}
	}
	if in.ToolChoice == nil {
		return nil
	}
	var choice struct {
		Type, Name string
		Serial     *bool `json:"disable_parallel_tool_use"`
	}
	err := strictly(in.ToolChoice, &choice)
	d.forced, d.choice = choice.Type == "any" || choice.Type == "tool", choice.Name
	known := d.forced || choice.Type == "auto" || choice.Type == "none" && choice.Serial == nil
	if err != nil || !known || len(in.Tools) == 0 || (choice.Type == "tool") != (choice.Name != "") {
		return errors.New("tool_choice is malformed, or there are no tools")
	}
	return nil
}

var blockMembers = map[string][]string{
	"text":              {"text", "citations", "cache_control"},
	"image":             {"source", "cache_control"},
	"document":          {"source", "title", "context", "citations", "cache_control"},
	"tool_use":          {"id", "name", "input", "caller", "toolset_name", "cache_control"},
	"tool_result":       {"tool_use_id", "content", "is_error", "toolset_name", "cache_control"},
	"thinking":          {"thinking", "signature"},
	"redacted_thinking": {"data"},
}

func (d *dialogue) readBlocks(content json.RawMessage) ([]block, error) {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return []block{{kind: "text", text: text}}, nil
	}
	var list []json.RawMessage
	if err := json.Unmarshal(content, &list); err != nil {
		return nil, err
	}
	blocks := make([]block, len(list))
	for i, raw := range list {
		var err error
		if blocks[i], err = d.readBlock(raw); err != nil {
			return nil, fmt.Errorf("content.%d: %w", i, err)
		}
	}
	return blocks, nil
}

func (d *dialogue) readBlock(raw json.RawMessage) (b block, err error) {
	var members map[string]json.RawMessage
	var in struct {
		Type, Text, ID, Name, Thinking, Signature, Data string
		Input, Content, Source                          json.RawMessage
		CallID                                          string        `json:"tool_use_id"`
		Failed                                          bool          `json:"is_error"`
		Cache                                           *cacheControl `json:"cache_control"`
	}
	if err := cmp.Or(json.Unmarshal(raw, &members), json.Unmarshal(raw, &in), d.mark(in.Cache)); err != nil {
		return b, err
	}
	for name := range members {
		if allowed, known := blockMembers[in.Type]; known && name != "type" && !slices.Contains(allowed, name) {
			return b, fmt.Errorf("%s.%s: extra inputs are not permitted", in.Type, name)
		}
	}
	switch in.Type {
	case "text":
		return block{kind: "text", text: in.Text}, nil
	case "image", "document":
		return block{kind: "media"}, checkSource(in.Type, in.Source)
	case "tool_use":
		return block{kind: "call", id: in.ID, name: in.Name, input: in.Input}, nil
	case "tool_result":
		if b = (block{kind: "result", id: in.CallID, failed: in.Failed}); in.Content != nil {
			b.inner, err = d.readBlocks(in.Content)
		}
		return b, err
	case "thinking":
		return block{kind: "thinking", text: in.Thinking, signature: in.Signature}, nil
	case "redacted_thinking":
		return block{kind: "redacted", signature: in.Data}, nil
	case "server_tool_use", "search_result", "container_upload", "tool_reference", "compaction":
	default:
		if !strings.HasSuffix(in.Type, "_tool_result") || strings.HasPrefix(in.Type, "mcp") {
			return b, fmt.Errorf("a block cannot be of type %q", in.Type)
		}
	}
	return block{kind: "other"}, nil
}

func checkSource(kind string, raw json.RawMessage) error {
	var source struct {
		Type, Data, URL string
		MediaType       string `json:"media_type"`
	}
	_ = json.Unmarshal(raw, &source)
	_, undecodable := base64.StdEncoding.DecodeString(source.Data)
	types := map[string][]string{"image": {"image/png", "image/jpeg", "image/gif", "image/webp"}, "document": {"application/pdf"}}[kind]
	switch {
	case source.Type == "base64" && undecodable == nil && source.Data != "" && slices.Contains(types, source.MediaType):
	case source.Type == "url" && strings.HasPrefix(source.URL, "http"), source.Type == "file":
	case kind == "document" && (source.Type == "text" && source.MediaType == "text/plain" || source.Type == "content"):
	default:
		return fmt.Errorf("the %s's source is malformed", kind)
	}
	return nil
}
