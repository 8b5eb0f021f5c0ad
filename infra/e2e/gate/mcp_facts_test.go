package gate_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestACallReadsItsFactsOnce(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	w.StopClock()
	w.call("desk.get_ticket", `{"id":"1"}`) // It caches the server's tools.
	var mu sync.Mutex
	reads := map[string]int{}
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		mu.Lock()
		for _, key := range trip.Keys {
			kind, _, _ := strings.Cut(key.Partition, "#")
			reads[kind]++
		}
		mu.Unlock()
		return do()
	})
	rig.Equal(t, "the verdict", w.call("desk.get_ticket", `{"id":"1"}`).Verdict(), "allow ok")
	w.Storage.Around(nil)
	for _, kind := range []string{"tool", "server", "secret", "policy"} {
		rig.Equal(t, "reads of the "+kind, reads[kind], 1)
	}
}

func TestABlockWhileTheServerListsItsToolsStopsTheCall(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	w.desk.Intercept(func(_ http.ResponseWriter, request rig.Request) bool {
		if request.Method == "tools/list" {
			w.PatchTool("desk.get_ticket", rig.Object{"blocked": true})
		}
		return false
	})
	rig.Equal(t, "the verdict", w.call("desk.get_ticket", `{"id":"1"}`).Verdict(), "deny CONTAINED")
	rig.Equal(t, "calls received", w.desk.Calls(), nil)
}
