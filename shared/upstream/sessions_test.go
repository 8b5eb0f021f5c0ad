package upstream_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/mcpclient"
	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
)

var thread = conversation.Ref{ID: "conv_thread"}

func (f *fixture) tryOpenIn(
	ref conversation.Ref, resume upstream.Links, specs ...upstream.Spec,
) (*upstream.Connections, error) {
	return f.tryOpen(upstream.Request{Conversation: ref, Resume: resume}, specs...)
}

func (f *fixture) openIn(ref conversation.Ref, specs ...upstream.Spec) *upstream.Connections {
	f.t.Helper()
	open, err := f.tryOpenIn(ref, nil, specs...)
	check.Must(f.t, err)
	return open
}

func (f *fixture) keep(open *upstream.Connections, pauses conversation.Pauses) {
	f.t.Helper()
	check.Must(f.t, open.KeepSessions(f.t.Context(), pauses))
	open.Release(f.t.Context())
}

// read makes a call, and returns the id of its session, with "after a loss" if its answer says so.
func (f *fixture) read(c *upstream.Connection) string {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	answer := c.Session.CallTool(ctx, c.Listing.Tools[0], []byte("{}"), false, mcpclient.Options{})
	if answer.Failure != nil {
		f.t.Fatal(answer.Failure)
	}
	if answer.SessionLost {
		return c.Session.State().SessionID + " after a loss"
	}
	return c.Session.State().SessionID
}

// callIn is a whole request that makes one read.
func (f *fixture) callIn(ref conversation.Ref, spec upstream.Spec) string {
	f.t.Helper()
	open := f.openIn(ref, spec)
	session := f.read(open.Each[0])
	open.Each[0].Session.LiftLoss()
	f.keep(open, conversation.Pauses{})
	return session
}

func (f *fixture) sweepAfter(d time.Duration) {
	f.t.Helper()
	f.now = f.now.Add(d)
	check.Must(f.t, f.opener.EndIdleSessions(f.t.Context(), f.caller.Org))
}

func (f *fixture) rows(kind string, parts ...string) []table.Item {
	f.t.Helper()
	all := table.Query{Table: table.State, Partition: table.Partition(kind, org, parts...), Limit: 100}
	rows, err := f.Store.Query(f.t.Context(), all)
	check.Must(f.t, err)
	return rows
}

func TestASessionGoesOnOnlyInItsConversationAndWithItsCredential(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	anas := desk.spec("desk")
	anas.Token = anasToken
	bobs := anas
	bobs.Token = redact.NewSecret("token-of-bob")

	check.Equal(t, "the first call", f.callIn(thread, anas), "session-1")
	check.Equal(t, "another token", f.callIn(thread, bobs), "session-2")
	check.Equal(t, "another conversation", f.callIn(conversation.New(), anas), "session-3")
	check.Equal(t, "no conversation", f.callIn(conversation.Ref{}, anas), "session-4")
	check.Equal(t, "the same again", f.callIn(thread, anas), "session-1")
	check.Equal(t, "sessions left", desk.traffic().live, []string{"session-1", "session-2", "session-3"})

	f.caller.EndUser = "ana"
	ofAna := conversation.New()
	check.Equal(t, "a named end user", f.callIn(ofAna, anas), "session-5")
	check.Equal(t, "her refreshed token", f.callIn(ofAna, bobs), "session-5")
}

func TestTwoNamesForOneServerHaveASessionEach(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	first := f.openIn(thread, desk.spec("a"), desk.spec("b"))
	a, b := f.read(first.Each[0]), f.read(first.Each[1])
	f.keep(first, conversation.Pauses{})

	second := f.openIn(thread, desk.spec("b"), desk.spec("a"))
	check.Equal(t, "sessions", []string{f.read(second.Each[1]), f.read(second.Each[0])}, []string{a, b})
	check.Equal(t, "they are one", a == b, false)
}

func TestASessionIsWrittenOnlyWhenThereIsNews(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	f.keep(f.openIn(thread, desk.spec("desk")), conversation.Pauses{})
	check.Equal(t, "rows without a call", len(f.rows("conversation", thread.ID)), 0)
	check.Equal(t, "sessions without a call", len(desk.traffic().live), 0)

	versionAfter := func(d time.Duration) string {
		f.now = f.now.Add(d)
		f.callIn(thread, desk.spec("desk"))
		return f.rows("conversation", thread.ID)[0].Version
	}
	first := versionAfter(0)
	check.Equal(t, "written within a minute", versionAfter(time.Minute) != first, false)
	check.Equal(t, "written after a minute", versionAfter(time.Second) != first, true)
	check.Equal(t, "reminders", len(f.rows("sessiondue")), 1)
}

