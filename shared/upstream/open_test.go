package upstream_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/mcpclient"
	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
	"toolgate/shared/vault"
)

// withOAuth returns the spec of a server whose token comes from its own token endpoint.
func (f *fixture) withOAuth(s *server) upstream.Spec {
	client := api.OAuthClient{TokenURL: s.tokenURL, ClientID: "gateway"}
	f.putSecret("oauth", s.url, api.SecretSpec{OAuth: &api.OAuthSpec{OAuthClient: client, ClientSecret: "secret"}})
	spec := s.spec("desk")
	spec.VaultSecret = "oauth"
	return spec
}

func TestEachCredentialIsSentAndHasItsOwnListing(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	f.putSecret("desk", desk.url, api.SecretSpec{Value: "stored-value"})
	stored := upstream.Spec{URL: desk.url, VaultSecret: "desk"}
	for want, spec := range map[string]upstream.Spec{
		"":                    {URL: desk.url},
		"Bearer token-of-ana": {URL: desk.url, Token: anasToken},
		"Bearer token-of-bob": {URL: desk.url, Token: redact.NewSecret("token-of-bob")},
		"Basic YTpi":          {URL: desk.url, Headers: header("authorization", "Basic YTpi")},
		"Bearer stored-value": stored,
		"Bearer minted-1":     f.withOAuth(desk),
	} {
		check.Equal(t, want+": contacted", f.visit(spec).Contacted, true)
		before := desk.traffic()
		check.Equal(t, "Authorization", before.header.Get("Authorization"), want)

		check.Equal(t, want+": cached tool", f.visit(spec).Listing.Tools[0].Name, "get_ticket")
		check.Equal(t, want+": requests for a cached listing", desk.traffic().requests, before.requests)
	}

	f.putSecret("desk", desk.url, api.SecretSpec{Value: "rotated-value"})
	f.visit(stored)
	check.Equal(t, "after a rotation", desk.traffic().header.Get("Authorization"), "Bearer rotated-value")
}

func TestWhatAFailureCastsDoubtOnIsForgotten(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	spec := f.withOAuth(desk)
	desk.answer("tools/list", http.StatusUnauthorized)
	_, err := f.tryOpen(upstream.Request{}, spec)
	check.Equal(t, "outcome", check.Outcome(err), "mcp_server_unauthorized desk")
	desk.answer("tools/list", 0)
	connection := f.visit(spec)
	check.Equal(t, "after two refused listings", desk.traffic().header.Get("Authorization"), "Bearer minted-3")

	connection.NoteFailure(t.Context(), &mcpclient.Failure{Fault: mcpclient.Rejected})
	check.Equal(t, "contacted after a tool's own error", f.visit(spec).Contacted, false)
	connection.NoteFailure(t.Context(), &mcpclient.Failure{Fault: mcpclient.Unauthorized})
	f.visit(spec)
	check.Equal(t, "after a refused call", desk.traffic().header.Get("Authorization"), "Bearer minted-4")
}

func TestAServerThatFailsIsSkippedOnlyIfItIsOptional(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		method string
		status int
		want   string
	}{
		{"initialize", http.StatusServiceUnavailable, "mcp_server_unreachable desk"},
		{"tools/list", http.StatusServiceUnavailable, "mcp_server_unreachable desk"},
		{"tools/list", http.StatusForbidden, "mcp_server_unauthorized desk"},
		{"token", http.StatusServiceUnavailable, "mcp_server_unreachable desk"},
		{"token", http.StatusUnauthorized, "mcp_server_unauthorized desk"},
	} {
		t.Run(fmt.Sprint(c.method, c.status), func(t *testing.T) {
			f, desk := newFixture(t), newServer(t)
			spec := f.withOAuth(desk)
			desk.answer(c.method, c.status)
			_, err := f.tryOpen(upstream.Request{}, spec)
			check.Equal(t, "required", check.Outcome(err), c.want)

			spec.Optional = true
			_, err = f.tryOpen(upstream.Request{Needed: []string{"desk"}}, spec)
			check.Equal(t, "optional, but needed", check.Outcome(err), c.want)
			check.Equal(t, "slots held after the errors", f.slotsHeld(), 0)
			check.Equal(t, "sessions left after the errors", len(desk.traffic().live), 0)

			open := f.open(spec, newServer(t).spec("hr"))
			defer open.Close(t.Context())
			check.Equal(t, "optional", check.Outcome(open.Each[0].Skipped), c.want)
			check.Equal(t, "the other server's tools", len(open.Each[1].Listing.Tools), 1)
		})
	}
}

