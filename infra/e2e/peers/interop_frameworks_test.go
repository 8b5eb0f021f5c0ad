package peers_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// recipes holds every recipe, with each of the options that the docs give it.
var recipes = map[string]recipe{
	"Agents SDK, history":          {file: "agents-history.js"},
	"Agents SDK, session":          {file: "agents-session.js"},
	"Agents SDK, handoff":          {file: "agents-handoff.js"},
	"Agents SDK, reviewer":         {file: "agents-reviewer.js"},
	"AI SDK":                       {file: "ai-sdk.js"},
	"AI SDK, streamed":             {file: "ai-sdk.js", options: rig.Object{"stream": true}},
	"AI SDK, not stored":           {file: "ai-sdk.js", options: rig.Object{"store": false}},
	"AI SDK, streamed, not stored": {file: "ai-sdk.js", options: rig.Object{"stream": true, "store": false}},
	"LangChain":                    {file: "langchain.js"},
	"LangChain, streamed":          {file: "langchain.js", options: rig.Object{"stream": true}},
	"LangChain, standard content":  {file: "langchain.js", env: []string{"LC_OUTPUT_VERSION=v1"}},
}

const (
	declinedByCaller = "Error: The gateway denied this call, and it was not made. " +
		"APPROVAL_DENIED: The caller declined this call. Do not repeat it unless asked to."
	declinedByReviewer = "Error: The gateway denied this call, and it was not made. " +
		"APPROVAL_DENIED: The reviewer declined this call. Do not repeat it unless asked to."
	callsNotKept = "\n\n[Note from the gateway: tools were called for this reply. " +
		"Those calls and their results can no longer be shown.]"
)

func TestEachRecipeHoldsAConversation(t *testing.T) {
	t.Parallel()
	needNode(t)
	for name, recipe := range recipes {
		t.Run(name+", approved", func(t *testing.T) {
			t.Parallel()
			s := newSupport(t, api.ProviderAnthropic) // It refuses thinking that has lost its signature.

			seen := s.talk(t, recipe, true)

			s.check(t, recipe, seen, nowClosed)
			if recipe.options["store"] != false {
				for _, m := range s.Model.Last().Messages {
					rig.Equal(t, m.Role+"'s message has thinking", len(m.Thinking) > 0, m.Role == "assistant")
				}
			}
		})
		t.Run(name+", declined", func(t *testing.T) {
			t.Parallel()
			s := newSupport(t, api.ProviderOpenAI)

			seen := s.talk(t, recipe, false)

			s.check(t, recipe, seen, declinedByCaller)
		})
	}
}

func TestEachRecipeWaitsForAReviewer(t *testing.T) {
	t.Parallel()
	needNode(t)
	for name, recipe := range recipes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSupport(t, api.ProviderOpenAI)
			s.reviewAtAnswer(t, 3, true)

			seen := s.talk(t, recipe, true)

			if recipe.file != "agents-reviewer.js" { // The others ask their user each time that the pause comes back.
				rig.Equal(t, "times asked", len(seen[1].Asked), 3)
				seen[1].Asked = slices.Compact(seen[1].Asked)
			}
			s.check(t, recipe, seen, nowClosed)
		})
	}
}

func TestTheReviewerRecipeOutlastsASlowReviewer(t *testing.T) {
	t.Parallel()
	needNode(t)
	const waits = 12 // More than the turns that the Agents SDK allows a run by default.
	for approve, result := range map[bool]string{true: nowClosed, false: declinedByReviewer} {
		s, recipe := newSupport(t, api.ProviderOpenAI), recipe{file: "agents-reviewer.js"}
		s.reviewAtAnswer(t, waits, approve)

		seen := s.talk(t, recipe, true)

		s.check(t, recipe, seen, result)
	}
}

