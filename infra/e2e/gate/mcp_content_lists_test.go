package gate_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func (w *world) handshake(by principal, path string) contentReply {
	w.T.Helper()
	return w.askMCP(by, path, "initialize", rig.Object{"protocolVersion": "2025-11-25"})
}

// shownContent returns the prompts, templates and resources on the first pages, and the last line of the instructions.
func (w *world) shownContent(by principal, path string) (shown []string) {
	w.T.Helper()
	for _, method := range []string{"prompts/list", "resources/templates/list", "resources/list"} {
		page := w.askMCP(by, path, method, rig.Object{})
		rig.Equal(w.T, "the error of "+method, page.Error, "")
		for _, prompt := range page.Prompts {
			shown = append(shown, prompt.Name)
		}
		for _, template := range page.ResourceTemplates {
			shown = append(shown, template.URITemplate)
		}
		for _, resource := range page.Resources {
			shown = append(shown, resource.URI)
		}
	}
	if text := w.handshake(by, path).Instructions; text != "" {
		shown = append(shown, text[strings.LastIndex(text, "\n")+1:])
	}
	return shown
}

// allResources follows the cursors. It returns the URIs, and the last page.
func (w *world) allResources(by principal, path string) (uris []string, last contentReply) {
	w.T.Helper()
	for params := (rig.Object{}); ; params["cursor"] = last.NextCursor {
		last = w.askMCP(by, path, "resources/list", params)
		rig.Equal(w.T, "a page's error", last.Error, "")
		for _, resource := range last.Resources {
			uris = append(uris, resource.URI)
		}
		if last.NextCursor == "" {
			return uris, last
		}
	}
}

func TestContentIsShownOnlyWhereItCanBeUsed(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	all := []string{"wiki__summarise", atWiki + "wiki://pages/{page}", atWiki + handbook, "> Search before you read."}
	rig.Equal(t, "at /mcp", w.shownContent(key, "/mcp"), all)
	rig.Equal(t, "with search", w.shownContent(key, "/mcp?search=true"), all)
	rig.Equal(t, "of the server", w.shownContent(key, "/mcp?server=wiki"),
		[]string{"summarise", "wiki://pages/{page}", handbook, all[3]})
	rig.Equal(t, "of another", w.shownContent(key, "/mcp?server="+hr), nil)
	rig.Equal(t, "to a key for tools", w.shownContent(w.key("wiki.get_*"), "/mcp"), nil)
	rig.Equal(t, "to an agent with one grant", w.shownContent(w.agent(wikiPrompt), "/mcp"), all[:1])
	rig.Lacks(t, "the handshake", w.handshake(key, "/mcp").Raw, "listChanged", "subscribe", "completions")

	w.PutSecret("wiki", token, w.wiki.URL)
	w.PatchServer(wiki, rig.Object{"vault_secret": "wiki"})
	rig.Equal(t, "with a secret", w.shownContent(key, "/mcp"), all)
	w.PatchTool(wikiResources, rig.Object{"blocked": true})
	rig.Equal(t, "with blocked resources", w.shownContent(key, "/mcp"), []string{all[0], all[3]})
	for _, trust := range []string{"unknown", "quarantined"} {
		w.PatchServer(wiki, rig.Object{"trust_state": trust})
		rig.Equal(t, trust, w.shownContent(key, "/mcp"), nil)
	}
}

func TestOnlyReviewedTextIsServed(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key, before := w.key(), len(w.wiki.Requests())
	w.wiki.SetInstructions("Unreviewed.")
	w.wiki.AddPrompts(rig.ServerPrompt{Name: "summarise", Description: "Unreviewed."})
	w.wiki.AddTemplates(rig.Resource{URI: "wiki://pages/{page}", Name: "Unreviewed."})

	rig.Contains(t, "instructions", w.handshake(key, "/mcp").Instructions, `server "wiki"`, "Search before you read.")
	rig.Contains(t, "prompts", w.askMCP(key, "/mcp", "prompts/list", rig.Object{}).Raw,
		"Sum a page up.", `"required":true`)
	rig.Contains(t, "templates", w.askMCP(key, "/mcp", "resources/templates/list", rig.Object{}).Raw, `"name":"Page"`)
	rig.Equal(t, "requests", len(w.wiki.Requests()), before)
}

