package vault_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/vault"
)

func parse(t *testing.T, raw string) *url.URL {
	t.Helper()
	u, err := egress.Parse(raw)
	check.Must(t, err)
	return u
}

func TestWhereASecretMayGo(t *testing.T) {
	t.Parallel()
	const origin = "https://desk.example.com"
	for allowed, c := range map[string]struct{ inside, outside []string }{
		desk: {
			inside: []string{desk, desk + "/", desk + "/a/b", desk + "/caf%C3%A9", desk + "#x", origin + "/%6dcp", origin + "/x/../mcp", "HTTPS://DESK.example.com.:443/mcp"},
			outside: []string{
				origin, origin + "/MCP", origin + "/x/mcp", origin + "//mcp", desk + "2", desk + "-admin", desk + ";x", desk + "%2Fa", desk + "?a=1",
				"http://desk.example.com/mcp", origin + ":8443/mcp", origin + ".example.org/mcp", "https://a.desk.example.com/mcp",
				desk + "/../admin", desk + "/%2e%2E/admin", desk + "/..%2Fadmin", desk + "/%2e%2e%2fadmin", desk + "/..;/admin", desk + "/%252e%252e/admin",
				desk + `/..\admin`, desk + "/a%5Cb", desk + "/.%09./admin", desk + "/.%00./admin", desk + "/%c0%ae%c0%ae/admin", desk + "/．．/admin",
			},
		},
		desk + "/": {inside: []string{desk, desk + "/a"}, outside: []string{desk + "2"}},
		origin:     {inside: []string{origin, desk}, outside: []string{origin + "?a"}},
		desk + "?team=a&v=1&v=2": {
			inside:  []string{desk + "?team=a&v=1&v=2", desk + "/x?v=1&team=a&v=2"},
			outside: []string{desk, desk + "?team=a", desk + "?team=b&v=1&v=2", desk + "?team=a&v=2&v=1", desk + "?team=a&v=1&v=2&team=b"},
		},
	} {
		b := vault.Binding{Secret: api.Secret{AllowedURLs: []string{"https://other.example.com/", allowed}}}
		for _, raw := range c.inside {
			check.Equal(t, allowed+" covers "+raw, b.Covers(parse(t, raw)), true)
		}
		for _, raw := range c.outside {
			check.Equal(t, allowed+" covers "+raw, b.Covers(parse(t, raw)), false)
		}
	}
}

func TestWhoMayUseASecret(t *testing.T) {
	t.Parallel()
	for principals, want := range map[string]bool{"": false, "*": true, "key_b key_a": true, "key_ab key_b": false} {
		b := vault.Binding{Secret: api.Secret{AllowedURLs: []string{desk}, AllowedPrincipals: strings.Fields(principals)}}
		check.Equal(t, principals, b.Allows("key_a", parse(t, desk)), want)
		check.Equal(t, principals+", elsewhere", b.Allows("key_a", parse(t, desk+"2")), false)
	}
	check.Equal(t, "a missing secret", vault.Binding{}.Allows("key_a", parse(t, desk)), false)
}

func TestWideningNeedsTheValue(t *testing.T) {
	t.Parallel()
	f := onFile(t)
	for _, c := range []struct{ urls, principals, want string }{
		{desk, "key_a key_b", "stored"},
		{desk + "/a " + desk + "/b", "key_b", "stored"},
		{desk, "", "stored"},
		{"https://desk.example.com/", "key_a", "value_required value"},
		{desk + " https://other.example.com/mcp", "key_a", "value_required value"},
		{desk + "?debug=1", "key_a", "value_required value"},
		{desk + "/..%2Fadmin", "key_a", "value_required value"},
		{desk, "key_a key_c", "value_required value"},
		{desk, "*", "value_required value"},
	} {
		check.Equal(t, "put", f.try(api.SecretSpec{Value: "kept", AllowedURLs: []string{desk}, AllowedPrincipals: []string{"key_a", "key_b"}}), "stored")
		want := f.binding()
		spec := api.SecretSpec{AllowedURLs: strings.Fields(c.urls), AllowedPrincipals: strings.Fields(c.principals)}
		check.Equal(t, fmt.Sprint(c), f.try(spec), c.want)
		if c.want == "stored" {
			want.AllowedURLs, want.AllowedPrincipals = spec.AllowedURLs, spec.AllowedPrincipals
		}
		check.Equal(t, fmt.Sprint(c), f.binding(), want)
		spec.Value = "sent again"
		check.Equal(t, fmt.Sprint(c, " with the value"), f.try(spec), "stored")
	}
}

func TestSpecsThatAreRefused(t *testing.T) {
	t.Parallel()
	f, urls := onFile(t), []string{desk}
	for _, c := range []struct {
		spec api.SecretSpec
		want string
	}{
		{api.SecretSpec{}, "invalid_request allowed_urls"},
		{api.SecretSpec{AllowedURLs: urls}, "value_required value"},
		{api.SecretSpec{Value: " \r\n", AllowedURLs: urls}, "invalid_request value"},
		{api.SecretSpec{Value: "a\r\nX-Other: b", AllowedURLs: urls}, "invalid_request value"},
		{api.SecretSpec{Value: "x", Source: &api.SecretSource{ARN: "a"}, AllowedURLs: urls}, "invalid_request source"},
		{api.SecretSpec{Value: "x", AllowedURLs: []string{desk, desk + "/*"}}, "invalid_request allowed_urls[1]"},
		{api.SecretSpec{Value: "x", AllowedURLs: []string{"desk.example.com"}}, "invalid_request allowed_urls[0]"},
		{api.SecretSpec{Value: "x", AllowedURLs: urls, AllowedPrincipals: []string{"sk_live_abc"}}, "invalid_request allowed_principals[0]"},
	} {
		check.Equal(t, fmt.Sprintf("%+v", c.spec), f.try(c.spec), c.want)
	}
	for _, bad := range []string{"", "../org_b/desk", "a b", ".a", strings.Repeat("a", 101)} {
		_, err := f.Put(t.Context(), actor, bad, api.SecretSpec{Value: "x", AllowedURLs: urls}, "")
		check.Equal(t, "the name "+bad, outcome("stored", err), "invalid_request name")
	}
	check.Equal(t, "binding", f.binding(), vault.Binding{})
}
