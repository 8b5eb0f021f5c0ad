package peers_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
)

// An editor is an employee's MCP client, which was given the gateway's URL and nothing else.
type editor struct {
	call    func(tool string) string // It signs in first, if it has to.
	signIns int

	// age tells the client that its access token's time is up. The others find that out from a 401.
	age func()
}

var editors = map[string]func(employee, string) *editor{
	"TypeScript": func(e employee, url string) *editor { return nodeEditor(e, "sdk", url) },
	"mcp-remote": func(e employee, url string) *editor { return nodeEditor(e, "mcp-remote", url) },
	"Go":         goEditor,
}

func nodeEditor(e employee, kind, url string) *editor {
	t, home := e.t, e.t.TempDir()
	cmd, log := node(t, "signin.js", kind, url), rig.Must(os.Create(filepath.Join(home, "log")))(t)
	cmd.Env, cmd.Stderr = append(cmd.Env, "HOME="+home), log
	input, output := rig.Must(cmd.StdinPipe())(t), bufio.NewScanner(rig.Must(cmd.StdoutPipe())(t))
	cmd.Cancel, cmd.WaitDelay = input.Close, time.Minute // It then ends mcp-remote, which is its child.
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	check.Cleanup(t, func() {
		_, _ = cmd.Wait(), log.Close()
		if t.Failed() {
			t.Logf("%s logged:\n%.8000s", kind, rig.Must(os.ReadFile(log.Name()))(t))
		}
	})
	client := &editor{age: func() {}}
	client.call = func(tool string) string {
		t.Helper()
		rig.Must(fmt.Fprintln(input, tool))(t)
		for output.Scan() {
			switch word, rest, _ := strings.Cut(output.Text(), " "); word {
			case "open":
				client.signIns++
				e.allowClient(rest)
			case "result":
				return rest
			}
		}
		t.Fatalf("%s ended", kind)
		return ""
	}
	return client
}

func goEditor(e employee, url string) *editor {
	t, client := e.t, new(editor)
	callback, visits := newCallback(t)
	handler := rig.Must(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "Editor", RedirectURIs: []string{callback}},
		},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			client.signIns++
			e.allowClient(args.URL)
			back := e.cameBack(visits)
			return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, nil
		},
		// This SDK refreshes only by its own clock, which the test cannot move.
		NewTokenSource: func(ctx context.Context, config *oauth2.Config, first *oauth2.Token) (oauth2.TokenSource, error) {
			source := config.TokenSource(ctx, first)
			client.age = func() { rig.Must(source.Token())(t).Expiry = time.Now() }
			return source, nil
		},
	}))(t)
	transport := &mcp.StreamableClientTransport{Endpoint: url, OAuthHandler: handler}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "editor", Version: "1"}, nil)
	session := rig.Must(sdk.Connect(t.Context(), transport, nil))(t)
	check.Cleanup(t, func() { _ = session.Close() })
	client.call = func(tool string) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: rig.Object{}})
		if err != nil {
			return "error: " + err.Error()
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
	return client
}
