package rig

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var callID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// A dialogue is a prompt in Messages or Converse, as far as their rules are the same.
type dialogue struct {
	turns     []turn
	marks     int // For the cache.
	maxTokens int64
	forced    bool
	choice    string // The tool that is forced.
	sampling  struct{ temperature, topP, topK *float64 }
	thinking  thinkingConfig
	effort    string
}

type thinkingConfig struct {
	Type    string `json:"type"`
	Budget  int64  `json:"budget_tokens"`
	Display string `json:"display"`
	Binding any    `json:"block_binding"`
}

type turn struct {
	role  string
	parts []block
}

// A block is one part of a turn.
type block struct {
	kind            string // text, media, call, result, thinking, redacted or other.
	text, signature string
	id, name        string
	input           json.RawMessage
	failed          bool
	inner           []block
}

func strictly(raw []byte, into any) error {
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.DisallowUnknownFields()
	return dec.Decode(into)
}

func (p *Prompt) addTool(name, description string, schema json.RawMessage) error {
	if !functionName.MatchString(name) || slices.Contains(p.ToolNames(), name) {
		return fmt.Errorf("the tool name %q is invalid or repeated", name)
	}
	tool := PromptTool{Type: "function"}
	tool.Function.Name, tool.Function.Description, tool.Function.Parameters = name, description, schema
	p.Tools = append(p.Tools, tool)
	return nil
}

// check adds the turns to the prompt, and refuses what Claude refuses through either API.
func (d *dialogue) check(p *Prompt) error {
	if err := d.checkModel(p.Model); err != nil {
		return err
	}
	thinks := d.thinking.Type == "enabled"
	switch {
	case d.marks > 4:
		return fmt.Errorf("a maximum of 4 blocks with cache_control may be provided. Found %d", d.marks)
	case !slices.Contains([]string{"", "enabled", "adaptive", "disabled", "between_tools"}, d.thinking.Type):
		return errors.New("thinking.type is not known")
	case thinks && (d.thinking.Budget < 1024 || d.maxTokens > 0 && d.thinking.Budget >= d.maxTokens):
		return errors.New("thinking.budget_tokens must be at least 1024, and less than max_tokens")
	case thinks && d.forced:
		return errors.New("thinking may not be enabled when tool_choice forces tool use")
	case thinks && (d.sampling.topK != nil || d.sampling.temperature != nil && *d.sampling.temperature != 1):
		return errors.New("`temperature` may only be set to 1, and `top_k` must be unset when thinking is enabled")
	case d.sampling.temperature != nil && *d.sampling.temperature > 1:
		return errors.New("temperature: range: 0..1")
	case d.choice != "" && !slices.Contains(p.ToolNames(), d.choice):
		return fmt.Errorf("tool_choice names %q, which is not among the tools", d.choice)
	case !slices.ContainsFunc(d.turns, func(t turn) bool { return t.role == "user" }):
		return errors.New("at least one message is required")
	}
	var waiting, used []string
	opener := "" // The first kind of block in an assistant's turn that has not ended.
	for i, t := range d.turns {
		if len(t.parts) == 0 {
			return fmt.Errorf("messages.%d: the content is empty", i)
		}
		said, calls := PromptMessage{Role: t.role}, []string{}
		for j, part := range t.parts {
			at := slices.Index(waiting, part.id)
			switch {
			case (part.kind == "result") != (at >= 0), part.kind != "result" && len(waiting) > 0, part.kind == "result" && t.role != "user":
				return fmt.Errorf("messages.%d.content.%d: each call needs its result at the start of the next message, and each result its call", i, j)
			case part.kind == "result":
				waiting = slices.Delete(waiting, at, at+1)
				p.Messages = append(p.Messages, PromptMessage{Role: "tool", ToolCallID: part.id, Content: textOf(part.inner, part.failed)})
			case part.kind == "call" && slices.Contains(used, part.id):
				return fmt.Errorf("messages.%d.content.%d: the ids of calls must be unique", i, j)
			case part.kind == "call":
				calls, used = append(calls, part.id), append(used, part.id)
			}
			if err := part.check(&said); err != nil {
				return fmt.Errorf("messages.%d.content.%d: %w", i, j, err)
			}
		}
		if len(waiting) > 0 {
			return fmt.Errorf("messages.%d: the calls %q have no results", i, waiting)
		}
		if said.Content = textOf(t.parts, false); t.parts[len(t.parts)-1].kind != "result" {
			p.Messages = append(p.Messages, said)
		}
		if waiting = calls; len(calls) > 0 {
			opener = cmp.Or(opener, t.parts[0].kind)
		} else if t.parts[0].kind != "result" {
			opener = ""
		}
	}
	if len(waiting) > 0 {
		return errors.New("the messages end in a call without a result")
	}
	if thinks && opener != "" && opener != "thinking" && opener != "redacted" {
		return errors.New("when thinking is enabled, the final assistant turn must start with a thinking block")
	}
	return nil
}

func (b block) check(said *PromptMessage) error {
	switch b.kind {
	case "text":
		if strings.TrimSpace(b.text) == "" {
			return errors.New("text content blocks must contain non-whitespace text")
		}
	case "media":
		if said.Role != "user" {
			return errors.New("only a user's message can hold an image or a document")
		}
	case "call":
		if said.Role != "assistant" || !callID.MatchString(b.id) || !functionName.MatchString(b.name) || !bytes.HasPrefix(b.input, []byte("{")) {
			return fmt.Errorf("the call %q is malformed", b.id)
		}
		call := ToolCall{ID: b.id, Type: "function"}
		call.Function.Name, call.Function.Arguments = b.name, string(b.input)
		said.ToolCalls = append(said.ToolCalls, call)
	case "thinking", "redacted":
		thought := Thought{Text: b.text, Redacted: b.kind == "redacted"}
		if data, _ := base64.StdEncoding.DecodeString(b.signature); thought.Redacted && len(data) >= sha256.Size {
			thought.Text = string(data[sha256.Size:])
		}
		if said.Role != "assistant" || b.signature != thought.Signature() {
			return errors.New("invalid `signature` in `thinking` block")
		}
		said.Thinking = append(said.Thinking, thought)
	case "result":
		if b.failed && len(b.inner) == 0 {
			return errors.New("the content of a result cannot be empty if it is an error")
		}
		for _, inner := range b.inner {
			if err := inner.check(said); err != nil {
				return err
			}
		}
	}
	return nil
}

// textOf returns the parts' text as a message's content, with an error marked as the openai provider marks it.
func textOf(parts []block, failed bool) json.RawMessage {
	var text strings.Builder
	if failed {
		text.WriteString("Error: ")
	}
	for _, part := range parts {
		if part.kind == "text" {
			text.WriteString(part.text)
		}
	}
	content, _ := json.Marshal(text.String())
	return content
}

// stopReason returns the answer's finish in the words that Messages and Converse share.
func (s Say) stopReason(filtered string) string {
	switch {
	case s.StopSequence != "":
		return "stop_sequence"
	case s.Finish == "" && len(s.Calls) > 0:
		return "tool_use"
	}
	return cmp.Or(map[string]string{"": "end_turn", "stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": filtered}[s.Finish], s.Finish)
}

// input returns the call's arguments for a reply that is not streamed, which can hold only JSON.
func (c Call) input() json.RawMessage {
	if !json.Valid([]byte(c.Arguments)) {
		return json.RawMessage("{}")
	}
	return json.RawMessage(c.Arguments)
}
