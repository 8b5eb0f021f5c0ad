package gate_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func respondWith(s *rig.Server, method, result string) {
	s.On(method, func(w http.ResponseWriter, request rig.Request) { request.Respond(w, result) })
}

func TestAResourceKeepsItsBytesAndLosesTheCredential(t *testing.T) {
	w := newMCPWorld(t, wikiOptions())
	const meta = `"_meta":{"z":9007199254740993,"a":1.0}`
	respondWith(w.desk, "resources/read",
		`{"contents":[{"uri":"wiki://a","text":"sent with `+token+`",`+meta+`},{"blob":"_-8","mimeType":null}]}`)

	for path, start := range map[string]string{"/mcp": "toolgate://desk/", "/mcp?server=desk": ""} {
		reply := w.MCP(w.key.Secret, path, "resources/read", fmt.Sprintf(`{"uri":%q}`, start+handbook))

		rig.Contains(t, path, string(reply.Raw), `{"uri":"`+start+`wiki://a","text":"sent with `, meta,
			`{"blob":"/+8=","uri":"`+start+handbook+`"}`)
		rig.Lacks(t, path, string(reply.Raw), token)
		rig.Equal(t, path, reply.Verdict(), "allow ok")
	}
	for _, request := range w.desk.Requests() {
		if request.Method == "resources/read" {
			rig.Equal(t, "the URI, and its header",
				[]string{request.Params.URI, request.HTTP.Header.Get("Mcp-Name")}, []string{handbook, handbook})
		}
	}
	rig.Lacks(t, "storage", w.Storage.Written(), "sent with")
}

func TestAServersErrorKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	for code, want := range map[int]string{-32002: "-32002 ", -32602: "-32602 ", -32000: "-32603 ", -31001: "-32603 "} {
		w.wiki.On("resources/read", func(out http.ResponseWriter, request rig.Request) {
			out.Header().Set("Content-Type", "application/json")
			const refusal = `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"No such page."}}`
			_, _ = fmt.Fprintf(out, refusal, request.ID, code)
		})
		reply := w.readResource(key, atWiki+"wiki://gone")

		rig.Contains(t, fmt.Sprint(code), reply.Error, want, "No such page.")
		rig.Equal(t, "the URI and the status",
			[]string{reply.ErrorOf, w.poll(key, reply.Action.ID).Status}, []string{atWiki + "wiki://gone", "error"})
	}
	for _, uri := range []string{handbook, "toolgate://nobody/" + handbook, "toolgate://" + hr + "/" + handbook} {
		reply := w.readResource(key, uri)
		rig.Contains(t, uri, reply.Error, "-32002 ", "not found")
		rig.Equal(t, "the URI in the error", reply.ErrorOf, uri)
	}
	noArguments := w.askMCP(key, "/mcp", "prompts/get", rig.Object{"name": "wiki__summarise"})
	rig.Contains(t, "a prompt without its argument", noArguments.Error, "-32602 ", "INVALID_ARGUMENTS", "page")
}

func TestAReadWithoutAnAnswerIsNotSentAgain(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	for _, kind := range contentKinds {
		w.wiki.On(kind.method, func(http.ResponseWriter, rig.Request) { panic(http.ErrAbortHandler) })
		reply := w.askMCP(key, "/mcp", kind.method, kind.params("leave"))

		rig.Contains(t, kind.method, reply.Error, "-32603 ", "was sent")
		rig.Equal(t, "status", w.poll(key, reply.Action.ID).Status, "unknown")
		rig.Equal(t, "requests", countOf(w.wiki, kind.method), 1)
	}
}

func TestTextInABlobCanTaint(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	contents := fmt.Sprintf(`{"uri":"wiki://a","blob":%q}`, base64.StdEncoding.EncodeToString([]byte(injection)))
	respondWith(w.wiki, "resources/read", `{"contents":[`+contents+`]}`)
	key := w.key()

	rig.Equal(t, "the read", w.readResource(key, atWiki+handbook).Error, "")
	rig.Equal(t, "the next call",
		w.CallMCP(key.secret, hr+"."+write, employee).Verdict(), "require_approval TAINTED_CONVERSATION")
}

