package conv

import (
	"slices"
	"time"

	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
)

// An Event is one step of a reply, and has exactly one field set. A reply is a
// Start, any number of Deltas and ServerCalls, and an End. One that is not
// streamed is the same events, collected.
type Event struct {
	Start      *Start      `json:"start,omitzero"`
	Delta      *Delta      `json:"delta,omitzero"`
	ServerCall *ServerCall `json:"server_call,omitzero"`
	End        *End        `json:"end,omitzero"`
}

// Start opens a reply.
type Start struct {
	ID       string    `json:"id"`
	Model    string    `json:"model"`
	Created  time.Time `json:"created"`
	Listings []Listing `json:"listings,omitempty"`
}

// A Listing is the tools of one server that the model may use, by their own names.
type Listing struct {
	Server string   `json:"server"`
	Tools  []Listed `json:"tools"`
	Error  string   `json:"error,omitzero"` // Why an optional server was skipped.
}

// Listed is one of them.
type Listed struct {
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Schema      rawjson.Value `json:"schema"`
}

// A Delta is more of the assistant's message. It has at most one of Text, Thinking and Block.
type Delta struct {
	Text      string `json:"text,omitzero"`
	Paragraph bool   `json:"paragraph,omitzero"` // The Text is a later round's first, and does not continue what came before.
	// Thinking's Text is more of the open thinking block. A Signature ends that
	// block, which may have had no text. Redacted is a block of its own.
	Thinking *Thinking `json:"thinking,omitzero"`
	Block    Native    `json:"block,omitzero"`  // A whole block that has no neutral form, such as a provider's own web search.
	Native   Native    `json:"native,omitzero"` // More of the message or of the open block, such as a citation.
	Logprobs Native    `json:"logprobs,omitzero"`
}

// Plain reports whether the delta only continues the text.
func (d *Delta) Plain() bool {
	return d != nil && !d.Paragraph && d.Thinking == nil && d.Block.IsZero() && d.Native.IsZero() && d.Logprobs.IsZero()
}

// A ServerCall reports a call to an MCP tool that the gate has settled.
type ServerCall struct {
	ID          string   `json:"id"`
	Server      string   `json:"server"`
	Tool        string   `json:"tool"`
	Status      string   `json:"status"`
	DurationMS  int64    `json:"duration_ms"`
	ReasonCodes []string `json:"reason_codes"`
	Arguments   string   `json:"arguments"`
	Result      string   `json:"result"`            // As the model saw it.
	Sent        bool     `json:"sent"`              // The server may have received it.
	AskedAs     string   `json:"asked_as,omitzero"` // The id of the approval call that the caller answered, if it did.

	// Source is set if Result came from the server. It is stored with the call, and is not for the caller.
	Source *gate.Source `json:"source,omitzero"`
	// Missing is set in a request, for a call that came back without its result. See MarkMissing.
	Missing bool `json:"-"`
}

// End closes a reply.
type End struct {
	Finish       Finish    `json:"finish"`
	StopSequence string    `json:"stop_sequence,omitzero"`
	Calls        []Call    `json:"calls,omitempty"` // For the caller to answer.
	Usage        Usage     `json:"usage"`
	Warnings     []Warning `json:"warnings,omitempty"`
	Native       Native    `json:"native,omitzero"`

	NotStored bool `json:"-"` // The response was to be stored, and could not be.
}

// A Warning is something that a caller should know about a request that succeeded.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Server  string `json:"server,omitzero"`
	Tool    string `json:"tool,omitzero"`

	ConnectURL string `json:"connect_url,omitzero"` // Where the owner connects the server.
}

// The details of Usage that every format has a place for.
const (
	CachedTokens     = "cached_tokens"      // Of Input: read from the provider's cache.
	CacheWriteTokens = "cache_write_tokens" // Of Input: written to it.
	ReasoningTokens  = "reasoning_tokens"   // Of Output.
)

// Usage is what a round, or a whole request, consumed. The details are parts of Input and Output.
type Usage struct {
	Input         int64            `json:"input"`
	Output        int64            `json:"output"`
	Total         int64            `json:"total"`
	InputDetails  map[string]int64 `json:"input_details,omitempty"`
	OutputDetails map[string]int64 `json:"output_details,omitempty"`
	MCPCalls      int              `json:"mcp_calls"`
}

// Add adds the tokens of a round.
func (u *Usage) Add(round Usage) {
	u.Input, u.Output, u.Total = u.Input+round.Input, u.Output+round.Output, u.Total+round.Total
	u.InputDetails, u.OutputDetails = sum(u.InputDetails, round.InputDetails), sum(u.OutputDetails, round.OutputDetails)
}

func sum(total, more map[string]int64) map[string]int64 {
	if total == nil && len(more) > 0 {
		total = map[string]int64{}
	}
	for name, n := range more {
		total[name] += n
	}
	return total
}

// A Failure is an error with the work that was done before it.
type Failure struct {
	Err   error
	Calls []ServerCall
	Usage Usage

	ServerAsked bool // A call that is not among Calls has reached its server, which answered with a question.
}

func (f *Failure) Error() string { return f.Err.Error() }

func (f *Failure) Unwrap() error { return f.Err }

// Acted reports whether a tool may have run, so that the request must not simply be sent again.
func (f *Failure) Acted() bool {
	return f.ServerAsked || slices.ContainsFunc(f.Calls, func(call ServerCall) bool { return call.Sent })
}
