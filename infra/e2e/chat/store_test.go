package chat_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/table"
)

func TestAWarmRequestIsOneMCPRequestAndSixRoundTrips(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			desk := r.NewServer("helpdesk", rig.ServerOptions{Revision: revision, Tokens: []string{deskToken}}, rig.Helpdesk()...)
			r.PutSecret("desk", deskToken, desk.URL)
			r.PutSecret("provider", "sk-provider-key", r.Model.URL)
			rig.Must(r.Admin.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: "keyed", Provider: api.ProviderOpenAI, BaseURL: r.Model.URL, VaultSecret: "provider"}))(t)
			r.Model.Plays(rig.Use(getTicket, ticket))
			ask := rig.Ask("Who owns it?", desk.Entry(rig.Object{"vault_secret": "desk"})).With(rig.Object{"model": "keyed"})
			r.Chat(ask).OK()

			trips := r.Storage.TripsInSequence(6, func() {
				before := len(desk.Requests())
				rig.Equal(t, "outcomes", r.Chat(ask).OK().Outcomes(), []string{"get_ticket ok"})
				rig.Equal(t, "MCP requests", desk.Methods()[before:], []string{"tools/call"})
			})
			rig.Equal(t, "round trips in sequence, the vault's included", trips, 6)
		})
	}
}

func TestEvidenceTellsACallsStoryWithoutItsContent(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	desk.Add(rig.Tool{Name: "close_ticket", Run: func(string) string {
		rig.Equal(t, "claims durable when the tool runs", len(r.Evidence("action.claimed")), 1)
		return "private result"
	}})
	r.Model.Plays(rig.Use(closeTicket, `{"note":"private argument","nested":[{"api-Key":{"v":"hunter2"}}]}`))
	ask := rig.Ask("Close it.", desk.Entry(rig.Object{"url": desk.URL + "?private=query"})).With(rig.Object{"user": "ana"})
	call := r.Chat(ask).Paused(1)[0]
	reply := r.Chat(ask.Then(rig.Approve(call.ID, true))).OK()

	story := map[evidence.Kind]string{}
	for _, record := range r.Evidence("a") {
		story[record.Kind] = record.Call.Decision + " " + record.Call.Status
		rig.Equal(t, string(record.Kind),
			[]string{record.Principal, record.EndUser, record.Subject, record.Call.ApprovalID, record.Call.Server, record.Call.Tool},
			[]string{r.App.ID, "ana", reply.ServerCalls[0].ID, call.Approval.ID, desk.URL, "helpdesk.close_ticket"})
	}
	rig.Equal(t, "story", story, map[evidence.Kind]string{
		evidence.Decision: "require_approval ", evidence.ApprovalAnswered: "allow approved", evidence.Claim: "allow ", evidence.Outcome: "allow ok",
	})
	var permanent, actions string
	for shard := range ids.Shards {
		for _, row := range r.Rows(table.Evidence, evidence.Pending(r.Org, shard)) {
			permanent += string(row.Value)
		}
		for _, row := range r.Rows(table.State, table.Partition("action", r.Org, strconv.Itoa(shard))) {
			actions += string(row.Value)
		}
	}
	rig.Lacks(t, "evidence", permanent, "private", "hunter2", "salt")
	rig.Contains(t, "the action", actions, "private argument", `"salt"`, `{"step":"validate","result":"pass"}`)
	rig.Lacks(t, "the action", actions, "hunter2", "private result")
}

