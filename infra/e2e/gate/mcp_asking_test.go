package gate_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// These tests are of a server's questions, where both it and the client speak revision 2026-07-28.

const (
	bothModes  = `{"elicitation":{"form":{},"url":{}}}`
	seatSchema = `{"type":"object","properties":{"seat":{"type":"integer","maximum":9007199254740993},` +
		`"a":{"type":"string"}}}`
	seatForm   = `{"message":"Which seat?","requestedSchema":` + seatSchema + `}`
	seatAnswer = `{"action":"accept","content":{"seat":9007199254740993,"a":"marker-answer-5d1"}}`
	theirState = `"marker-state-77e \u0041"`
	seated     = `{"content":[{"type":"text","text":"Seated."}]}`
	whoAsks    = `The server "hr-records" asks this. It is not a question from Toolgate, and approves no call.`
)

// A modernReply is the answer of /mcp to a modern client.
type modernReply struct {
	rig.MCPReply
	RequestState  string
	InputRequests map[string]struct {
		Params struct {
			Mode, Message, URL string
			RequestedSchema    json.RawMessage
		}
	}
}

// A modernCall is a tools/call of a modern client. It is written by hand, so that everything keeps its bytes.
type modernCall struct {
	key, tool, arguments string
	capabilities         string // By default, both modes.
	meta                 string // Further members, each after a comma.
	state, responses     string
	headers              []string
}

func (c modernCall) body() string {
	params := fmt.Sprintf(`"name":%q,"arguments":%s,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientCapabilities":%s%s}`,
		c.tool, cmp.Or(c.arguments, "{}"), cmp.Or(c.capabilities, bothModes), c.meta)
	if c.state != "" {
		params += fmt.Sprintf(`,"requestState":%q`, c.state)
	}
	if c.responses != "" {
		params += `,"inputResponses":` + c.responses
	}
	return `{"jsonrpc":"2.0","id":"1","method":"tools/call","params":{` + params + `}}`
}

func (c modernCall) allHeaders() []string {
	usual := []string{
		"Content-Type", "application/json",
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", c.tool,
	}
	return append(usual, c.headers...)
}

func (c modernCall) send(r *rig.Rig) (reply modernReply) {
	r.T.Helper()
	sent := strings.NewReader(c.body())
	req := rig.Must(http.NewRequestWithContext(r.T.Context(), http.MethodPost, r.URL+"/mcp", sent))(r.T)
	for header := range slices.Chunk(c.allHeaders(), 2) {
		req.Header.Set(header[0], header[1])
	}
	resp, err := (&http.Client{Transport: withKey(c.key)}).Do(req)
	if err != nil {
		r.T.Error(err)
		return reply
	}
	defer resp.Body.Close()
	body := string(rig.Must(io.ReadAll(resp.Body))(r.T))
	message := rig.Decode[struct {
		Result json.RawMessage
		Error  struct {
			Code    int
			Message string
		}
	}](r.T, body)
	if message.Result == nil {
		reply.Error = fmt.Sprint(message.Error.Code, " ", message.Error.Message)
		return reply
	}
	reply = rig.Decode[modernReply](r.T, string(message.Result))
	reply.Raw = message.Result
	return reply
}

func (c modernCall) answering(asked modernReply, responses string) modernCall {
	c.state, c.responses = asked.RequestState, responses
	return c
}

func inputRequired(key, params string) string {
	return fmt.Sprintf(`{"resultType":"input_required","requestState":%s,`+
		`"inputRequests":{%q:{"method":"elicitation/create","params":%s}}}`, theirState, key, params)
}

// asksFirst has a server give a result to a call without its state, and finish one with it.
func asksFirst(s *rig.Server, result string) {
	s.On("tools/call", func(w http.ResponseWriter, req rig.Request) {
		if strings.Contains(req.Body, `"requestState"`) {
			req.Respond(w, seated)
		} else {
			req.Respond(w, result)
		}
	})
}

func lastCall(s *rig.Server) rig.Request {
	requests := slices.DeleteFunc(s.Requests(), func(req rig.Request) bool { return req.Method != "tools/call" })
	return requests[len(requests)-1]
}

// newAskingWorld has a server that asks for a seat, and a call of it.
func newAskingWorld(t *testing.T, tool string) (*world, modernCall) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	asksFirst(w.hr, inputRequired("seat", seatForm))
	return w, modernCall{key: w.key().secret, tool: hr + "." + tool, arguments: employee}
}

