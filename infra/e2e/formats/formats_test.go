package formats_test

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence/proof"
	"toolgate/shared/jobs"
	"toolgate/shared/table"
	"toolgate/shared/toolname"
)

func TestWhatEachFormatStoredOpensWhole(t *testing.T) {
	for format := 1; format <= table.Format; format++ {
		dir := filepath.Join("testdata", fmt.Sprint("format-", format))
		if *update && format == table.Format {
			t.Run("update", func(t *testing.T) { record(t, dir) })
		}
		t.Run(filepath.Base(dir), func(t *testing.T) {
			w := load(t, dir)
			w.readsAsItDid()
			w.keepsItsCredentials()
			w.repeatsNothing()
			w.resumes()
			w.completesItsApprovals()
			w.finishesItsWork()
			w.verifies(dir)
		})
	}
}

func TestABlockReachesTheResultsInAPauseOfFormat1(t *testing.T) {
	// A name with a dot cannot be read back from its alias.
	for _, tool := range []string{"get_ticket", "tickets.get"} {
		t.Run(tool, func(t *testing.T) {
			w := load(t, filepath.Join("testdata", "format-1"), "desk__get_ticket", toolname.Alias("desk", tool))
			w.desk.Add(rig.Tool{Name: "tickets.get", Description: "Get a ticket."})
			w.Discover(w.IDs["integration"])
			w.PatchServer("desk", rig.Object{"trust_state": "approved"})
			w.PatchTool("desk."+tool, rig.Object{"blocked": true})
			w.Advance(time.Hour / 4) // The cached list of tools is now stale.
			w.Model.Plays()

			for _, dialect := range []string{"completions", "messages"} {
				rig.Equal(t, dialect+": warnings", strings.Count(w.send(w.Requests[dialect]).Body, "result_withheld"), 1)
				rig.Equal(t, dialect+": what the model knows", w.Model.Last().Results(),
					[]string{conv.ResultWithheld, "The ticket is now closed."})
			}
		})
	}
}

func TestAResultInAPauseOfFormat1WhoseToolIsNotListed(t *testing.T) {
	const result = "Priya owns it, and it is due on Friday."
	ownTools := []rig.Object{{"type": "function", "function": rig.Object{"name": "desk__look_0123abcd"}}}
	for name, c := range map[string]struct {
		alias, want string
		warnings    int
	}{
		"the alias spells the tool": {"desk__read_ticket", result, 0},
		"the alias is hashed":       {toolname.Alias("desk", "tickets.get"), conv.ResultMissing, 1},
		"it is the app's function":  {"desk__look_0123abcd", result, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := load(t, filepath.Join("testdata", "format-1"), "desk__get_ticket", c.alias)
			w.Model.Plays()
			answer := w.Requests["completions"]
			answer.Body = answer.Body.With(rig.Object{"tools": ownTools})

			rig.Equal(t, "warnings", strings.Count(w.send(answer).Body, "history_not_restored"), c.warnings)
			rig.Equal(t, "what the model knows", w.Model.Last().Results(), []string{c.want, "The ticket is now closed."})
		})
	}
}

// load puts a fixture into a fresh store, and turns the clock to its time.
// The edits are pairs of a text in its rows and what to put in its place.
func load(t *testing.T, dir string, edits ...string) *world {
	secrets := t.TempDir()
	for _, name := range []string{"vault.json", "signing.json"} {
		save(t, secrets, name, open(t, dir, name))
	}
	w := newWorld(t, secrets)
	w.memory = rig.Decode[memory](t, open(t, dir, "memory.json"))
	w.Admin.Key = w.Keys["admin"]
	w.Advance(time.Until(w.Time))
	for _, row := range parseRows(t, strings.NewReplacer(edits...).Replace(open(t, dir, "rows.tsv"))) {
		if err := w.Stack.Store.Write(t.Context(), row); err != nil {
			t.Fatal(err)
		}
	}
	return w
}

func (w *world) readsAsItDid() {
	for path, then := range w.Reads {
		want := rig.Decode[any](w.T, string(then))
		rig.Equal(w.T, path, within(rig.Decode[any](w.T, w.get("admin", path).Body), want), want)
	}
	rig.Contains(w.T, "arguments that are in a chunk", w.get("admin", "/actions/"+w.IDs["action"]).Body, filler)
	rig.Contains(w.T, "a stored response", w.get("app", "/v1/responses/"+w.IDs["response"]).Body, "Priya owns it", "mcp_approval_request")
}

// within returns a JSON value without the members that were added to the API since an earlier one.
func within(now, then any) any {
	switch now := now.(type) {
	case map[string]any:
		earlier, _ := then.(map[string]any)
		maps.DeleteFunc(now, func(name string, _ any) bool { _, had := earlier[name]; return !had })
		for name, value := range now {
			now[name] = within(value, earlier[name])
		}
	case []any:
		earlier, _ := then.([]any)
		for i := range min(len(now), len(earlier)) {
			now[i] = within(now[i], earlier[i])
		}
	}
	return now
}

