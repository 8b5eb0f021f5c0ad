package tunnel

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/infra/check"
	"toolgate/shared/ids"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

const org = "org_aaaaaaaaaaaaaaaaaaaaaaaaaa"

type fixture struct {
	t      testing.TB
	store  *table.Store
	routes http.Handler
}

func newFixture(t testing.TB) fixture {
	store := table.New(check.Tables(t), time.Now)
	return fixture{t, store, New(stack.Stack{Store: store, Log: slog.New(slog.DiscardHandler)})}
}

// create makes a tunnel with one open offer, exch_1, and returns its token.
func (f fixture) create(name string) string {
	row, token := tunnel.New(org, name, "key_1", time.Now())
	ref := tunnel.Ref{Org: org, Name: name}
	check.Must(f.t, f.store.Write(f.t.Context(), table.Put(ref.Key(), row)))
	check.Must(f.t, f.store.Write(f.t.Context(), table.Put(ref.OfferKey("exch_1"), tunnel.QueuedOffer{})))
	return token
}

func (f fixture) send(token, path string, body []byte) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	f.routes.ServeHTTP(w, r)
	return w
}

func (f fixture) expect(what, token, path string, in any, want string) {
	f.t.Helper()
	body, err := json.Marshal(in)
	check.Must(f.t, err)
	if got := f.send(token, path, body).Body.String(); !strings.Contains(got, want) {
		f.t.Errorf("%s: got %s, want %s", what, got, want)
	}
}

func newConnector(t testing.TB, servers ...string) tunnel.Connector {
	key, err := tunnel.NewPrivateKey()
	check.Must(t, err)
	return tunnel.Connector{ID: ids.Random(), PublicKey: key.Public(), Servers: servers}
}

const yes, no = `{"proceed":true}`, `{"proceed":false}`

func TestEveryRouteChecksTheToken(t *testing.T) {
	f := newFixture(t)
	token := f.create("office")
	f.create("lab")
	_, guessed := tunnel.New(org, "office", "", time.Now())
	claim := tunnel.Claim{Exchange: "exch_1", Secret: "s"}
	for path, in := range map[string]any{
		tunnel.PollPath: tunnel.Poll{Connector: newConnector(t), NoWait: true}, tunnel.ClaimPath: claim,
		tunnel.ReplyPath: tunnel.Reply{Claim: claim}, tunnel.LeavePath: tunnel.Leave{}, tunnel.FetchPath: tunnel.Fetch{},
	} {
		for _, wrong := range []string{"", guessed, strings.Replace(token, "_office", "_lab", 1), strings.TrimSuffix(token, "_tunnel_office")} {
			f.expect(path, wrong, path, in, "invalid_tunnel_token")
		}
	}
}

func TestOnlyTheFirstClaimGoesOn(t *testing.T) {
	f := newFixture(t)
	token, otherTunnel := f.create("office"), f.create("lab")
	first, second := tunnel.Claim{Exchange: "exch_1", Secret: "a"}, tunnel.Claim{Exchange: "exch_1", Secret: "b"}
	f.expect("a reply without a claim", token, tunnel.ReplyPath, tunnel.Reply{Claim: first}, no)
	f.expect("a claim of no offer", token, tunnel.ClaimPath, tunnel.Claim{Exchange: "exch_2", Secret: "a"}, no)
	f.expect("the first", token, tunnel.ClaimPath, first, yes)
	f.expect("the second", token, tunnel.ClaimPath, second, no)
	f.expect("the second's reply", token, tunnel.ReplyPath, tunnel.Reply{Claim: second}, no)
	f.expect("another tunnel's reply", otherTunnel, tunnel.ReplyPath, tunnel.Reply{Claim: first}, no)
	f.expect("the first's reply", token, tunnel.ReplyPath, tunnel.Reply{Claim: first}, yes)
	f.expect("the first again", token, tunnel.ClaimPath, first, yes)
}

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	f := newFixture(t)
	token := f.create("office")
	poll := func(c tunnel.Connector) tunnel.Poll { return tunnel.Poll{Connector: c, NoWait: true} }
	f.expect("servers", token, tunnel.PollPath, poll(newConnector(t, make([]string, 151)...)), "at most 150 servers")
	f.expect("a name", token, tunnel.PollPath, poll(newConnector(t, "a\nb")), "control character")
	f.expect("a key", token, tunnel.PollPath, poll(tunnel.Connector{ID: ids.Random()}), "not an X25519 key")
	large := tunnel.Reply{Claim: tunnel.Claim{Exchange: "exch_1", Secret: "a"}, Sealed: make([]byte, maxSealedBytes+1)}
	f.expect("a part", token, tunnel.ReplyPath, large, "A reply has up to")

	f.expect("the claim", token, tunnel.ClaimPath, large.Claim, yes)
	large.Sealed = large.Sealed[1:]
	f.expect("the largest part", token, tunnel.ReplyPath, large, yes)
	longest := make([]string, tunnel.MaxServers)
	for i := range longest {
		longest[i] = strings.Repeat("x", 200)
	}
	for range tunnel.MaxConnectors + 1 {
		f.expect("the largest connectors", token, tunnel.PollPath, poll(newConnector(t, longest...)), `"offers"`)
	}
}

func FuzzAConnectorsRequests(f *testing.F) {
	f.Add(`{"exchange":"exch_1","secret":"a"}`)
	f.Add(`{"claim":{"exchange":"exch_1","secret":"a"},"number":-1,"sealed":"AA=="}`)
	f.Add(`{"connector_id":"a"}`)
	gateway := newFixture(f)
	token := gateway.create("office")
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{tunnel.FetchPath, tunnel.ClaimPath, tunnel.ReplyPath, tunnel.LeavePath} {
			if got := gateway.send(token, path, []byte(body)); got.Code >= http.StatusInternalServerError {
				t.Errorf("%s: %s", path, got.Body)
			}
		}
	})
}
