package deploy_test

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
)

func TestChatPutsAServersQuestionToThePersonAtTheTerminal(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","required":["bags"],"properties":{"bags":{"type":"integer","title":"Bags\u001b[2J","maximum":2}}}`
	r := rig.New(t)
	travel := r.NewServer("travel", rig.ServerOptions{})
	travel.AddAsking("get_fare",
		mcp.InputRequestMap{"bags": &mcp.ElicitParams{Message: "How many?\x1b[2J", RequestedSchema: json.RawMessage(schema)}},
		mcp.InputRequestMap{"pay": &mcp.ElicitParams{Message: "Pay for it.", URL: "https://pay.example.com/7"}})
	r.Model.Plays(rig.Use("travel__get_fare", `{}`))
	args := []string{"chat", "-s", "travel=" + travel.URL, "What is the fare?"}

	adminShell(t, r).ok(args...)
	rig.Contains(t, "the result without a terminal", r.Model.Last().Results()[0], "cannot show")

	term := adminShell(t, r).atTerminal("", args...)
	rig.Contains(t, "the question", term.until("[y/N]"), "The server travel has a question", "| > How many?")
	term.types("y\nmany\n3\n")
	term.until("Expected: integer")
	rig.Contains(t, "the refusal", term.until("[y/N]"), "maximum")
	term.types("y\n2\n")
	rig.Contains(t, "the page", term.until("Have you finished there? [y/N]"), "https://pay.example.com/7")
	term.types("\x04")
	term.until("Done.")
	term.exits(0)
	rig.Equal(t, "what the server was told", travel.InputResponses(),
		[]string{`{"bags":{"action":"accept","content":{"bags":2}}}`, `{"pay":{"action":"cancel"}}`})
}