func (w *world) keepsItsCredentials() {
	rig.Contains(w.T, "a session", w.get("session", "/me").Body, w.memory.Org)
	rig.Contains(w.T, "a sign-in code", w.post("", "/sessions", rig.Object{"code": w.Keys["sign-in"]}).Body, `"token":"`)
	rig.Equal(w.T, "a revoked key", w.Do(http.MethodGet, "/api/v1/me", w.Keys["revoked"], nil).Status, http.StatusUnauthorized)
	denied := rig.Decode[api.Action](w.T, w.post("agent", "/actions", rig.Object{"tool": "desk.close_ticket", "parameters": rig.Object{"id": "T-1"}}).Body)
	rig.Contains(w.T, "an agent, past its permissions", strings.Join(denied.ReasonCodes, " "), "PERMISSION_DENIED")
}

func (w *world) repeatsNothing() {
	rig.Equal(w.T, "a repeated action", rig.Decode[api.Action](w.T, w.send(w.Requests["action"]).Body).ID, w.IDs["action"])
	rig.Equal(w.T, "a repeated completion", rig.Decode[struct{ ID string }](w.T, w.send(w.Requests["repeat"]).Body).ID, w.IDs["completion"])
	rig.Equal(w.T, "a repeated run", w.Run(w.IDs["integration"], api.RunRequest{IdempotencyKey: "first"}).ID, w.IDs["run"])
	rig.Equal(w.T, "prompts and MCP requests", len(w.Model.Prompts())+len(w.desk.Requests()), 0)
	w.post("agent", "/actions/"+w.IDs["action"]+"/outcome", rig.Object{"status": "ok"})
}

func (w *world) resumes() {
	for i, dialect := range []string{"completions", "messages", "responses"} {
		rig.Contains(w.T, dialect, w.send(w.Requests[dialect]).Body, "Done.")
		rig.Equal(w.T, dialect+": what the model knows", w.Model.Last().Results(), []string{"Priya owns it, and it is due on Friday.", "The ticket is now closed."})
		rig.Equal(w.T, dialect+": calls", w.desk.Calls(), slices.Repeat([]string{"close_ticket " + ticket}, i+1))
	}
	rig.Lacks(w.T, "the tools on offer, of which one is blocked", strings.Join(w.Model.Last().ToolNames(), " "), "delete_ticket")
	rig.Equal(w.T, "the model's key", w.Model.Last().HTTP.Header.Get("Authorization"), "Bearer fake-model-key")
	rig.Lacks(w.T, "requests to a server whose tools are cached", strings.Join(w.desk.Methods(), " "), "tools/list")
}

func (w *world) completesItsApprovals() {
	w.post("admin", "/approvals/"+w.IDs["mcp approval"]+"/decision", rig.Object{"approve": true})
	called := w.CallMCP(w.Keys["app"], reviewed, `{"query":"overdue"}`)
	rig.Equal(w.T, "the approved call", called.Text(), `desk ran search_tickets with {"query":"overdue"}`)
}

func (w *world) finishesItsWork() {
	w.Advance(10 * time.Minute) // Past the webhook's next attempt.
	_ = w.Wake(w.T.Context(), jobs.Job{Kind: jobs.Sweep})
	rig.Contains(w.T, "what the webhook was owed", string(rig.Object{"events": w.heard()}.JSON()), w.IDs["waiting action"], w.IDs["unannounced approval"])
	rig.Contains(w.T, "the servers, with one that was sighted", w.get("admin", "/mcp-servers").Body, w.crm.URL)
	rig.Equal(w.T, "what a new run finds new", w.Discover(w.IDs["integration"]).Counters, api.Counters{})
	rig.Equal(w.T, "the server's trust", w.Registered("desk").TrustState, api.TrustApproved)

	w.send(w.Requests["callback"])
	rig.Equal(w.T, "the claim", rig.Decode[api.Action](w.T, w.post("app", "/actions/"+w.IDs["waiting action"]+"/claim", nil).Body).Decision, "allow")
}

func (w *world) verifies(dir string) {
	firstKey, kept := []string{rig.Decode[api.SigningKeys](w.T, open(w.T, dir, "key.json")).Key}, open(w.T, dir, "export.jsonl")
	rig.Must(proof.Verify(strings.NewReader(kept), firstKey, open(w.T, dir, "checkpoint.txt")))(w.T)
	rig.Equal(w.T, "the export, before anything more is sealed", w.export(), kept)

	w.post("admin", "/evidence/key/rotate", nil)
	w.post("admin", "/evidence/seal", nil)
	header, _, _ := strings.Cut(kept, "\n")
	grown := w.export()
	rig.Must(proof.Verify(strings.NewReader(grown), firstKey, rig.Decode[proof.Header](w.T, header).Checkpoint))(w.T)
	rig.Contains(w.T, "the export, with what was pending", grown, w.IDs["unannounced approval"])
	rig.Lacks(w.T, "the export", grown, "evidence.unreadable")

	var counted int64
	for _, day := range rig.All[api.Usage](w.Rig, "/usage") {
		counted += day.Decisions.Allow + day.Decisions.Deny + day.Decisions.RequireApproval
	}
	rig.Equal(w.T, "decisions counted", counted, int64(strings.Count(grown, `"kind":"action.decided"`)))
}
