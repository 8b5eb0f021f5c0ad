package auth_test

import (
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/auth"
)

func TestAKeyCreatesNothingWithMoreThanItHas(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	limits := api.KeySpec{
		Permissions: chatAndTools, ExpiresAt: f.in(day), Tools: []string{"desk.*"}, Models: []string{"small"},
	}
	creator := f.caller(f.key(f.admin, limits).Secret)
	may := func(p api.Permission) api.KeySpec { return api.KeySpec{Permissions: []api.Permission{p}} }
	tools := func(patterns ...string) api.KeySpec { return api.KeySpec{Tools: patterns} }
	for name, c := range map[string]struct {
		spec api.KeySpec
		want string
	}{
		"the same limits":       {limits, "ok"},
		"fewer permissions":     {may(api.ChatInvoke), "ok"},
		"another permission":    {may(api.VaultWrite), "permission_denied permissions"},
		"no such permission":    {may("root"), "invalid_request permissions"},
		"a later expiry":        {api.KeySpec{ExpiresAt: f.in(day + 1)}, "permission_denied expires_at"},
		"an expiry of now":      {api.KeySpec{ExpiresAt: f.in(0)}, "invalid_request expires_at"},
		"narrower tools":        {tools("desk.get*", "desk.close"), "ok"},
		"one wider tool":        {tools("desk.get", "desk*"), "permission_denied tools"},
		"a star in the middle":  {tools("desk.*_ticket"), "invalid_request tools"},
		"an empty pattern":      {tools(""), "invalid_request tools"},
		"too long a pattern":    {tools("desk." + strings.Repeat("a", 296)), "invalid_request tools"},
		"a wider set of models": {api.KeySpec{Models: []string{"small*"}}, "permission_denied models"},
	} {
		_, err := auth.CreateKey(t.Context(), f.store, creator, c.spec, "")
		check.Equal(t, name, check.Outcome(err), c.want)
	}
	check.Equal(t, "what is left out is inherited", f.key(creator, api.KeySpec{Permissions: chatAndTools}).KeySpec, limits)

	withoutTools := f.caller(f.key(creator, api.KeySpec{Tools: []string{}}).Secret)
	child := f.caller(f.key(withoutTools, api.KeySpec{}).Secret)
	check.Equal(t, "having no tools is inherited too", child.Principal.Scope.Tools.Match("desk.get"), false)
}

func TestATokenIsConfinedByItsCreator(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	agent := f.newAgent()
	brief := f.caller(f.key(f.admin, api.KeySpec{
		Permissions: chatAndTools, ExpiresAt: f.in(day), Tools: []string{"desk.*"}, Models: []string{"small"},
	}).Secret)
	lasting := f.caller(f.key(f.admin, api.KeySpec{Permissions: chatAndTools, ExpiresAt: f.in(90 * day)}).Secret)
	chatOnly := f.caller(f.key(f.admin, api.KeySpec{Permissions: []api.Permission{api.ChatInvoke}}).Secret)

	check.Equal(t, "expiry, from a key without one", f.token(f.admin, agent).ExpiresAt, f.in(30*day))
	check.Equal(t, "expiry, from a lasting key", f.token(lasting, agent).ExpiresAt, f.in(30*day))
	token := f.token(brief, agent)
	check.Equal(t, "expiry, from a brief key", token.ExpiresAt, f.in(day))
	check.Equal(t, "scope", f.caller(token.Token).Principal.Scope, brief.Principal.Scope)
	check.Equal(t, "lineage", f.caller(token.Token).Lineage(), []string{f.admin.Key.ID, brief.Key.ID, agent.ID})

	_, err := auth.CreateToken(t.Context(), f.store, brief, agent.Item, api.TokenSpec{ExpiresAt: f.in(2 * day)}, "")
	check.Equal(t, "outliving its creator", check.Outcome(err), "permission_denied expires_at")
	_, err = auth.CreateToken(t.Context(), f.store, chatOnly, agent.Item, api.TokenSpec{}, "")
	check.Equal(t, "from a key that cannot call tools", check.Outcome(err), "permission_denied")
}
