package gate_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// alternating sends each request to the other of two instances than the one before.
type alternating struct {
	key   withKey
	hosts [2]string
	sent  atomic.Int64
}

func (a *alternating) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = a.hosts[a.sent.Add(1)%2]
	r.Host = r.URL.Host
	return a.key.RoundTrip(r)
}

// A formWorld is a mailWorld with two instances.
type formWorld struct {
	mailWorld
	hosts [2]string
}

func newFormWorld(t *testing.T) formWorld {
	w := formWorld{mailWorld: newMailWorld(t)}
	w.hosts[0] = rig.Must(url.Parse(w.URL))(t).Host
	w.Restart()
	w.hosts[1] = rig.Must(url.Parse(w.URL))(t).Host
	return w
}

// A formUser does something with a form, and returns the action.
type formUser func(ctx context.Context, form *mcp.ElicitRequest) (string, error)

func choosing(action string) formUser {
	return func(context.Context, *mcp.ElicitRequest) (string, error) { return action, nil }
}

// editor connects the official client. With no user, it leaves a result that needs input to its caller.
func (w formWorld) editor(key, revision string, user formUser) *mcp.ClientSession {
	w.T.Helper()
	options := &mcp.ClientOptions{
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: user == nil},
		ElicitationHandler: func(ctx context.Context, form *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			action, err := user(ctx, form)
			return &mcp.ElicitResult{Action: action, Content: map[string]any{"note": "As I typed it."}}, err
		},
	}
	transport := &mcp.StreamableClientTransport{
		Endpoint: w.URL + "/mcp", DisableStandaloneSSE: true,
		HTTPClient: &http.Client{Transport: &alternating{key: withKey(key), hosts: w.hosts}},
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "editor", Version: "1"}, options)
	pinned := &mcp.ClientSessionOptions{ProtocolVersion: revision}
	session := rig.Must(client.Connect(w.T.Context(), transport, pinned))(w.T)
	check.Cleanup(w.T, func() { _ = session.Close() })
	return session
}

func mailParams(address string) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: sendsMail, Arguments: json.RawMessage(mailArguments(address))}
}

func (w formWorld) sendFrom(session *mcp.ClientSession, address string) string {
	w.T.Helper()
	return firstText(rig.Must(session.CallTool(w.T.Context(), mailParams(address)))(w.T))
}

// onlyApproval returns the one approval that a key has.
func (w formWorld) onlyApproval(key string) api.Approval {
	w.T.Helper()
	return rig.Read[api.List[api.Approval]](w.T, w.call(key, "GET /approvals?state=all", "")).Data[0]
}

func TestAUserAnswersInTheirClient(t *testing.T) {
	for _, revision := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			w := newFormWorld(t)
			for action, want := range map[string]struct {
				text, state, reason string
				mails               int
			}{
				"accept":  {"mail ran send_email", "done", "As I typed it.", 1},
				"decline": {"The caller declined", "denied", "As I typed it.", 0},
				"cancel":  {"/approvals/apr_", "pending", "", 0},
			} {
				key, address, asked := w.reader(), action+"@out.example", make(chan string, 10)
				session := w.editor(key, revision, func(_ context.Context, form *mcp.ElicitRequest) (string, error) {
					asked <- form.Params.Message
					return action, nil
				})
				rig.Contains(t, action, w.sendFrom(session, address), want.text)
				a := w.onlyApproval(key)
				rig.Equal(t, action+": the approval", []string{a.State, a.Reason}, []string{want.state, want.reason})
				rig.Equal(t, action+": mails", w.sent(address), want.mails)
				rig.Equal(t, action+": the form", <-asked, a.QuestionText())
				w.sendFrom(session, address)
				rig.Equal(t, action+": a repeat asks again", len(asked) > 0, action == "cancel")
			}
			rig.Equal(t, "answers on record", len(w.Evidence("approval.answered")), 2)

			w.reviewMail()
			key := w.reader()
			session := w.editor(key, revision, choosing("accept"))
			rig.Contains(t, "a call for both", w.sendFrom(session, "both@out.example"), "needs a reviewer's approval")
			w.decide(w.onlyApproval(key).ID, yes).OK()
			rig.Contains(t, "its repeat", w.sendFrom(session, "both@out.example"), "mail ran send_email")
		})
	}
}