func TestAnAddressThatTheGuardRefusesIsNeverSkipped(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.tryOpen(upstream.Request{}, upstream.Spec{Param: "s", URL: "https://private.test/mcp", Optional: true})
	check.Equal(t, "outcome", check.Outcome(err), "url_not_allowed s.url")
}

func TestABlockedOptionalServerHearsNothing(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	spec := f.withOAuth(desk)
	spec.Optional = true
	f.callIn(thread, spec)
	before := desk.traffic().requests

	f.register("desk", desk.url, blocked)
	f.exemptLoopback(true) // A new instance would have to mint a token.
	open := f.openIn(thread, spec)
	f.keep(open, conversation.Pauses{})
	check.Equal(t, "skipped", check.Outcome(open.Each[0].Skipped), "mcp_server_blocked desk")
	check.Equal(t, "has a listing", open.Each[0].Listing != nil, false)
	check.Equal(t, "requests", desk.traffic().requests, before)
}

func TestNothingIsHeldAfterAFaultOfOurOwn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault func(*fixture)
		want  error
	}{
		"the cache cannot be read":    {func(f *fixture) { f.engine.failGets = true }, errStore},
		"the cache cannot be written": {func(f *fixture) { f.engine.failWrites = table.ToolCache }, errStore},
		"the secret has no value": {func(f *fixture) {
			row, err := vault.Load(f.t.Context(), f.Store, org, "desk")
			check.Must(f.t, err)
			check.Must(f.t, f.secrets.Delete(f.t.Context(), row.Value.Location))
		}, vault.ErrNoValue},
	} {
		t.Run(name, func(t *testing.T) {
			f, desk := newFixture(t), newServer(t)
			f.putSecret("desk", desk.url, api.SecretSpec{Value: "stored-value"})
			// Being optional excuses only the server's own failures.
			targets := f.targets(upstream.Spec{URL: desk.url, VaultSecret: "desk", Optional: true})
			c.fault(f)
			_, err := f.opener.Open(t.Context(), upstream.Request{Caller: f.caller, Targets: targets})
			if !errors.Is(err, c.want) {
				t.Errorf("got the error %v, want %v", err, c.want)
			}
			check.Equal(t, "slots held", f.slotsHeld(), 0)
			check.Equal(t, "sessions left", len(desk.traffic().live), 0)
		})
	}
}

func TestARequestWithServersHoldsOneSlotUntilItCloses(t *testing.T) {
	t.Parallel()
	f, desk, hr := newFixture(t), newServer(t), newServer(t)
	f.caller.Org.Settings.MaxConcurrentRequests = 1
	open := f.open(desk.spec("desk"), hr.spec("hr"))

	late := newServer(t)
	_, err := f.tryOpen(upstream.Request{}, late.spec("late"))
	check.Equal(t, "past the cap", check.Outcome(err), "concurrency_limit")
	check.Equal(t, "requests to its server", late.traffic().requests, 0)

	var b table.Batch
	own := vault.Want(&b, org, "any")
	_, err = f.tryOpen(upstream.Request{Batch: &b})
	check.Equal(t, "without servers", check.Outcome(err), "ok")
	check.Equal(t, "the caller's own read", own.Row().Found(), false)
	check.Equal(t, "slots held", f.slotsHeld(), 1)

	ended, cancel := context.WithCancel(t.Context())
	cancel() // Closing goes ahead when the request is out of time.
	open.Close(ended)
	check.Equal(t, "slots held after closing", f.slotsHeld(), 0)
	check.Equal(t, "sessions left", len(desk.traffic().live)+len(hr.traffic().live), 0)
}
