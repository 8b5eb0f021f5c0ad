package deploy_test

import (
	"io"
	"net/http"
	"os"
	"slices"
	"syscall"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/infra/local/demo"
	"toolgate/shared/api"
)

func send[T any](r *rig.Rig, method, path string, body any) T {
	r.T.Helper()
	return rig.Must(api.Send[T](r.T.Context(), r.Admin, method, path, body))(r.T)
}

func (d deployment) discover(integration string, request api.RunRequest) api.Run {
	d.T.Helper()
	started := rig.Must(d.Admin.Discover(d.T.Context(), integration, request))(d.T)
	d.lambda.running.Wait()
	return send[api.Run](d.Rig, http.MethodGet, "/discovery-runs/"+started.ID, nil)
}

func (d deployment) blockedInTheGraph(id string) bool {
	d.T.Helper()
	d.lambda.running.Wait()
	return slices.ContainsFunc(send[api.Graph](d.Rig, http.MethodGet, "/graph", nil).Nodes, func(n api.Node) bool { return n.ID == id && n.Contained })
}

func discoveryFinishesWhatAdminStarts(t *testing.T, s site) {
	d := s.deploy(t)
	d.offer("offered", deskToken, d.desk.url)
	integration := send[api.Integration](d.Rig, http.MethodPost, "/integrations", d.desk.integration("offered"))
	for _, request := range []api.RunRequest{{DryRun: true}, {IdempotencyKey: "first"}} {
		run := d.discover(integration.ID, request)
		rig.Equal(t, "error", run.Error, nil)
		rig.Equal(t, "status", run.Status, api.RunSucceeded)
		rig.Equal(t, "counters", run.Counters, api.Counters{ServersAdded: 1, ToolsAdded: 4})
	}

	server := d.Registered("helpdesk")
	send[api.Server](d.Rig, http.MethodPatch, "/mcp-servers/"+server.ID, rig.Object{"blocked": true, "reason": "Suspected."})
	rig.Equal(t, "blocked in the graph", d.blockedInTheGraph(server.ID), true)

	// Admin's wake is lost. The schedule finds the work, and discovery invokes itself.
	d.lambda.refusing.Store(true)
	send[api.Server](d.Rig, http.MethodPatch, "/mcp-servers/"+server.ID, rig.Object{"blocked": false, "reason": "Cleared."})
	rig.Equal(t, "blocked in the graph before the sweep", d.blockedInTheGraph(server.ID), true)
	d.lambda.refusing.Store(false)
	d.lambda.sweep("Discovery")
	rig.Equal(t, "blocked in the graph after the sweep", d.blockedInTheGraph(server.ID), false)

	// A block moves with its tool, for which discovery deletes a row of an index.
	send[api.Tool](d.Rig, http.MethodPatch, "/tools/"+d.Tool("helpdesk.close_ticket").ID, rig.Object{"blocked": true, "reason": "Suspected."})
	send[api.Integration](d.Rig, http.MethodPatch, "/integrations/"+integration.ID, rig.Object{"config": rig.Object{"url": d.desk.url + "/moved"}})
	rig.Equal(t, "status", d.discover(integration.ID, api.RunRequest{}).Status, api.RunSucceeded)
	rig.Equal(t, "blocked after the move", d.Tool("helpdesk.close_ticket").Blocked, true)

	send[api.Integration](d.Rig, http.MethodDelete, "/integrations/"+integration.ID, nil)
	d.lambda.running.Wait()
	rig.Equal(t, "tools that have gone", len(rig.All[api.Tool](d.Rig, "/tools", "present", "false")), 4)
	d.feeds(d.logs()["Discovery"], "DiscoveryStalledAlarm")
}

func discoveryMayWriteWhatEverySourceReports(t *testing.T, s site) {
	d := s.deploy(t)
	for _, kind := range []string{api.KindOpenAI, api.KindAnthropic, api.KindEntra, api.KindGitHub} {
		integration := send[api.Integration](d.Rig, http.MethodPost, "/integrations", api.IntegrationSpec{Kind: kind, Name: kind, Mode: api.ModeMock})
		rig.Equal(t, kind, d.discover(integration.ID, api.RunRequest{}).Status, api.RunSucceeded)
	}
	for _, collection := range []string{"/agents", "/models", "/resources", "/identities", "/permissions", "/findings"} {
		rig.Equal(t, collection+" has members", len(rig.All[api.Item](d.Rig, collection)) > 0, true)
	}
	d.logs()
}

func TestTheDemoDiscoversItsMocksOnce(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	for range 2 {
		d := startDev(t, data, nil, "--demo")
		var mocks, runs []string
		notes := d.Registered(demo.NotesName).IntegrationID
		for _, integration := range rig.Must(d.Admin.Integrations(t.Context()))(t) {
			mocks = append(mocks, integration.Mode+"."+integration.Kind)
		}
		for _, run := range rig.All[api.Run](d.Rig, "/discovery-runs") {
			if run.IntegrationID != notes {
				runs = append(runs, run.Status)
			}
		}
		rig.Equal(t, "integrations", slices.Sorted(slices.Values(mocks)), []string{"live.mcp", "mock.anthropic", "mock.entra_id", "mock.github", "mock.mcp", "mock.openai"})
		rig.Equal(t, "runs", runs, slices.Repeat([]string{api.RunSucceeded}, 5))
		rig.Equal(t, "a tool is labelled", d.Tool("payments.refunds.create").Mock, true)
		rig.Equal(t, "the graph has high-risk paths", len(send[api.Graph](d.Rig, http.MethodGet, "/graph", nil).HighRiskPaths) > 0, true)
		rig.Lacks(t, "the output", d.stop(os.Interrupt), "ERROR")
	}
}

func TestARunThatARestartInterruptsEndsAsFailed(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			data, asked := t.TempDir(), make(chan struct{}, 10)
			silent := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				asked <- struct{}{}
				<-r.Context().Done()
			}))
			before := startDev(t, data, nil, "--allow-host", silent.Listener.Addr().String())
			integration := send[api.Integration](before.Rig, http.MethodPost, "/integrations", rig.Object{"kind": api.KindMCP, "name": "silent", "config": rig.Object{"url": silent.URL}})
			run := rig.Must(before.Admin.Discover(t.Context(), integration.ID, api.RunRequest{}))(t)
			<-asked
			rig.Equal(t, "signalling", before.process.Process.Signal(signal), nil)
			_ = before.process.Wait()

			after := startDev(t, data, nil)
			if run = send[api.Run](after.Rig, http.MethodGet, "/discovery-runs/"+run.ID, nil); run.Status != api.RunFailed {
				t.Fatalf("the run is %s", run.Status)
			}
			rig.Contains(t, "error", *run.Error, "interrupted")
			rig.Must(after.Admin.Discover(t.Context(), integration.ID, api.RunRequest{}))(t)
		})
	}
}
