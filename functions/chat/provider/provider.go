// Package provider holds what asking any model takes: sending, limits, the
// meaning of errors, and trying again. Each provider is a package below it.
package provider

import (
	"bytes"
	"context"
	"net/http"
	"net/url"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

// Limits on one answer. A stream spends many bytes around each token.
const (
	MaxAnswerBytes = 8 << 20
	MaxCalls       = 256
	maxStreamBytes = 128 << 20
)

// EventStream is the media type of server-sent events.
const EventStream = "text/event-stream"

// A Route is one model at one provider.
type Route struct {
	Egress   *egress.Guard
	Endpoint *url.URL
	Name     string // The provider's for the model.
	Key      redact.Secret
	Headers  map[string]string // The administrator's, for each request.
	Refused  func()            // If it is set, it is told when the provider does not take the Key.

	// Mend, if it is set, has the last word on a body in one of OpenAI's formats. See package remedy.
	Mend func(body rawjson.Object) rawjson.Object
}

// Mended returns the JSON to send for a body in one of OpenAI's formats.
func (r Route) Mended(body Fields) []byte {
	if r.Mend == nil {
		return body.JSON()
	}
	return r.Mend(rawjson.Object(body)).JSON()
}

// NewRequest returns a request with none of the caller's headers.
func NewRequest(ctx context.Context, to *url.URL, body []byte) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), bytes.NewReader(body))
	if err == nil {
		req.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"toolgate"}}
	}
	return req, err
}

// Send sends a request once.
func (r Route) Send(req *http.Request) (*http.Response, error) {
	for name, value := range r.Headers {
		req.Header.Set(name, value)
	}
	resp, err := r.Egress.Do(req, egress.Administrator, maxStreamBytes)
	if err != nil {
		return nil, unreachable(err)
	}
	if resp.StatusCode == http.StatusUnauthorized && r.Refused != nil {
		r.Refused()
	}
	return resp, nil
}
