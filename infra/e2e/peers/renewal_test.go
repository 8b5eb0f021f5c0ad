package peers_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// An oauthDesk is a helpdesk that accepts the tokens of an issuer, but for those that have lapsed.
type oauthDesk struct {
	*rig.Rig
	desk           *rig.Server
	minted, lapsed atomic.Int64 // The numbers of the latest token, and of the latest that has lapsed.
	issuerDown     atomic.Bool
	ran            atomic.Int64
}

var withClient = rig.Object{"vault_secret": "desk"}

func newOAuthDesk(t *testing.T, options rig.ServerOptions, refuse handler) *oauthDesk {
	t.Helper()
	o := &oauthDesk{Rig: rig.New(t)}
	o.desk = o.NewServer("desk", options, rig.Tool{Name: "get_ticket", Run: func(string) string {
		o.ran.Add(1)
		return fmt.Sprintf("I have seen access-marker-1 and access-marker-%d.", o.minted.Load())
	}})
	o.desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		var n int64
		_, _ = fmt.Sscanf(req.HTTP.Header.Get("Authorization"), "Bearer access-marker-%d", &n)
		if n <= o.lapsed.Load() {
			refuse(w, req)
		}
		return n <= o.lapsed.Load()
	})
	issuer := o.Net.Serve("login", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if o.issuerDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", plainJSON)
		_, _ = fmt.Fprintf(w, `{"access_token":"access-marker-%d","token_type":"bearer","expires_in":120}`,
			o.minted.Add(1))
	}))
	rig.Must(o.Admin.PutSecret(t.Context(), "desk", api.SecretSpec{
		AllowedURLs: []string{o.desk.URL}, AllowedPrincipals: []string{"*"},
		OAuth: &api.OAuthSpec{
			ClientSecret: "client-marker", OAuthClient: api.OAuthClient{TokenURL: issuer, ClientID: "gateway"},
		},
	}))(t)
	return o
}

func (o *oauthDesk) lapse() { o.lapsed.Store(o.minted.Load()) }

// between has the model make one call, and then three side by side. Between the two rounds it calls f.
func (o *oauthDesk) between(f func()) {
	o.Model.Script(func(p rig.Prompt) rig.Say {
		switch len(p.Results()) {
		case 0:
			return rig.Use(getTicket, ticket)
		case 1:
			f()
			return rig.Use(getTicket, ticket, getTicket, ticket, getTicket, ticket)
		}
		return rig.Say{Text: "Done."}
	})
}

func (o *oauthDesk) checkAllRanOnce(reply *rig.Reply) {
	o.T.Helper()
	rig.Equal(o.T, "outcomes", distinct(reply.OK().Outcomes()), []string{"get_ticket ok"})
	rig.Equal(o.T, "runs and tokens", []int64{o.ran.Load(), o.minted.Load()}, []int64{4, 2})
	rig.Lacks(o.T, "what is shown and kept", reply.Body+o.Model.Last().Body+o.Logs()+o.Storage.Written(), "-marker")
}

func TestATokenThatIsRefusedInMidTurnIsReplaced(t *testing.T) {
	t.Parallel()
	each(t, map[string]handler{
		"401":               status(401),
		"403 invalid_token": challenges(403, `Bearer error="invalid_token"`),
		"400 invalid_token": replies(400, `{"error":"invalid_token"}`),
	}, func(t *testing.T, refuse handler) {
		o := newOAuthDesk(t, stateful, refuse)
		o.between(o.lapse)

		reply := o.Chat(ask(o.desk, withClient))

		o.checkAllRanOnce(reply)
		rig.Equal(t, "sessions", len(distinct(sessionsOf(o.desk, call))), 1)
		rig.Equal(t, "warnings", reply.Warnings, nil)
	})
}

func TestATokenIsReplacedBeforeItsTimeIsUp(t *testing.T) {
	t.Parallel()
	o := newOAuthDesk(t, stateful, status(500))
	o.between(func() { o.lapse(); o.Advance(61 * time.Second) })

	o.checkAllRanOnce(o.Chat(ask(o.desk, withClient)))
}

