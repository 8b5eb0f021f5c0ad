package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/http/httpguts"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

const (
	requestTimeout = 30 * time.Second
	maxReplyBytes  = 16 << 20
)

// A Client reads one provider's JSON API, at one origin.
type Client struct {
	Provider string // As messages name it.
	Base     *url.URL
	Header   http.Header // Sent with every request. It holds the credential.

	guard  *egress.Guard
	covers func(*url.URL) bool
	secret redact.Secret
	mask   *redact.Mask
}

// URL returns the member of the config that holds an API's address, or else fallback, in normal form.
func (s Source) URL(member, fallback string) (*url.URL, error) {
	text, err := s.Text(member)
	if err != nil {
		return nil, err
	}
	u, err := egress.Parse(cmp.Or(text, fallback))
	switch {
	case err != nil:
		return nil, Errorf("config.%s cannot be used: %v.", member, err)
	case u.RawQuery != "":
		return nil, Errorf("config.%s must have no query.", member)
	}
	return u, nil
}

// Text returns a member of the config, trimmed, or "" if it is absent. A value
// of another type is an error, so that it does not pass for the default.
func (s Source) Text(member string) (string, error) {
	text, ok := rawjson.Text(s.Config[member])
	if !ok && !rawjson.Absent(s.Config[member]) {
		return "", Errorf("config.%s must be a string.", member)
	}
	return strings.TrimSpace(text), nil
}

// NewClient returns a Client for a source that must have a credential. The
// caller puts Credential into the header that the provider reads.
func NewClient(source Source, provider string, base *url.URL) (*Client, error) {
	secret := redact.NewSecret(strings.TrimSpace(source.Secret.Reveal()))
	switch {
	case secret.IsZero() || source.Covers == nil:
		return nil, Errorf("%s needs a credential. Store one in the vault, and name it in the integration's credential_ref.", provider)
	case !httpguts.ValidHeaderFieldValue(secret.Reveal()):
		return nil, Errorf("The vault secret holds a line break or a control character. Store the credential alone.")
	}
	return &Client{
		Provider: provider, Base: base,
		Header: http.Header{"Accept": {"application/json"}, "User-Agent": {"toolgate-discovery"}},
		guard:  source.Egress, covers: source.Covers, secret: secret, mask: redact.NewMask(secret),
	}, nil
}

// Credential returns the source's secret, without the white space that pasting adds.
func (c *Client) Credential() string { return c.secret.Reveal() }

// With returns a Client that sends one more header.
func (c *Client) With(name, value string) *Client {
	other := *c
	other.Header = c.Header.Clone()
	other.Header.Set(name, value)
	return &other
}

// A Reply is a provider's answer.
type Reply struct {
	URL    *url.URL // Of the request.
	Status int
	Header http.Header
	Body   []byte
}

// A StatusError is an answer other than 200 that trying again did not mend.
// It wraps an *Error.
type StatusError struct {
	Status   int
	Location string
	cause    error
}

func (e *StatusError) Error() string { return e.cause.Error() }
func (e *StatusError) Unwrap() error { return e.cause }

// Status returns the status of a *StatusError, or 0.
func Status(err error) int {
	if failure, ok := errors.AsType[*StatusError](err); ok {
		return failure.Status
	}
	return 0
}

// Get reads the JSON at a path below the client's base. The path is escaped, and may have a query.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	var value T
	reply, err := c.send(ctx, c.address(path), nil)
	if err == nil && json.Unmarshal(reply.Body, &value, rawjson.Lenient) != nil {
		err = c.malformed(reply)
	}
	return value, err
}

// SignIn posts OAuth's client credentials, the source's secret among them, to a
// path below the client's base. It returns a Client that sends the access
// token to api, where covers allows.
func (c *Client) SignIn(ctx context.Context, path, clientID, scope string, api *url.URL, covers func(*url.URL) bool) (*Client, error) {
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {clientID}, "client_secret": {c.Credential()}, "scope": {scope}}
	reply, err := c.send(ctx, c.address(path), form)
	if err != nil {
		return nil, err
	}
	members, _ := rawjson.Members(reply.Body)
	token := members.Text("access_token")
	if token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return nil, c.malformed(reply)
	}
	signedIn := c.With("Authorization", "Bearer "+token)
	signedIn.Base, signedIn.covers, signedIn.mask = api, covers, redact.NewMask(c.secret, redact.NewSecret(token))
	return signedIn, nil
}

func (c *Client) address(path string) string { return strings.TrimSuffix(c.Base.String(), "/") + path }

// send makes a GET, or posts a form, and returns a reply whose status is 200.
func (c *Client) send(ctx context.Context, address string, form url.Values) (*Reply, error) {
	u, err := egress.Parse(address)
	if err != nil || u.Scheme != c.Base.Scheme || u.Host != c.Base.Host {
		return nil, Errorf("%s gave a link that does not lead to %s, so it was not followed. Check config.base_url.", c.Provider, c.Base.Host)
	}
	// A binding names an exact query, and here the query only selects a page.
	if bare := (url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}); !c.covers(&bare) {
		return nil, &StatusError{Status: http.StatusForbidden,
			cause: Errorf("The vault secret's allowed_urls do not cover %s. Store it again with that URL, or correct the config.", c.show(u))}
	}
	reply, err := c.persist(ctx, u, form)
	if err != nil || reply.Status == http.StatusOK {
		return reply, err
	}
	return nil, &StatusError{reply.Status, reply.Header.Get("Location"),
		Errorf("%s answered %d for %s%s. %s", c.Provider, reply.Status, c.show(u), c.quote(reply), advice(reply.Status))}
}

func (c *Client) once(ctx context.Context, u *url.URL, form url.Values) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	method, body, header := http.MethodGet, io.Reader(nil), c.Header.Clone()
	if form != nil {
		method, body = http.MethodPost, strings.NewReader(form.Encode())
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), body)
	if err != nil {
		return nil, err
	}
	req.Header = header
	resp, err := c.guard.Do(req, egress.Administrator, maxReplyBytes)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return &Reply{URL: u, Status: resp.StatusCode, Header: resp.Header, Body: data}, err
}

func advice(status int) string {
	switch {
	case status == http.StatusUnauthorized:
		return "Check that the credential is current, and of the right kind."
	case status == http.StatusForbidden:
		return "Check the credential's permissions."
	case status >= 500:
		return "Run discovery again later."
	case status >= 300 && status < 400:
		return "Redirects are not followed: configure the final address."
	}
	return "Check the integration's config."
}

func (c *Client) malformed(reply *Reply) error {
	return Errorf("The reply of %s is not what %s's API sends. Check config.base_url.", c.show(reply.URL), c.Provider)
}

func (c *Client) show(u *url.URL) string {
	return fmt.Sprintf("%.300s", c.mask.Text(egress.Display(u)))
}

// Providers echo a refused key with its middle left out, which no mask would find.
var keyHint = regexp.MustCompile(`\bsk-\S*|\S*\*\*\*\S*`)

// quote returns the provider's own explanation in brackets, or "".
func (c *Client) quote(reply *Reply) string {
	text := strings.Join(strings.Fields(keyHint.ReplaceAllLiteralString(c.mask.Text(explanation(reply)), redact.Mark)), " ")
	if text == "" {
		return ""
	}
	return fmt.Sprintf(" (%.300q)", text)
}

func explanation(reply *Reply) string {
	body, _ := rawjson.Members(reply.Body)
	inner, _ := rawjson.Members(body.Get("error"))
	return cmp.Or(inner.Text("message"), body.Text("error_description"), body.Text("message"), body.Text("error"))
}
