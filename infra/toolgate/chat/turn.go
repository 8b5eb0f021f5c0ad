package chat

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
)

type conversation struct {
	*console.Console
	client  api.Client
	request gateway.ChatRequest
	wait    time.Duration
}

// An answer is a whole turn, across its pauses.
type answer struct {
	Content  string               `json:"content"`
	Finish   string               `json:"finish_reason"`
	Calls    []gateway.ServerCall `json:"server_tool_calls"`
	Warnings []gateway.Warning    `json:"warnings"`
	Usage    gateway.Usage        `json:"usage"`
}

func (c *conversation) add(messages ...gateway.Message) {
	c.request.Messages = append(c.request.Messages, messages...)
}

// turn asks a question, and answers each pause. What ran is reported even if the turn then fails.
func (c *conversation) turn(ctx context.Context, question string) error {
	c.add(gateway.Message{Role: "user", Content: question})
	var whole answer
	err := c.rounds(ctx, &whole)
	if whole.Finish == "length" || whole.Finish == "content_filter" {
		c.Note("The answer was cut short: %s.", whole.Finish)
	}
	if err != nil && whole.Content == "" && whole.Calls == nil {
		return err
	}
	return cmp.Or(err, c.Result(whole, func(console.Page) {}))
}

func (c *conversation) rounds(ctx context.Context, whole *answer) error {
	var answered []gateway.Pause
	for {
		reply, err := c.stream(ctx, whole)
		if err != nil {
			err = c.answerAgain(ctx, err, answered)
			if err == nil {
				continue
			}
		}
		if whole.Content != "" && reply.Content != "" {
			whole.Content += "\n\n"
		}
		whole.Content, whole.Calls = whole.Content+reply.Content, append(whole.Calls, reply.ServerCalls...)
		if err != nil {
			if len(reply.ServerCalls) > 0 {
				c.add(reply)
			}
			return cmp.Or(ctx.Err(), err)
		}
		if len(reply.Pauses) == 0 {
			c.add(reply)
			return nil
		}
		verdicts, err := c.decide(ctx, reply.Pauses)
		if err != nil {
			c.withdraw(ctx, reply.Pauses)
			reply.Pauses = nil
			c.add(reply)
			return err
		}
		c.add(reply)
		c.add(verdicts...)
		answered = reply.Pauses
	}
}

// stream makes one request, and shows the reply as it arrives.
func (c *conversation) stream(ctx context.Context, whole *answer) (reply gateway.Message, err error) {
	reply.Role, whole.Finish = "assistant", ""
	stream, err := gateway.Ask(ctx, c.client, c.request)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		c.reword(refusal)
	}
	if err != nil {
		return reply, err
	}
	defer stream.Close()

	var text strings.Builder
	var midLine bool
	show := func(piece string) {
		if piece != "" && !c.JSON {
			_ = c.Result(nil, func(p console.Page) { p.Text(piece) }) // The turn's last Result reports any failure.
			midLine = !strings.HasSuffix(piece, "\n")
		}
	}
	endLine := func() {
		if midLine {
			show("\n")
		}
	}
	defer endLine()
	err = gateway.ReadChunks(stream, func(chunk gateway.Chunk) {
		for _, choice := range chunk.Choices {
			piece := choice.Delta.Content + choice.Delta.Refusal
			text.WriteString(piece)
			show(piece)
			reply.Pauses, whole.Finish = append(reply.Pauses, choice.Delta.Pauses...), cmp.Or(choice.Finish, whole.Finish)
		}
		if call := chunk.ServerCall; call != nil {
			endLine()
			reply.ServerCalls = append(reply.ServerCalls, *call)
			c.Note("[%s.%s: %s, %d ms]", call.Server, call.Tool, console.Join(append([]string{call.Status}, call.ReasonCodes...)), call.DurationMS)
		}
		for _, warning := range chunk.Warnings {
			endLine()
			whole.Warnings = append(whole.Warnings, warning)
			c.Note("Warning: %s", warning.Message)
			c.NoteLink(warning.ConnectURL)
		}
		whole.Usage.PromptTokens += chunk.Usage.PromptTokens
		whole.Usage.CompletionTokens += chunk.Usage.CompletionTokens
	})
	reply.Content = text.String()
	return reply, err
}
