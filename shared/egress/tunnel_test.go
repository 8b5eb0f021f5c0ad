package egress_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/egress"
)

func TestATunnelsURLHasOneSpelling(t *testing.T) {
	for raw, want := range map[string]string{
		"tunnel://office/files":              "tunnel://office/files",
		" TUNNEL://Office/files/ ":           "tunnel://office/files",
		"tunnel://office/Files":              "tunnel://office/Files",
		"tunnel://office/%66iles":            "tunnel://office/files",
		"tunnel://office/my files":           "tunnel://office/my%20files",
		"tunnel://office/@acme/files":        "tunnel://office/@acme%2Ffiles",
		"tunnel://office/files%2F":           "tunnel://office/files%2F",
		"tunnel://office/my files%2F":        "tunnel://office/my%20files%2F",
		"https://Desk.example.com:443/mcp":   "https://desk.example.com/mcp",
		"tunnel://office":                    "needs a name",
		"tunnel://office/..":                 "needs a name",
		"tunnel://office:443/files":          "letters, digits and hyphens",
		"tunnel://10.0.0.1/files":            "letters, digits and hyphens",
		"tunnel:office/files":                "letters, digits and hyphens",
		"tunnel://me@office/files":           "with nothing else",
		"tunnel://office/files?url=internal": "with nothing else",
		"tunnel://office/a%0Ab":              "control character",

		"tunnel://office/" + strings.Repeat("x", 201): "limit of 200 bytes",
	} {
		u, err := egress.ParseServer(raw)
		if err == nil && u.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, %v; want %q", raw, u, err, want)
		}
	}
}

func TestOnlyARegisteredServerIsReachedThroughATunnelAndNeverByTheGuard(t *testing.T) {
	_, err := egress.Parse("tunnel://office/files")
	check.Equal(t, "Parse", check.Outcome(err), "it must begin with https:// and a host")

	guard, err := egress.New(egress.Config{ExemptRequests: true})
	check.Must(t, err)
	u := egress.TunnelURL("office", "files")
	check.Equal(t, "an administrator's", check.Outcome(guard.CheckServer(u, egress.Administrator)), "ok")
	check.Equal(t, "a request's", check.Outcome(guard.CheckServer(u, egress.Request)),
		"it is behind a tunnel, and an administrator has not registered it")

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	check.Must(t, err)
	_, err = guard.Do(req, egress.Administrator, 1) //nolint:bodyclose // There is no reply.
	check.Equal(t, "Do", check.Outcome(err), "it must use https, unless the gateway's operator exempts its host")
}

func FuzzAServersNameSurvivesItsURL(f *testing.F) {
	for _, name := range []string{"files", "my files", "@acme/files", "a/", "/", "100%", "a?b#c", "é", " x "} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if u, err := egress.ParseServer("tunnel://office/" + name); err == nil {
			again, err := egress.ParseServer(u.String())
			if err != nil || again.String() != u.String() {
				t.Errorf("%q is not a normal form: %v, %v", u, again, err)
			}
		}
		if egress.CheckTunnelServer(name) != nil {
			return
		}
		u, err := egress.ParseServer(egress.TunnelURL("office", name).String())
		check.Must(t, err)
		_, got := egress.TunnelNames(u)
		check.Equal(t, "the name", got, name)
	})
}
