package chat_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/table"
)

func TestAnAnswerToAServerCountsOnce(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	ask := rig.Ask("Book it.", b.entry())
	pause := b.Chat(ask, "Idempotency-Key", "k")
	rig.Equal(t, "the pause, repeated", b.Chat(ask, "Idempotency-Key", "k").Paused(1), pause.Paused(1))
	answer := func(content string) object {
		return ask.Then(pause.Message(), rig.Result(pause.ToolCalls[0].ID, content))
	}

	b.Restart()
	first := b.Chat(answer(bySeat)).OK()
	respelt := `{"content": {"seat": "` + seat + `"}, "action": "accept"}`
	rig.Equal(t, "the repeat's id", b.Chat(answer(respelt)).OK().ID, first.ID)
	b.Chat(answer(`{"action":"decline"}`)).Fails(http.StatusConflict, "already_answered")
	rig.Equal(t, "calls", len(b.travel.Calls()), 2)
}

func TestOfRacingAnswersOneReachesTheServer(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	history, id := b.asked()
	var racers sync.WaitGroup
	var won atomic.Int32
	for n := range 8 {
		racers.Go(func() {
			switch reply := b.Chat(history.Then(rig.Result(id, strings.Replace(bySeat, seat, fmt.Sprint(n), 1)))); reply.Status {
			case http.StatusOK:
				won.Add(1)
			case http.StatusConflict:
			default:
				t.Errorf("an answer got %d: %s", reply.Status, reply.Body)
			}
		})
	}
	racers.Wait()
	rig.Equal(t, "answers that counted", won.Load(), 1)
	rig.Equal(t, "answers sent", len(b.travel.InputResponses()), 1)
}

func TestAnExpiredQuestionCannotBeAnswered(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	history, id := b.asked()
	b.Advance(pastEveryPause)
	b.Chat(history.Then(rig.Result(id, bySeat))).Fails(http.StatusNotFound, "approval_not_found")
	rig.Equal(t, "calls", len(b.travel.Calls()), 1)
}

func TestARetryAfterTheModelFailsSendsNoAnswerAgain(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	history, id := b.asked()
	answer := history.Then(rig.Result(id, bySeat))
	b.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) { w.WriteHeader(http.StatusInternalServerError) })
	b.Chat(answer).Fails(http.StatusBadGateway, "model_provider_error")
	b.Model.Plays()
	rig.Equal(t, "outcomes", b.Chat(answer).OK().Outcomes(), []string{"book_seat ok"})
	rig.Equal(t, "results", b.Model.Last().Results(), []string{booked})
	rig.Equal(t, "calls", len(b.travel.Calls()), 2)
}

// failPauses fails each write that would store a new pause while the server has had a number of calls.
func (b *booking) failPauses(calls int) {
	isNewPause := func(op table.Op) bool {
		return strings.HasPrefix(op.Partition, "pause#") && !strings.Contains(string(op.Value), "digest")
	}
	b.Storage.Around(func(trip rig.Trip, do func() error) error {
		if slices.ContainsFunc(trip.Ops, isNewPause) && len(b.travel.Calls()) == calls {
			return errors.New("the store is down")
		}
		return do()
	})
}

func TestARetryGetsTheNextQuestionAndDoesNotAnswerIt(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.travel.AddAsking("book_seat", seatForm, seatForm)
	history, id := b.asked()
	answer := history.Then(rig.Result(id, bySeat))
	b.failPauses(2)
	b.Chat(answer).Fails(http.StatusInternalServerError, "internal_error")
	b.Storage.Around(nil)

	history, calls := b.pause(answer, 1)
	rig.Equal(t, "answers sent", len(b.travel.InputResponses()), 1)
	rig.Equal(t, "outcomes", b.Chat(history.Then(rig.Result(calls[0].ID, bySeat))).OK().Outcomes(), []string{"book_seat ok"})
}

func TestAFailureAfterAServerHasAskedIsNotRetried(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.failPauses(1)
	for range 2 {
		reply := b.Chat(rig.Ask("Book it.", b.entry()), "Idempotency-Key", "k")
		reply.Fails(http.StatusInternalServerError, "internal_error")
		rig.Equal(t, "x-should-retry", reply.Header.Get("X-Should-Retry"), "false")
	}
	rig.Equal(t, "calls", len(b.travel.Calls()), 1)
}

func TestARetrySendsTheAnswersThatWereLeft(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.travel.AddAsking("get_fare", seatForm)
	b.travel.AddAsking("get_map", seatForm)
	b.Model.Plays(rig.Use("travel__get_fare", "{}", "travel__get_map", "{}"))
	history, calls := b.pause(rig.Ask("Compare.", b.entry()), 2)
	answer := history.Then(rig.Result(calls[0].ID, bySeat), rig.Result(calls[1].ID, bySeat))
	second := serverQuestionsIn(t, history["messages"].([]object))[1].ActionID
	b.Storage.Around(func(trip rig.Trip, do func() error) error {
		if strings.Contains(fmt.Sprint(trip.Keys), second) {
			return errors.New("the store is down")
		}
		return do()
	})
	b.Chat(answer).Fails(http.StatusInternalServerError, "internal_error")
	b.Storage.Around(nil)

	rig.Equal(t, "outcomes", b.Chat(answer).OK().Outcomes(), []string{"get_fare ok", "get_map ok"})
	rig.Equal(t, "answers sent", len(b.travel.InputResponses()), 2)
	rig.Lacks(t, "storage", b.Storage.Written(), seat)
}

func TestAnAnswerThatNeverArrivedDoesNotBeginTheCallAgain(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	history, id := b.asked()
	answer := history.Then(rig.Result(id, bySeat))
	b.travel.On("tools/call", func(w http.ResponseWriter, _ rig.Request) { w.WriteHeader(http.StatusUnauthorized) })
	rig.Equal(t, "outcomes", b.Chat(answer).OK().Outcomes(), []string{"book_seat error"})
	rig.Equal(t, "calls", len(b.travel.Calls()), 2)
}

func TestMovingOnFromAQuestionThatWasNeverSeen(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.travel.AddAsking("book_seat", seatForm, paymentPage)
	history, id := b.asked()
	answer := history.Then(rig.Result(id, bySeat))
	b.Chat(answer).Paused(1) // This reply is lost.
	b.Chat(answer.Then(rig.User("Hello?"))).OK()
	rig.Contains(t, "the result", b.Model.Last().Results()[0], "left unanswered")
	rig.Equal(t, "calls", len(b.travel.Calls()), 2)
}

func TestAnotherServersSessionLastsWhileAQuestionWaits(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	desk := b.NewServer("helpdesk", rig.ServerOptions{Revision: "2025-11-25", Stateful: true}, rig.Helpdesk()...)
	b.Model.Plays(rig.Use(getTicket, ticket), rig.Use(bookSeat, flight), rig.Use(getTicket, ticket))
	history, calls := b.pause(rig.Ask("Book it.", b.entry(), desk.Entry()), 1)
	b.Advance(2 * time.Hour)
	b.Restart()
	reply := b.Chat(history.Then(rig.Result(calls[0].ID, bySeat))).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"book_seat ok", "get_ticket ok"})
	var sessions []string
	for _, req := range desk.Requests() {
		if req.Method == "tools/call" {
			sessions = append(sessions, req.HTTP.Header.Get("Mcp-Session-Id"))
		}
	}
	if len(sessions) != 2 || sessions[0] == "" || sessions[0] != sessions[1] {
		t.Errorf("the calls were made in the sessions %q", sessions)
	}
}
