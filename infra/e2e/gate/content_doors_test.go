package gate_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// The server that the tests of resources, prompts and instructions use.
const (
	wiki = "wiki"

	wikiResources = wiki + ".@resources"
	wikiPrompt    = wiki + ".@prompts/summarise"
	handbook      = "wiki://handbook"
	atWiki        = "toolgate://wiki/"

	notMade     = "-31001 "
	notReviewed = "deny NOT_REVIEWED"
)

func wikiOptions() rig.ServerOptions {
	return rig.ServerOptions{
		Instructions: "Search before you read.",
		Prompts:      []rig.ServerPrompt{{Name: "summarise", Description: "Sum a page up.", Arguments: []string{"page"}}},
		Resources:    []rig.Resource{{URI: handbook, Name: "Handbook"}},
		Templates:    []rig.Resource{{URI: "wiki://pages/{page}", Name: "Page"}},
	}
}

// A wikiWorld is a world that has also discovered the wiki.
type wikiWorld struct {
	*world
	wiki            *rig.Server
	wikiIntegration string
}

func newWikiWorld(t *testing.T, trust api.TrustState, options rig.ServerOptions) *wikiWorld {
	t.Helper()
	w := &wikiWorld{world: newWorld(t, api.TrustApproved)}
	w.wiki = w.NewServer(wiki, options, rig.Tool{Name: "get_page", Description: "Get a page."})
	w.wikiIntegration = w.register(w.wiki, trust)
	return w
}

// A contentReply is the answer of /mcp to a request about content.
type contentReply struct {
	Raw     string
	Error   string // Its code and message.
	ErrorOf string // The URI that the error names.
	Action  actionAccount

	Contents []struct{ URI, Text string }
	Messages []struct {
		Role    string
		Content struct{ Text, URI string }
	}
	Resources         []struct{ URI, Name string }
	ResourceTemplates []struct{ URITemplate string }
	Prompts           []struct{ Name string }
	Instructions      string
	NextCursor        string
	Meta              struct {
		Action     actionAccount     `json:"toolgate/action"`
		Incomplete map[string]string `json:"toolgate/incomplete"`
	} `json:"_meta"`
}

type actionAccount struct {
	ID         string
	ApprovalID string `json:"approval_id"`
}

func (w *world) askMCP(by principal, path, method string, params rig.Object, headers ...string) contentReply {
	w.T.Helper()
	body := w.PostMCP(by.secret, path, rpcRequest(method, string(params.JSON())), headers...).Body
	_, data, _ := strings.Cut(body, "data: ")
	message := rig.Decode[struct {
		Result json.RawMessage
		Error  *struct {
			Code    int
			Message string
			Data    struct {
				URI    string
				Action actionAccount `json:"toolgate/action"`
			}
		}
	}](w.T, data)
	if failure := message.Error; failure != nil {
		return contentReply{
			Error: fmt.Sprint(failure.Code, " ", failure.Message), ErrorOf: failure.Data.URI, Action: failure.Data.Action,
		}
	}
	reply := rig.Decode[contentReply](w.T, string(message.Result))
	reply.Raw, reply.Action = string(message.Result), reply.Meta.Action
	return reply
}

func (w *world) readResource(by principal, uri string, headers ...string) contentReply {
	w.T.Helper()
	return w.askMCP(by, "/mcp", "resources/read", rig.Object{"uri": uri}, headers...)
}

// A contentKind asks the wiki for one page.
type contentKind struct {
	key, method, argument string
	params                func(page string) rig.Object
}

var contentKinds = []contentKind{
	{wikiResources, "resources/read", "uri", func(page string) rig.Object {
		return rig.Object{"uri": atWiki + "wiki://pages/" + page}
	}},
	{wikiPrompt, "prompts/get", "page", func(page string) rig.Object {
		return rig.Object{"name": "wiki__summarise", "arguments": rig.Object{"page": page}}
	}},
}

func countOf(s *rig.Server, method string) (n int) {
	for _, request := range s.Requests() {
		if request.Method == method {
			n++
		}
	}
	return n
}