func (w *world) story(action string) string {
	var kinds []string
	for _, record := range w.Evidence("action.") {
		if record.Subject == action {
			kinds = append(kinds, strings.TrimPrefix(string(record.Kind), "action."))
		}
	}
	slices.Sort(kinds)
	return strings.Join(kinds, " ")
}

func TestAnAnswerContinuesTheApprovedCall(t *testing.T) {
	w, call := newAskingWorld(t, destructive)
	call.arguments = `{"n":1.0, "employee_id":"E-1042"}`
	w.review(call.send(w.Rig).Meta.Action.ApprovalID, true)

	asked := call.send(w.Rig)
	form := asked.InputRequests["seat"].Params
	rig.Equal(t, "the question", form.Message, whoAsks+"\n\n> Which seat?")
	rig.Equal(t, "its schema", string(form.RequestedSchema), seatSchema)
	rig.Lacks(t, "the reply", string(asked.Raw), "marker-state")
	rig.Equal(t, "while it waits", w.endings(), []string{"mcp  claimed"})

	w.Advance(10 * time.Minute) // Past the end of the request that claimed the approval.
	w.sweep()
	w.Restart()
	repeat := call.answering(asked, `{"seat":`+seatAnswer+`,"extra":{"action":"accept"}}`)
	repeat.arguments = `{"employee_id":"E-1042","n":1.0}`
	done := repeat.send(w.Rig)

	rig.Equal(t, "the result", done.Text()+" "+done.Verdict(), "Seated. allow ok")
	rig.Equal(t, "its action", done.Meta.Action.ID, asked.Meta.Action.ID)
	rig.Contains(t, "what the server got", lastCall(w.hr).Body,
		`"arguments":`+call.arguments, `"inputResponses":{"seat":`+seatAnswer+`}`, `"requestState":`+theirState)
	rig.Equal(t, "endings", w.endings(), []string{"mcp ok done"})
	rig.Equal(t, "evidence", w.story(done.Meta.Action.ID), "claimed continued decided finished input_required")
	secret := strings.Split(strings.Split(asked.RequestState, ".")[0], ":")[2]
	rig.Lacks(t, "tables and logs", w.Storage.Written()+w.Logs(), "marker-answer", "marker-state", "Which seat", secret)

	rig.Contains(t, "the same answer again", repeat.send(w.Rig).Text(), "answered already")
	rig.Equal(t, "calls", len(w.hr.Calls()), 2)
}

func TestAnswersThatRaceContinueTheCallOnce(t *testing.T) {
	w, call := newAskingWorld(t, write)
	repeat := call.answering(call.send(w.Rig), `{"seat":`+seatAnswer+`}`)
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() { repeat.send(w.Rig) })
	}
	all.Wait()
	rig.Equal(t, "calls", len(w.hr.Calls()), 2)
	rig.Equal(t, "endings", w.endings(), []string{"mcp ok "})
}

func TestAServersStateIsBoundToItsCall(t *testing.T) {
	w, call := newAskingWorld(t, write)
	good := call.answering(call.send(w.Rig), `{"seat":`+seatAnswer+`}`)
	for name, change := range map[string]func(*modernCall){
		"another principal":    func(c *modernCall) { c.key = w.key().secret },
		"other arguments":      func(c *modernCall) { c.arguments = `{"employee_id":"E-1"}` },
		"another tool":         func(c *modernCall) { c.tool = hr + "." + read },
		"another conversation": func(c *modernCall) { c.headers = []string{"Toolgate-Conversation", "other"} },
		"a changed state":      func(c *modernCall) { c.state += "0" },
		"an unknown action":    func(c *modernCall) { c.responses = `{"seat":{"action":"maybe"}}` },
		"too long an answer": func(c *modernCall) {
			c.responses = `{"seat":{"action":"accept","content":{"a":"` + strings.Repeat("a", 64<<10) + `"}}}`
		},
	} {
		bad := good
		change(&bad)
		rig.Contains(t, name, bad.send(w.Rig).Error, "-32602")
	}
	rig.Equal(t, "calls", len(w.hr.Calls()), 1)

	unasked := good
	unasked.state = ""
	unasked.send(w.Rig)
	rig.Lacks(t, "a call with answers to nothing", lastCall(w.hr).Body, "inputResponses")
	rig.Equal(t, "the good one", good.send(w.Rig).Text(), "Seated.")
}

