// Package messages is the dialect of POST /v1/messages, Anthropic's Messages API.
package messages

import (
	"net/http"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// betaMember is where a prompt's native data has the anthropic-beta header.
const betaMember = "anthropic-beta"

// unthreaded is the error code on which the tool runners of Anthropic's SDKs send whole histories instead.
const unthreaded = "thread_unsupported_request"

// Style is how a caller wants its reply written.
type Style struct {
	Stream bool

	joinsInput bool     // Its SDK appends a block's deltas to the input that the block opened with.
	origins    []string // Where the request has each of the conversation's messages.
}

type request struct {
	Model      string          `json:"model"`
	System     rawjson.Value   `json:"system"`
	Messages   []rawjson.Value `json:"messages"`
	Tools      []rawjson.Value `json:"tools"`
	ToolChoice rawjson.Value   `json:"tool_choice"`
	Stream     bool            `json:"stream"`
	Servers    []rawjson.Value `json:"mcp_servers"`
	History    *string         `json:"mcp_history"`
	Others     rawjson.Value   `json:",embed"`
}

// ownFields are those that the gateway acts on, and does not pass through.
var ownFields = []string{"model", "system", "messages", "tools", "tool_choice", "stream", betaMember}

// options are the fields that a provider of another dialect can honour, or do without.
var options = map[string]dialect.Option{
	"max_tokens":     dialect.MaxTokens,
	"temperature":    dialect.Temperature,
	"top_p":          dialect.TopP,
	"top_k":          dialect.TopK,
	"stop_sequences": dialect.Stop,
	"thinking":       dialect.Thinking,
	"cache_control":  dialect.CacheControl,
	"output_config":  outputConfig,
	"output_format":  outputFormat,
	"metadata":       dialect.Harmless,
	betaMember:       dialect.Harmless,
	"service_tier":   dialect.Default(`"auto"`, `"standard_only"`),
	"resumption":     dialect.Default(`{"type":"disabled"}`),
	"speed":          dialect.Default(`"standard"`),
	"inference_geo":  dialect.Default(`"global"`),

	"context_management": dialect.Default(`{}`, `{"edits":[]}`, `{"edits":[{"keep":"all","type":"clear_thinking_20251015"}]}`),
}

func native(members rawjson.Object, covered ...string) conv.Native {
	return conv.NewNative(conv.Messages, members, append(covered, "cache_control")...)
}

// Decode reads a request, to answer or to count.
func Decode(body []byte, header http.Header) (*conv.Request, Style, error) {
	in, err := web.Decode[request](body, "")
	style := Style{Stream: in.Stream, joinsInput: header.Get("X-Stainless-Lang") == "go"}
	if err != nil {
		return nil, style, err
	}
	others, _ := rawjson.Members(in.Others)
	req := &conv.Request{Model: in.Model, Resumable: true, Prompt: conv.Prompt{Stream: in.Stream}}
	for _, step := range []func() error{
		func() error { return in.check(others) },
		func() (err error) { req.EndUser, err = dialect.EndUser(others); return err },
		func() error { return decodeOptions(req, others.Without("user", "safety_identifier"), header) },
		func() (err error) { req.NoHistory, err = dialect.NoHistory(in.History); return err },
		func() (err error) { req.Servers, err = decodeServers(in.Servers); return err },
		func() (err error) {
			req.Messages, style.origins, err = decodeHistory(in.System, in.Messages)
			return err
		},
		func() error { return decodeTools(req, in.Tools) },
		func() error { return decodeChoice(req, in.ToolChoice) },
	} {
		if err := step(); err != nil {
			return nil, Style{}, err
		}
	}
	return req, style, nil
}

func (in request) check(others rawjson.Object) error {
	if err := dialect.CheckPassed(others, ownFields, "MCP servers go in mcp_servers, betas go in the anthropic-beta header, and names are lower-case."); err != nil {
		return err
	}
	if err := dialect.CheckRequired(in.Model, in.Messages); err != nil {
		return err
	}
	if !rawjson.Absent(others.Get("thread")) { // The gate could not see a history that the provider holds.
		return api.Errorf(http.StatusBadRequest, unthreaded, "thread is not supported. Send the whole history in messages.").About("thread")
	}
	return nil
}

func decodeOptions(req *conv.Request, fields rawjson.Object, header http.Header) error {
	var betas []string
	for beta := range strings.SplitSeq(strings.Join(header.Values(betaMember), ","), ",") {
		if beta = strings.TrimSpace(beta); beta != "" && !strings.HasPrefix(beta, "mcp-client-") && !strings.HasPrefix(beta, "message-threads-") {
			betas = append(betas, beta)
		}
	}
	if len(betas) > 0 {
		fields = append(slices.Clip(fields), rawjson.Member{Name: betaMember, Value: rawjson.String(strings.Join(betas, ","))})
	}
	neutral, covered := dialect.ReadOptions(fields, options)
	neutral.EndUser = req.EndUser
	req.Options, req.Native = neutral, conv.NewNative(conv.Messages, fields, covered...)
	if limit := fields.Get("max_tokens"); !rawjson.Absent(limit) && neutral.MaxTokens == 0 && string(limit) != "0" {
		return api.Invalid("max_tokens", "max_tokens must be a whole number, and not negative.")
	}
	return nil
}

func outputConfig(o *conv.Options, value rawjson.Value) bool {
	in, isObject := rawjson.Members(value)
	effort, format := in.Get("effort"), in.Get("format")
	return isObject && (rawjson.Absent(effort) || dialect.Effort(o, effort)) && (rawjson.Absent(format) || outputFormat(o, format)) && dialect.Only(in, "effort", "format")
}

func outputFormat(o *conv.Options, value rawjson.Value) bool {
	in, _ := rawjson.Members(value)
	if in.Text("type") != "json_schema" || in.Get("schema").Kind() != '{' {
		return false
	}
	o.Format = &conv.Format{Schema: in.Get("schema")}
	return dialect.Only(in, "type", "schema")
}