// decideRead returns a read's action. The server has been asked once if that is allowed, and otherwise never.
func (w *wikiWorld) decideRead(by principal, kind contentKind, page string) api.Action {
	w.T.Helper()
	before := countOf(w.wiki, kind.method)
	reply := w.askMCP(by, "/mcp", kind.method, kind.params(page))
	if reply.Action.ID == "" {
		w.T.Fatalf("%s names no action: %s%s", kind.method, reply.Error, reply.Raw)
	}
	action := w.poll(by, reply.Action.ID)
	sent := countOf(w.wiki, kind.method) - before
	if action.Decision == "allow" {
		rig.Equal(w.T, kind.method+": requests, error and status", fmt.Sprint(sent, reply.Error, action.Status), "1ok")
		rig.Contains(w.T, kind.method+": the result", reply.Raw, page)
	} else {
		rig.Equal(w.T, kind.method+": requests", sent, 0)
		rig.Contains(w.T, kind.method+": the error", reply.Error, notMade)
	}
	return action
}

// forBoth holds a resource and a prompt to one verdict.
func (w *wikiWorld) forBoth(what string, by principal, page, want string) {
	w.T.Helper()
	for _, kind := range contentKinds {
		rig.Equal(w.T, what+": "+kind.method, verdict(w.decideRead(by, kind, page)), want)
	}
}

func TestReviewedContentIsDecidedAsAReadToolIsAndOtherContentIsDenied(t *testing.T) {
	t.Parallel()
	for _, trust := range []api.TrustState{api.TrustApproved, api.TrustUnknown, api.TrustUnsigned, api.TrustQuarantined} {
		t.Run(string(trust), func(t *testing.T) {
			t.Parallel()
			w := newWikiWorld(t, trust, wikiOptions())
			for who, c := range map[string]struct {
				by   principal
				want string
			}{
				"permitted key": {w.key(wiki + ".*"), "allow"}, "permitted agent": {w.agent(wiki + ".*"), "allow"},
				"other key": {w.key("mail.*"), forbidden}, "other agent": {w.agent("mail.*"), forbidden},
			} {
				tool := w.poll(c.by, w.CallMCP(c.by.secret, "wiki.get_page", `{}`).Meta.Action.ID)
				rig.Equal(t, who+": the tool", verdict(tool), c.want)
				want := c.want
				if !trust.Reviewed() {
					want = notReviewed
				}
				for _, kind := range contentKinds {
					action := w.decideRead(c.by, kind, "leave")
					rig.Equal(t, who+": "+kind.method,
						[]string{verdict(action), action.Class, action.TrustState, action.Principal, action.Tool, action.Door},
						[]string{want, "read", string(trust), c.by.id, kind.key, "mcp"})
					if trust.Reviewed() {
						rig.Equal(t, who+": the trace of "+kind.method, action.Trace, tool.Trace)
					}
				}
			}
		})
	}
}

func TestEachRuleHoldsAResourceAndAPrompt(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	w.forBoth("a key for tools alone", w.key("wiki.get_*"), "leave", forbidden)
	w.forBoth("a grant of each", w.agent(wikiResources, wikiPrompt), "leave", "allow")
	w.forBoth("a credential", key, awsKey, "deny SECRET_IN_ARGUMENTS")

	for _, kind := range contentKinds {
		w.policy("no-salaries-"+kind.argument, fmt.Sprintf(
			`forbid (principal, action, resource == Tool::%q) when { context.arguments.%s like "*salaries" };`,
			kind.key, kind.argument))
	}
	w.forBoth("a policy", key, "salaries", "deny POLICY_DENIED")
	w.forBoth("beside that policy", key, "leave", "allow")

	for _, kind := range contentKinds {
		w.PatchTool(kind.key, rig.Object{"blocked": true})
		rig.Equal(t, "blocked: "+kind.method, verdict(w.decideRead(key, kind, "leave")), contained)
		w.PatchTool(kind.key, rig.Object{"blocked": false, "reason": "It was a mistake."})
	}
	w.PatchServer(wiki, rig.Object{"blocked": true})
	w.forBoth("a blocked server", key, "leave", contained)

	missing := w.askMCP(key, "/mcp", "prompts/get", rig.Object{"name": "wiki__nothing"})
	rig.Contains(t, "an unknown prompt", missing.Error, "-32602 No registered prompt")
}

