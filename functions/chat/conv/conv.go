// Package conv is a conversation in terms of no wire format. Dialects translate
// requests into it, providers translate it into theirs, and the loop sees
// nothing else. Its JSON form is what a conversation stores.
package conv

import (
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
)

// A Role says who a message is from. A dialect's other roles keep their names.
type Role string

// The roles that every provider has a place for.
const (
	System    Role = "system"
	Developer Role = "developer" // System, by OpenAI's later name.
	User      Role = "user"
	Assistant Role = "assistant"
	ToolRole  Role = "tool" // Its one block is a Result.
)

// A Message is one party's turn to speak.
type Message struct {
	Role   Role    `json:"role"`
	Blocks []Block `json:"blocks"`
	Native Native  `json:"native,omitzero"`

	// Origin identifies the model that wrote the message, at its provider. It is "" for what a caller has sent.
	Origin string `json:"origin,omitzero"`

	// ReplyID is set in a request, if the caller has sent the message back with the id of our reply.
	ReplyID string `json:"-"`
	// Composed is set in a request, for a message that a dialect has put together from more than the caller's words.
	Composed bool `json:"-"`
}

// HasMoreThanText reports whether an app that keeps only the message's text would lose something.
func (m Message) HasMoreThanText() bool {
	return !m.Native.IsZero() || slices.ContainsFunc(m.Blocks, func(b Block) bool { return b.Kind != KindText || !b.Native.IsZero() })
}

// Neutral returns a copy of a model's message without its thinking and other data that only that model can read.
func (m Message) Neutral() Message {
	neutral := Message{Role: m.Role}
	for _, block := range m.Blocks {
		if block.Kind == KindThinking || block.Kind == KindNative {
			continue
		}
		block.Native = Native{}
		if block.Call != nil && block.Call.Name != "" {
			block.Call = &Call{ID: block.Call.ID, Name: block.Call.Name, Arguments: block.Call.Arguments}
		}
		neutral.Blocks = append(neutral.Blocks, block)
	}
	return neutral
}

// NeutralWhere returns a copy of messages in which some are Neutral. One that then says nothing is left out.
func NeutralWhere(messages []Message, chosen func(Message) bool) []Message {
	out := make([]Message, 0, len(messages))
	for _, m := range messages {
		if !chosen(m) {
			out = append(out, m)
		} else if neutral := m.Neutral(); len(neutral.Blocks) > 0 {
			out = append(out, neutral)
		}
	}
	return out
}

// A Kind is a type of block.
type Kind string

// The kinds.
const (
	KindText     Kind = "text"
	KindMedia    Kind = "media"
	KindThinking Kind = "thinking"
	KindCall     Kind = "call"
	KindResult   Kind = "result"
	KindEcho     Kind = "echo" // A call that the gateway ran, sent back with its result.
	KindNative   Kind = "native"
)

// A Block is one part of a message. Its Kind says which field is set. Cache
// and Native may accompany any of them.
type Block struct {
	Kind     Kind        `json:"kind"`
	Text     string      `json:"text,omitzero"` // With Media in an MCP tool's result: what to say where it cannot be shown.
	Media    *Media      `json:"media,omitzero"`
	Thinking *Thinking   `json:"thinking,omitzero"`
	Call     *Call       `json:"call,omitzero"`
	Result   *Result     `json:"result,omitzero"`
	Echo     *ServerCall `json:"echo,omitzero"`
	Cache    *Cache      `json:"cache,omitzero"`
	Native   Native      `json:"native,omitzero"`
}

// Thinking is a model's reasoning. A provider that signs it takes back only what is signed, and unchanged.
type Thinking struct {
	Text      string `json:"text"`
	Signature string `json:"signature,omitzero"`
	Redacted  string `json:"redacted,omitzero"` // Encrypted reasoning, in place of the others.
}

// Cache asks a provider to cache the prompt up to here. One that caches by itself needs no asking.
type Cache struct {
	TTL string `json:"ttl,omitzero"` // "5m" or "1h".
}

// Text returns a block of text.
func Text(text string) Block { return Block{Kind: KindText, Text: text} }

// A Call is a model's request to use a tool, or a question for the caller: the gateway's or a server's.
type Call struct {
	ID        string    `json:"id"`
	Name      string    `json:"name,omitzero"` // "" for a kind of tool that only Native describes.
	Arguments string    `json:"arguments,omitzero"`
	Approval  *Approval `json:"approval,omitzero"`
	Native    Native    `json:"native,omitzero"`

	// Elicitation is set only in a reply. In a request, the same call is one of the function ElicitationName.
	Elicitation *Elicitation `json:"elicitation,omitzero"`
}

// IsObject reports whether a call's arguments are a JSON object, which a model need not have written.
func IsObject(arguments string) bool {
	value := rawjson.Value(arguments)
	return value.Kind() == '{' && value.IsValid(rawjson.Lenient)
}

// ApprovalName is the name of the call that asks a caller for an approval.
const ApprovalName = "mcp_approval"

// An Approval asks the caller whether an MCP tool may run. In a request it only
// marks the call as one: none of what a caller echoes is read.
type Approval struct {
	ID        string `json:"id"`
	Server    string `json:"server"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Approver  string `json:"approver"`
	Grounds
}

// Grounds say why a call needs an approval.
type Grounds struct {
	ReasonCodes []string          `json:"reason_codes,omitempty"`
	Question    *api.FlowQuestion `json:"question,omitzero"` // Set if private data may leave by the call.
}

// A Result answers a Call.
type Result struct {
	CallID  string  `json:"call_id"`
	Blocks  []Block `json:"blocks"`
	IsError bool    `json:"is_error,omitzero"`

	// These are set for the result of an MCP call. Ids sort by time, so ActionID says which results are the oldest.
	ActionID string       `json:"action_id,omitzero"`
	Source   *gate.Source `json:"source,omitzero"` // Nil if the caller supplied the result.
}

// TextResult returns a Result of plain text.
func TextResult(callID, text string, isError bool) *Result {
	return &Result{CallID: callID, Blocks: []Block{Text(text)}, IsError: isError}
}

// Text returns the result's text blocks, joined.
func (r *Result) Text() string {
	var text strings.Builder
	for _, block := range r.Blocks {
		text.WriteString(block.Text)
	}
	return text.String()
}

// Message returns the message that carries the result.
func (r *Result) Message() Message {
	return Message{Role: ToolRole, Blocks: []Block{{Kind: KindResult, Result: r}}}
}

// Calls returns the message's calls.
func (m Message) Calls() []*Call {
	var calls []*Call
	for _, block := range m.Blocks {
		if block.Kind == KindCall {
			calls = append(calls, block.Call)
		}
	}
	return calls
}

// Result returns the result that the message carries, or nil.
func (m Message) Result() *Result {
	if m.Role != ToolRole || len(m.Blocks) == 0 {
		return nil
	}
	return m.Blocks[0].Result
}
