package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tmaxmax/go-sse"

	"toolgate/shared/egress"
)

// A conversation asks the question once, and checks the answer.
type conversation func(context.Context) error

// An endpoint speaks Chat Completions: the model, or a gateway.
type endpoint struct {
	url  string
	http *http.Client
}

// bearer adds a token to each request.
type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

func keepAlive(token string) *http.Client {
	return &http.Client{Transport: bearer{token, &http.Transport{MaxIdleConnsPerHost: clients}}}
}

func (u *upstream) model() endpoint { return endpoint{u.modelURL(), keepAlive(modelKey)} }

func (e endpoint) post(ctx context.Context, p prompt) (io.ReadCloser, error) {
	return e.postTo(ctx, "/chat/completions", p)
}

func (e endpoint) postTo(ctx context.Context, path string, request any) (io.ReadCloser, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := e.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		text, err := io.ReadAll(resp.Body)
		return nil, errors.Join(fmt.Errorf("%s: %s", resp.Status, text), err, resp.Body.Close())
	}
	return resp.Body, nil
}

func (e endpoint) complete(ctx context.Context, p prompt) (message, error) {
	body, err := e.post(ctx, p)
	if err != nil {
		return message{}, err
	}
	defer body.Close()
	var reply completion
	if err := json.UnmarshalRead(body, &reply); err != nil || len(reply.Choices) != 1 {
		return message{}, errors.Join(errors.New("the reply is not one completion"), err)
	}
	return reply.Choices[0].Message, nil
}

func (e endpoint) expect(ctx context.Context, p prompt, want string) error {
	reply, err := e.complete(ctx, p)
	if err == nil && reply.Content != want {
		return fmt.Errorf("the answer is %q, not %q", reply.Content, want)
	}
	return err
}

// tokenDelays returns how long each token of one stream took to come from the model.
func (e endpoint) tokenDelays(ctx context.Context, p prompt) (delays []time.Duration, err error) {
	p.Stream = true
	body, err := e.post(ctx, p)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	for event, err := range sse.Read(body, nil) {
		arrived := time.Now()
		var chunk completion
		if err != nil {
			return nil, err
		} else if json.Unmarshal([]byte(event.Data), &chunk) != nil || len(chunk.Choices) == 0 {
			continue
		}
		if sent, err := strconv.ParseInt(chunk.Choices[0].Delta.Content, 10, 64); err == nil {
			delays = append(delays, arrived.Sub(time.Unix(0, sent)))
		}
	}
	if len(delays) != tokensPerStream {
		return nil, fmt.Errorf("%d of %d tokens arrived", len(delays), tokensPerStream)
	}
	return delays, nil
}

func (u *upstream) prompt(w workload) prompt {
	return prompt{Model: modelName, Messages: w.messages(), Servers: []serverEntry{u.entry(w)}}
}

func (u *upstream) entry(w workload) serverEntry {
	entry := serverEntry{Name: w.server, URL: u.serverURL(w)}
	if w.tunnel {
		entry = serverEntry{Name: "private-" + w.server, URL: egress.TunnelURL(tunnelName, w.server).String()}
	}
	if !w.perUser {
		entry.VaultSecret = entry.Name
	}
	return entry
}

// through has a gateway run the tool loop.
func (u *upstream) through(gateway endpoint, w workload) conversation {
	p, want := u.prompt(w), w.answer()
	return func(ctx context.Context) error { return gateway.expect(ctx, p, want) }
}

// floor runs the tool loop as a careful application would. It lists the tools
// once, and keeps its connections and its one MCP session.
func (u *upstream) floor(ctx context.Context, w workload) (conversation, io.Closer, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: u.serverURL(w), HTTPClient: keepAlive(serverToken), DisableStandaloneSSE: true}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "floor", Version: "1"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return nil, nil, err
	}
	first, model, want := prompt{Model: modelName, Messages: w.messages()}, u.model(), w.answer()
	for listed, err := range session.Tools(ctx, nil) {
		var schema []byte
		if err == nil {
			schema, err = json.Marshal(listed.InputSchema)
		}
		if err != nil {
			return nil, nil, errors.Join(err, session.Close())
		}
		first.Tools = append(first.Tools, tool{Type: "function", Function: function{Name: listed.Name, Description: listed.Description, Parameters: schema}})
	}
	return func(ctx context.Context) error {
		asked, err := model.complete(ctx, first)
		if err != nil || len(asked.Calls) != 1 {
			return errors.Join(errors.New("the model did not call one tool"), err)
		}
		call := asked.Calls[0]
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: call.Function.Name, Arguments: jsontext.Value(call.Function.Arguments)})
		if err != nil {
			return err
		}
		told := message{Role: "tool", CallID: call.ID}
		for _, content := range result.Content {
			if text, ok := content.(*mcp.TextContent); ok {
				told.Content += text.Text
			}
		}
		second := first
		second.Messages = append(append([]message(nil), first.Messages...), asked, told)
		return model.expect(ctx, second, want)
	}, session, nil
}