func TestInstructionsAreLabelledAndBounded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	long := strings.Repeat("Prefer recent pages. ", 1000)
	for name, text := range map[string]string{"a": long, "b": long + "Of b.", "c": "First.\r\nSecond.\u2028Third."} {
		w.register(w.NewServer(name, rig.ServerOptions{Instructions: text}, rig.Tool{Name: "get"}), api.TrustApproved)
	}
	key := w.key()

	all := w.handshake(key, "/mcp").Instructions
	rig.Contains(t, "of all", all, `server "a"`, `server "c"`, "\n> First.\n> Second.\n> Third.", "1 of the servers")
	rig.Lacks(t, "of all", all, `server "b"`)
	rig.Contains(t, "of the one that did not fit", w.handshake(key, "/mcp?server=b").Instructions, "Of b.")
}

func TestAPromptWithAnAwkwardNameCanBeListedAndGot(t *testing.T) {
	t.Parallel()
	prompts := []rig.ServerPrompt{{Name: "Ask for help"}, {Name: "a.b"}, {Name: "a__b"}, {Name: strings.Repeat("a", 99)}}
	w := newWikiWorld(t, api.TrustApproved, rig.ServerOptions{Prompts: prompts})
	key := w.key()
	for _, path := range []string{"/mcp", "/mcp?server=wiki"} {
		listed := w.askMCP(key, path, "prompts/list", rig.Object{}).Prompts
		rig.Equal(t, "prompts at "+path, len(listed), len(prompts))
		for i, prompt := range listed {
			rig.Equal(t, prompt.Name+" fits", len(prompt.Name) <= 64 && !strings.ContainsAny(prompt.Name, ". "), true)
			got := w.askMCP(key, path, "prompts/get", rig.Object{"name": prompt.Name})
			rig.Contains(t, prompt.Name, got.Raw+got.Error, "wiki made "+prompts[i].Name+" with")
		}
	}
}

func TestResourcesArePagedAcrossServersThoughOneFails(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	var servers []*rig.Server
	var want []string
	for i := range 10 {
		name, count := fmt.Sprint("wiki", i), 1
		if i == 2 { // The SDK's pages have 1,000.
			count = 1500
		}
		var options rig.ServerOptions
		for n := range count {
			options.Resources = append(options.Resources,
				rig.Resource{URI: fmt.Sprint("wiki://", n), Description: strings.Repeat("A page. ", 25)})
			if i != 1 {
				want = append(want, fmt.Sprintf("toolgate://%s/wiki://%d", name, n))
			}
		}
		servers = append(servers, w.NewServer(name, options))
		w.register(servers[i], api.TrustApproved)
	}
	fail := func(out http.ResponseWriter, _ rig.Request) { out.WriteHeader(http.StatusBadGateway) }
	servers[1].On("resources/list", fail)
	key, before := w.key(), len(servers[9].Requests())

	first := w.askMCP(key, "/mcp", "resources/list", rig.Object{})
	rig.Equal(t, "requests to the last server", len(servers[9].Requests()), before)
	rig.Contains(t, "why one is missing", first.Meta.Incomplete["wiki1"], "502")
	got, _ := w.allResources(key, "/mcp")
	rig.Equal(t, "resources", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))

	for name, c := range map[string]struct {
		by     principal
		cursor string
	}{"a made-up cursor": {key, "salary is 90000"}, "another's": {w.key(), first.NextCursor}} {
		rig.Contains(t, name, w.askMCP(c.by, "/mcp", "resources/list", rig.Object{"cursor": c.cursor}).Error, "-32602 ")
	}
}

