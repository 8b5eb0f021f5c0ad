package api

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
)

// A Client is a gateway and the key with which to call it. Give it to a route's Call.
type Client struct {
	URL  string // The gateway, with any stage prefix.
	Key  string
	HTTP *http.Client
}

// Models returns the model names that the key may use, without wildcards.
func (c Client) Models(ctx context.Context) (names []string, err error) {
	type model struct {
		ID string `json:"id"`
	}
	list, err := exchange[List[model]](ctx, c, request{method: http.MethodGet, path: ChatModelsPath})
	for _, model := range list.Data {
		names = append(names, model.ID)
	}
	return names, err
}

// Open sends a request to a path outside the table, such as ChatCompletionsPath, with a body unless it is nil.
// The caller must close the response's body. A refusal comes back as an *Error.
func (c Client) Open(ctx context.Context, method, path string, body any) (*http.Response, error) {
	return c.open(ctx, request{method: method, path: path, body: body})
}

// Send calls a path below Prefix as an outside program would, without the table, so that a test can send what the
// table's types do not allow. The path must be escaped, and may have a query. Code that ships uses a route's Call.
func Send[Reply any](ctx context.Context, c Client, method, path string, body any) (Reply, error) {
	return exchange[Reply](ctx, c, request{method: method, path: Prefix + path, body: body})
}

// All is to ReadAll as Send is to Call. Its path, such as "/tools", has no query.
func All[T any](ctx context.Context, c Client, path string, filters url.Values) ([]T, error) {
	req := request{method: http.MethodGet, path: Prefix + path, query: url.Values{}}
	maps.Copy(req.query, filters)
	return everyPage[T](ctx, c, req)
}

// exchange sends a request, and decodes the JSON of its reply.
func exchange[Reply any](ctx context.Context, c Client, req request) (reply Reply, err error) {
	resp, err := c.open(ctx, req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	err = json.UnmarshalRead(resp.Body, &reply)
	return reply, err
}

// open returns the response to a request that succeeded.
func (c Client) open(ctx context.Context, req request) (*http.Response, error) {
	outgoing, err := c.prepare(ctx, req)
	if err != nil {
		return nil, err
	}
	resp, err := c.HTTP.Do(outgoing)
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	defer resp.Body.Close()
	var refusal ErrorReply
	if json.UnmarshalRead(resp.Body, &refusal) != nil || refusal.Error == nil {
		return nil, Errorf(resp.StatusCode, "unexpected_reply",
			"%s %s: the gateway answered %s", req.method, req.target(), resp.Status)
	}
	refusal.Error.Status = resp.StatusCode
	return nil, refusal.Error
}

func (c Client) prepare(ctx context.Context, req request) (*http.Request, error) {
	var body []byte
	if req.body != nil {
		encoded, err := json.Marshal(req.body)
		if err != nil {
			return nil, err
		}
		body = encoded
	}
	address := strings.TrimSuffix(c.URL, "/") + req.target()
	outgoing, err := http.NewRequestWithContext(ctx, req.method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(outgoing.Header, req.header)
	outgoing.Header.Set("Authorization", "Bearer "+c.Key)
	outgoing.Header.Set("Content-Type", "application/json")
	return outgoing, nil
}