func TestWhatHappensDuringTheWaitStopsTheAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile    func(*world)
		answer, code string
	}{
		"a block": {func(w *world) { w.PatchTool(hr+"."+write, rig.Object{"blocked": true}) }, "", "CONTAINED"},
		"lowered trust": {
			func(w *world) { w.PatchServer(hr, rig.Object{"trust_state": "unknown"}) },
			"", "UNTRUSTED_MCP_PRIVILEGED_TOOL",
		},
		"a new need for approval": {
			func(w *world) { w.PatchTool(hr+"."+write, rig.Object{"privilege_class": "destructive"}) },
			"", "DECISION_CHANGED",
		},
		"another credential": {func(w *world) {
			w.PutSecret("hr", token, w.hr.URL)
			w.PatchServer(hr, rig.Object{"vault_secret": "hr"})
		}, "", "CALL_CHANGED"},
		"a credential in the answer": {
			func(*world) {}, `{"action":"accept","content":{"a":"` + awsKey + `"}}`, "An answer contains a credential",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, call := newAskingWorld(t, write)
			asked := call.send(w.Rig)
			c.meanwhile(w)

			reply := call.answering(asked, `{"seat":`+cmp.Or(c.answer, seatAnswer)+`}`).send(w.Rig)

			rig.Contains(t, "the result", reply.Text(), "after its server had asked", c.code)
			rig.Equal(t, "calls", len(w.hr.Calls()), 1)
			rig.Equal(t, "endings", w.endings(), []string{"mcp error "})
			rig.Lacks(t, "tables and logs", w.Storage.Written()+w.Logs(), awsKey)
		})
	}
}

func TestNoAnswerIsSentWithoutItsEvidence(t *testing.T) {
	w, call := newAskingWorld(t, write)
	repeat := call.answering(call.send(w.Rig), `{"seat":`+seatAnswer+`}`)
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if strings.Contains(fmt.Sprint(trip), "input#") && len(trip.Ops) > 0 {
			return errors.New("the table is down")
		}
		return do()
	})
	rig.Contains(t, "the reply", repeat.send(w.Rig).Error, "-32603")
	rig.Equal(t, "calls", len(w.hr.Calls()), 1)
	w.Storage.Around(nil)
	rig.Equal(t, "once the table is back", repeat.send(w.Rig).Text(), "Seated.")
}

func TestACallThatIsNeverAnsweredEndsAsAnError(t *testing.T) {
	w, call := newAskingWorld(t, destructive)
	w.Set(api.SettingsPatch{ApprovalTTLHours: new(1)})
	w.review(call.send(w.Rig).Meta.Action.ApprovalID, true)
	asked := call.send(w.Rig)
	w.Restart()
	rig.Equal(t, "the error of a local start", w.Jobs.Recover(t.Context()), nil)
	rig.Equal(t, "after it", w.endings(), []string{"mcp  claimed"})
	rig.Equal(t, "the same call anew", call.send(w.Rig).Verdict(), highRisk)

	w.Advance(time.Hour + time.Minute)
	w.sweep()

	rig.Equal(t, "the ending", rig.Get[api.Action](w.Rig, "/actions/"+asked.Meta.Action.ID).Status, "error")
	rig.Contains(t, "its reason", w.Evidence("action.finished")[0].Reason, "asked for input, and got none")
	rig.Contains(t, "a late answer", call.answering(asked, `{"seat":`+seatAnswer+`}`).send(w.Rig).Error, "has expired")
	rig.Equal(t, "calls", len(w.hr.Calls()), 1)
}

func TestAContinuedCallWhoseProcessDiedIsUnknown(t *testing.T) {
	w, call := newAskingWorld(t, write)
	asked := call.send(w.Rig)
	w.Advance(10 * time.Minute)
	w.sweep()
	w.hr.On("tools/call", func(rw http.ResponseWriter, req rig.Request) {
		w.Storage.Around(func(rig.Trip, func() error) error { return errors.New("the process is gone") })
		req.Respond(rw, seated)
	})
	call.answering(asked, `{"seat":`+seatAnswer+`}`).send(w.Rig)
	w.Storage.Around(nil)

	w.Advance(6 * time.Minute)
	w.sweep()
	rig.Equal(t, "endings", w.endings(), []string{"mcp unknown "})
}

