package gate_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// These tests are of a server's questions, where it or the client speaks a revision before 2026-07-28.

const bookSeat = "trains.get_seat"

var (
	olderServer  = rig.ServerOptions{Revision: "2025-11-25", Stateful: true}
	modernServer = rig.ServerOptions{Revision: "2026-07-28"}

	whichSeat = &mcp.ElicitParams{Message: "Which seat?", RequestedSchema: rig.Object{
		"type": "object", "properties": rig.Object{"seat": rig.Object{"type": "string"}},
	}}
	payHere = &mcp.ElicitParams{
		Mode: "url", Message: "Pay here.", URL: "https://trains.example.com/pay", ElicitationID: "p",
	}
)

type (
	shownForm  = mcp.ElicitRequest
	filledForm = mcp.ElicitResult
	toolCall   = mcp.CallToolRequest
	toolResult = mcp.CallToolResult
)

// A trainWorld has a server with one tool, and two instances.
type trainWorld struct {
	*rig.Rig
	trains *rig.Server
	key    string
	hosts  [2]string
}

func newTrainWorld(t *testing.T, options rig.ServerOptions, tunnelled bool, tool mcp.ToolHandler) *trainWorld {
	t.Parallel()
	w := &trainWorld{Rig: rig.New(t)}
	w.hosts[0] = strings.TrimPrefix(w.URL, "http://")
	w.Restart()
	w.hosts[1] = strings.TrimPrefix(w.URL, "http://")
	w.trains = w.NewServer("trains", options)
	definition := &mcp.Tool{Name: "get_seat", Description: "Get a seat.", InputSchema: rig.Object{"type": "object"}}
	w.trains.SDK.AddTool(definition, tool)
	if tunnelled {
		w.NewTunnel("office").Serve(w.trains)
	}
	w.Discover(w.Integrate(w.trains))
	w.PatchServer("trains", rig.Object{"trust_state": "approved"})
	w.key = w.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret
	return w
}

// askingTool asks in whichever way its server's revision does, and says what it was told.
func askingTool(question *mcp.ElicitParams) mcp.ToolHandler {
	return func(_ context.Context, call *toolCall) (*toolResult, error) {
		answer, answered := call.Params.InputResponses["q"].(*mcp.ElicitResult)
		if !answered {
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": question}}, nil
		}
		text := fmt.Sprint(answer.Action, " ", answer.Content["seat"])
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
}

type traveller func(context.Context, *shownForm) (*filledForm, error)

func takingSeat(_ context.Context, form *shownForm) (*filledForm, error) {
	if form.Params.Mode == "url" {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"seat": "marker-12A"}}, nil
}

// client connects the official client, which sends each request to the other instance.
// With no user it declares nothing.
func (w *trainWorld) client(revision string, user traveller) *mcp.ClientSession {
	w.T.Helper()
	return w.clientIn("", revision, user)
}

// inConversation names a conversation in every request, unless its name is "".
type inConversation struct {
	name string
	next http.RoundTripper
}

func (c inConversation) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.name != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Toolgate-Conversation", c.name)
	}
	return c.next.RoundTrip(r)
}

// clientIn is client for a named conversation.
func (w *trainWorld) clientIn(conversation, revision string, user traveller) *mcp.ClientSession {
	w.T.Helper()
	options := &mcp.ClientOptions{}
	if user != nil {
		options.ElicitationHandler = user
		options.Capabilities = &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{},
		}}
	}
	transport := &mcp.StreamableClientTransport{
		Endpoint: w.URL + "/mcp", DisableStandaloneSSE: true,
		HTTPClient: &http.Client{
			Transport: inConversation{conversation, &alternating{key: withKey(w.key), hosts: w.hosts}},
		},
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "editor", Version: "1"}, options)
	pinned := &mcp.ClientSessionOptions{ProtocolVersion: revision}
	session := rig.Must(client.Connect(w.T.Context(), transport, pinned))(w.T)
	check.Cleanup(w.T, func() { _ = session.Close() })
	return session
}

