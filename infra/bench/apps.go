package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An app holds one conversation of many requests.
type app interface {
	// send makes the next request. Its text is the answer to the last
	// reply if that was a pause, and otherwise the user's next message.
	send(ctx context.Context, text string) (appReply, error)
}

// An appReply is a pause, or the answer that ends a turn.
type appReply struct {
	paused bool
	answer string
}

const ownParameters = `{"type":"object","properties":{"id":{"type":"string"}}}`

// A chatApp speaks Chat Completions, and sends its whole history each time.
type chatApp struct {
	gateway endpoint
	prompt  prompt
	echoes  bool // It keeps each answer as it came. Otherwise it keeps only the role and the text.
}

func newChatApp(gateway endpoint, server serverEntry, s script, echoes bool) *chatApp {
	return &chatApp{gateway: gateway, echoes: echoes, prompt: prompt{
		Model:    modelName,
		Messages: []message{{Role: "system", Content: s.String()}},
		Tools:    []tool{{Type: "function", Function: function{Name: ownFunction, Parameters: jsontext.Value(ownParameters)}}},
		Servers:  []serverEntry{server},
	}}
}

func (a *chatApp) send(ctx context.Context, text string) (appReply, error) {
	next := message{Role: "user", Content: text}
	if last := a.prompt.Messages[len(a.prompt.Messages)-1]; len(last.Calls) > 0 {
		next = message{Role: "tool", CallID: last.Calls[0].ID, Content: text}
	}
	a.prompt.Messages = append(a.prompt.Messages, next)
	reply, err := a.gateway.complete(ctx, a.prompt)
	if err != nil {
		return appReply{}, err
	}
	if !a.echoes {
		reply.ServerCalls = nil
	}
	a.prompt.Messages = append(a.prompt.Messages, reply)
	return appReply{paused: len(reply.Calls) > 0, answer: reply.Content}, nil
}

// A responsesApp speaks Responses, and names the previous response instead of sending a history.
type responsesApp struct {
	gateway endpoint
	request responseRequest
	waiting string // The id of the call that the last response paused for, if it did.
}

func newResponsesApp(gateway endpoint, server serverEntry, s script) *responsesApp {
	return &responsesApp{gateway: gateway, request: responseRequest{Model: modelName, Instructions: s.String(), Tools: []any{
		map[string]any{"type": "function", "name": ownFunction, "parameters": jsontext.Value(ownParameters)},
		map[string]any{
			"type": "mcp", "server_label": server.Name, "server_url": server.URL,
			"vault_secret": server.VaultSecret, "require_approval": "never",
		},
	}}}
}

func (a *responsesApp) send(ctx context.Context, text string) (appReply, error) {
	next := item{Type: "message", Role: "user", Content: []textPart{{Type: "input_text", Text: text}}}
	if a.waiting != "" {
		next = item{Type: "function_call_output", CallID: a.waiting, Output: text}
	}
	a.request.Input = []item{next}
	body, err := a.gateway.postTo(ctx, "/responses", a.request)
	if err != nil {
		return appReply{}, err
	}
	defer body.Close()
	var reply response
	if err := json.UnmarshalRead(body, &reply); err != nil || len(reply.Output) == 0 {
		return appReply{}, errors.Join(errors.New("the reply is not a response with output"), err)
	}
	last := reply.Output[len(reply.Output)-1]
	a.request.Previous = reply.ID
	a.waiting = last.CallID
	switch {
	case last.Type == "function_call":
		return appReply{paused: true}, nil
	case len(last.Content) == 1:
		return appReply{answer: last.Content[0].Text}, nil
	}
	return appReply{}, fmt.Errorf("the response ends in an item of type %q", last.Type)
}