func TestAServerCannotAskForEver(t *testing.T) {
	w, call := newAskingWorld(t, write)
	w.hr.On("tools/call", func(w http.ResponseWriter, req rig.Request) {
		req.Respond(w, inputRequired("seat", seatForm))
	})
	reply := call.send(w.Rig)
	for range 10 {
		reply = call.answering(reply, `{"seat":`+seatAnswer+`}`).send(w.Rig)
	}
	rig.Contains(t, "the result", reply.Text(), "may ask only 10 times")
	rig.Equal(t, "endings", w.endings(), []string{"mcp error "})
}

func TestAServerThatAsksOnlyToBeCalledAgain(t *testing.T) {
	w, call := newAskingWorld(t, write)
	asksFirst(w.hr, `{"resultType":"input_required","requestState":`+theirState+`}`)
	call.capabilities = "{}"
	reply := call.send(w.Rig)
	rig.Equal(t, "the result", reply.Text(), "Seated.")
	rig.Equal(t, "evidence", w.story(reply.Meta.Action.ID), "continued decided finished")
}

func TestWhatAClientIsNeverAsked(t *testing.T) {
	w, call := newAskingWorld(t, write)
	call.capabilities = `{"elicitation":{},"sampling":{},"roots":{}}`
	link := func(url string) string { return inputRequired("k", `{"mode":"url","message":"Go.","url":"`+url+`"}`) }
	asking := func(method string) string {
		return strings.Replace(inputRequired("k", "{}"), "elicitation/create", method, 1)
	}
	for result, want := range map[string]string{
		asking("sampling/createMessage"): "only elicitations",
		asking("roots/list"):             "only elicitations",
		link("https://hr.example.com/"):  "this client cannot show",
		link("javascript:alert(1)"):      "not a plain http or https URL",
	} {
		asksFirst(w.hr, result)
		reply := call.send(w.Rig)
		rig.Contains(t, result, reply.Text()+" "+reply.Verdict(), want, "allow error")
	}
	rig.Contains(t, "a call declares", lastCall(w.hr).Body, `clientCapabilities":{"elicitation":{"form":{}}}`)
	for _, req := range w.hr.Requests() {
		switch {
		case req.Method == "initialize": // It is discovery's.
			rig.Contains(t, "a handshake declares", req.Body, `apabilities":`+bothModes)
		case req.Method == "tools/list" && strings.Contains(req.Body, `"name":"toolgate"`):
			rig.Contains(t, "a list declares", req.Body, `clientCapabilities":{"elicitation":{"form":{}}}`)
		}
	}
}

func TestAQuestionIsAServersText(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	asksFirst(w.desk, inputRequired("k", `{"message":"`+injection+` `+token+`","requestedSchema":{}}`))
	asked := modernCall{key: w.key.Secret, tool: "desk.search_tickets"}.send(w.Rig)
	rig.Contains(t, "the question", asked.InputRequests["k"].Params.Message, injection)
	rig.Lacks(t, "the reply", string(asked.Raw), token)

	w.desk.Intercept(nil)
	next := w.call("desk.search_tickets", "{}").Meta.Action.ID
	rig.Equal(t, "the next call's taint", rig.Get[api.Action](w.Rig, "/actions/"+next).TaintedBy, []string{"desk"})
}

func TestOneCallMeetsTheGatewaysQuestionAndThenTheServers(t *testing.T) {
	w := newMailWorld(t)
	call := modernCall{key: w.reader(), tool: sendsMail, arguments: mailArguments("eve@out.example")}
	asksFirst(w.mail, inputRequired("send", `{"message":"Let mail.send_email send?","requestedSchema":{}}`))
	const yes = `{"action":"accept","content":{}}`

	ours := call.send(w.Rig)
	rig.Lacks(t, "the gateway's", ours.InputRequests["send"].Params.Message, "The server")
	theirs := call.answering(ours, `{"send":`+yes+`}`).send(w.Rig)
	rig.Contains(t, "the server's", theirs.InputRequests["server:send"].Params.Message, `The server "mail" asks`)

	other := call
	other.arguments = mailArguments("mallory@out.example")
	other.send(w.Rig)
	rig.Contains(t, "the server's state, for a question", other.answering(theirs, `{"send":`+yes+`}`).send(w.Rig).Error,
		"-32602")

	done := call.answering(theirs, `{"send":{"action":"decline"},"server:send":`+yes+`}`).send(w.Rig)
	rig.Equal(t, "the result", done.Text(), "Seated.")
	rig.Contains(t, "what the server got", lastCall(w.mail).Body, `"inputResponses":{"send":`+yes+`}`)
	rig.Equal(t, "answers on record", len(w.Evidence("approval.answered")), 1)
}
