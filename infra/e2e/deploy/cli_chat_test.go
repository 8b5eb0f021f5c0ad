package deploy_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func rigWithHelpdesk(t *testing.T) (*rig.Rig, *rig.Server) {
	r := rig.New(t)
	return r, r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
}

// closing is a model that closes a ticket, and repeats the result.
func closing(arguments string) func(rig.Prompt) rig.Say {
	return func(p rig.Prompt) rig.Say {
		if results := p.Results(); len(results) > 0 {
			return rig.Say{Text: "Result: " + results[0]}
		}
		return rig.Use("desk__close_ticket", arguments)
	}
}

// The commands are those of the manual. The first needs DynamoDB, so TestInit runs it.
func TestAFirstAnswerFromBedrock(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	bedrock := r.RouteTo(r.Model, api.ProviderBedrock)
	_, fresh := r.NewOrg("fresh")
	sh := adminShell(t, r).with("TOOLGATE_ADMIN_KEY=" + fresh.Key)
	r.Model.Plays(rig.Say{Text: "Hello from Bedrock."})
	sh.fails(2, "toolgate models add", "chat", "Hello")

	manual := string(rig.Must(os.ReadFile(filepath.Join("..", "..", "..", "docs", "cli.md")))(t))
	_, block, _ := strings.Cut(manual, "```sh\neval ")
	block, _, _ = strings.Cut(block, "\n```")
	commands := strings.Split(block, "\n")
	rig.Equal(t, "commands", len(commands), 3)
	sh.ok(append(strings.Fields(commands[1])[1:], "--url", bedrock.BaseURL)...)
	rig.Equal(t, "the answer", sh.ok(strings.Fields(commands[2])[1:]...), "Hello from Bedrock.\n")
	rig.Equal(t, "the provider", r.Model.Last().Provider, api.ProviderBedrock)
}

func TestChatPrintsTextBeforeTheAnswerEnds(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	seen := make(chan struct{})
	r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		rig.WriteDelta(w, rig.Object{"content": "First. "})
		select {
		case <-seen:
		case <-t.Context().Done():
		}
		rig.Say{Text: "Second."}.Write(w, p)
	})
	c := adminShell(t, r).command("chat", "Go on.")
	stdout := rig.Must(c.StdoutPipe())(t)
	rig.Equal(t, "starting", c.Start(), nil)
	rig.Must(io.ReadFull(stdout, make([]byte, len("First."))))(t)
	close(seen)
	rig.Equal(t, "the rest", string(rig.Must(io.ReadAll(stdout))(t)), " Second.\n")
	rig.Equal(t, "the end", c.Wait(), nil)
}

func TestChatNamesServersAndKeepsOutputInert(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Tokens: []string{"desk-token-1"}}, rig.Helpdesk()...)
	r.PutSecret("token", "desk-token-1", desk.URL)
	r.Discover(r.Integrate(desk, rig.Object{"credential_ref": rig.Object{"provider": "aws_secrets_manager", "path": "token"}}))
	sh := adminShell(t, r)
	sh.fails(7, "toolgate servers secret", "chat", "-s", "desk", "Who?")
	sh.ok("servers", "secret", "desk", "token", "-r", "For chat.")
	r.Model.Script(func(p rig.Prompt) rig.Say {
		for _, name := range p.ToolNames() {
			if strings.Contains(name, "get_ticket") && len(p.Results()) == 0 {
				return rig.Use(name, `{"id":"SUP-1"}`)
			}
		}
		return rig.Say{Text: "One\n\ttwo " + hostile}
	})
	for _, flags := range [][]string{{"-s", "desk"}, {"-s", desk.URL, "--secret", "desk.example.com=token"}, {"-s", "d=" + desk.URL, "--secret", "d=token"}} {
		stdout, stderr := sh.piping("Who owns it?").run(0, append([]string{"chat"}, flags...)...)
		rig.Equal(t, "the answer", stdout, "One\n\ttwo "+`a\u001b[2J\u001b]0;t\u0007\u009b\r\u202e\u200b\U000e0041z`+"\n")
		rig.Contains(t, "the progress", stderr, "get_ticket: ok")
	}
	answer := asJSON[struct {
		Content string
		Calls   []struct{ Result string } `json:"server_tool_calls"`
	}](sh, "chat", "-s", "desk", "Who?")
	rig.Equal(t, "the content", answer.Content, "One\n\ttwo "+hostile)
	rig.Contains(t, "the result", answer.Calls[0].Result, "Priya")
	sh.fails(2, "no --server has that name", "chat", "-s", "desk", "--secret", "dsk=token", "Who?")
	sh.fails(4, "nope", "chat", "-m", "nope", "Who?")
	sh.fails(7, "other", "chat", "-s", "other="+desk.URL+"/other", "Who?")
}

func TestAPipedYesApprovesNothing(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	r.Model.Script(closing(`{"id":"SUP-1"}`))
	sh := adminShell(t, r).piping("y\nyes\ny\n")
	sh.fails(6, `"id": "SUP-1"`, "chat", "-s", "desk="+desk.URL, "Close it.")
	sh.fails(6, `"code":"not_approved"`, "chat", "-s", "desk="+desk.URL, "--json")
	rig.Equal(t, "calls", desk.Calls(), nil)
}

func TestAnAnswerThatBreaksOffIsAFailure(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) { rig.WriteDelta(w, rig.Object{"content": "Half"}) })
	stdout, _ := adminShell(t, r).run(7, "chat", "Go on.")
	rig.Equal(t, "what arrived", stdout, "Half\n")
	adminShell(t, r).behind(r, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		rig.WriteDelta(w, rig.Object{"content": "Half"})
	}).fails(7, "broke off", "chat", "-m", rig.ModelName, "Go on.")
}
