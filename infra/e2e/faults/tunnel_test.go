//go:build unix

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/connector"
	"toolgate/infra/connector/bridge"
	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

// connectorVariable makes the test binary a connector. It holds the gateway's URL, the token and the server's URL.
const connectorVariable = "TOOLGATE_TEST_CONNECTOR"

func beConnector(text string) error {
	parts, log := strings.Fields(text), slog.New(slog.DiscardHandler)
	go func() { _, _ = lifeline{os.Stdin}.Read(make([]byte, 1)) }()
	specs := []bridge.Spec{{Name: "desk", Transport: bridge.StreamableHTTP, URL: parts[2]}}
	return connector.Run(context.Background(), connector.Config{
		URL: parts[0], Token: parts[1], Log: log, Servers: bridge.Open(specs, bridge.Options{Log: log}).ByName(),
		Connected: sync.OnceFunc(func() { fmt.Println("connected") }),
	})
}

// The steps of an exchange, in order. Something dies just before one of them.
var tunnelSteps = []string{
	"the offer's delivery", "the claim's request", "the claim's write", "the claim's answer",
	"the tool", "the reply's request", "the reply's write", "the reply's answer",
}

// A tunnelFleet is a connector and the tunnel function as processes, with a link between them that can be cut.
type tunnelFleet struct {
	*fleet
	token, serverURL string
	link             *httptest.Server
	connector        *exec.Cmd

	mu   sync.Mutex
	trap func(step string) // Nil while nothing is to die.
	runs map[string]int    // By a call's arguments.
}

func newTunnelFleet(t *testing.T) *tunnelFleet {
	f := &tunnelFleet{fleet: newFleet(t), runs: map[string]int{}}
	desk := f.server("desk", false, rig.Tool{Name: "close_ticket", Description: "Close a ticket.", Run: f.closeTicket})
	office := f.NewTunnel("office")
	f.token, f.serverURL, desk.URL = office.Token, desk.URL, office.URL("desk")
	f.link = httptest.NewServer(rig.BodyFirst(f.relay()))
	check.Cleanup(t, func() { f.killConnector(); f.link.CloseClientConnections(); f.link.Close() })
	f.Storage.Around(f.atWrites)
	f.startConnector()

	f.PutSecret("desk", "hd-4b8e1d07c95a3f26d1e0", desk.URL)
	f.Discover(f.Integrate(desk))
	f.PatchServer("desk", rig.Object{"trust_state": api.TrustApproved, "vault_secret": "desk"})
	return f
}

func (f *tunnelFleet) reach(step string) {
	f.mu.Lock()
	trap := f.trap
	f.mu.Unlock()
	if trap != nil {
		trap(step)
	}
}

func (f *tunnelFleet) setTrap(trap func(step string)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trap = trap
}

func (f *tunnelFleet) closeTicket(arguments string) string {
	f.reach("the tool")
	f.mu.Lock()
	defer f.mu.Unlock()
	f.runs[arguments]++
	return "Closed."
}

func (f *tunnelFleet) relay() http.Handler {
	names := map[string]string{tunnel.ClaimPath: "the claim's", tunnel.ReplyPath: "the reply's"}
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			f.reach(names[r.In.URL.Path] + " request")
			r.SetURL(rig.Must(url.Parse(f.instance("tunnel").url))(f.T))
		},
		ModifyResponse: func(resp *http.Response) error {
			if resp.Request.URL.Path == tunnel.PollPath && resp.ContentLength > int64(len(`{"offers":[]}`)+1) {
				f.reach("the offer's delivery")
			}
			f.reach(names[resp.Request.URL.Path] + " answer")
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
}

// atWrites lets a write land although its function has been killed, as one that is on its way does.
func (f *tunnelFleet) atWrites(trip rig.Trip, do func() error) error {
	if trip.Kind == "write" && trip.Touches(table.Relay) {
		switch value := string(trip.Ops[0].Value); {
		case strings.HasPrefix(value, `{"claimant"`):
			f.reach("the claim's write")
		case strings.HasPrefix(value, `{"sealed"`):
			f.reach("the reply's write")
		}
	}
	return do()
}