// reviewAtAnswer makes closing a ticket need a reviewer, who decides just before the app's nth answer reaches the
// gateway. Each earlier answer gets the pause back.
func (s *support) reviewAtAnswer(t *testing.T, n int32, approve bool) {
	t.Helper()
	s.Timing.Reviewer = time.Millisecond
	s.Restart()
	rig.Manage[api.Policy](s.Rig, http.MethodPut, "/policies/review", api.PolicySpec{
		Cedar: `@reviewer forbid (principal, action, resource) when { resource.name == "close_ticket" };`,
	})

	var answers atomic.Int32
	gateway := httputil.NewSingleHostReverseProxy(rig.Must(url.Parse(s.URL))(t))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The gateway refuses a body that was cut.
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte("mcp_approval_response")) && answers.Add(1) == n {
			pending := rig.All[api.Approval](s.Rig, "/approvals", "state", "pending")
			rig.Equal(t, "approvals in the reviewer's queue", len(pending), 1)
			for _, approval := range pending {
				path := "/api/v1/approvals/" + approval.ID + "/decision"
				s.Do(http.MethodPost, path, s.Reviewer().Secret, rig.Object{"approve": approve}.JSON()).OK()
			}
		}
		gateway.ServeHTTP(w, r)
	}))
	check.Cleanup(t, front.Close)
	s.url = front.URL
}

// check compares what the app, the server and the model saw with a conversation in which closing had this result.
func (s *support) check(t *testing.T, recipe recipe, seen []turnSeen, closing string) {
	t.Helper()
	rig.Equal(t, "what the app saw", seen, wantedTurns(recipe))
	calls := []string{"get_ticket " + helpdeskTicket}
	if closing == nowClosed {
		calls = append(calls, "close_ticket "+helpdeskTicket)
	}
	rig.Equal(t, "the server's calls", s.desk.Calls(), calls)
	rig.Equal(t, "the model's prompts", s.promptsSeen(t), wantedPrompts(recipe, closing))
}

func wantedTurns(recipe recipe) []turnSeen {
	asked := "close_ticket " + helpdeskTicket
	if recipe.file == "ai-sdk.js" {
		asked = "mcp." + asked
	}
	turns := []turnSeen{{Reply: priyaDoes}, {Asked: []string{asked}, Reply: dealtWith}, {Reply: onFriday}}
	if recipe.options["stream"] == true || recipe.file == "agents-session.js" {
		for i := range turns {
			turns[i].Shown = turns[i].Reply
		}
	}
	return turns
}

// wantedPrompts returns the prompts as promptsSeen would. Each is the one before it, and what has happened since.
func wantedPrompts(recipe recipe, closing string) [][]string {
	var prompts [][]string
	var lines []string
	prompt := func(more ...string) {
		lines = append(lines, more...)
		prompts = append(prompts, slices.Clone(lines))
	}
	endTurn := func(reply string) {
		if recipe.options["store"] == false { // Neither the gateway nor the SDK has the turn's call and result.
			lines = lines[:len(lines)-2]
			reply += callsNotKept
		}
		lines = append(lines, "assistant: "+reply)
	}

	prompt("user: " + whoOwns)
	prompt("call: "+helpdeskGet+" "+helpdeskTicket, "tool: "+owner)
	endTurn(priyaDoes)

	prompt("user: " + closeIt)
	if recipe.file == "agents-handoff.js" {
		prompt("call: "+handOver+" {}", `tool: {"assistant":"Closer"}`)
	}
	prompt("call: "+helpdeskClose+" "+helpdeskTicket, "tool: "+closing)
	endTurn(dealtWith)

	prompt("user: " + whenDue)
	return prompts
}

func TestTheDocsShowTheRecipesThatAreRun(t *testing.T) {
	t.Parallel()
	page := string(rig.Must(os.ReadFile("../../../docs/frameworks.md"))(t))
	shown := map[string]string{}
	namedBlock := regexp.MustCompile("(?s)`([a-z-]+\\.js)`:\n\n```js\n(.*?)```")
	for _, block := range namedBlock.FindAllStringSubmatch(page, -1) {
		shown[block[1]] = block[2]
	}
	rig.Equal(t, "blocks of code that follow a file's name", len(shown), strings.Count(page, "```js"))

	run := map[string]string{"agents-setup.js": ""} // The other recipes for the Agents SDK import it.
	for _, recipe := range recipes {
		run[recipe.file] = ""
	}
	for file := range run {
		run[file] = string(rig.Must(os.ReadFile(filepath.Join(nodeDir, "recipes", file)))(t))
	}
	rig.Equal(t, "the code in the docs", shown, run)
}