func TestTheLoserOfARaceEndsItsSessionAndSaysSo(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	winner, loser := f.openIn(thread, desk.spec("desk")), f.openIn(thread, desk.spec("desk"))
	f.read(winner.Each[0])
	f.read(loser.Each[0])
	f.keep(winner, conversation.Pauses{})
	f.keep(loser, conversation.Pauses{})

	check.Equal(t, "sessions left", desk.traffic().live, []string{"session-1"})
	check.Equal(t, "the next call", f.callIn(thread, desk.spec("desk")), "session-1 after a loss")
	check.Equal(t, "the one after", f.callIn(thread, desk.spec("desk")), "session-1")
}

func TestASessionThatCannotBeStoredIsEnded(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	open := f.openIn(thread, desk.spec("desk"))
	f.read(open.Each[0])
	f.engine.failWrites = table.State

	err := open.KeepSessions(t.Context(), conversation.Pauses{})

	check.Equal(t, "the store's error", errors.Is(err, errStore), true)
	check.Equal(t, "sessions left", len(desk.traffic().live), 0)
}

func TestAPauseOfFormatOneHandsItsSessionToTheConversation(t *testing.T) {
	t.Parallel()
	f, desk, down := newFixture(t), newServer(t), newServer(t)
	down.answer("tools/list", http.StatusServiceUnavailable)
	spec := desk.spec("desk")
	spec.Token = anasToken
	first := f.open(spec)
	links, err := table.Decode[upstream.Links](fmt.Appendf(nil,
		`{"desk":{"destination":{"address":%q,"credential":%q},"used":true,
		"session":{"revision":"2025-11-25","stateful":true,"session_id":"session-1"}}}`,
		first.Each[0].Destination.Address, first.Each[0].Destination.Credential))
	check.Must(t, err)

	_, err = f.tryOpenIn(thread, links, spec, down.spec("down"))
	check.Equal(t, "with a server that fails", check.Outcome(err), "mcp_server_unreachable down")
	check.Equal(t, "sessions after the error", desk.traffic().live, []string{"session-1"})

	bobs := spec
	bobs.Token = redact.NewSecret("token-of-bob")
	other, err := f.tryOpenIn(thread, links, bobs)
	check.Must(t, err)
	check.Equal(t, "another token's session", other.Each[0].Session.State().SessionID, "session-2")
	other.Close(t.Context())
	check.Equal(t, "sessions after another token's request", desk.traffic().live, []string{"session-1"})

	same, err := f.tryOpenIn(thread, links, spec)
	check.Must(t, err)
	f.keep(same, conversation.Pauses{})
	check.Equal(t, "the next turn's session", f.callIn(thread, spec), "session-1")
	check.Equal(t, "a new pause's link", same.Links([]string{"desk"})["desk"],
		upstream.Link{Destination: first.Each[0].Destination, Used: true})
}

func TestALossIsLiftedOnlyInTheRoundThatToldOfIt(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	spec := desk.spec("desk")
	f.callIn(thread, spec)
	f.sweepAfter(conversation.IdleTimeout)
	paused := f.openIn(thread, spec)
	check.Equal(t, "the read", f.read(paused.Each[0]), "session-2 after a loss")
	f.keep(paused, conversation.Pauses{})

	lossAfterARound := func(links upstream.Links) mcpclient.Loss {
		open, err := f.tryOpenIn(thread, links, spec)
		check.Must(t, err)
		defer open.Close(t.Context())
		open.Each[0].Session.LiftLoss()
		return open.Each[0].Session.State().Loss
	}
	check.Equal(t, "in another turn", lossAfterARound(nil), mcpclient.LossUntold)
	check.Equal(t, "in the paused one", lossAfterARound(paused.Links(nil)), mcpclient.NoLoss)
}

func TestALossIsRememberedForAsLongAsItsConversationGoesOn(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	f.caller.Org.Settings.ConversationDays = 1
	f.callIn(thread, desk.spec("desk"))
	for range 5 {
		f.sweepAfter(23 * time.Hour)
		f.keep(f.openIn(thread, desk.spec("desk")), conversation.Pauses{})
	}
	check.Equal(t, "the loss", f.openIn(thread, desk.spec("desk")).Each[0].Session.State().Loss, mcpclient.LossUntold)
}

func TestALossIsRememberedForAsLongAsAPauseWaits(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	f.caller.Org.Settings.ConversationDays = 1
	f.callIn(thread, desk.spec("desk"))
	f.sweepAfter(conversation.IdleTimeout)
	f.keep(f.openIn(thread, desk.spec("desk")), conversation.Pauses{Waiting: "one", Deadline: f.now.Add(72 * time.Hour)})
	f.sweepAfter(71 * time.Hour)
	check.Equal(t, "the loss", f.openIn(thread, desk.spec("desk")).Each[0].Session.State().Loss, mcpclient.LossUntold)
}

