package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"

	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// A response is the user's answer to a server's question.
type response struct {
	Action  string        `json:"action"`
	Content rawjson.Value `json:"content,omitzero"`
}

// answerServer puts a server's question to the user, and returns the message that answers it. Ctrl-D cancels.
func (c *conversation) answerServer(
	ctx context.Context, id string, asked *gateway.Elicitation,
) (gateway.Message, error) {
	answer, err := c.elicit(ctx, asked)
	if errors.Is(err, io.EOF) {
		answer = response{Action: "cancel"}
	} else if err != nil {
		return gateway.Message{}, err
	}
	content, err := json.Marshal(answer)
	return gateway.Message{Role: "tool", CallID: id, Content: string(content)}, err
}

func (c *conversation) elicit(ctx context.Context, asked *gateway.Elicitation) (response, error) {
	page := c.Aside()
	page.Line("The server %s has a question about its call of %s:", asked.Server, asked.Tool)
	page.Block("  | ", asked.Message)
	question := "Answer it? The server gets what you type, so give no password or key."
	if address, err := url.Parse(asked.URL); err == nil && asked.Mode == "url" {
		page.Line("It asks you to open this page at %s. Do so only if you trust that site:", address.Host)
		page.Line("  %s", asked.URL)
		question = "Have you finished there?"
	}
	yes, err := c.Confirm(ctx, question)
	switch {
	case err != nil || !yes:
		return response{Action: "decline"}, err
	case asked.Mode == "url":
		return response{Action: "accept"}, nil
	}

	var content rawjson.Object
	for _, f := range readForm(asked.Schema) {
		value, err := c.fill(ctx, f)
		if err != nil {
			return response{}, err
		}
		if value != nil {
			content.Set(f.name, value)
		}
	}
	return response{Action: "accept", Content: content.JSON()}, nil
}

// fill asks for a field until the line can be read. It returns nil for an optional field that is left empty.
func (c *conversation) fill(ctx context.Context, f field) (rawjson.Value, error) {
	page := c.Aside()
	page.Line("  | %s (%s)", cmp.Or(f.title, f.name), f.hint())
	page.Block("  | ", f.description)
	for i, choice := range f.choices {
		page.Line("  | %d. %s", i+1, choice.label)
	}
	for {
		line, err := c.ReadLine(ctx, "  > ")
		if err != nil {
			return nil, err
		}
		if value, ok := f.read(line); ok {
			return value, nil
		}
		page.Line("Expected: %s.", f.hint())
	}
}

// answerAgain has the user answer a question anew, if the error says that their answer does not fit.
// It returns any other error as it is.
func (c *conversation) answerAgain(ctx context.Context, err error, pauses []gateway.Pause) error {
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused || refusal.Code != "invalid_answer" || refusal.Param == nil {
		return err
	}
	for at, m := range c.request.Messages {
		i := slices.IndexFunc(pauses, func(p gateway.Pause) bool { return p.ID == m.CallID })
		if i >= 0 && *refusal.Param == fmt.Sprintf("messages[%d].content", at) {
			c.Aside().Block("", refusal.Message)
			c.request.Messages[at], err = c.answerServer(ctx, m.CallID, pauses[i].Elicitation())
		}
	}
	return err
}
