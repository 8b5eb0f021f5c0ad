// Package responses is the dialect of POST /v1/responses.
//
// A field has its meaning in the neutral conversation, or asks nothing of the model, or is left to a provider
// of the same format (passed.go). For any other provider that last kind is refused by name before anything runs.
package responses

import (
	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// A Request is a decoded body. Its Messages are set by SetHistory.
type Request struct {
	conv.Request
	Store    bool
	Previous string // The id of the response that it goes on from.

	preamble []string        // The instructions, and the settings that a model is told in words.
	input    []rawjson.Value // Items.
	history  History
	listed   map[string]string // By server, the digest of the last listing in the history.
	echo     echo
	passer   passer
}

type body struct {
	echo
	Model      string          `json:"model"`
	Input      rawjson.Value   `json:"input"`
	Stream     bool            `json:"stream"`
	Store      *bool           `json:"store"`
	History    *string         `json:"mcp_history"`
	Include    []string        `json:"include"`
	Others     rawjson.Value   `json:",embed"`
	Management []rawjson.Value `json:"context_management"`
}

// echo is the fields of a request that its response repeats.
type echo struct {
	Instructions     *string           `json:"instructions"`
	Previous         *string           `json:"previous_response_id"`
	Tools            []rawjson.Value   `json:"tools"`
	ToolChoice       rawjson.Value     `json:"tool_choice"`
	ParallelCalls    *bool             `json:"parallel_tool_calls"`
	MaxTokens        *int64            `json:"max_output_tokens"`
	Temperature      *float64          `json:"temperature"`
	TopP             *float64          `json:"top_p"`
	Text             rawjson.Value     `json:"text"`
	Reasoning        rawjson.Value     `json:"reasoning"`
	Metadata         map[string]string `json:"metadata"`
	User             string            `json:"user,omitzero"`
	SafetyIdentifier string            `json:"safety_identifier,omitzero"`
	CacheKey         string            `json:"prompt_cache_key,omitzero"`
	CacheRetention   string            `json:"prompt_cache_retention,omitzero"`
	CacheOptions     rawjson.Value     `json:"prompt_cache_options,omitzero"`
	Truncation       string            `json:"truncation"`
}

// Decode reads a request's body.
func Decode(data []byte) (*Request, error) {
	in, err := web.Decode[body](data, "")
	if err != nil {
		return nil, err
	}
	r := &Request{Previous: value(in.Previous), echo: in.echo}
	r.Model, r.Stream = in.Model, in.Stream
	r.NoStore = in.Store != nil && !*in.Store
	if r.NoHistory, err = dialect.NoHistory(in.History); err != nil {
		return nil, err
	}
	r.Store = !r.NoStore && !r.NoHistory
	if text := value(in.Instructions); text != "" {
		r.preamble = append(r.preamble, text)
		r.Instructions = []string{text}
	}
	for _, step := range []func(body) error{
		body.check, r.readOthers, r.readEndUser, r.readInput, r.readTools, r.readChoice, r.readOptions,
	} {
		if err := step(in); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (in body) check() error {
	others, _ := rawjson.Members(in.Others)
	switch {
	case in.Model == "":
		return dialect.NoModel()
	case others.Get("mcp_servers") != nil:
		return api.Invalid("mcp_servers", `On this endpoint, an MCP server is an entry of tools with "type": "mcp".`)
	case others.Get("messages") != nil:
		return api.Invalid("messages", "On this endpoint, messages go in input.")
	case !rawjson.Absent(others.Get("conversation")):
		return unsupported("conversation", "conversation", "Use previous_response_id, or send the history in input.")
	case !rawjson.Absent(others.Get("prompt")): // It can name a model and MCP servers, unseen by the gate.
		return unsupported("prompt", "prompt", "Send its text as instructions.")
	case string(others.Get("background")) == "true":
		return unsupported("background", "background", "Stream the response instead.")
	case len(in.Management) > 0:
		return unsupported("context_management", "context_management", removeIt)
	}
	for _, name := range in.Include {
		if name == "message.output_text.logprobs" { // The others are always included, or are about hosted tools.
			return unsupported("include", name, "Use /v1/chat/completions for log probabilities.")
		}
	}
	return onlyDefaults(rawjson.Object{
		{Name: "background", Value: others.Get("background")},
		{Name: "top_logprobs", Value: others.Get("top_logprobs")},
	}, "", map[string][]string{"background": {"false"}, "top_logprobs": {"0"}})
}

func (r *Request) readEndUser(in body) (err error) {
	r.EndUser, err = dialect.EndUser(rawjson.Object{
		{Name: "user", Value: rawjson.String(in.User)}, {Name: "safety_identifier", Value: rawjson.String(in.SafetyIdentifier)}, {Name: "metadata", Value: encode(in.Metadata)},
	})
	r.Options.EndUser = r.EndUser
	return err
}

func (r *Request) readInput(in body) error {
	var isList bool
	if in.Input.Kind() == '"' {
		r.input = []rawjson.Value{rawjson.Object{{Name: "role", Value: rawjson.String("user")}, {Name: "content", Value: in.Input}}.JSON()}
	} else if r.input, isList = rawjson.Elements(in.Input); !isList && !rawjson.Absent(in.Input) {
		return api.Invalid("input", "input must be a string or a list of items.")
	}
	return nil
}