func TestASessionIsEndedOnceItIsIdle(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	f.putSecret("desk", desk.url+"?team=marker-7", api.SecretSpec{Value: "stored-value"})
	f.register("desk", desk.url+"?team=marker-7")
	spec := upstream.Spec{Name: "desk", URL: desk.url + "?team=marker-7", VaultSecret: "desk"}
	f.callIn(thread, spec)
	f.sweepAfter(20 * time.Minute)
	f.callIn(thread, spec)

	f.sweepAfter(conversation.IdleTimeout - time.Second)
	check.Equal(t, "sessions just before", desk.traffic().live, []string{"session-1"})
	f.sweepAfter(time.Second)
	check.Equal(t, "sessions after", len(desk.traffic().live), 0)
	ending := desk.traffic().ending
	check.Equal(t, "the DELETE's query", ending.URL.RawQuery, "team=marker-7")
	check.Equal(t, "its credential", ending.Header.Get("Authorization"), "Bearer stored-value")
	check.Equal(t, "reminders left", len(f.rows("sessiondue")), 0)
	check.Equal(t, "the next call", f.callIn(thread, spec), "session-2 after a loss")
}

func TestASessionIsNotEndedUnderARunningRequest(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	f.callIn(thread, desk.spec("desk"))
	f.sweepAfter(29 * time.Minute)
	open := f.openIn(thread, desk.spec("desk"))
	f.sweepAfter(4 * time.Minute)
	check.Equal(t, "the call", f.read(open.Each[0]), "session-1")
}

func TestAPauseHoldsASessionOpen(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answered []string
		endsIn   time.Duration
	}{
		"both are answered": {[]string{"one", "two"}, conversation.IdleTimeout},
		"one is abandoned":  {[]string{"two"}, 4 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			f, desk := newFixture(t), newServer(t)
			spec := desk.spec("desk")
			f.callIn(thread, spec)
			for _, pause := range []string{"one", "two"} {
				f.keep(f.openIn(thread, spec), conversation.Pauses{Waiting: pause, Deadline: f.now.Add(24 * time.Hour)})
			}
			f.sweepAfter(20 * time.Hour)
			for _, pause := range c.answered {
				f.keep(f.openIn(thread, spec), conversation.Pauses{Answered: pause})
			}
			f.sweepAfter(c.endsIn - time.Second)
			check.Equal(t, "sessions just before", desk.traffic().live, []string{"session-1"})
			f.sweepAfter(time.Second)
			check.Equal(t, "sessions after", len(desk.traffic().live), 0)
		})
	}
}

func TestTheSweepLeavesASessionThatItMayNotReach(t *testing.T) {
	t.Parallel()
	const marker = "marker-secret-52c1"
	vaultSecret := func(f *fixture, spec *upstream.Spec) {
		f.putSecret("desk", spec.URL, api.SecretSpec{Value: marker})
		spec.VaultSecret = "desk"
	}
	for name, c := range map[string]struct {
		before func(*fixture, *upstream.Spec)
		after  func(f *fixture, url string)
	}{
		"the caller's token":    {before: func(_ *fixture, s *upstream.Spec) { s.Token = redact.NewSecret(marker) }},
		"an unregistered query": {before: func(_ *fixture, s *upstream.Spec) { s.URL += "?t=" + marker }},
		"the caller's header": {before: func(_ *fixture, s *upstream.Spec) {
			s.Headers = map[string]redact.Secret{"x-tenant": redact.NewSecret(marker)}
		}},
		"a block":             {vaultSecret, func(f *fixture, url string) { f.register("desk", url, blocked) }},
		"a blocked neighbour": {vaultSecret, func(f *fixture, url string) { f.register("old", url+"/v0", blocked) }},
		"a secret for another path": {vaultSecret, func(f *fixture, url string) {
			f.putSecret("desk", url+"/v2", api.SecretSpec{Value: marker})
		}},
		"a revoked secret": {vaultSecret, func(f *fixture, _ string) {
			_, err := f.Vault.Revoke(f.t.Context(), f.caller.Actor(f.t.Context()), "desk", "")
			check.Must(f.t, err)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f, desk := newFixture(t), newServer(t)
			spec := desk.spec("desk")
			c.before(f, &spec)
			f.callIn(thread, spec)
			for _, row := range append(f.rows("conversation", thread.ID), f.rows("sessiondue")...) {
				check.Equal(t, "a row holds the secret", bytes.Contains(row.Value, []byte(marker)), false)
			}
			if c.after != nil {
				c.after(f, desk.url)
			}
			before := desk.traffic().requests

			f.sweepAfter(conversation.IdleTimeout)

			check.Equal(t, "requests", desk.traffic().requests, before)
			check.Equal(t, "reminders left", len(f.rows("sessiondue")), 0)
			if c.after == nil {
				check.Equal(t, "the next call", f.callIn(thread, spec), "session-1")
			}
		})
	}
}