// book returns every text of the call's result.
func (w *trainWorld) book(session *mcp.ClientSession) string {
	w.T.Helper()
	var texts []string
	for _, block := range rig.Must(session.CallTool(w.T.Context(), &mcp.CallToolParams{Name: bookSeat}))(w.T).Content {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, " | ")
}

func (w *trainWorld) statuses() (statuses []string) {
	for _, action := range rig.All[api.Action](w.Rig, "/actions") {
		statuses = append(statuses, action.Status)
	}
	return statuses
}

func TestAServersQuestionReachesTheClient(t *testing.T) {
	t.Parallel()
	results := map[*mcp.ElicitParams]string{whichSeat: "accept marker-12A", payHere: "accept <nil>"}
	for _, c := range []struct {
		client string
		server rig.ServerOptions
	}{
		{"2025-06-18", olderServer}, {"2025-11-25", olderServer},
		{"2025-11-25", modernServer}, {"2026-07-28", modernServer},
	} {
		for question, want := range results {
			for _, tunnelled := range []bool{false, true} {
				if c.client == "2025-06-18" && (question == payHere || tunnelled) {
					continue
				}
				name := fmt.Sprint(c.client, " ", c.server.Revision, " ", question.Mode, " ", tunnelled)
				t.Run(name, func(t *testing.T) {
					w := newTrainWorld(t, c.server, tunnelled, askingTool(question))
					asked := make(chan *mcp.ElicitParams, 10)
					session := w.client(c.client, func(ctx context.Context, form *shownForm) (*filledForm, error) {
						asked <- form.Params
						return takingSeat(ctx, form)
					})

					rig.Equal(t, "the result", w.book(session), want)

					shown := <-asked
					rig.Contains(t, "the question", shown.Message, `The server "trains" asks`, "> "+question.Message)
					rig.Equal(t, "its link", shown.URL, question.URL)
					rig.Equal(t, "actions", w.statuses(), []string{"ok"})
					rig.Equal(t, "evidence of the answer", len(w.Evidence("action.continued")), 1)
					rig.Lacks(t, "tables and logs", w.Storage.Written()+w.Logs(), "marker-12A")
				})
			}
		}
	}
}

func TestAnOlderServerIsDeclinedForAClientThatCannotAnswer(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, askingTool(whichSeat))
	const shared = "trip" // This conversation's session declares elicitation, for the client that opens it.
	rig.Equal(t, "one that can answer", w.book(w.clientIn(shared, "2025-11-25", takingSeat)), "accept marker-12A")
	rig.Contains(t, "a modern client", w.book(w.clientIn(shared, "2026-07-28", takingSeat)),
		"decline <nil> | [The server asked", "before revision 2026-07-28")
	rig.Contains(t, "one without the capability", w.book(w.clientIn(shared, "2025-11-25", nil)),
		"decline <nil> | [The server asked", "cannot show a question in form mode")
}

func TestAPersonsTimeIsNotTheServers(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, askingTool(whichSeat))
	rig.WithLongerWaits(time.Second, func(timeout time.Duration) bool {
		w.Set(api.SettingsPatch{CallTimeoutSeconds: new(int(timeout.Seconds()))})
		return w.book(w.client("2025-11-25", func(ctx context.Context, form *shownForm) (*filledForm, error) {
			time.Sleep(timeout + timeout/4)
			return takingSeat(ctx, form)
		})) == "accept marker-12A"
	})
	rig.Equal(t, "the last call", w.statuses()[0], "ok")
}

