package adapter_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"toolgate/functions/discovery/adapter"
	"toolgate/infra/check/network"
	"toolgate/infra/e2e/long"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

type item struct {
	ID string `json:"id"`
}

func list(ctx context.Context, source adapter.Source, pager adapter.Pager) ([]item, error) {
	base, err := source.URL("base_url", origin)
	if err != nil {
		return nil, err
	}
	client, err := adapter.NewClient(source, "Acme", base)
	if err != nil {
		return nil, err
	}
	return adapter.All[item](ctx, client.With("Authorization", client.Credential()), "/items", pager)
}

func byLink(page *adapter.Reply) (rawjson.Value, string) {
	body, _ := rawjson.Members(page.Body)
	return body.Get("data"), body.Text("next")
}

var credential = headers{"Authorization": secret}

func TestPassingFaultsAreRetried(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	const past, soon = "Mon, 01 Jan 2001 00:00:00 GMT", "Mon, 01 Jan 2001 00:00:01 GMT"
	for name, first := range map[string]answer{
		"429":                       {status: 429},
		"429 with seconds":          {status: 429, header: headers{"Retry-After": "0"}},
		"429 with a date":           {status: 429, header: headers{"Date": past, "Retry-After": soon}},
		"403 with Retry-After":      {status: 403, header: headers{"Retry-After": "0"}},
		"403 with none remaining":   {status: 403, header: headers{"Date": past, "X-Ratelimit-Remaining": "0", "X-Ratelimit-Reset": "978307201"}},
		"503":                       {status: 503},
		"a reply that is cut short": {body: "{", header: headers{"Content-Length": "100"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first.then = &answer{body: `{"data":[{"id":"a"}]}`}
			source, p := serve(t, credential, map[string]answer{"/items": first})
			if items, err := list(t.Context(), source, byLink); err != nil || len(items) != 1 || p.count() != 2 {
				t.Errorf("got %v, %v after %d requests", items, err, p.count())
			}
		})
	}
}

func TestFailuresSayWhatToChange(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	now, inAnHour := headers{"Retry-After": "0"}, strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
	for name, c := range map[string]struct {
		answer   answer
		requests int
		want     string
	}{
		"a limit that stays":      {answer{status: 429, header: now}, 4, "rate limit is used up"},
		"a wait beyond the run":   {answer{status: 429, header: headers{"Retry-After": "90"}}, 1, "(1m30s more)"},
		"a wait beyond reason":    {answer{status: 429, header: headers{"Retry-After": "1e300"}}, 1, "rate limit is used up"},
		"a distant reset":         {answer{status: 403, header: headers{"X-Ratelimit-Remaining": "0", "X-Ratelimit-Reset": inAnHour}}, 1, "rate limit is used up"},
		"a secondary limit":       {answer{status: 403, body: `{"message":"You have exceeded a secondary rate limit"}`}, 1, "(1m0s more)"},
		"a plain 403":             {answer{status: 403, header: headers{"X-Ratelimit-Remaining": "9", "X-Ratelimit-Reset": inAnHour}}, 1, "permissions"},
		"a fault that stays":      {answer{status: 500, header: now}, 4, "answered 500"},
		"an echoed credential":    {answer{status: 401, body: `{"error":{"message":"Bad ` + secret + `, sk-hint or ab***hint"}}`}, 1, "Bad [redacted], [redacted] or [redacted]"},
		"a redirect":              {answer{status: 302, header: headers{"Location": origin + "/other"}}, 1, "not followed"},
		"a web page":              {answer{body: "<html>"}, 1, "not what Acme's API sends"},
		"no list":                 {answer{body: "{}"}, 1, "not what Acme's API sends"},
		"an item without an id":   {answer{body: `{"data":[{}]}`}, 1, "not what Acme's API sends"},
		"a link to another host":  {answer{body: `{"data":[],"next":"https://elsewhere.example.com/items"}`}, 1, "not followed"},
		"a link to plain http":    {answer{body: `{"data":[],"next":"http://provider.example.com/items"}`}, 1, "not followed"},
		"a link to the same page": {answer{body: `{"data":[],"next":"/items"}`}, 1, "never ends"},
		"too many bytes":          {answer{body: strings.Repeat(" ", 16<<20+1)}, 1, "limit of 16 MB"},
		"too many items":          {answer{body: `{"data":[` + strings.Repeat("0,", adapter.MaxItems) + `0]}`}, 1, "limit of 50000 items"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, p := serve(t, credential, map[string]answer{"/items": c.answer})
			source.Covers = boundTo(origin, "https://elsewhere.example.com")
			ctx, cancel := context.WithTimeout(t.Context(), 59*time.Second)
			defer cancel()
			_, err := list(ctx, source, byLink)
			wantError(t, err, c.want)
			if p.count() != c.requests {
				t.Errorf("%d requests, want %d", p.count(), c.requests)
			}
		})
	}
}

func TestNothingIsSentForABadSource(t *testing.T) {
	t.Parallel()
	good, _ := serve(t, nil, nil)
	for want, spoil := range map[string]func(*adapter.Source){
		"needs a credential":            func(s *adapter.Source) { s.Secret, s.Covers = redact.Secret{}, nil },
		"line break":                    func(s *adapter.Source) { s.Secret = redact.NewSecret("one\ntwo") },
		"do not cover https://provider": func(s *adapter.Source) { s.Covers = boundTo(origin + "/other") },
		"do not cover https://elsewher": func(s *adapter.Source) { s.Config = config("base_url", "https://elsewhere.example.com") },
		"base_url must have no query":   func(s *adapter.Source) { s.Config = config("base_url", origin+"?a=b") },
		"base_url must be a string":     func(s *adapter.Source) { s.Config = config(); s.Config["base_url"] = []byte("[]") },
		"base_url cannot be used":       func(s *adapter.Source) { s.Config = config("base_url", "provider.example.com") },
	} {
		source := good
		spoil(&source)
		_, err := list(t.Context(), source, byLink)
		wantError(t, err, want)
	}
}

func TestAListMustEnd(t *testing.T) {
	t.Parallel()
	internet := network.New(t)
	internet.Serve("provider", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		after, _ := strconv.Atoi(r.URL.Query().Get("after"))
		_, _ = fmt.Fprintf(w, `{"data":[{"id":"%d"}],"has_more":true}`, after+1)
	}))
	source := adapter.Source{Egress: newGuard(t, internet.Egress()), Secret: redact.NewSecret(secret), Covers: boundTo(origin)}
	_, err := list(t.Context(), source, adapter.ByLastID("after"))
	wantError(t, err, "500 pages")
}

func TestMoreWithoutACursorIsNotTheEnd(t *testing.T) {
	t.Parallel()
	source, _ := serve(t, credential, map[string]answer{"/items": {body: `{"data":[],"has_more":true}`}})
	_, err := list(t.Context(), source, adapter.ByLastID("after"))
	wantError(t, err, "not what Acme's API sends")
}