func (f *tunnelFleet) startConnector() {
	cmd := exec.CommandContext(f.T.Context(), rig.Must(os.Executable())(f.T))
	cmd.Env = []string{connectorVariable + "=" + f.link.URL + " " + f.token + " " + f.serverURL}
	_ = rig.Must(cmd.StdinPipe())(f.T) // It is the lifeline.
	out := rig.Must(cmd.StdoutPipe())(f.T)
	check.Must(f.T, cmd.Start())
	f.connector = cmd
	rig.Must(out.Read(make([]byte, 1)))(f.T)
}

func (f *tunnelFleet) killConnector() {
	if err := f.connector.Process.Kill(); !errors.Is(err, os.ErrProcessDone) {
		_ = f.connector.Wait()
	}
}

func TestWhateverIsKilledAtAnyStepOfATunnelACallEndsTruthfully(t *testing.T) {
	t.Parallel()
	f := newTunnelFleet(t)
	key := f.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret
	call := func(arguments string) rig.MCPReply { return f.CallMCP(key, "desk__close_ticket", arguments) }
	rig.Equal(t, "a first call", call(`{}`).Verdict(), "allow ok")
	f.Set(api.SettingsPatch{CallTimeoutSeconds: new(3)}) // A dead connector's call ends no sooner.

	victims := map[string]func(){
		"the connector": f.killConnector, "the link": f.link.CloseClientConnections,
		"the function": func() { f.instance("tunnel").kill() },
	}
	type round struct{ victim, step string }
	var rounds []round
	for _, step := range tunnelSteps {
		rounds = append(rounds, round{"the connector", step}, round{"the function", step}, round{"the link", step})
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(rounds), func(i, j int) { rounds[i], rounds[j] = rounds[j], rounds[i] })

	told := map[string]rig.MCPReply{}
	for _, r := range rounds[:long.Rounds(len(rounds))] {
		// A failure drops the cached list of tools, and the trap is for the call and not for its listing.
		for attempt := 0; attempt < 10 && call(`{}`).Verdict() != "allow ok"; attempt++ {
			t.Log("a call between two rounds has failed")
		}
		var struck atomic.Bool
		killed := make(chan struct{})
		f.setTrap(func(step string) {
			if step == r.step && !struck.Swap(true) {
				victims[r.victim]()
				close(killed)
			}
		})
		// On a busy machine a call can run out of time before it gets to the step.
		for attempt := 0; !struck.Load() && attempt < 10; attempt++ {
			arguments := fmt.Sprintf(`{"id":"%s before %s, %d"}`, r.victim, r.step, attempt)
			told[arguments] = call(arguments)
		}
		if !struck.Load() {
			t.Fatalf("no call reached %s", r.step)
		}
		<-killed
		if r.victim == "the connector" {
			f.startConnector()
		}
	}
	f.setTrap(nil)
	f.Set(api.SettingsPatch{CallTimeoutSeconds: new(60)})
	rig.Equal(t, "a last call", call(`{}`).Verdict(), "allow ok")
	f.killConnector()

	f.mu.Lock()
	defer f.mu.Unlock()
	possible := map[string][]int{"ok": {1}, "error": {0}, "": {0}, "unknown": {0, 1}} // How often it ran, by its status.
	for arguments, reply := range told {
		t.Logf("%s: %s, ran %d times", arguments, reply.Verdict(), f.runs[arguments])
		if !slices.Contains(possible[reply.Meta.Action.Status], f.runs[arguments]) {
			t.Errorf("%s ran %d times, and its caller was told %s: %s", arguments, f.runs[arguments], reply.Verdict(), reply.Text())
		}
	}
	rig.Lacks(t, "the tables", f.Storage.Written(), "hd-4b8e1d07c95a3f26d1e0", f.token)
}
