package chat_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/jobs"
)

const (
	sessionHeader = "Mcp-Session-Id"
	sessionToken  = "marker-token-7d02"

	sessionNote    = "This call ran without"
	sessionRefusal = "The call was not made, because the server has lost a session"
)

// A sessionWorld has a registered server that remembers, in each session, which project is selected.
type sessionWorld struct {
	*rig.Rig
	crm *rig.Server
	key string // It has tools:call.

	mu       sync.Mutex
	selected map[string]string // By session.
	updated  []string          // The project of each update.
}

func newSessionWorld(t *testing.T) *sessionWorld {
	t.Parallel()
	w := &sessionWorld{Rig: rig.New(t), selected: map[string]string{}}
	options := rig.ServerOptions{Revision: "2025-11-25", Stateful: true, Tokens: []string{sessionToken}}
	w.crm = w.NewServer("crm", options)
	for _, name := range []string{"select_project", "get_project", "update_record"} {
		w.crm.SDK.AddTool(&mcp.Tool{Name: name, InputSchema: rig.Object{"type": "object"}}, w.runTool)
	}
	w.PutSecret("crm", sessionToken, w.crm.URL)
	credential := rig.Object{"provider": "aws_secrets_manager", "path": "crm"}
	// A scheduled run would open a session of its own, in the background, whenever a sweep found it due.
	w.Discover(w.Integrate(w.crm, rig.Object{"credential_ref": credential, "schedule_minutes": 0}))
	w.PatchServer("crm", rig.Object{"trust_state": "approved", "vault_secret": "crm"})
	w.PatchTool("crm.select_project", rig.Object{"privilege_class": "write"})
	w.key = sessionKey(w.Rig)
	return w
}

func sessionKey(r *rig.Rig) string {
	return r.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret
}

// runTool answers with the project that is selected. select_project selects staging.
func (w *sessionWorld) runTool(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if call.Params.Name == "select_project" {
		w.selected[call.Session.ID()] = "staging"
	}
	project, ok := w.selected[call.Session.ID()]
	if !ok {
		project = "default"
	}
	if call.Params.Name == "update_record" {
		w.updated = append(w.updated, project)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: project}}}, nil
}

func (w *sessionWorld) updates() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.updated)
}

func (w *sessionWorld) openAtServer() int { return len(slices.Collect(w.crm.SDK.Sessions())) }

func (w *sessionWorld) restartServer() {
	for session := range w.crm.SDK.Sessions() {
		rig.Equal(w.T, "closing a session", session.Close(), nil)
	}
}

func (w *sessionWorld) sweepAfter(d time.Duration) {
	w.Advance(d)
	rig.Equal(w.T, "the sweep", w.Jobs.Discovery.Handle(w.T.Context(), jobs.Job{Kind: jobs.Sweep}), nil)
}

// sessionLosses are the ways in which a server's sessions are lost.
var sessionLosses = map[string]func(*sessionWorld){
	"restart": (*sessionWorld).restartServer,
	"idle":    func(w *sessionWorld) { w.sweepAfter(conversation.IdleTimeout) },
	"404 after the ping": func(w *sessionWorld) {
		w.restartServer()
		w.crm.On("ping", func(out http.ResponseWriter, req rig.Request) { req.Respond(out, "{}") })
	},
}

// sessionStart shakes hands at /mcp, and returns the id that it is given.
func sessionStart(r *rig.Rig, key string) string {
	r.T.Helper()
	reply := r.PostMCP(key, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":
		{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"editor","version":"1"}}}`)
	rig.Contains(r.T, "the handshake", reply.Body, `"serverInfo"`)
	return reply.Header.Get(sessionHeader)
}

// sessionCall calls a tool at /mcp. It returns the call's status and the result's texts, or else the HTTP error.
func sessionCall(r *rig.Rig, key, tool, arguments string, headers ...string) string {
	r.T.Helper()
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`
	return sessionResult(r.T, r.PostMCP(key, "/mcp", fmt.Sprintf(request, tool, arguments), headers...))
}

func sessionResult(t testing.TB, reply *rig.Reply) string {
	t.Helper()
	if reply.Error != nil {
		return fmt.Sprint(reply.Status, " ", reply.Error.Code)
	}
	result := rig.Decode[struct{ Result rig.MCPReply }](t, reply.Body[strings.Index(reply.Body, "{"):]).Result
	parts := []string{result.Meta.Action.Status}
	for _, block := range result.Content {
		parts = append(parts, block.Text)
	}
	return strings.Join(parts, " ")
}

