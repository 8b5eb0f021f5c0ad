// Package anthropic asks a model that speaks Anthropic's Messages.
package anthropic

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/claude"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

const (
	version = "2023-06-01"
	// betaMember is the member of a prompt's native data that was a header.
	betaMember = "anthropic-beta"
	// workspaceHeader says which workspace a key acts in, if the key is the whole organisation's.
	workspaceHeader = "anthropic-workspace-id"
)

// A Model is one model at one provider.
type Model provider.Route

// Complete implements conv.Model.
func (m Model) Complete(ctx context.Context, prompt conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	warnings := claude.Adapt(m.Name, &prompt)
	body, err := encodePrompt(m.Name, prompt)
	if err != nil {
		return conv.Answer{}, err
	}
	resp, err := m.send(ctx, m.Endpoint, prompt, body)
	if err != nil {
		return conv.Answer{}, err
	}
	defer resp.Body.Close()

	c := newCollector(emit)
	if provider.Streams(resp, provider.EventStream) {
		err = m.readStream(resp.Body, c)
	} else if message, failure := m.readWhole(resp); failure != nil {
		err = failure
	} else {
		err = cmp.Or(c.addMessage(message), c.end())
	}
	answer := c.answer()
	answer.Warnings = warnings
	return answer, err
}

// Count implements conv.Model.
func (m Model) Count(ctx context.Context, prompt conv.Prompt) (int64, error) {
	claude.Adapt(m.Name, &prompt)
	body, err := encodePrompt(m.Name, prompt)
	if err != nil {
		return 0, err
	}
	body = body.Without("max_tokens", "stream", "temperature", "top_p", "top_k", "stop_sequences", "metadata", "service_tier", "container", "inference_geo")
	resp, err := m.send(ctx, m.Endpoint.JoinPath("count_tokens"), prompt, body)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	reply, err := m.readWhole(resp)
	tokens, counted := provider.Tokens(reply, "input_tokens")
	if err == nil && !counted {
		err = provider.Unusable("its reply is not a count of tokens; check the route's base_url")
	}
	return tokens, err
}

func (m Model) send(ctx context.Context, to *url.URL, prompt conv.Prompt, body rawjson.Object) (*http.Response, error) {
	req, err := provider.NewRequest(ctx, to, body.JSON())
	if err != nil {
		return nil, err
	}
	req.Header.Set("Anthropic-Version", version)
	beta := prompt.Native.In(conv.Messages).Text(betaMember)
	if !httpguts.ValidHeaderFieldValue(beta) {
		return nil, api.Invalid(betaMember, "%s must be one line of text.", betaMember)
	}
	if beta != "" {
		m.Headers = withBetas(m.Headers, beta)
	}
	if !m.Key.IsZero() { // Other servers of this format take only one header or the other.
		req.Header.Set("Authorization", "Bearer "+m.Key.Reveal())
		req.Header.Set("X-Api-Key", m.Key.Reveal())
	}
	return provider.Route(m).Send(req)
}

// withBetas returns a route's headers with the caller's betas beside the route's own.
func withBetas(headers map[string]string, callers string) map[string]string {
	betas := claude.Betas(headers)
	for beta := range strings.SplitSeq(callers, ",") {
		if !slices.Contains(betas, beta) {
			betas = append(betas, beta)
		}
	}
	joined := map[string]string{}
	maps.Copy(joined, headers)
	maps.DeleteFunc(joined, func(name, _ string) bool { return strings.EqualFold(name, betaMember) })
	joined[betaMember] = strings.Join(betas, ",")
	return joined
}

func (m Model) readWhole(resp *http.Response) (rawjson.Object, error) {
	reply, err := provider.ReadWhole(resp)
	if err == nil && (resp.StatusCode != http.StatusOK || provider.Reports(reply.Get("error"))) {
		err = m.refusal(resp.StatusCode, resp.Header, reply)
	}
	return reply, err
}

func (m Model) readStream(body io.ReadCloser, c *collector) error {
	var failure error
	ended, unread := provider.ReadEvents(body, func(data string) (last bool, _ error) {
		last, failure = m.readEvent(data, c)
		return last, failure
	})
	// Once the stop reason has come, all that a stream has left to say is that it ends.
	if failure != nil || !ended && c.Reason == "" {
		return cmp.Or(unread, provider.Interrupted(io.ErrUnexpectedEOF))
	}
	return c.end()
}

func (m Model) readEvent(data string, c *collector) (last bool, err error) {
	if data == provider.Done { // From a server that translates Chat Completions.
		return true, nil
	}
	event, err := provider.ReadEvent([]byte(data))
	switch kind := event.Text("type"); {
	case err != nil:
		return false, err
	case kind == "error", provider.Reports(event.Get("error")):
		return false, m.refusal(http.StatusOK, nil, event)
	case kind == "message_stop":
		return true, nil
	}
	return false, c.addEvent(event)
}

// statuses are those of the errors that can come within a stream.
var statuses = map[string]int{
	"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403, "not_found_error": 404,
	"request_too_large": 413, "rate_limit_error": 429, "api_error": 500, "timeout_error": 504, "overloaded_error": 529,
}

func (m Model) refusal(status int, header http.Header, reply rawjson.Object) error {
	if status == http.StatusOK {
		status = cmp.Or(statuses[provider.Inner(reply, "error").Text("type")], status)
	}
	refusal := provider.ReadRefusal(status, header, reply)
	if strings.Contains(refusal.Message, workspaceHeader) { // It comes as a 400, but no caller can mend it.
		return provider.Unauthorised("The provider needs to be told which workspace this route's key acts in. "+
			`An administrator must set the route's headers to {"%s": "wrkspc_..."}, with the id of that workspace, `+
			"or give the route a key that belongs to one workspace.", workspaceHeader)
	}
	return refusal.Err(m.Key)
}
