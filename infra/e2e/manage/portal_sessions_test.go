package manage_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func (u *user) token() string {
	for _, cookie := range u.client.Jar.Cookies(u.base) {
		if cookie.Name == "toolgate_session" {
			return cookie.Value
		}
	}
	return ""
}

func me(r *rig.Rig, key string) *rig.Reply { return r.Do(http.MethodGet, "/api/v1/me", key, nil) }

func TestASessionEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*rig.Rig, *user, api.CreatedKey){
		"at sign-out":   func(_ *rig.Rig, u *user, _ api.CreatedKey) { u.open("./").submit("Sign out").says("signed out") },
		"with its key":  func(r *rig.Rig, _ *user, key api.CreatedKey) { rig.Must(r.Admin.RevokeKey(r.T.Context(), key.ID))(r.T) },
		"after 8 hours": func(r *rig.Rig, _ *user, _ api.CreatedKey) { r.Advance(8 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			key := keyWith(r, api.ChatInvoke)
			u := signIn(r, " "+key.Secret+"\n")
			token := u.token()
			rig.Lacks(t, "the cookie", token, key.Secret)
			rig.Contains(t, "who it is", me(r, token).OK().Body, key.ID, `"session"`)
			end(r, u, key)
			me(r, token).Fails(http.StatusUnauthorized, "invalid_api_key")
			r.Chat(rig.Ask("Hello."), "Authorization", "Bearer "+token).Fails(http.StatusUnauthorized, "invalid_api_key")
			rig.Equal(t, "where a page leads", u.open("approvals").at, "/sign-in?next=approvals")
			rig.Lacks(t, "the log", r.Logs(), token, key.Secret)
		})
	}
}

func TestASessionIsItsKeyAndNoMore(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	d.PatchServer("desk", rig.Object{"trust_state": "approved"})
	rig.Manage[api.Policy](d.Rig, http.MethodPut, "/policies/review", api.PolicySpec{Cedar: `@reviewer forbid (principal, action, resource);`})
	key := keyWith(d.Rig, api.ToolsCall, api.ApprovalsDecide)
	token := signIn(d.Rig, key.Secret).token()

	action := rig.Must(api.Send[api.Action](t.Context(), as(d.Rig, token), http.MethodPost, "/actions", api.ActionRequest{Tool: "desk.search_tickets"}))(t)
	rig.Equal(t, "principal", action.Principal, key.ID)
	for _, credential := range []string{token, key.Secret} {
		d.Do(http.MethodPost, "/api/v1/approvals/"+*action.ApprovalID+"/decision", credential, []byte(`{"approve":true}`)).Fails(http.StatusForbidden, "own_request")
	}
	for _, route := range []string{"/sessions", "/sign-in-codes"} {
		d.Do(http.MethodPost, "/api/v1/keys/"+key.ID+route, token, nil).Fails(http.StatusForbidden, "permission_denied")
	}
	me(d.Rig, strings.Replace(token, key.ID, d.App.ID, 1)).Fails(http.StatusUnauthorized, "invalid_api_key")
	me(d.Rig, strings.TrimSuffix(token, "_"+key.ID)).Fails(http.StatusUnauthorized, "invalid_api_key")

	d.Jobs.Wait()
	var trips atomic.Int32
	d.Storage.Around(func(_ rig.Trip, do func() error) error { trips.Add(1); return do() })
	me(d.Rig, token).OK()
	rig.Equal(t, "round trips", trips.Load(), 1)
}

func TestASignInLinkWorksOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	newCode := func(key api.CreatedKey) string {
		return rig.Must(api.Send[api.SignInCode](t.Context(), as(r, key.Secret), http.MethodPost, "/keys/"+key.ID+"/sign-in-codes", nil))(t).Code
	}
	redeem := func(code string) *rig.Reply {
		return r.Do(http.MethodPost, "/api/v1/sessions", "", rig.Object{"code": code}.JSON())
	}
	link, u := "sign-in?code="+newCode(r.App), stranger(t, r.URL)
	u.open(link)
	rig.Equal(t, "the cookie after a GET", u.token(), "")
	u.open(link).submit("Sign in").says("Overview")
	stranger(t, r.URL).open(link).submit("Sign in").is(http.StatusUnauthorized).says("has been used")

	code, statuses := newCode(r.App), make([]int, 4)
	var racing sync.WaitGroup
	for i := range statuses {
		racing.Go(func() { statuses[i] = redeem(code).Status })
	}
	racing.Wait()
	rig.Equal(t, "statuses", slices.Sorted(slices.Values(statuses)), []int{201, 401, 401, 401})

	revoked := keyWith(r, api.ChatInvoke)
	code = newCode(revoked)
	rig.Must(r.Admin.RevokeKey(t.Context(), revoked.ID))(t)
	redeem(code).Fails(http.StatusUnauthorized, "invalid_api_key")
	code = newCode(r.App)
	r.Advance(15 * time.Minute)
	redeem(code).Fails(http.StatusUnauthorized, "invalid_code")
}

func TestSignInLeadsOnlyToThePortalsOwnPages(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	approval := "approvals/" + *d.ask().ApprovalID
	u := stranger(t, staged(d.Rig, "/prod"))
	refused := u.open(approval).submit("Sign in", "key", "sk_live_mistyped").is(http.StatusUnauthorized)
	rig.Lacks(t, "the refusal", refused.body, "mistyped")
	rig.Equal(t, "where it leads", refused.submit("Sign in", "key", d.Admin.Key).says("12345678901234567890.0", "POL-008").at, "/prod/"+approval)
	u.open("approvals/").says("Approvals")

	u.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, next := range []string{"//elsewhere.example", "/elsewhere", "https://elsewhere.example", `\elsewhere.example`, "a/../../b", "a\r\nX: y"} {
		reply := u.do(http.MethodPost, "sign-in", url.Values{"key": {d.Admin.Key}, "next": {next}}.Encode())
		rig.Equal(t, next, reply.header.Get("Location"), "/prod/")
		rig.Contains(t, "the cookie", reply.header.Get("Set-Cookie"), "Path=/prod;", "HttpOnly", "SameSite=Lax")
	}
}