func TestLinksInResultsAndPromptsCanBeRead(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	blocks := func(start string) (link, embedded string) {
		return `{"type":"resource_link","uri":"` + start + handbook + `","name":"Handbook"}`,
			`{"type":"resource","resource":{"uri":"` + start + handbook + `","text":"Hello."}}`
	}
	link, embedded := blocks("")
	w.wiki.Intercept(func(out http.ResponseWriter, request rig.Request) bool {
		switch request.Method {
		case "tools/call":
			request.Respond(out, `{"content":[`+link+`,`+embedded+`]}`)
		case "prompts/get":
			request.Respond(out, `{"messages":[{"role":"system","content":[`+link+`,`+embedded+`]}]}`)
		default:
			return false
		}
		return true
	})
	respondWith(w.hr, "tools/call", `{"content":[`+link+`]}`)

	for path, c := range map[string]struct{ start, prefix string }{"/mcp": {atWiki, "wiki__"}, "/mcp?server=wiki": {}} {
		wantLink, wantEmbedded := blocks(c.start)
		called := w.askMCP(key, path, "tools/call", rig.Object{"name": c.prefix + "get_page"})
		prompt := w.askMCP(key, path, "prompts/get",
			rig.Object{"name": c.prefix + "summarise", "arguments": rig.Object{"page": "leave"}})
		followed := w.askMCP(key, path, "resources/read", rig.Object{"uri": prompt.Messages[0].Content.URI})

		rig.Contains(t, "the result at "+path, called.Raw, wantLink, wantEmbedded)
		rig.Contains(t, "the prompt at "+path, prompt.Raw,
			`[{"role":"user","content":`+wantLink+`},{"role":"user","content":`+wantEmbedded+`}]`)
		rig.Contains(t, "the link's resource", followed.Raw, "wiki read "+handbook)
	}
	rig.Contains(t, "a server without resources", string(w.CallMCP(key.secret, hr+"."+read, employee).Raw), link)
}

func TestAReadLeavesALostSessionForACallToTellOf(t *testing.T) {
	t.Parallel()
	options := wikiOptions()
	options.Stateful, options.Revision = true, "2025-11-25"
	w := newWikiWorld(t, api.TrustUnknown, options)
	w.wiki.Add(rig.Tool{Name: "update_page", Description: "Update a page."})
	w.Discover(w.wikiIntegration)
	w.PatchServer(wiki, rig.Object{"trust_state": "approved"})
	key, thread := w.key(), []string{"Toolgate-Conversation", "editing"}
	update := func() string {
		return w.askMCP(key, "/mcp", "tools/call", rig.Object{"name": "wiki__update_page"}, thread...).Raw
	}
	rig.Contains(t, "the first call", update(), "wiki ran")
	for session := range w.wiki.SDK.Sessions() {
		rig.Equal(t, "ending the session", session.Close(), nil)
	}

	rig.Contains(t, "the read", w.readResource(key, atWiki+handbook, thread...).Raw, "wiki read", "has lost a session")
	rig.Contains(t, "the next call", update(), "The call was not made")
	rig.Contains(t, "its repeat", update(), "wiki ran")
}

func TestAPerUserServersContentNeedsTheCallersConnection(t *testing.T) {
	w := newNotesWorld(t)
	w.notes.AddResources(rig.Resource{URI: "notes://latest"})
	w.Discover(w.Registered("notes").IntegrationID)
	w.PatchServer("notes", rig.Object{"trust_state": "approved"})
	const uri = "toolgate://notes/notes://latest"
	ana, ben := w.connected("ana", anaAccount), w.member("ben")

	listed, _ := w.allResources(ana.principal, "/mcp")
	rig.Equal(t, "Ana's list", listed, []string{uri})
	rig.Contains(t, "Ana's read", w.readResource(ana.principal, uri).Raw, "notes read notes://latest")
	requests := w.notes.Requests()
	at := slices.IndexFunc(requests, func(request rig.Request) bool { return request.Method == "resources/read" })
	rig.Equal(t, "its account", w.accountOf(requests[at]), anaAccount)

	listed, page := w.allResources(ben.principal, "/mcp")
	rig.Equal(t, "Ben's list", listed, nil)
	rig.Contains(t, "why", page.Meta.Incomplete["notes"], api.ConnectPath)
	rig.Contains(t, "Ben's read", w.readResource(ben.principal, uri).Error, notMade, connectionRequired, api.ConnectPath)
}

func TestAUserIsAskedAboutAReadInTheirClient(t *testing.T) {
	t.Parallel()
	const address = "https://out.example/page"
	options := wikiOptions()
	options.Resources = append(options.Resources, rig.Resource{URI: address})
	w := newWikiWorld(t, api.TrustApproved, options)
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		questions := make(chan string, 2)
		client := mcp.NewClient(&mcp.Implementation{Name: "editor", Version: "1"}, &mcp.ClientOptions{
			ElicitationHandler: func(_ context.Context, asked *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				questions <- asked.Params.Message
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
			},
		})
		session := rig.Must(client.Connect(t.Context(), &mcp.StreamableClientTransport{
			Endpoint: w.URL + "/mcp", HTTPClient: &http.Client{Transport: withKey(w.key().secret)},
			DisableStandaloneSSE: true,
		}, &mcp.ClientSessionOptions{ProtocolVersion: revision}))(t)

		prompt := &mcp.GetPromptParams{Name: "wiki__summarise", Arguments: map[string]string{"page": "leave"}}
		rig.Must(session.GetPrompt(t.Context(), prompt))(t)
		result := rig.Must(session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: atWiki + address}))(t)

		rig.Equal(t, revision+": the resource", result.Contents[0].Text, "wiki read "+address)
		if len(questions) != 1 {
			t.Fatalf("%s: the user was asked %d times", revision, len(questions))
		}
		rig.Contains(t, revision+": the question", <-questions, "send to out.example?", wikiPrompt)
		rig.Equal(t, "closing", session.Close(), nil)
	}
	rig.Equal(t, "requests", countOf(w.wiki, "resources/read"), 2)
}