// A fault strikes each round trip of a pause and its answer in turn: before it
// happens, or after, so that only its reply is lost. The caller then retries.
func TestNoStoreFaultRunsAToolTwiceOrWithoutEvidence(t *testing.T) {
	t.Parallel()
	for name, replyLost := range map[string]bool{"refused": false, "reply lost": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t)
			for nth, struck := int32(1), true; struck; nth++ {
				id := fmt.Sprintf(`{"id":"%d"}`, nth)
				r.Model.Plays(rig.Use(closeTicket, id))
				var claimed, trips atomic.Int32
				desk.Add(rig.Tool{Name: "close_ticket", Run: func(string) string {
					rig.Equal(t, "claims durable when the tool runs", claimed.Load(), 1)
					return "closed"
				}})
				r.Storage.Around(func(trip rig.Trip, do func() error) error {
					strike := trips.Add(1) == nth
					if strike && !replyLost {
						return errors.New("injected fault")
					}
					err := do()
					if err == nil && slices.ContainsFunc(trip.Ops, isClaimRecord) {
						claimed.Add(1)
					}
					if strike {
						return errors.New("injected fault")
					}
					return err
				})
				send := func(request rig.Object) *rig.Reply {
					reply := r.Chat(request)
					if reply.Error != nil {
						rig.Lacks(t, "the error", reply.Fails(http.StatusInternalServerError, "internal_error").Message, "injected")
						reply = r.Chat(request)
					}
					return reply.OK()
				}
				before := len(desk.Calls())
				ask := rig.Ask("Close it.", desk.Entry(rig.Object{"authorization_token": deskToken + strconv.Itoa(int(nth))}))
				reply := send(ask.Then(rig.Approve(send(ask).Paused(1)[0].ID, true)))
				struck = trips.Load() >= nth
				r.Storage.Around(nil)

				// If the claim itself was in doubt, the tool is not run and the model is told so.
				ran := len(desk.Calls()) - before
				want := map[int]string{0: "close_ticket unknown", 1: "close_ticket ok"}[ran]
				rig.Equal(t, fmt.Sprintf("outcome after fault %d", nth), reply.Outcomes(), []string{want})
				rig.Equal(t, "leases left", len(r.Rows(table.State, table.Partition("lease", r.Org))), 0)
			}
			rig.Equal(t, "outcomes in evidence", len(r.Evidence("action.finished")), len(desk.Calls()))
		})
	}
}

func isClaimRecord(op table.Op) bool {
	return op.Table == table.Evidence && strings.Contains(string(op.Value), string(evidence.Claim))
}

func TestNoToolRunsWhileEvidenceCannotBeWritten(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	r.Model.Plays(rig.Use(getTicket, ticket), rig.Use(searchTickets, "{}"))
	var healthyWrites atomic.Int32
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Touches("pending") && healthyWrites.Add(-1) < 0 {
			return errors.New("injected fault")
		}
		return do()
	})
	r.Chat(rig.Ask("Go.", desk.Entry())).Fails(http.StatusInternalServerError, "internal_error")
	rig.Equal(t, "calls without a decision", desk.Calls(), nil)

	healthyWrites.Store(1)
	reply := r.Chat(rig.Ask("Go.", desk.Entry()))
	reply.Fails(http.StatusInternalServerError, "internal_error")
	rig.Equal(t, "calls after a lost outcome", desk.Calls(), []string{"get_ticket " + ticket})
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket ok"})
	rig.Equal(t, "x-should-retry", reply.Header.Get("X-Should-Retry"), "false")
}

func TestAYesCanBeTakenBackUntilItIsClaimed(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, nil, nil)
	c.Storage.Around(func(trip rig.Trip, do func() error) error {
		if slices.ContainsFunc(trip.Ops, isClaimRecord) {
			return errors.New("injected fault")
		}
		return do()
	})
	c.Chat(c.answer(true)).Fails(http.StatusInternalServerError, "internal_error")
	c.Storage.Around(nil)
	rig.Equal(t, "outcomes", c.Chat(c.answer(false)).OK().Outcomes(), []string{"close_ticket denied APPROVAL_DENIED"})
}

func TestAnAnswerWhoseRequestDiedIsNotRepeated(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, nil, nil)
	var dead atomic.Bool
	c.desk.Add(rig.Tool{Name: "close_ticket", Run: func(string) string { dead.Store(true); return "closed" }})
	c.Storage.Around(func(_ rig.Trip, do func() error) error {
		if dead.Load() {
			return errors.New("the process is gone")
		}
		return do()
	})
	c.Chat(c.answer(true))
	c.Storage.Around(nil)

	c.Chat(c.answer(true)).Fails(http.StatusConflict, "in_progress")
	c.Advance(6 * time.Minute)
	reply := c.Chat(c.answer(true))
	reply.Fails(http.StatusConflict, "interrupted")
	rig.Equal(t, "x-should-retry", reply.Header.Get("X-Should-Retry"), "false")
	c.Chat(c.answer(true).Then(rig.User("Did it work?"))).OK()
	rig.Contains(t, "what the model learns", c.Model.Last().Results()[0], "is unknown")
	rig.Equal(t, "calls received", len(c.desk.Calls()), 1)
	rig.Equal(t, "leases left", len(c.Rows(table.State, table.Partition("lease", c.Org))), 0)
}