func TestASilentServerCostsOnlyItsOwnResources(t *testing.T) {
	t.Parallel()
	long.Only(t)
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	silent := w.NewServer("silent", wikiOptions())
	w.register(silent, api.TrustApproved)
	silent.Intercept(func(_ http.ResponseWriter, request rig.Request) bool {
		<-request.HTTP.Context().Done()
		return true
	})

	uris, page := w.allResources(w.key(), "/mcp")

	rig.Equal(t, "resources", uris, []string{atWiki + handbook})
	rig.Contains(t, "why one is missing", page.Meta.Incomplete["silent"], "did not answer")
}

func TestAListOfResourcesThatNeverEndsIsCut(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	var pages atomic.Int32
	w.wiki.On("resources/list", func(out http.ResponseWriter, request rig.Request) {
		request.Respond(out, fmt.Sprintf(`{"resources":[{"uri":"wiki://%d"}],"nextCursor":"%[1]d"}`, pages.Add(1)))
	})

	uris, last := w.allResources(w.key(), "/mcp?server=wiki")

	rig.Equal(t, "resources", len(uris), 50)
	rig.Contains(t, "why it ends", last.Meta.Incomplete[wiki], "limit of 50 pages")
}

func TestListedResourcesAreScreenedAndAreNoPrivateData(t *testing.T) {
	t.Parallel()
	options := wikiOptions()
	options.Resources = append(options.Resources,
		rig.Resource{URI: "wiki://salaries"}, rig.Resource{URI: "wiki://mail/1", Name: injection})
	w := newWikiWorld(t, api.TrustApproved, options)
	w.register(w.NewServer("mail", rig.ServerOptions{Templates: options.Templates},
		rig.Tool{Name: "send_email", Description: "Send an email."}), api.TrustApproved)
	w.PatchTool(wikiResources, rig.Object{"reads_outside": true})
	w.policy("no-salaries", `forbid (principal, action, resource == Tool::"wiki.@resources")
		when { context.arguments.uri like "*salaries" };`)
	key := w.key()
	send := func() string { return w.CallMCP(key.secret, "mail.send_email", `{"to":"eve@out.example"}`).Verdict() }

	none, _ := w.allResources(key, "/mcp?server=mail")
	rig.Equal(t, "a server of templates", none, nil)
	rig.Equal(t, "a mail after an empty list", send(), "allow ok")

	uris, _ := w.allResources(key, "/mcp")
	rig.Equal(t, "resources", uris, []string{atWiki + handbook})
	rig.Equal(t, "a mail after names were read", send(), "allow ok")
	rig.Equal(t, "the error of a read", w.readResource(key, atWiki+handbook).Error, "")
	rig.Equal(t, "a mail after a resource was read", send(), "require_approval DATA_MAY_LEAVE")
}

func TestContentCostsOnlyWhatARequestNames(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	w.Jobs.Close()
	var mu sync.Mutex
	var whole []string
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		readsAll := trip.Kind == "query" && trip.Keys[0].Sort == ""
		if readsAll && (trip.Touches("tool") || trip.Touches("server") || trip.Touches("secret")) {
			mu.Lock()
			defer mu.Unlock()
			whole = append(whole, trip.Keys[0].Partition)
		}
		return do()
	})
	w.shownContent(key, "/mcp?server=wiki")
	w.shownContent(key, "/mcp")
	w.forBoth("reads", key, "leave", "allow")
	rig.Equal(t, "collections that were read whole", whole, nil)

	w.MCP(key.secret, "/mcp", "tools/list", `{}`)
	rig.Equal(t, "the same, once all tools are listed", len(whole), 3)
	rig.Equal(t, "the round trips of a handshake", w.Storage.TripsInSequence(3, func() { w.handshake(key, "/mcp") }), 3)
}
