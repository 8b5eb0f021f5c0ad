package manage_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
)

func TestTheDemoFillsEveryPage(t *testing.T) {
	t.Parallel()
	config := local.Config{Addr: "127.0.0.1:0", Data: t.TempDir(), Demo: true, Log: slog.New(slog.DiscardHandler)}
	first := rig.Must(local.Start(t.Context(), config))(t)
	rig.Equal(t, "stopping", first.Close(), nil)
	// The notes server's URL has the port, so on another port it would be another server.
	config.Addr = strings.TrimPrefix(first.URL, "http://")
	g := rig.Must(local.Start(t.Context(), config))(t) // A second start adds nothing twice.
	check.Cleanup(t, func() { _ = g.Close() })

	u := stranger(t, g.URL)
	u.open(rig.Must(g.SignInLink(t.Context()))(t)).submit("Sign in").says("Allowed 4", "Needed approval 1", "Denied 2")
	for path, rows := range map[string]int{"approvals": 1, "activity": 7, "notifications": 1, "model-routes": 1, "integrations": 6, "servers": 6} {
		rig.Equal(t, path, len(u.open(path).all("tr"))-1, rows)
	}
	u.open("policies").says("Demo policy")
	u.open("playground").says("helpdesk")
	for _, p := range u.crawl(1) {
		rig.Lacks(t, p.at, p.body, "<no value>", "ZgotmplZ", "%!")
	}
	reply := u.do(http.MethodPost, "playground/chat", `{"model":"nowhere","messages":[{"role":"user","content":"Hello."}]}`, "Content-Type", "application/json")
	rig.Contains(t, "a chat's refusal", reply.is(http.StatusNotFound).body, "model_not_found")
}
