package provider

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

const (
	attempts = 3
	backoff  = 250 * time.Millisecond // Before the second attempt, at most. It then doubles.
	maxWait  = 5 * time.Second        // A provider that asks for longer is not tried again.

	// routeMark is the dialect of a note on a fallback's call. No provider speaks it, and a pause stores it.
	routeMark = "route"
)

// A Link is one model of a Chain.
type Link struct {
	Name string
	Open func(context.Context) (conv.Model, error)
}

// A Chain is a model and its fallbacks, for one request. A call that fails
// before any of its answer has come is made again, and then made of the next
// model. The rest of the turn stays with the model that answered.
type Chain struct {
	Links []Link
	// FellBack is told when a fallback first answers. The cause is nil if that was settled before a pause.
	FellBack func(name string, cause error)

	at int
}

// Complete implements conv.Model.
func (c *Chain) Complete(ctx context.Context, prompt conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	var first error
	for at := max(c.at, c.resumed(prompt)); at < len(c.Links); at++ {
		var answer conv.Answer
		var begun bool
		err := retry(ctx, c.Links[at], func(m conv.Model) (final bool, err error) {
			answer, err = m.Complete(ctx, prompt, func(d conv.Delta) { begun = true; emit(d) })
			begun = begun || len(answer.Message.Blocks) > 0
			return begun, err
		})
		if err == nil || begun {
			c.settle(at, answer.Message, first)
			return answer, err
		}
		// What a fallback cannot do is no reason to give up on the next, nor what the caller needs to hear.
		if refusal, known := errors.AsType[*api.Error](err); first == nil && (!known || refusal.Status == http.StatusBadRequest) || ctx.Err() != nil {
			return answer, err
		}
		first = cmp.Or(first, err)
	}
	return conv.Answer{}, first
}

// Count implements conv.Model. Another model's count would be no answer, so it has no fallback.
func (c *Chain) Count(ctx context.Context, prompt conv.Prompt) (tokens int64, err error) {
	err = retry(ctx, c.Links[0], func(m conv.Model) (_ bool, err error) {
		tokens, err = m.Count(ctx, prompt)
		return false, err
	})
	return tokens, err
}

func (c *Chain) settle(at int, m conv.Message, cause error) {
	if at != c.at {
		c.at = at
		c.FellBack(c.Links[at].Name, cause)
	}
	if call := slices.IndexFunc(m.Blocks, func(b conv.Block) bool { return b.Call != nil }); at > 0 && call >= 0 {
		m.Blocks[call].Native = conv.NewNative(routeMark, rawjson.Object{{Name: "model", Value: rawjson.String(c.Links[at].Name)}})
	}
}

// resumed returns the link that made the calls which the prompt answers.
func (c *Chain) resumed(prompt conv.Prompt) int {
	for _, m := range slices.Backward(prompt.Messages) {
		if m.Role != conv.Assistant {
			continue
		}
		for _, block := range m.Blocks {
			if mark := block.Native.In(routeMark); mark != nil {
				return slices.IndexFunc(c.Links, func(link Link) bool { return link.Name == mark.Text("model") })
			}
		}
		break
	}
	return 0
}

func retry(ctx context.Context, link Link, try func(conv.Model) (final bool, err error)) error {
	model, err := link.Open(ctx)
	if err != nil {
		return err
	}
	for attempt, ceiling := 1, backoff; ; attempt, ceiling = attempt+1, 2*ceiling {
		final, err := try(model)
		failure, passes := errors.AsType[passing](err)
		if !passes {
			return err
		}
		wait := cmp.Or(failure.wait, ceiling-rand.N(ceiling/2))
		if deadline, bounded := ctx.Deadline(); final || attempt == attempts || wait > maxWait || bounded && time.Until(deadline) < wait {
			return failure.error
		}
		select {
		case <-ctx.Done():
			return failure.error
		case <-time.After(wait):
		}
	}
}
