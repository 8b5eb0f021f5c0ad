// Package bedrock asks a model on Amazon Bedrock, through Converse. It writes the
// JSON itself, because the SDK's document types would round large integers.
package bedrock

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

const streamType = "application/vnd.amazon.eventstream"

var (
	// Through a wildcard route the caller writes the id, which becomes part of a signed path.
	modelID = regexp.MustCompile(`^[A-Za-z0-9]+([._:/-]+[A-Za-z0-9]+)*$`)
	// Bedrock counts tokens only for a model itself, and not for its cross-region profile.
	geography = regexp.MustCompile(`^(us|us-gov|eu|apac|jp|au|ca|global)\.`)
)

// A Model is one model on Bedrock. Without a Key it is asked as the function's role.
type Model provider.Route

// A call is one request, with the secrets that its errors must not quote.
type call struct {
	*http.Response
	secrets []redact.Secret
	remedy  string
}

// Complete implements conv.Model.
func (m Model) Complete(ctx context.Context, prompt conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	out, err := m.encodePrompt(prompt)
	if err != nil {
		return conv.Answer{}, err
	}
	operation := "converse"
	if prompt.Stream {
		operation = "converse-stream"
	}
	reply, err := m.send(ctx, m.Name, operation, append(out.input, out.settings...).JSON())
	if err != nil {
		return conv.Answer{}, err
	}
	defer reply.Body.Close()

	c := newCollector(m.Name, emit)
	if provider.Streams(reply.Response, streamType) {
		err = reply.readStream(c)
	} else if whole, failure := reply.readWhole(); failure != nil {
		err = failure
	} else {
		err = c.addWhole(whole)
	}
	answer := c.answer()
	answer.Warnings = out.warnings
	return answer, err
}

// Count implements conv.Model.
func (m Model) Count(ctx context.Context, prompt conv.Prompt) (int64, error) {
	out, err := m.encodePrompt(prompt)
	if err != nil {
		return 0, err
	}
	body := wrap("input", wrap("converse", out.input)).JSON()
	reply, err := m.send(ctx, geography.ReplaceAllString(m.Name, ""), "count-tokens", body)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	whole, err := reply.readWhole()
	tokens, counted := provider.Tokens(whole, "inputTokens")
	if err == nil && !counted {
		err = provider.Unusable("its reply is not a count of tokens; check the route's base_url")
	}
	return tokens, err
}

func (m Model) send(ctx context.Context, model, operation string, body []byte) (c call, err error) {
	if len(model) > 2048 || !modelID.MatchString(model) || strings.Contains(model, "..") {
		return c, api.Invalid("model", "%.200q is not the id or the ARN of a model on Bedrock.", model)
	}
	req, err := provider.NewRequest(ctx, m.Endpoint.JoinPath(url.QueryEscape(model), operation), body)
	if err != nil {
		return c, err
	}
	if m.Key.IsZero() {
		c.remedy = "Check that the gateway's role may invoke this model, and that its account has access to it."
		if c.secrets, err = m.sign(req, body); err != nil {
			return c, err
		}
	} else {
		c.secrets = []redact.Secret{m.Key}
		req.Header.Set("Authorization", "Bearer "+m.Key.Reveal())
	}
	c.Response, err = provider.Route(m).Send(req) //nolint:bodyclose // The caller closes it.
	return c, err
}

func (c call) readWhole() (rawjson.Object, error) {
	reply, err := provider.ReadWhole(c.Response)
	if err == nil && c.StatusCode != http.StatusOK {
		err = c.refusal(c.StatusCode, c.Header, reply)
	}
	return reply, err
}

// statuses are those of the errors that can come within a stream.
var statuses = map[string]int{
	"validationException": 400, "modelTimeoutException": 408, "modelStreamErrorException": 424,
	"throttlingException": 429, "internalServerException": 500, "serviceUnavailableException": 503,
}

func (c call) readStream(into *collector) error {
	decoder := eventstream.NewDecoder()
	for into.usage == nil || !into.stopped {
		limited := &io.LimitedReader{R: c.Body, N: provider.MaxAnswerBytes}
		frame, err := decoder.Decode(limited, nil)
		switch {
		case limited.N == 0:
			return provider.TooLarge()
		case errors.As(err, new(eventstream.ChecksumError)):
			return provider.Unusable("its stream is corrupt")
		case err != nil && into.stopped: // Only the count of tokens is missing.
			return into.end()
		case err != nil:
			return provider.Interrupted(err)
		}
		event, err := provider.ReadEvent(frame.Payload)
		if header(frame, ":message-type") != "event" {
			event = append(event, rawjson.Member{Name: "message", Value: rawjson.String(header(frame, ":error-message"))})
			return c.refusal(cmp.Or(statuses[header(frame, ":exception-type")], http.StatusOK), nil, event)
		}
		if err == nil {
			err = into.addEvent(header(frame, ":event-type"), event)
		}
		if err != nil {
			return err
		}
	}
	egress.Drain(c.Body)
	return into.end()
}

func header(frame eventstream.Message, name string) string {
	at := slices.IndexFunc(frame.Headers, func(h eventstream.Header) bool { return h.Name == name })
	if at < 0 {
		return ""
	}
	text, _ := frame.Headers[at].Value.(eventstream.StringValue)
	return string(text)
}

func (c call) refusal(status int, header http.Header, reply rawjson.Object) error {
	if strings.HasPrefix(header.Get("X-Amzn-Errortype"), "ServiceQuotaExceededException") { // It comes as a 400.
		status = http.StatusTooManyRequests
	}
	return provider.Refusal{Status: status, Header: header, Message: cmp.Or(reply.Text("message"), reply.Text("Message")), Remedy: c.remedy}.Err(c.secrets...)
}
