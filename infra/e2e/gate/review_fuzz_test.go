package gate_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// FuzzSlackPayload checks that a signed payload is answered or refused, and decides only as a listed reviewer's click says.
func FuzzSlackPayload(f *testing.F) {
	const theID = "APPROVAL"
	o := office{Rig: rig.New(f)}
	o.Discover(o.Integrate(o.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)))
	rig.Manage[api.Policy](o.Rig, http.MethodPut, "/policies/review", api.PolicySpec{Cedar: reviewAll})
	o.asker, o.reviewer = o.key(api.ToolsCall), o.key(api.ApprovalsDecide)
	slack := o.slack(rig.Object{"events": []api.EventType{api.TrustChanged}})
	for _, click := range []string{slack.click(priya, "approve", theID), slack.click(priya, "deny", theID), slack.click("U0STRANGER", "approve", theID)} {
		f.Add(rig.Must(url.ParseQuery(click))(f).Get("payload"))
	}
	id := o.ask()
	var wrote atomic.Bool
	o.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" {
			wrote.Store(true)
		}
		return do()
	})
	f.Fuzz(func(t *testing.T, payload string) {
		o.T = t
		reply := slack.send(signingSecret, url.Values{"payload": {strings.ReplaceAll(payload, theID, id)}}.Encode())
		if slack.take(); reply.Status != http.StatusOK && reply.Status != http.StatusBadRequest {
			t.Errorf("it answers %d: %s", reply.Status, reply.Body)
		}
		if !wrote.Swap(false) { // Then nothing was decided, and asking would double the cost of most inputs.
			return
		}
		state := o.approval(id).State
		if state == "pending" {
			return
		}
		id = o.ask()
		var click any
		rig.Equal(t, "reading the payload", json.Valid([]byte(payload)), true)
		if json.Unmarshal([]byte(payload), &click) == nil && strings.Count(payload, `"user"`) == 1 && strings.Count(payload, `"actions"`) == 1 && !strings.Contains(payload, `\u`) {
			plain, _ := json.Marshal(click)
			rig.Contains(t, "what decided", string(plain), `"id":"`+priya+`"`, `"action_id":"`+map[string]string{"approved": "approve", "denied": "deny"}[state]+`"`, `"value":"`+theID+`"`)
		}
	})
}