func TestACallThatMayHaveRunIsNotResentWithANewToken(t *testing.T) {
	t.Parallel()
	o := newOAuthDesk(t, stateful, challenges(500, `Bearer error="invalid_token"`))
	o.between(o.lapse)

	outcomes := o.Chat(ask(o.desk, withClient)).OK().Outcomes()

	rig.Equal(t, "later outcomes", distinct(outcomes[1:]), []string{"get_ticket unknown"})
	rig.Equal(t, "calls", len(o.desk.Calls()), 4)
}

func TestAnIssuerThatIsDownInMidTurn(t *testing.T) {
	t.Parallel()
	o := newOAuthDesk(t, rig.ServerOptions{}, status(401))
	o.between(func() { o.issuerDown.Store(true); o.Advance(61 * time.Second) })
	outcomes := o.Chat(ask(o.desk, withClient)).OK().Outcomes()
	rig.Equal(t, "while the token is good", distinct(outcomes), []string{"get_ticket ok"})

	o.issuerDown.Store(false)
	o.between(func() { o.issuerDown.Store(true); o.lapse() })
	refusal := o.Chat(ask(o.desk, withClient)).Fails(http.StatusFailedDependency, "mcp_server_unauthorized")
	rig.Contains(t, "once it is not", refusal.Message, "token endpoint answered HTTP 503", "oauth.token_url")
}

func TestASecondRefusedTokenEndsTheRequest(t *testing.T) {
	t.Parallel()
	refuse := challenges(401, `Bearer error="invalid_token", error_description="Wrong audience"`)
	o := newOAuthDesk(t, rig.ServerOptions{}, refuse)
	o.Model.Plays(rig.Use(getTicket, ticket))
	o.Chat(ask(o.desk, withClient)).OK()
	o.lapsed.Store(100)

	requests := during(o.desk, func() {
		refusal := o.Chat(ask(o.desk, withClient)).Fails(http.StatusFailedDependency, "mcp_server_unauthorized")
		rig.Contains(t, "message", refusal.Message, "oauth.audience", "Wrong audience")
	})
	rig.Equal(t, "requests", requests, []string{call, call})
}

func TestASessionThatIsTiedToItsTokenIsReplacedAndSaysSo(t *testing.T) {
	t.Parallel()
	o := newOAuthDesk(t, stateful, status(401))
	var owners sync.Map
	o.desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		session, bearer := req.HTTP.Header.Get("Mcp-Session-Id"), req.HTTP.Header.Get("Authorization")
		owner, _ := owners.LoadOrStore(session, bearer)
		refused := session != "" && owner != bearer
		if refused {
			w.WriteHeader(http.StatusForbidden)
		}
		return refused
	})
	o.between(func() { o.Advance(61 * time.Second) })

	reply := o.Chat(ask(o.desk, withClient))

	o.checkAllRanOnce(reply)
	rig.Equal(t, "warnings", reply.WarningCodes(), []string{"session_lost"})
}

func TestALapsedTokenIsReplacedAtEveryDoor(t *testing.T) {
	t.Parallel()
	each(t, map[string]rig.ServerOptions{"handshake": stateful, "modern": {Revision: modern}},
		func(t *testing.T, options rig.ServerOptions) {
			o := newOAuthDesk(t, options, status(401))
			o.Model.Plays(rig.Use(getTicket, ticket))
			reference := rig.Object{"provider": "aws_secrets_manager", "path": "desk"}
			integration := o.Integrate(o.desk, rig.Object{"credential_ref": reference})
			o.Discover(integration)
			o.PatchServer("desk", rig.Object{"trust_state": api.TrustApproved}.With(withClient))
			key := o.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret

			o.lapse()
			o.Discover(integration)
			o.lapse()
			rig.Equal(t, "chat", o.Chat(ask(o.desk, withClient)).OK().Outcomes(), []string{"get_ticket ok"})
			o.lapse()
			rig.Contains(t, "/mcp", o.CallMCP(key, getTicket, ticket).Text(), "and [redacted].")
			rig.Equal(t, "runs and tokens", []int64{o.ran.Load(), o.minted.Load()}, []int64{2, 4})
		})
}
