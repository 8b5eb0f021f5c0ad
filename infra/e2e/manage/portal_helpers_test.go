package manage_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/shared/api"
	"toolgate/shared/auth"
)

// staged starts another instance under a stage prefix, and returns its URL. Any request outside the prefix fails the test.
func staged(r *rig.Rig, prefix string) string {
	server, s, mux := httptest.NewUnstartedServer(nil), r.Stack, http.NewServeMux()
	s.URL = "http://" + server.Listener.Addr().String() + prefix
	mux.Handle(prefix+"/", http.StripPrefix(prefix, local.Handler(s, r.Timing)))
	mux.HandleFunc("/", func(_ http.ResponseWriter, req *http.Request) { r.T.Errorf("%s is outside the prefix", req.URL) })
	server.Config.Handler = mux
	server.Start()
	check.Cleanup(r.T, server.Close)
	return s.URL
}

func keyWith(r *rig.Rig, permissions ...api.Permission) api.CreatedKey {
	return r.NewKey(api.KeySpec{Name: "limited", Permissions: permissions})
}

func as(r *rig.Rig, key string) api.Client {
	return api.Client{URL: r.URL, Key: key, HTTP: r.Admin.HTTP}
}

// propose registers an agent that may call a tool, and has it propose the call.
// Another administrator does so, which leaves the rig's own free to review it.
func propose(r *rig.Rig, spec api.AgentSpec, call api.ActionRequest) api.Action {
	r.T.Helper()
	spec.Tools = append(spec.Tools, call.Tool)
	_, key, err := auth.AddAdminKey(r.T.Context(), r.Stack.Store, "acme")
	rig.Equal(r.T, "adding an administrator", err, nil)
	ctx, maker := r.T.Context(), as(r, key.Secret)
	agent := rig.Must(api.Send[api.Agent](ctx, maker, http.MethodPost, "/agents", spec))(r.T)
	tokens := "/agents/" + agent.ID + "/tokens"
	token := rig.Must(api.Send[api.CreatedToken](ctx, maker, http.MethodPost, tokens, api.TokenSpec{Name: spec.Name}))(r.T)
	r.Jobs.Wait()
	return rig.Must(api.Send[api.Action](r.T.Context(), as(r, token.Token), http.MethodPost, "/actions", call))(r.T)
}

var deleteTicket = rig.Tool{Name: "delete_ticket", Description: "Delete a ticket."}

// A portalDesk is a gateway with a discovered helpdesk.
type portalDesk struct {
	*rig.Rig
	server      *rig.Server
	integration string
	page        string // Its review page.
}

func newPortalDesk(t *testing.T) portalDesk {
	t.Helper()
	d := portalDesk{Rig: rig.New(t)}
	d.server = d.NewServer("desk", rig.ServerOptions{}, append(rig.Helpdesk(), deleteTicket)...)
	d.integration = d.Integrate(d.server)
	d.Discover(d.integration)
	d.page = "servers/" + d.Registered("desk").ID
	return d
}

// ask approves the helpdesk, and returns an agent's call that waits for a reviewer.
func (d portalDesk) ask() api.Action {
	d.PatchServer("desk", rig.Object{"trust_state": "approved"})
	return propose(d.Rig, api.AgentSpec{Name: "cleaner"}, api.ActionRequest{Tool: "desk.delete_ticket", Parameters: []byte(`{"id":12345678901234567890.0}`)})
}

// signInBehind signs in to another instance, whose requests, its own to the API included, pass through serve.
func signInBehind(r *rig.Rig, serve func(w http.ResponseWriter, req *http.Request, gateway http.Handler)) *user {
	server, s := httptest.NewUnstartedServer(nil), r.Stack
	s.URL = "http://" + server.Listener.Addr().String()
	gateway := local.Handler(s, r.Timing)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { serve(w, req, gateway) })
	server.Start()
	check.Cleanup(r.T, server.Close)
	u := stranger(r.T, s.URL)
	u.open("sign-in").submit("Sign in", "key", r.Admin.Key).is(http.StatusOK)
	return u
}