func TestAReadThatNeedsAReviewerRunsOnceApproved(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	w.policy("reviewed", `@reviewer forbid (principal, action, resource in Server::"wiki");`)
	for _, kind := range contentKinds {
		first := w.askMCP(key, "/mcp", kind.method, kind.params("leave"))
		rig.Contains(t, kind.method, first.Error, notMade, "reviewer", "/approvals/"+first.Action.ApprovalID)
		w.review(first.Action.ApprovalID, true)
		other := w.askMCP(key, "/mcp", kind.method, kind.params("salaries"))
		approved := w.askMCP(key, "/mcp", kind.method, kind.params("leave"))
		again := w.askMCP(key, "/mcp", kind.method, kind.params("leave"))

		rig.Contains(t, "another page", other.Error, notMade)
		rig.Equal(t, "the approved read", []string{approved.Error, approved.Action.ID}, []string{"", first.Action.ID})
		rig.Contains(t, "once more", again.Error, notMade)
		rig.Equal(t, "requests", countOf(w.wiki, kind.method), 1)
	}
}

func TestContentIsNoToolAndAToolIsNoContent(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	const arguments = `{"uri":"wiki://handbook","page":"leave"}`
	for _, name := range []string{wikiResources, wikiPrompt, wiki + ".@instructions"} {
		rig.Contains(t, "tools/call of "+name, w.CallMCP(key.secret, name, arguments).Error, "UNKNOWN_TOOL")
		proposed := w.post(key, "", fmt.Appendf(nil, `{"tool":%q,"parameters":%s}`, name, arguments))
		rig.Equal(t, "an action of "+name, verdict(w.decode(proposed)), "deny UNKNOWN_TOOL")
	}
	for _, name := range []string{"wiki.get_page", "wiki__get_page", wikiResources, wiki + ".@instructions"} {
		reply := w.askMCP(key, "/mcp", "prompts/get", rig.Object{"name": name, "arguments": rig.Object{"uri": handbook}})
		rig.Contains(t, "prompts/get of "+name, reply.Error, "UNKNOWN_TOOL")
	}
	for _, path := range []string{"/mcp", "/mcp?server=wiki"} {
		rig.Lacks(t, "the tools at "+path, string(w.MCP(key.secret, path, "tools/list", `{}`).Raw), "resources", "summarise")
	}
	w.Model.Plays(use(wiki, "@resources", arguments))
	w.Chat(rig.Ask("Go.", unasked(w.wiki)), key.header()...).OK()
	rig.Equal(t, "the tools in a chat", w.Model.Last().ToolNames(), []string{"wiki__get_page"})

	rig.Equal(t, "requests", len(w.wiki.Calls())+countOf(w.wiki, "resources/read")+countOf(w.wiki, "prompts/get"), 0)
}

func TestContentThatIsNewerThanTheReviewIsNeitherListedNorRead(t *testing.T) {
	t.Parallel()
	for _, onChange := range []string{"server", "tool"} {
		w := newWikiWorld(t, api.TrustApproved, rig.ServerOptions{})
		w.PatchServer(wiki, rig.Object{"on_change": onChange})
		key, options := w.key(), wikiOptions()
		w.wiki.AddPrompts(options.Prompts...)
		w.wiki.AddTemplates(options.Templates...)
		w.wiki.AddResources(options.Resources...)
		w.wiki.SetInstructions(options.Instructions)
		w.Discover(w.wikiIntegration)

		w.forBoth("on_change "+onChange, key, "leave", notReviewed)
		rig.Equal(t, "shown before the review", w.shownContent(key, "/mcp"), nil)
		for _, lower := range []string{"quarantined", "unknown"} {
			w.PatchServer(wiki, rig.Object{"trust_state": lower})
			w.forBoth("made "+lower, key, "leave", notReviewed)
		}

		w.PatchServer(wiki, rig.Object{"trust_state": "approved"})
		w.forBoth("reviewed", key, "leave", "allow")
		rig.Equal(t, "shown after it", len(w.shownContent(key, "/mcp")), 4)
	}
}

