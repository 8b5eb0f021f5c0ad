package conv

import (
	"context"

	"toolgate/shared/rawjson"
)

// A Request is what a caller asks of the gateway.
type Request struct {
	Prompt
	Model   string
	EndUser string
	Servers []Server

	// Instructions are those that the caller wrote apart from Messages, also for the responses that it goes on from.
	Instructions []string

	NoHistory bool // mcp_history is "none": earlier turns are not restored, and this one's content is not kept.
	NoStore   bool // store is false: this turn's content is not kept.

	// Resumable says that the dialect's callers send back a reply that ends as
	// Paused, so that a limit on rounds or time need not end the turn.
	Resumable bool
}

// A Prompt is what a model is asked in one round.
type Prompt struct {
	Messages []Message
	Tools    []Tool
	Choice   Choice
	Stream   bool // The caller is waiting for each token.
	Options  Options
	Native   Native // The request's other fields, those that Options covers too.
	// InCompletions says that the caller wrote Chat Completions, so a provider of that gets its messages as they are.
	InCompletions bool
}

// Options are the request's settings for a provider of another dialect. One of
// the same dialect gets them as they were sent, from Native.
type Options struct {
	MaxTokens   int64
	Temperature *float64
	TopP        *float64
	TopK        *int64
	Stop        []string
	SerialCalls bool // At most one call a round.
	Format      *Format
	Reasoning   *Reasoning
	Cache       *Cache // Wherever the prompt ends.
	EndUser     string
}

// A Format asks for an answer in JSON.
type Format struct {
	Name, Description string
	Schema            rawjson.Value // Nil for any object.
	Strict            bool
}

// Reasoning says how much a model should think. A provider derives what it needs from what is set.
// With nothing set, the model thinks as much as it sees fit.
type Reasoning struct {
	Effort string // "none", "minimal", "low", "medium", "high", "xhigh" or "max".
	Budget int64  // In tokens.
}

// A Tool is something that a model may call.
type Tool struct {
	Name        string // "" for a kind of tool that only Native describes.
	Description string
	Schema      rawjson.Value
	Strict      bool
	Cache       *Cache
	Native      Native // The whole tool, as it was sent.

	// These are set for a tool of an MCP server: the request's name for the server, and the server's for the tool.
	Server, ServerTool string
}

// A Choice constrains a model's use of tools. The zero Choice leaves it free.
type Choice struct {
	Mode   ChoiceMode `json:"mode,omitzero"`
	Name   string     `json:"name,omitzero"` // With Required: this tool.
	Native Native     `json:"native,omitzero"`
}

// A ChoiceMode says whether a model may, must or must not call a tool.
type ChoiceMode string

// The modes.
const (
	Auto     ChoiceMode = "auto"
	None     ChoiceMode = "none"
	Required ChoiceMode = "required"
)

// A Model answers prompts.
type Model interface {
	// Complete passes on the answer's text as it arrives, and then returns the
	// whole. An answer that breaks off is an error.
	Complete(ctx context.Context, prompt Prompt, emit func(Delta)) (Answer, error)

	// Count returns the prompt's input tokens.
	Count(ctx context.Context, prompt Prompt) (int64, error)
}

// An Answer is a model's reply to one prompt.
type Answer struct {
	Message      Message // Each call has an id of its own.
	Finish       Finish
	StopSequence string // The one that ended it, if the provider says.
	Usage        Usage
	// Unsent is the message's native data that was in no Delta. Joined to another round's, it would be corrupt.
	Unsent Native
	Native Native // About the reply as a whole.

	// Warnings say what the model was not asked just as the caller wished. The caller gets each once a request.
	Warnings []Warning
}

// Finish says why a reply ended. A provider's other reasons keep their names.
type Finish string

// The reasons that the loop acts on.
const (
	Stop     Finish = "stop"
	Calls    Finish = "tool_calls"
	Length   Finish = "length"
	Filtered Finish = "content_filter"
	Paused   Finish = "pause_turn" // The turn goes on when the caller sends the reply back.
)