func TestARequestStateIsBoundAndUsedOnce(t *testing.T) {
	w := newFormWorld(t)
	const address = "eve@out.example"
	key := w.reader()
	own, others := w.editor(key, "2026-07-28", nil), w.editor(w.reader(), "2026-07-28", nil)
	ask := func() string { return rig.Must(own.CallTool(t.Context(), mailParams(address)))(t).RequestState }
	repeat := func(session *mcp.ClientSession, address, state, action string) string {
		params := mailParams(address)
		params.RequestState = state
		params.InputResponses = mcp.InputResponseMap{"send": &mcp.ElicitResult{Action: action}}
		return firstText(rig.Must(session.CallTool(t.Context(), params))(t))
	}
	const link = "where only they can answer"
	state := ask()
	rig.Contains(t, "with no state", repeat(own, address, "", "accept"), link)
	rig.Contains(t, "from another principal", repeat(others, address, state, "accept"), link)
	rig.Contains(t, "for another call", repeat(own, "mallory@out.example", state, "accept"), link)
	rig.Contains(t, "cancelled", repeat(own, address, state, "cancel"), link)
	rig.Contains(t, "used again", repeat(own, address, state, "accept"), link)
	state = ask()
	w.Advance(time.Hour)
	rig.Contains(t, "expired", repeat(own, address, state, "accept"), link)
	rig.Equal(t, "answers on record", len(w.Evidence("approval.answered")), 0)

	rig.Contains(t, "a fresh one", repeat(own, address, ask(), "accept"), "mail ran send_email")
	rig.Equal(t, "mails", w.sent(address), 1)
}

func TestAHeldCallEndsWithoutItsForm(t *testing.T) {
	w := newFormWorld(t)
	// leaving does something else, and waits until the gateway closes the form.
	leaving := func(meanwhile func()) formUser {
		return func(ctx context.Context, _ *mcp.ElicitRequest) (string, error) {
			meanwhile()
			<-ctx.Done()
			return "", ctx.Err()
		}
	}
	key := w.reader()
	session := w.editor(key, "2025-11-25", leaving(func() { w.answer(key, w.onlyApproval(key).ID, yes).OK() }))
	rig.Contains(t, "answered through the link", w.sendFrom(session, "one@out.example"), "mail ran send_email")

	session = w.editor(w.reader(), "2025-11-25", func(context.Context, *mcp.ElicitRequest) (string, error) {
		return "accept", errors.New("there is no terminal")
	})
	rig.Contains(t, "a client that fails", w.sendFrom(session, "two@out.example"), "/approvals/apr_")

	session = w.editor(w.reader(), "2025-11-25", leaving(func() { w.Advance(time.Minute) }))
	rig.Contains(t, "time runs out", w.sendFrom(session, "two@out.example"), "/approvals/apr_")
	rig.Equal(t, "mails", w.sent("two@out.example"), 0)
}

func TestAResponseCountsOnlyInItsSessionAndEvenLate(t *testing.T) {
	w := newFormWorld(t)
	open := func(key string) string {
		const handshake = `{"jsonrpc":"2.0","id":1,"method":"initialize",` +
			`"params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}}}}`
		return w.PostMCP(key, "/mcp", handshake).Header.Get("Mcp-Session-Id")
	}
	key, other := w.reader(), w.reader()
	session := open(key)
	call := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"mail.send_email","arguments":` +
		mailArguments("eve@out.example") + `}}`
	plain := w.PostMCP(key, "/mcp", call, "Mcp-Session-Id", session, "Accept", "application/json").Body
	rig.Contains(t, "a reply that is no stream", plain, "/approvals/apr_")

	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Touches("elicitation") {
			w.Advance(time.Minute)
		}
		return do()
	})
	events := strings.Split(w.PostMCP(key, "/mcp", call, "Mcp-Session-Id", session).Body, "data: ")
	w.Storage.Around(nil)
	form, _, _ := strings.Cut(events[1], "\n")
	id := rig.Decode[struct{ ID string }](t, form).ID
	rig.Lacks(t, "what the model reads", events[len(events)-1], id)

	accept := func(key, session string) {
		response := rig.Object{"jsonrpc": "2.0", "id": id, "result": rig.Object{"action": "accept"}}
		reply := w.PostMCP(key, "/mcp", string(response.JSON()), "Mcp-Session-Id", session)
		rig.Equal(t, "the status of a response", reply.Status, http.StatusAccepted)
	}
	_, otherOrg := w.NewOrg("other")
	for _, credential := range []string{key, other, otherOrg.Key} {
		accept(credential, open(credential))
	}
	rig.Equal(t, "after responses in other sessions", w.onlyApproval(key).State, "pending")
	accept(key, session)
	rig.Equal(t, "the repeat", w.send(key, "eve@out.example").Verdict(), "allow ok")
}
