package gate_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A measure stops an agent from deleting employees.
type measure struct {
	take    func(w *world, agent principal)
	code    string
	refusal string // Of a whole chat request, if there is one.
}

var measures = map[string]measure{
	"tool blocked":   {take: func(w *world, _ principal) { w.PatchTool(hr+"."+destructive, rig.Object{"blocked": true}) }, code: "CONTAINED"},
	"server blocked": {take: func(w *world, _ principal) { w.PatchServer(hr, rig.Object{"blocked": true}) }, code: "CONTAINED", refusal: "mcp_server_blocked"},
	"agent suspended": {code: "CONTAINED", take: func(w *world, agent principal) {
		rig.Manage[api.Agent](w.Rig, http.MethodPatch, "/agents/"+agent.id, rig.Object{"status": "suspended", "reason": "Misbehaving."})
	}},
	"trust lowered": {code: "UNTRUSTED_MCP_PRIVILEGED_TOOL", take: func(w *world, _ principal) { w.PatchServer(hr, rig.Object{"trust_state": "quarantined"}) }},
	"permission revoked": {code: "PERMISSION_DENIED", take: func(w *world, agent principal) {
		rig.Manage[api.Grant](w.Rig, http.MethodDelete, "/permissions/"+rig.All[api.Grant](w.Rig, "/permissions", "agent_id", agent.id)[0].ID, nil)
	}},
}

// underEachMeasure runs a test in which measures are taken through another instance than the one that has the calls.
func underEachMeasure(t *testing.T, test func(t *testing.T, w *world, agent principal, m measure)) {
	t.Helper()
	for name, m := range measures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, api.TrustApproved)
			w.secondInstance()
			test(t, w, w.agent(hr+".*"), m)
		})
	}
}

func TestAMeasureInTheMiddleOfALoopStopsTheNextCall(t *testing.T) {
	t.Parallel()
	underEachMeasure(t, func(t *testing.T, w *world, agent principal, m measure) {
		w.exempt("POL-008", hr+"."+destructive)
		waiting, taken, done := make(chan struct{}), make(chan struct{}), make(chan *rig.Reply, 1)
		defer close(taken)
		w.Model.Script(func(p rig.Prompt) rig.Say {
			switch len(p.Results()) {
			case 1:
				close(waiting)
				<-taken
			case 2:
				return rig.Say{Text: "Done."}
			}
			return use(hr, destructive, employee)
		})
		go func() { done <- w.Chat(rig.Ask("Go.", unasked(w.hr)), agent.header()...) }()
		select {
		case <-waiting:
		case reply := <-done:
			t.Fatalf("the loop ended early: %s", reply.Body)
		}
		m.take(w, agent)
		taken <- struct{}{}
		rig.Equal(t, "outcomes", (<-done).OK().Outcomes(), []string{destructive + " ok", destructive + " denied " + m.code})
		rig.Equal(t, "calls received", len(w.hr.Calls()), 1)
	})
}

func TestAMeasureBetweenAnApprovalAndItsClaimStopsTheCall(t *testing.T) {
	t.Parallel()
	underEachMeasure(t, func(t *testing.T, w *world, agent principal, m measure) {
		w.Model.Plays(use(hr, destructive, employee))
		ask := rig.Ask("Go.", w.hr.Entry())
		call, asked := w.Chat(ask, agent.header()...).Paused(1)[0], w.propose(agent, destructive, employee)
		w.review(call.Approval.ID, true)
		w.review(*asked.ApprovalID, true)
		m.take(w, agent)

		rig.Equal(t, "the claim", verdict(w.decode(w.claim(agent, asked.ID))), "deny "+m.code)
		if reply := w.Chat(ask.Then(rig.Approve(call.ID, true)), agent.header()...); m.refusal != "" {
			reply.Fails(http.StatusForbidden, m.refusal)
		} else {
			rig.Equal(t, "outcomes", reply.OK().Outcomes(), []string{destructive + " denied " + m.code})
		}
		rig.Equal(t, "calls received", w.hr.Calls(), nil)
	})
}