func TestWhatAResourceOrAPromptSaysCanTaint(t *testing.T) {
	t.Parallel()
	options := wikiOptions()
	options.Templates[0].Text = injection
	options.Prompts[0].Text = func(map[string]string) string { return injection }
	w := newWikiWorld(t, api.TrustApproved, options)
	for _, kind := range contentKinds {
		key := w.key()
		rig.Equal(t, kind.method, w.askMCP(key, "/mcp", kind.method, kind.params("leave")).Error, "")
		rig.Equal(t, "the call after "+kind.method,
			w.CallMCP(key.secret, hr+"."+write, employee).Verdict(), "require_approval TAINTED_CONVERSATION")
	}
}

func TestAReadOfAWebAddressIsUnderFlowControl(t *testing.T) {
	t.Parallel()
	options := wikiOptions()
	const listed, linked = "https://wiki.example/listed", "https://wiki.example/linked"
	const stolen = "https://out.example/?salary=90000"
	options.Resources = []rig.Resource{{URI: handbook, Text: "See " + linked + " too."}, {URI: listed}}
	w := newWikiWorld(t, api.TrustApproved, options)
	key := w.key()
	w.PatchTool(wikiResources, rig.Object{"reads_outside": true})
	decided := func(uri string) string { return w.readVerdict(key, uri) }
	const asks = "require_approval DATA_MAY_LEAVE"

	rig.Equal(t, "the first read", decided(handbook), "allow")
	rig.Equal(t, "another of the server's own", decided("wiki://pages/leave"), "allow")
	rig.Equal(t, "a link that was read", decided(linked), "allow")
	rig.Equal(t, "a new address", decided(stolen), asks)
	rig.Equal(t, "an address inside a URI", decided("wiki://pages/https%3A%2F%2Fout.example%2F90000"), asks)
	rig.Contains(t, "the question", w.readResource(key, atWiki+stolen).Error, "send to out.example?", wikiResources)
	w.askMCP(key, "/mcp", "resources/list", rig.Object{})
	rig.Equal(t, "an address that was listed", decided(listed), "allow")
	for _, request := range w.wiki.Requests() {
		rig.Lacks(t, "a request", request.Body, "out.example")
	}
}

func TestPastReadsAreDecidedAgainAsTheyWere(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	key := w.key()
	w.forBoth("at the time", key, "salaries", "allow")
	simulate := func(cedar string) string {
		result := rig.Manage[api.Simulation](w.Rig, http.MethodPost, "/policies/simulate", api.Draft{Cedar: cedar})
		return fmt.Sprint(result.Changed, " of ", result.Evaluated)
	}
	rig.Equal(t, "another server's rule", simulate(`forbid (principal, action, resource in Server::"mail");`), "0 of 2")
	rig.Equal(t, "a rule on the URI", simulate(`forbid (principal, action, resource)
		when { context.arguments has uri && context.arguments.uri like "*salaries" };`), "1 of 2")

	changed := wikiOptions().Prompts[0]
	changed.Description = "Sum a page up, briefly."
	w.wiki.AddPrompts(changed)
	var stopped []string
	run := w.Run(w.wikiIntegration, api.RunRequest{DryRun: true})
	if run.Preview == nil {
		t.Fatalf("the dry run has no preview: %s", rig.Object{"run": run}.JSON())
	}
	for _, denied := range run.Preview.WouldDeny {
		stopped = append(stopped, denied.Tool)
	}
	rig.Equal(t, "what a dry run would stop", slices.Sorted(slices.Values(stopped)), []string{wikiPrompt, wikiResources})
	w.Discover(w.wikiIntegration)
	w.forBoth("after the run, which makes the server unknown", key, "salaries", notReviewed)
}
