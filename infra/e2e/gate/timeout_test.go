package gate_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// slowDesk returns a gateway with two timeouts, in seconds, and a discovered server that answers a call after a delay.
func slowDesk(t *testing.T, organisations, own int, delay time.Duration, throughTunnel bool) (*rig.Rig, *rig.Server) {
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	if throughTunnel {
		r.NewTunnel("office").Serve(desk)
	}
	integration := r.Integrate(desk)
	r.Discover(integration)
	r.Set(api.SettingsPatch{CallTimeoutSeconds: &organisations})
	r.PatchServer("desk", rig.Object{"call_timeout_seconds": own})

	// The timeout must outlast a run that finds a change, and a review.
	desk.Add(rig.Tool{Name: "list_tickets", Description: "List tickets."})
	r.Discover(integration)
	r.PatchServer("desk", rig.Object{"trust_state": "approved"})

	desk.On("tools/call", func(w http.ResponseWriter, req rig.Request) {
		select {
		case <-time.After(delay):
			req.Respond(w, `{"content":[{"type":"text","text":"Priya."}]}`)
		case <-req.HTTP.Context().Done():
		}
	})
	r.Model.Plays(rig.Use("desk__get_ticket", `{"id":"1"}`))
	return r, desk
}

// atEachDoorThatCalls runs a test with a function that makes one call, and returns its status.
func atEachDoorThatCalls(t *testing.T, test func(t *testing.T, throughTunnel bool, call func(*rig.Rig) string)) {
	chat := func(r *rig.Rig) string {
		outcomes := r.Chat(rig.Ask("Who?", rig.Object{"name": "desk"})).OK().Outcomes()
		return strings.TrimPrefix(strings.Join(outcomes, ", "), "get_ticket ")
	}
	mcp := func(r *rig.Rig) string {
		return r.CallMCP(r.Admin.Key, "desk.get_ticket", `{"id":"1"}`).Meta.Action.Status
	}
	for name, call := range map[string]func(*rig.Rig) string{"chat": chat, "mcp": mcp} {
		for way, throughTunnel := range map[string]bool{"directly": false, "through a tunnel": true} {
			t.Run(name+" "+way, func(t *testing.T) {
				t.Parallel()
				test(t, throughTunnel, call)
			})
		}
	}
}

func TestAServersTimeoutCanBeLongerThanTheOrganisations(t *testing.T) {
	t.Parallel()
	atEachDoorThatCalls(t, func(t *testing.T, throughTunnel bool, call func(*rig.Rig) string) {
		r, _ := slowDesk(t, 1, 290, 1200*time.Millisecond, throughTunnel)
		rig.Equal(t, "the status", call(r), "ok")
	})
}

func TestAServersTimeoutCanBeShorterThanTheOrganisations(t *testing.T) {
	t.Parallel()
	atEachDoorThatCalls(t, func(t *testing.T, throughTunnel bool, call func(*rig.Rig) string) {
		var status string
		rig.WithLongerWaits(time.Second, func(timeout time.Duration) bool {
			r, desk := slowDesk(t, 290, int(timeout.Seconds()), timeout+20*time.Second, throughTunnel)
			status = call(r)
			return len(desk.Calls()) > 0 // Otherwise the time ran out before the call had arrived.
		})
		rig.Equal(t, "the status", status, "unknown")
	})
}

func TestARequestsOwnTimeEndsACallWithALongerTimeout(t *testing.T) {
	t.Parallel()
	var r *rig.Rig
	rig.WithLongerWaits(time.Second, func(limit time.Duration) bool {
		var desk *rig.Server
		r, desk = slowDesk(t, 60, 290, limit+20*time.Second, false)
		r.Timing.Request = limit
		r.Restart()
		r.Chat(rig.Ask("Who?", rig.Object{"name": "desk"}))
		return len(desk.Calls()) > 0
	})
	rig.Equal(t, "the status", rig.All[api.Action](r, "/actions")[0].Status, "unknown")
}
