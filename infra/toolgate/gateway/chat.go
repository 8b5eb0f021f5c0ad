package gateway

import (
	"context"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tmaxmax/go-sse"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

// A ChatRequest is as much of Chat Completions as the command uses.
type ChatRequest struct {
	Model          string           `json:"model"`
	Messages       []Message        `json:"messages"`
	Tools          []jsontext.Value `json:"tools,omitempty"`
	Servers        []Server         `json:"mcp_servers,omitempty"`
	User           string           `json:"user,omitzero"`
	IncludeResults bool             `json:"mcp_include_results,omitzero"`
	Stream         bool             `json:"stream"`
	StreamOptions  struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

// A Server is an entry of mcp_servers.
type Server struct {
	Name            string `json:"name"`
	URL             string `json:"url,omitzero"`
	VaultSecret     string `json:"vault_secret,omitzero"`
	RequireApproval string `json:"require_approval,omitzero"`

	Elicitation []string `json:"elicitation,omitempty"`
}

// A Message is one message of a conversation, or a piece of one.
type Message struct {
	Role        string       `json:"role"`
	Content     string       `json:"content"`
	Refusal     string       `json:"refusal,omitzero"`
	CallID      string       `json:"tool_call_id,omitzero"`
	Pauses      []Pause      `json:"tool_calls,omitempty"`
	ServerCalls []ServerCall `json:"server_tool_calls,omitempty"`
}

// A Pause is a call that waits for the caller: for an approval, for a server's question, or as its own function.
type Pause struct {
	ID   string `json:"id"`
	Call struct {
		Server     string `json:"server"`
		Tool       string `json:"tool"`
		Arguments  string `json:"arguments"`
		Approver   string `json:"approver"`
		ApprovalID string `json:"approval_id"`

		Question *api.FlowQuestion `json:"question,omitzero"`
	} `json:"mcp_approval,omitzero"`
	Others jsontext.Value `json:",embed"`
}

// An Elicitation is a question that a server asks the user.
type Elicitation struct {
	Server  string         `json:"server"`
	Tool    string         `json:"tool"`
	Mode    string         `json:"mode"`
	Message string         `json:"message"`
	Schema  jsontext.Value `json:"requested_schema"`
	URL     string         `json:"url"`
}

// Elicitation returns the server's question that the pause is for, or nil.
func (p Pause) Elicitation() *Elicitation {
	members, _ := rawjson.Members(p.Others)
	function, _ := rawjson.Members(members.Get("function"))
	var asked *Elicitation
	if function.Text("name") != "mcp_elicitation" || json.Unmarshal([]byte(function.Text("arguments")), &asked) != nil {
		return nil
	}
	return asked
}

// A ServerCall is a call that the gateway has settled.
type ServerCall struct {
	Server      string         `json:"server"`
	Tool        string         `json:"tool"`
	Status      string         `json:"status"`
	DurationMS  int64          `json:"duration_ms"`
	ReasonCodes []string       `json:"reason_codes"`
	Others      jsontext.Value `json:",embed"`
}

// A Warning is something that a reply went on without.
type Warning struct {
	Code       string `json:"code"`
	Message    string `json:"message"`
	ConnectURL string `json:"connect_url,omitzero"`
}

// Usage counts tokens.
type Usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
}

// A Chunk is one event of a reply.
type Chunk struct {
	Choices []struct {
		Delta  Message `json:"delta"`
		Finish string  `json:"finish_reason"`
	} `json:"choices"`
	ServerCall *ServerCall `json:"server_tool_call"`
	Warnings   []Warning   `json:"warnings"`
	Usage      Usage       `json:"usage"`
	Error      *api.Error  `json:"error"`
}

// Ask returns the event stream of a reply.
func Ask(ctx context.Context, c api.Client, request ChatRequest) (io.ReadCloser, error) {
	request.Stream, request.StreamOptions.IncludeUsage = true, true
	resp, err := c.Open(ctx, http.MethodPost, api.ChatCompletionsPath, request)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// ReadChunks gives each chunk to f. It fails unless the stream reaches its end mark.
func ReadChunks(stream io.Reader, f func(Chunk)) error {
	for event, err := range sse.Read(egress.ByLine(stream), &sse.ReadConfig{MaxEventSize: 64 << 20}) {
		if err != nil {
			return console.Errorf(console.Unavailable, "the answer broke off: %w", err)
		}
		if event.Data == "[DONE]" {
			return nil
		}
		var chunk Chunk
		if err := json.Unmarshal([]byte(event.Data), &chunk); err != nil {
			return console.Errorf(console.Unavailable, "the answer broke off: %w", err)
		}
		if chunk.Error != nil {
			return chunk.Error
		}
		f(chunk)
	}
	return console.Errorf(console.Unavailable, "the answer broke off before its end")
}
