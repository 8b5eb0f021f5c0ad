package chat_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
)

const onceHeader = "Idempotency-Key"

func TestAnIdempotencyKeyRunsARequestOnce(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, desk := helpdesk(t)
		r.Model.Plays(rig.Use(closeTicket, ticket), rig.Say{Text: "It is closed now."})
		ask := rig.Ask("Close it.", desk.Entry(rig.Object{"require_approval": "never"})).With(mode)
		var all sync.WaitGroup
		for range 10 {
			all.Go(func() {
				if reply := r.Chat(ask, onceHeader, "k"); reply.Error != nil {
					rig.Equal(t, "a simultaneous repeat", reply.Error.Code, "in_progress")
				}
			})
		}
		all.Wait()
		repeat := r.Chat(ask, onceHeader, "k").OK()
		rig.Equal(t, "repeat", []any{repeat.Content, repeat.Outcomes(), repeat.Usage.Total}, []any{"It is closed now.", []string{"close_ticket ok"}, 220})
		r.Chat(ask.Then(rig.User("And another.")), onceHeader, "k").Fails(http.StatusConflict, "idempotency_conflict")
		rig.Equal(t, "calls received", len(desk.Calls()), 1)

		r.Chat(ask.With(rig.Object{"user": "bob"}), onceHeader, "k").OK()
		r.Chat(ask, onceHeader, "k", "Authorization", "Bearer "+r.Admin.Key).OK()
		r.Advance(24*time.Hour + time.Minute)
		r.Chat(ask, onceHeader, "k").OK()
		rig.Equal(t, "calls for another end user, another key and the next day", len(desk.Calls()), 4)
	})
}

func TestAnIdempotencyKeyKeepsAnErrorOnlyIfAToolRan(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	ask := rig.Ask("Who owns it?", desk.Entry())
	failAt := func(messages int) {
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			if len(p.Messages) == messages {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			rig.Use(getTicket, ticket).Write(w, p)
		})
	}
	failAt(1)
	rig.Equal(t, "x-should-retry before any tool", r.Chat(ask, onceHeader, "k").Header.Get("X-Should-Retry"), "")
	failAt(3)
	for range 2 {
		reply := r.Chat(ask, onceHeader, "k")
		rig.Equal(t, "tokens", reply.Fails(http.StatusBadGateway, "model_provider_error").Usage.Total, 110)
		rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket ok"})
		rig.Equal(t, "x-should-retry", reply.Header.Get("X-Should-Retry"), "false")
		r.Model.Plays()
	}
	rig.Equal(t, "calls received", len(desk.Calls()), 1)
}

func TestARepeatedRequestGetsTheSamePause(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	r.Model.Plays(rig.Use(closeTicket, ticket))
	ask := rig.Ask("Close it.", desk.Entry())
	calls := r.Chat(ask, onceHeader, "ask").Paused(1)
	rig.Equal(t, "repeat", r.Chat(ask, onceHeader, "ask").Paused(1), calls)
	for _, key := range []string{"answer", "answer", "answer again"} {
		rig.Equal(t, key, r.Chat(ask.Then(rig.Approve(calls[0].ID, true)), onceHeader, key).OK().Outcomes(), []string{"close_ticket ok"})
	}
	rig.Equal(t, "calls received", len(desk.Calls()), 1)
}
