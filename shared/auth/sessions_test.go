package auth_test

import (
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/auth"
)

func TestASessionActsAsItsKeyUntilEitherEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*fixture, *auth.Caller){
		"eight hours pass":   func(f *fixture, _ *auth.Caller) { f.now = f.now.Add(time.Millisecond) },
		"its key is revoked": func(f *fixture, c *auth.Caller) { f.revoke(c.Key.ID) },
		"it is ended": func(f *fixture, c *auth.Caller) {
			_, err := auth.EndSession(f.t.Context(), f.store, c, c.Session.ID, "")
			check.Must(f.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			key := f.caller(f.key(f.admin, api.KeySpec{Permissions: chatAndTools}).Secret)
			token := f.session(key).Token
			f.now = f.now.Add(8*time.Hour - time.Millisecond)
			caller := f.caller(token)
			check.Equal(t, "principal", caller.Principal, key.Principal)
			check.Equal(t, "owner", caller.Credential.Owner("ana"), key.Credential.Owner("ana"))

			end(f, caller)
			check.Equal(t, "afterwards", f.present(token), "invalid_api_key")
		})
	}
}

func TestOnlyAKeyItselfStartsItsSessions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	app := f.caller(f.key(f.admin, api.KeySpec{ExpiresAt: f.in(time.Hour)}).Secret)
	session := f.session(app)
	check.Equal(t, "a session does not outlive its key", &session.ExpiresAt, app.Key.ExpiresAt)

	agent := f.caller(f.token(f.admin, f.newAgent()).Token)
	for name, c := range map[string]struct {
		by          *auth.Caller
		keyID, want string
	}{
		"the key":          {app, app.Key.ID, "ok"},
		"its creator":      {f.admin, app.Key.ID, "not_found"},
		"its session":      {f.caller(session.Token), app.Key.ID, "permission_denied"},
		"a workload token": {agent, agent.Key.ID, "permission_denied"},
	} {
		_, err := auth.StartSession(t.Context(), f.store, c.by, c.keyID)
		check.Equal(t, name+" starts a session", check.Outcome(err), c.want)
		_, err = auth.CreateCode(t.Context(), f.store, c.by, c.keyID)
		check.Equal(t, name+" creates a code", check.Outcome(err), c.want)
	}

	_, err := auth.EndSession(t.Context(), f.store, f.admin, session.ID, "")
	check.Equal(t, "another key ends it", check.Outcome(err), "not_found")
	check.Equal(t, "the session afterwards", f.present(session.Token), "ok")
}

func TestACodeStartsOneSession(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	app := f.caller(f.key(f.admin, api.KeySpec{}).Secret)
	newCode := func() string {
		code, err := auth.CreateCode(t.Context(), f.store, app, app.Key.ID)
		check.Must(t, err)
		return code.Code
	}
	redeem := func(code string) string {
		_, err := auth.Redeem(t.Context(), f.store, code)
		return check.Outcome(err)
	}

	code := newCode()
	check.Equal(t, "used as a key", f.present(code), "invalid_api_key")
	session, err := auth.Redeem(t.Context(), f.store, code)
	check.Must(t, err)
	check.Equal(t, "principal", f.caller(session.Token).Principal, app.Principal)
	check.Equal(t, "used again", redeem(code), "invalid_code")
	check.Equal(t, "not a code", redeem(session.Token), "invalid_code")

	code = newCode()
	f.now = f.now.Add(15 * time.Minute)
	check.Equal(t, "expired", redeem(code), "invalid_code")

	code = newCode()
	f.revoke(app.Key.ID)
	check.Equal(t, "its key is revoked", redeem(code), "invalid_api_key")
}