func TestAServerThatHasItsAnswerIsStillTimed(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, func(ctx context.Context, call *toolCall) (*toolResult, error) {
		_, _ = call.Session.Elicit(ctx, whichSeat)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	w.Set(api.SettingsPatch{CallTimeoutSeconds: new(1)})
	rig.Contains(t, "the result", w.book(w.client("2025-11-25", takingSeat)), "did not answer in time")
}

func TestABlockStopsAnAnswerToAHeldCall(t *testing.T) {
	t.Parallel()
	for status, options := range map[string]rig.ServerOptions{"unknown": olderServer, "error": modernServer} {
		t.Run(options.Revision, func(t *testing.T) {
			w := newTrainWorld(t, options, false, askingTool(whichSeat))
			session := w.client("2025-11-25", func(ctx context.Context, form *shownForm) (*filledForm, error) {
				w.PatchTool(bookSeat, rig.Object{"blocked": true})
				return takingSeat(ctx, form)
			})
			rig.Contains(t, "the result", w.book(session), "CONTAINED")
			rig.Equal(t, "actions", w.statuses(), []string{status})
			for _, req := range w.trains.Requests() {
				rig.Lacks(t, "what the server got", req.Body, "marker-12A")
			}
		})
	}
}

func TestAHeldQuestionThatNobodyAnswers(t *testing.T) {
	t.Parallel()
	for want, options := range map[string]rig.ServerOptions{"cancel <nil>": olderServer, "got none": modernServer} {
		t.Run(options.Revision, func(t *testing.T) {
			w := newTrainWorld(t, options, false, askingTool(whichSeat))
			session := w.client("2025-11-25", func(ctx context.Context, _ *shownForm) (*filledForm, error) {
				for { // The call may not have begun to wait yet.
					w.Advance(4 * time.Minute)
					select {
					case <-ctx.Done(): // The gateway has closed the form.
						return nil, ctx.Err()
					case <-time.After(2 * time.Second):
					}
				}
			})
			rig.Contains(t, "the result", w.book(session), want, "nobody answered in time")
		})
	}
}

func TestAServerCanWithdrawItsQuestion(t *testing.T) {
	shown, closed := make(chan struct{}), make(chan struct{})
	w := newTrainWorld(t, olderServer, false, func(ctx context.Context, call *toolCall) (*toolResult, error) {
		asking, withdraw := context.WithCancel(ctx)
		go func() { <-shown; withdraw() }()
		_, _ = call.Session.Elicit(asking, whichSeat)
		<-closed
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Any seat, then."}}}, nil
	})
	session := w.client("2025-11-25", func(ctx context.Context, _ *shownForm) (*filledForm, error) {
		close(shown)
		<-ctx.Done()
		close(closed)
		return nil, ctx.Err()
	})
	rig.Contains(t, "the result", w.book(session), "Any seat, then.", "did not wait for the answer")
}

func TestAServerThatWantsALinkOpenedFirst(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, func(context.Context, *toolCall) (*toolResult, error) {
		local := &mcp.ElicitParams{Mode: "url", Message: "Or here.", URL: "file:///etc/passwd", ElicitationID: "f"}
		return nil, mcp.URLElicitationRequiredError([]*mcp.ElicitParams{payHere, local})
	})
	const label = `The server \"trains\" asks`

	_, err := w.client("2025-11-25", takingSeat).CallTool(t.Context(), &mcp.CallToolParams{Name: bookSeat})
	refusal, _ := errors.AsType[*jsonrpc.Error](err)
	rig.Equal(t, "an older client's error", refusal.Code, mcp.CodeURLElicitationRequired)
	rig.Contains(t, "its data", string(refusal.Data), label, payHere.URL)

	call := modernCall{key: w.key, tool: bookSeat}
	asked := call.send(w.Rig)
	rig.Contains(t, "a modern client's result", string(asked.Raw), "input_required", label, payHere.URL)
	again := call.answering(asked, `{"server:link-1":{"action":"accept"}}`).send(w.Rig)
	rig.Contains(t, "its repeat", again.Text(), "open a link first", payHere.URL)

	plain := w.CallMCP(w.key, bookSeat, "{}")
	rig.Contains(t, "any other's result", string(plain.Raw), label, payHere.URL)
	rig.Lacks(t, "all three", string(refusal.Data)+refusal.Message+string(asked.Raw)+string(plain.Raw), "file:")
}