func (w *sessionWorld) call(tool string, headers ...string) string {
	w.T.Helper()
	return sessionCall(w.Rig, w.key, "crm."+tool, "{}", headers...)
}

// selectAtMCP returns the header of a new client that has selected staging.
func (w *sessionWorld) selectAtMCP() []string {
	w.T.Helper()
	client := []string{sessionHeader, sessionStart(w.Rig, w.key)}
	rig.Equal(w.T, "the selection", w.call("select_project", client...), "ok staging")
	return client
}

func TestAnMCPClientKeepsItsSessionAndSharesItWithNobody(t *testing.T) {
	w := newSessionWorld(t)
	client := w.selectAtMCP()
	w.Restart()

	rig.Equal(t, "on another instance", w.call("update_record", client...), "ok staging")
	rig.Equal(t, "another client", w.call("get_project", sessionHeader, sessionStart(w.Rig, w.key)), "ok default")
	rig.Equal(t, "without an id", w.call("select_project")+", "+w.call("get_project"), "ok staging, ok default")
	rig.Equal(t, "sessions open", w.openAtServer(), 2)

	before, other := len(w.crm.Requests()), sessionKey(w.Rig)
	rig.Equal(t, "another key", sessionCall(w.Rig, other, "crm.get_project", "{}", client...), "404 session_not_found")
	w.Do(http.MethodDelete, "/mcp", other, nil, client...).Fails(http.StatusNotFound, "session_not_found")
	rig.Equal(t, "an id that was never issued", w.call("get_project", sessionHeader, "made-up"), "404 session_not_found")
	rig.Equal(t, "requests for those", len(w.crm.Requests()), before)
	rig.Equal(t, "its own key again", w.call("get_project", client...), "ok staging")
	rig.Lacks(t, "the tables", w.Storage.Written(), sessionToken, client[1])
}

func TestDeleteEndsAnMCPSession(t *testing.T) {
	w := newSessionWorld(t)
	client := w.selectAtMCP()
	named := []string{conversation.Header, "work"}
	w.call("select_project", slices.Concat(client, named)...)
	w.Restart()

	rig.Equal(t, "without an id", w.Do(http.MethodDelete, "/mcp", w.key, nil).Status, http.StatusBadRequest)
	rig.Equal(t, "status", w.Do(http.MethodDelete, "/mcp", w.key, nil, client...).Status, http.StatusNoContent)

	rig.Equal(t, "sessions open", w.openAtServer(), 1)
	rig.Equal(t, "a later call", w.call("get_project", client...), "404 session_not_found")
	w.Do(http.MethodDelete, "/mcp", w.key, nil, client...).Fails(http.StatusNotFound, "session_not_found")
	rig.Equal(t, "the named conversation", w.call("get_project", named...), "ok staging")
}