func TestAMeasureStopsAReplay(t *testing.T) {
	t.Parallel()
	underEachMeasure(t, func(t *testing.T, w *world, agent principal, m measure) {
		w.exempt("POL-008", hr+"."+destructive)
		w.Model.Plays(use(hr, destructive, employee))
		once, ask := append(agent.header(), "Idempotency-Key", "k"), rig.Ask("Go.", w.hr.Entry())
		answer := ask.Then(rig.Approve(w.Chat(ask, agent.header()...).Paused(1)[0].ID, true))
		repeats := []func() *rig.Reply{
			func() *rig.Reply { return w.Chat(answer, agent.header()...) },
			func() *rig.Reply { return w.Chat(rig.Ask("Go.", unasked(w.hr)), once...) },
		}
		for _, send := range repeats {
			rig.Equal(t, "a repeat before the measure", send().OK().ID, send().OK().ID)
		}
		rig.Equal(t, "the action", verdict(w.propose(agent, destructive, employee, once...)), "allow")
		m.take(w, agent)

		for _, url := range []string{w.URL, w.Admin.URL} {
			w.URL = url
			rig.Equal(t, "the action's repeat", verdict(w.propose(agent, destructive, employee, once...)), "deny "+m.code)
			for _, send := range repeats {
				if reply := send(); m.refusal != "" {
					reply.Fails(http.StatusForbidden, m.refusal)
				} else {
					reply.Fails(http.StatusForbidden, "contained")
				}
			}
		}
		rig.Equal(t, "calls received", len(w.hr.Calls()), 2)
	})
}

func TestAReplayOfWhatIsStillAllowedIsGiven(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	w.Model.Plays(use(hr, read, employee))
	once := append(w.agent(hr+".*").header(), "Idempotency-Key", "k")
	first := w.Chat(rig.Ask("Go.", w.hr.Entry()), once...).OK()
	w.PatchTool(hr+"."+write, rig.Object{"blocked": true})
	w.PatchServer(hr, rig.Object{"trust_state": "unknown"})
	rig.Equal(t, "the repeat", w.Chat(rig.Ask("Go.", w.hr.Entry()), once...).OK().Body, first.Body)
}

func TestALiftedBlockLetsTheApprovalBeClaimed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	asked := w.propose(agent, destructive, employee)
	w.review(*asked.ApprovalID, true)
	w.PatchServer(hr, rig.Object{"blocked": true})
	rig.Equal(t, "blocked", verdict(w.decode(w.claim(agent, asked.ID))), contained)
	w.PatchServer(hr, rig.Object{"blocked": false})
	rig.Equal(t, "lifted", verdict(w.decode(w.claim(agent, asked.ID))), "allow")
}

func TestABlockedServerIsNotContactedEvenAfterItsDeletion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	id, before := w.PatchServer(hr, rig.Object{"blocked": true}).ID, len(w.hr.Requests())
	refusal := w.Chat(rig.Ask("Go.", rig.Object{"name": hr})).Fails(http.StatusForbidden, "mcp_server_blocked")
	rig.Equal(t, "param", refusal.Param, "mcp_servers[0]")
	rig.Equal(t, "an optional one", w.Chat(rig.Ask("Go.", w.hr.Entry(rig.Object{"optional": true}))).OK().WarningCodes(), []string{"mcp_server_skipped"})
	rig.Manage[api.Server](w.Rig, http.MethodDelete, "/mcp-servers/"+id, nil)
	w.Chat(rig.Ask("Go.", w.hr.Entry())).Fails(http.StatusForbidden, "mcp_server_blocked")
	rig.Equal(t, "requests received", len(w.hr.Requests()), before)
}

func TestABlockedToolStaysBlockedAfterItsServersDeletion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	w.PatchTool(hr+"."+read, rig.Object{"blocked": true})
	rig.Manage[api.Server](w.Rig, http.MethodDelete, "/mcp-servers/"+w.Registered(hr).ID, nil)
	w.Model.Plays(use("people", read, employee))
	for _, stage := range []string{"deleted", "seen again as unregistered"} {
		rig.Equal(t, stage, w.Chat(rig.Ask("Go.", w.hr.Entry(rig.Object{"name": "people"}))).OK().Outcomes(), []string{read + " denied CONTAINED"})
		rig.Equal(t, "offered", []bool{w.offered("people", read), w.offered("people", write)}, []bool{false, true})
		w.Jobs.Wait()
	}
}
