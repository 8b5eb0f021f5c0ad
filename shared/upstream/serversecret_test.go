package upstream_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/upstream"
)

func TestAServersSecretIsUsedOnlyForThatServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const host = "https://desk.test"
	for _, name := range []string{"north", "south", "east"} {
		f.putSecret(name, host, api.SecretSpec{Value: "v"}) // Each covers the whole host.
	}
	f.putSecret("west", host+"/mcp?tenant=west", api.SecretSpec{Value: "v"})
	f.putSecret("private", host, api.SecretSpec{Value: "v", AllowedPrincipals: []string{"key_hr"}})
	f.register("north", host+"/north", withSecret("north"))
	f.register("south", host+"/north/south/", withSecret("south"))
	f.register("west", host+"/mcp?tenant=west", withSecret("west"))
	f.register("hr", host+"/hr", withSecret("private"))
	f.register("moved", host+"/moved", withSecret("west"))
	f.register("lost", host+"/lost", withSecret("missing"))
	f.register("gone", host+"/gone", withSecret("east"), func(s *api.Server) { s.Present = false })
	f.register("deleted", host+"/deleted", withSecret("east"), func(s *api.Server) { s.Deleted = true })

	for url, want := range map[string]string{
		host + "/north":                 "vault:north",
		host + "/north/":                "vault:north",
		"HTTPS://Desk.test:443/north#a": "vault:north",
		host + "/north/south":           "vault:south",
		host + "/mcp?tenant=west":       "vault:west",

		host: "", host + "/north/v2": "", host + "/northern": "", host + "/North": "", host + "/north?tenant=b": "",
		host + "/mcp": "", host + "/mcp?tenant=east": "", host + ":8443/north": "", "https://other.test/north": "",
		host + "/hr": "", host + "/moved": "", host + "/lost": "", host + "/gone": "", host + "/deleted": "",
	} {
		// A name never chooses the secret of a request that has a URL.
		target := f.targets(upstream.Spec{Param: "s", Name: "north", URL: url})[0]
		check.Equal(t, url, target.Destination.Credential, want)
	}
}

func TestHeadersAndAServersSecret(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.putSecret("desk", deskURL, api.SecretSpec{Value: "v"})
	f.register("desk", deskURL, withSecret("desk"))
	const without, with, refused = deskURL + " approved", deskURL + " approved vault:desk", "invalid_request s.headers"
	for line, want := range map[string]struct{ byName, byURL string }{
		"x-mcp-toolsets: pull_requests":                      {with, with},
		"x-environment: production":                          {with, with},
		"x-request-id: 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c": {with, with},
		"x-desk: night shift":                                {with, with},
		"cookie: theme=midnight":                             {with, with},
		"authorization: ":                                    {with, with},

		"authorization: Basic a":         {without, without},
		"x-api-key: undefined":           {without, without},
		"authorization: Bearer ${TOKEN}": {without, without},
		"x-api-key: sesame":              {without, without},
		"cookie: session=sesame":         {without, without},
		"x-desk: Qm7vXk2pZr9TfLw4":       {without, without},

		"x-tenant-id: south":             {refused, without},
		"x-desk: https://elsewhere.test": {refused, without},
	} {
		name, value, _ := strings.Cut(line, ": ")
		spec := upstream.Spec{Param: "s", Name: "desk", Headers: header(name, value)}
		check.Equal(t, "by name, "+line, f.verdict(spec), want.byName)
		spec.URL = deskURL
		check.Equal(t, "by URL, "+line, f.verdict(spec), want.byURL)
	}
}

func TestARefusalSaysWhyTheServersSecretWasNotSent(t *testing.T) {
	t.Parallel()
	f, s := newFixture(t), newServer(t)
	f.putSecret("desk", s.url, api.SecretSpec{Value: "v", AllowedPrincipals: []string{"key_desk"}})
	f.register("desk", s.url, withSecret("desk"))
	s.answer("initialize", http.StatusUnauthorized)
	spec := s.spec("s")
	_, err := f.tryOpen(upstream.Request{}, spec)
	check.Equal(t, "another's secret", check.Outcome(err), "vault_secret_not_allowed s")

	f.caller.Principal.ID = "key_desk"
	spec.Headers = header("x-tenant", "south")
	_, err = f.tryOpen(upstream.Request{}, spec)
	check.Equal(t, "another tenant", check.Outcome(err), "invalid_request s.headers")
}