func TestANamedConversationHasSessionsAtMCP(t *testing.T) {
	w := newSessionWorld(t)
	named := []string{conversation.Header, "work"}
	modern := w.PostMCP(w.key, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{
		"name":"crm.select_project","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",
		"io.modelcontextprotocol/clientInfo":{"name":"editor","version":"1"},
		"io.modelcontextprotocol/clientCapabilities":{}}}}`,
		append(named, "Mcp-Protocol-Version", "2026-07-28",
			"Mcp-Method", "tools/call", "Mcp-Name", "crm.select_project")...)
	rig.Equal(t, "the selection", sessionResult(t, modern), "ok staging")
	rig.Equal(t, "an id without a handshake", modern.Header.Get(sessionHeader), "")

	withID := append(named, sessionHeader, sessionStart(w.Rig, w.key))
	rig.Equal(t, "the name with an id", w.call("get_project", withID...), "ok staging")
	rig.Equal(t, "another name", w.call("get_project", conversation.Header, "play"), "ok default")
	rig.Equal(t, "another key", sessionCall(w.Rig, sessionKey(w.Rig), "crm.get_project", "{}", named...), "ok default")
}

func TestAnMCPClientIsToldOnceOfALostSession(t *testing.T) {
	t.Parallel()
	for name, lose := range sessionLosses {
		t.Run(name, func(t *testing.T) {
			w := newSessionWorld(t)
			reader, writer := w.selectAtMCP(), w.selectAtMCP()
			lose(w)
			rig.Equal(t, "sessions open", w.openAtServer(), 0)

			rig.Contains(t, "a read", w.call("get_project", reader...), "ok default [", sessionNote)
			rig.Equal(t, "the next read", w.call("get_project", reader...), "ok default")

			rig.Contains(t, "a write", w.call("update_record", writer...), "error "+sessionRefusal)
			rig.Equal(t, "selecting again", w.call("select_project", writer...), "ok staging")
			rig.Equal(t, "the write again", w.call("update_record", writer...), "ok staging")
			rig.Equal(t, "updates", w.updates(), []string{"staging"})
			rig.Equal(t, "sessions open at the end", w.openAtServer(), 2)
		})
	}
}

func TestASessionSurvivesItsServersOutage(t *testing.T) {
	w := newSessionWorld(t)
	client := w.selectAtMCP()
	w.crm.Intercept(func(out http.ResponseWriter, _ rig.Request) bool {
		out.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	rig.Contains(t, "during it", w.call("update_record", client...), "error ", "503")
	w.crm.Intercept(nil)
	rig.Equal(t, "after it", w.call("update_record", client...), "ok staging")
}

func TestABalancersCookiesStayWithTheirSession(t *testing.T) {
	w := newSessionWorld(t)
	var handshakes atomic.Int32
	w.crm.Intercept(func(out http.ResponseWriter, req rig.Request) bool {
		switch req.Method {
		case "initialize":
			out.Header().Add("Set-Cookie", fmt.Sprintf("node=%d; Path=/", handshakes.Add(1)))
		case "tools/call":
			out.Header().Add("Set-Cookie", "last="+req.Params.Name)
		}
		return false
	})
	cookiesDuring := func(f func()) (seen []string) {
		before := len(w.crm.Requests())
		f()
		for _, req := range w.crm.Requests()[before:] {
			seen = append(seen, strings.TrimSpace(req.Method+" "+req.HTTP.Header.Get("Cookie")))
		}
		return seen
	}
	client := w.selectAtMCP()
	w.Restart()

	rig.Equal(t, "on another instance", cookiesDuring(func() { w.call("get_project", client...) }),
		[]string{"ping last=select_project; node=1", "tools/call last=select_project; node=1"})
	rig.Equal(t, "in another session", cookiesDuring(func() { w.call("get_project") }), []string{
		"initialize", "notifications/initialized node=2", "tools/call node=2", "DELETE last=get_project; node=2",
	})
	rig.Equal(t, "in the sweep", cookiesDuring(func() { w.sweepAfter(conversation.IdleTimeout) }),
		[]string{"DELETE last=get_project; node=1"})
}

func TestAServerWithoutSessionsCostsNoWrite(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Revision: "2025-11-25"}, rig.Helpdesk()...)
	desk.Intercept(func(out http.ResponseWriter, req rig.Request) bool {
		out.Header().Set("Set-Cookie", "node=1")
		if req.Method == "initialize" { // Without the session id that the SDK may give even so.
			req.Respond(out, `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`)
		}
		return req.Method == "initialize"
	})
	r.Discover(r.Integrate(desk))
	r.PatchServer("desk", rig.Object{"trust_state": "approved"})
	key := sessionKey(r)

	got := sessionCall(r, key, "desk.get_ticket", `{"id":"1"}`, sessionHeader, sessionStart(r, key))

	rig.Contains(t, "the call", got, "ok Priya")
	rig.Lacks(t, "the tables", r.Storage.Written(), "sessiondue#", `"last_used"`, "node=1")
}

func TestAnMCPClientIsToldOfASessionThatWasNotStored(t *testing.T) {
	w := newSessionWorld(t)
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Touches("sessiondue") {
			return context.DeadlineExceeded
		}
		return do()
	})
	got := w.call("select_project", conversation.Header, "work")
	rig.Contains(t, "the result", got, "ok staging [", "could not store")
	rig.Equal(t, "sessions open", w.openAtServer(), 0)
}

// A sessionChat is a conversation in chat, whose app echoes each reply.
type sessionChat struct {
	*sessionWorld
	request rig.Object
	reply   *rig.Reply
}

// selectInChat returns a conversation whose first turn has selected staging.
func (w *sessionWorld) selectInChat(entry ...rig.Object) *sessionChat {
	w.T.Helper()
	usual := rig.Object{"vault_secret": "crm", "require_approval": "never"}
	c := &sessionChat{sessionWorld: w, request: rig.Ask("Use staging.", w.crm.Entry(usual).With(entry...))}
	w.modelCalls("select_project")
	c.reply = w.Chat(c.request).OK()
	rig.Equal(w.T, "the selection", c.reply.Outcomes(), []string{"select_project ok"})
	return c
}

// modelCalls has the model's next answers call the tools that each round names. Then it answers in words.
func (w *sessionWorld) modelCalls(rounds ...string) {
	var asked atomic.Int32
	w.Model.Script(func(rig.Prompt) rig.Say {
		round := int(asked.Add(1)) - 1
		if round >= len(rounds) {
			return rig.Say{Text: "Done."}
		}
		var say rig.Say
		for tool := range strings.FieldsSeq(rounds[round]) {
			say.Calls = append(say.Calls, rig.Call{Name: "crm__" + tool, Arguments: "{}"})
		}
		return say
	})
}

// send goes on with a message, and returns the outcomes of the reply.
func (c *sessionChat) send(message rig.Object) []string {
	c.T.Helper()
	c.request = c.request.Then(c.reply.Message(), message)
	c.reply = c.Chat(c.request).OK()
	return c.reply.Outcomes()
}

func (c *sessionChat) turn(rounds ...string) []string {
	c.T.Helper()
	c.modelCalls(rounds...)
	return c.send(rig.User("Go on."))
}

func (c *sessionChat) answer(yes bool) []string {
	c.T.Helper()
	return c.send(rig.Approve(c.reply.Paused(1)[0].ID, yes))
}

func (c *sessionChat) lastResult() string {
	results := c.Model.Last().Results()
	return results[len(results)-1]
}

var sessionAskBeforeUpdates = rig.Object{"require_approval": []string{"update_record"}}

func TestAChatKeepsItsSessionAndSharesItWithNobody(t *testing.T) {
	w := newSessionWorld(t)
	chat := w.selectInChat()
	w.Restart()
	chat.turn()
	chat.turn("update_record")
	w.modelCalls("update_record")
	w.Chat(rig.Ask("Update it.", w.crm.Entry(rig.Object{"vault_secret": "crm", "require_approval": "never"}))).OK()

	rig.Equal(t, "updates", w.updates(), []string{"staging", "default"})
	rig.Equal(t, "warnings", chat.reply.WarningCodes(), nil)
	rig.Lacks(t, "the tables", w.Storage.Written(), sessionToken)
}

func TestNoWriteOfTheRoundThatFindsALossIsMade(t *testing.T) {
	t.Parallel()
	for name, lose := range sessionLosses {
		t.Run(name, func(t *testing.T) {
			w := newSessionWorld(t)
			chat := w.selectInChat()
			lose(w)
			chat.turn() // It calls nothing, so nobody is told.

			outcomes := chat.turn("get_project update_record update_record", "select_project update_record")

			rig.Equal(t, "outcomes", outcomes, []string{
				"get_project ok", "update_record error", "update_record error", "select_project ok", "update_record ok",
			})
			rig.Equal(t, "warnings", chat.reply.WarningCodes(), []string{"session_lost"})
			rig.Equal(t, "calls counted", chat.reply.Usage.ServerToolUse["mcp_calls"], 3)
			results := w.Model.Last().Results()
			results = results[len(results)-5:]
			rig.Contains(t, "the read", results[0], "default\n[", sessionNote)
			rig.Contains(t, "the second write", results[2], sessionRefusal)
			rig.Equal(t, "the next round", results[3:], []string{"staging", "staging"})
			rig.Equal(t, "the next turn", chat.turn("update_record"), []string{"update_record ok"})
			rig.Equal(t, "updates", w.updates(), []string{"staging", "staging"})
		})
	}
}

func TestALossLastsAcrossAPauseInItsRound(t *testing.T) {
	t.Parallel()
	for approve, want := range map[bool]string{true: "update_record error", false: "update_record denied"} {
		t.Run(fmt.Sprint("approved ", approve), func(t *testing.T) {
			w := newSessionWorld(t)
			chat := w.selectInChat(sessionAskBeforeUpdates)
			w.restartServer()
			rig.Equal(t, "before the pause", chat.turn("get_project update_record", "select_project"),
				[]string{"get_project ok"})
			w.Restart()

			outcomes := chat.answer(approve)

			rig.Contains(t, "the write", outcomes[0], want)
			rig.Equal(t, "the next round", outcomes[1:], []string{"select_project ok"})
			rig.Equal(t, "updates", w.updates(), nil)
		})
	}
}

func TestALossOutlastsARequestThatFailsAfterTellingOfIt(t *testing.T) {
	w := newSessionWorld(t)
	chat := w.selectInChat()
	w.restartServer()
	var asked atomic.Int32
	w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
		if asked.Add(1) > 1 {
			rig.Refuse(out, p, http.StatusInternalServerError, "down")
			return
		}
		rig.Use("crm__get_project", "{}").Write(out, p)
	})
	failed := w.Chat(chat.request.Then(chat.reply.Message(), rig.User("Go on.")))
	rig.Equal(t, "the request failed", failed.Error != nil, true)

	rig.Equal(t, "the retry", chat.turn("update_record"), []string{"update_record error"})
	rig.Contains(t, "its result", chat.lastResult(), sessionRefusal)
}

func TestAShortenedResultStillTellsOfALoss(t *testing.T) {
	w := newSessionWorld(t)
	chat := w.selectInChat()
	w.Set(api.SettingsPatch{MaxResultChars: new(3)})
	w.restartServer()
	chat.turn("get_project")
	rig.Contains(t, "the result", chat.lastResult(), "Truncated", sessionNote)
}

func TestASessionStaysOpenWhileAPauseWaits(t *testing.T) {
	w := newSessionWorld(t)
	chat := w.selectInChat(sessionAskBeforeUpdates)
	chat.turn("update_record")
	w.sweepAfter(20 * time.Hour)

	rig.Equal(t, "outcomes", chat.answer(true), []string{"update_record ok"})
	rig.Equal(t, "updates", w.updates(), []string{"staging"})
	w.sweepAfter(conversation.IdleTimeout)
	rig.Equal(t, "sessions open once it is idle", w.openAtServer(), 0)
}

func TestASessionCostsAChatNoRoundTrip(t *testing.T) {
	w := newSessionWorld(t)
	w.StopClock()
	chat := w.selectInChat()
	first := rig.Ask("Which project?", w.crm.Entry(rig.Object{"vault_secret": "crm"}))
	later := chat.request.Then(chat.reply.Message(), rig.User("Which project?"))
	trips := func(want int, request rig.Object) int {
		return w.Storage.TripsInSequence(want, func() {
			w.modelCalls("get_project")
			rig.Equal(t, "outcomes", w.Chat(request).OK().Outcomes(), []string{"get_project ok"})
		})
	}
	rig.Equal(t, "a first turn", trips(6, first), 6)
	w.Advance(2 * time.Minute) // The session's time of last use is now stale.
	rig.Equal(t, "a later turn", trips(7, later), 7)
}

func TestARegeneratedTurnIsToldOfALossAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range sessionLosses {
		t.Run(name, func(t *testing.T) {
			w := newSessionWorld(t)
			chat := w.selectInChat()
			again := *chat
			lose(w)
			rig.Equal(t, "the first time", chat.turn("update_record"), []string{"update_record error"})

			rig.Equal(t, "the second time", again.turn("update_record"), []string{"update_record error"})

			rig.Equal(t, "once told", again.turn("select_project update_record"), []string{"select_project ok", "update_record ok"})
			rig.Equal(t, "updates", w.updates(), []string{"staging"})
		})
	}
}

func TestASecondAccountAtAServerDoesNotTakeTheFirstsSession(t *testing.T) {
	w := newSessionWorld(t)
	account := func(name string) rig.Object {
		return w.crm.Entry(rig.Object{"name": name, "authorization_token": sessionToken, "require_approval": "never"})
	}
	ask := func(call string, servers ...rig.Object) {
		w.Model.Plays(rig.Use(call, `{"name":"staging"}`))
		w.Chat(rig.Ask("Go.", servers...).With(rig.Object{"user": "amy"}), "Toolgate-Conversation", "one").OK()
	}
	ask("work__select_project", account("work"))

	ask("work__update_record", account("work"), account("personal"))

	rig.Equal(t, "updates", w.updates(), []string{"staging"})
}
