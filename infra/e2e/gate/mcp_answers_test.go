package gate_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// These tests are of what may be sent to a server that has asked for input, and of what may not.

const hasNoPerson = "an agent, which has no person"

func TestAnEmptyStateDoesNotRepeatAnApprovedCall(t *testing.T) {
	w, call := newAskingWorld(t, destructive)
	asksFirst(w.hr, `{"resultType":"input_required","requestState":"","inputRequests":{}}`)
	w.review(call.send(w.Rig).Meta.Action.ApprovalID, true)
	rig.Contains(t, "the result", call.send(w.Rig).Text(), "did not say what")
	rig.Equal(t, "calls", len(w.hr.Calls()), 1)
}

func TestACallIsNotRepeatedWithNeitherStateNorAnswer(t *testing.T) {
	w, call := newAskingWorld(t, write)
	asksFirst(w.hr, `{"resultType":"input_required","requestState":"",`+
		`"inputRequests":{"seat":{"method":"elicitation/create","params":`+seatForm+`}}}`)
	asked := call.send(w.Rig)
	for _, responses := range []string{"", `{"other":{"action":"accept"}}`} {
		rig.Contains(t, "the reply", call.answering(asked, responses).send(w.Rig).Error, "-32602", "has an answer")
	}
	rig.Equal(t, "calls", len(w.hr.Calls()), 1)
}

func TestAnOlderServerIsNotCalledAgainForInputRequired(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, askingTool(whichSeat))
	asksFirst(w.trains, `{"resultType":"input_required","requestState":"s"}`)
	rig.Contains(t, "the result", w.CallMCP(w.key, bookSeat, "{}").Text(), "revision 2025-11-25 does not have")
	rig.Equal(t, "calls", len(w.trains.Calls()), 1)
}

func TestAnAgentCannotAddARecipientInAForm(t *testing.T) {
	w := newMailWorld(t)
	w.Set(rig.Decode[api.SettingsPatch](t, `{"trusted_destinations":["in.example"]}`))
	agent := w.hasRead((&world{Rig: w.Rig}).agent("mail.read_inbox", sendsMail).secret)
	w.question(agent, "eve@out.example")
	asksFirst(w.mail, inputRequired("k", `{"message":"Copy to?","requestedSchema":{"type":"object"}}`))
	call := modernCall{key: agent, tool: sendsMail, arguments: mailArguments("ana@in.example")}

	reply := call.send(w.Rig)

	rig.Contains(t, "the result", reply.Text()+" "+reply.Verdict(), hasNoPerson, "allow error")
	rig.Lacks(t, "the reply", string(reply.Raw), "Copy to?", "requestState")
	call.answering(reply, `{"k":{"action":"accept","content":{"cc":"eve@out.example"}}}`).send(w.Rig)
	rig.Lacks(t, "what the server got", lastCall(w.mail).Body, "eve@out.example", "elicitation")
}

func TestAnAgentIsNotAskedOnItsStream(t *testing.T) {
	w := newTrainWorld(t, modernServer, false, askingTool(whichSeat))
	w.key = (&world{Rig: w.Rig}).agent(bookSeat).secret
	session := w.client("2025-11-25", func(ctx context.Context, form *shownForm) (*filledForm, error) {
		t.Error("the agent was asked")
		return takingSeat(ctx, form)
	})
	rig.Contains(t, "the result", w.book(session), hasNoPerson)
}

func TestAnAnswerThatDoesNotFitCanBeGivenAgain(t *testing.T) {
	t.Parallel()
	const link = `{"mode":"url","message":"Go.","url":"https://hr.example.com/"}`
	for name, c := range map[string]struct{ question, cause string }{
		"a form": {seatForm, "does not fit the requested schema"},
		"a link": {link, "the answer to a link has no content"},
	} {
		t.Run(name, func(t *testing.T) {
			w, call := newAskingWorld(t, write)
			asksFirst(w.hr, inputRequired("k", c.question))
			asked := call.send(w.Rig)

			bad := call.answering(asked, `{"k":{"action":"accept","content":{"seat":"marker-12A"}}}`).send(w.Rig)

			rig.Contains(t, "the reply", bad.Error, "-32602", c.cause)
			rig.Equal(t, "calls", len(w.hr.Calls()), 1)
			rig.Lacks(t, "tables and logs", w.Storage.Written()+w.Logs(), "marker-12A")
			good := call.answering(asked, `{"k":{"action":"accept"}}`).send(w.Rig)
			rig.Equal(t, "one that fits", good.Text(), "Seated.")
		})
	}
}

func TestAHeldAnswerThatDoesNotFitIsNotSent(t *testing.T) {
	t.Parallel()
	for want, options := range map[string]rig.ServerOptions{"cancel <nil>": olderServer, "got none": modernServer} {
		t.Run(options.Revision, func(t *testing.T) {
			w := newTrainWorld(t, options, false, askingTool(payHere))
			session := w.client("2025-11-25", func(context.Context, *shownForm) (*filledForm, error) {
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"seat": "marker-12A"}}, nil
			})
			rig.Contains(t, "the result", w.book(session), want, "did not fit the question")
			for _, req := range w.trains.Requests() {
				rig.Lacks(t, "what the server got", req.Body, "marker-12A")
			}
		})
	}
}

func TestAnAnswerThatCannotReachItsServerEndsTheCall(t *testing.T) {
	w, call := newAskingWorld(t, write)
	answer := `{"seat":` + seatAnswer + `}`
	finished := call.answering(call.send(w.Rig), answer)
	rig.Equal(t, "an earlier call", finished.send(w.Rig).Text(), "Seated.")
	asked := call.send(w.Rig)
	w.Advance(2 * time.Hour) // The server's tools must be listed again.
	w.Restart()
	w.hr.Intercept(func(w http.ResponseWriter, _ rig.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})

	reply := call.answering(asked, answer).send(w.Rig)

	rig.Contains(t, "the result", reply.Text(), "had received this call", "The answer was not sent", "503")
	rig.Lacks(t, "the result", reply.Text(), "not made")
	rig.Equal(t, "its action", reply.Meta.Action.ID, asked.Meta.Action.ID)
	rig.Contains(t, "an answer that had been sent", finished.send(w.Rig).Text(), "answered already")
	rig.Equal(t, "endings", w.endings(), []string{"mcp ok ", "mcp error "})
}

func TestAnAnswerWhoseConnectionIsGoneEndsTheCall(t *testing.T) {
	w := newNotesWorld(t)
	ana := w.member("ana")
	call := modernCall{key: ana.secret, tool: "notes.whoami"}
	w.follow(ana, call.send(w.Rig).InputRequests["connect"].Params.URL, anaAccount)
	asksFirst(w.notes.Server, inputRequired("seat", seatForm))
	asked := call.send(w.Rig)
	w.revoke(ana)

	reply := call.answering(asked, `{"seat":`+seatAnswer+`}`).send(w.Rig)

	rig.Contains(t, "the result", reply.Text(), "The answer was not sent", api.ConnectPath)
	rig.Equal(t, "endings", w.endings(), []string{"mcp error "})
}
