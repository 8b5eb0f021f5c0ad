package deploy_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"toolgate/functions/actions"
	"toolgate/functions/admin"
	"toolgate/functions/approvals"
	"toolgate/functions/chat"
	"toolgate/functions/identity"
	"toolgate/functions/mcp"
	"toolgate/functions/portal"
	"toolgate/functions/sealer"
	"toolgate/functions/tunnel"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/jobs"
	"toolgate/shared/lambdahttp"
	"toolgate/shared/registry"
)

func TestEverySampleEventIsAnswered(t *testing.T) {
	t.Parallel()
	tp, r := readTemplate(t), rig.New(t)
	desk := r.NewServer("helpdesk", rig.ServerOptions{Tokens: []string{deskToken}}, rig.Helpdesk()...)
	r.Model.Plays(rig.Use("helpdesk__get_ticket", ticket), rig.Say{Text: "Priya."})
	rig.Must(r.Admin.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: "my-model", Provider: api.ProviderOpenAI, BaseURL: r.Model.URL}))(t)
	handlers := map[string]http.Handler{
		"Admin": admin.New(r.Stack), "Chat": chat.New(r.Stack, r.Timing), "Actions": actions.New(r.Stack),
		"Approvals": approvals.New(r.Stack).Handler(), "Sealer": sealer.New(r.Stack).Handler(), "Mcp": mcp.New(r.Stack),
		"Portal": portal.New("", r.Stack.Egress, r.Stack.Log), "Identity": identity.New(r.Stack).Handler(),
		"Tunnel": tunnel.New(r.Stack),
	}
	r.Discover(r.Integrate(r.NewServer("wiki", rig.ServerOptions{}, rig.Tool{Name: "get_page"})))
	hook := rigWebhook(r)
	action := newRefunder(r, hook, r.Jobs.Wait).propose()
	_, provider := r.Provider()
	notes := r.NewPerUserServer("notes", rig.OAuthOptions{})
	r.Integrate(notes.Server, rig.Object{"config": rig.Object{"url": notes.URL, "auth": api.PerUser}})
	connection := send[api.Connection](r, http.MethodPost, "/connections", api.ConnectionSpec{Server: "notes"})
	fill := strings.NewReplacer("YOUR_KEY", r.Admin.Key, "YOUR_TOKEN", deskToken, "YOUR_ACTION", action.ID, "YOUR_APPROVAL", *action.ApprovalID,
		"YOUR_CALLBACK", path.Base(hook.only(t, api.ApprovalRequested).CallbackURL),
		"YOUR_PROVIDER", provider, "YOUR_CONNECTION", connection.ID,
		"YOUR_TUNNEL_TOKEN", r.NewTunnel("office").Token)
	want := map[string][]string{
		"actions-get.json":                 {`"approval_state":"pending"`},
		"actions-propose.json":             {`"tool":"helpdesk.get_ticket"`, `"decision":`},
		"actions-remove-conversation.json": {`"id":"conv_`},
		"approvals-get.json":               {`"order_id":"ord_1"`},
		"approvals-list.json":              {*action.ApprovalID},
		"approvals-webhook-callback.json":  {`"state":"approved"`},
		"admin-put-secret.json":            {`"name":"helpdesk-token"`},
		"chat-completion.json":             {`"content":"Priya."`, "data: [DONE]"},
		"identity-connection.json":         {`"status":"pending"`},
		"identity-connections.json":        {connection.ID},
		"identity-metadata.json":           {`"token_endpoint":"`},
		"identity-provider-test.json":      {api.SignInTestPath},
		"identity-providers.json":          {`"redirect_url":"`},
		"identity-token.json":              {`"error":"invalid_grant"`},
		"mcp-list-tools.json":              {`"name":"wiki__get_page"`},
		"portal-home.json":                 {"/live/sign-in"},
		"portal-sign-in.json":              {`<base href="/live/">`},
		"sealer-audit.json":                {`"kind":"secret.stored"`},
		"sealer-audit-story.json":          {`"kind":"approval.reviewed"`},
		"sealer-seal.json":                 {`"complete":true`},
		"sealer-usage.json":                {`"requests":1`},
		"tunnel-poll.json":                 {`{"offers":[]}`},
		"chat-models.json":                 {`"id":"my-model"`},
	}

	statuses := map[string]int{"portal-home.json": http.StatusSeeOther, "identity-token.json": http.StatusBadRequest}

	sampled := map[route]bool{}
	for _, file := range rig.Must(os.ReadDir(filepath.Join(root, "events")))(t) { // By name, so the secret is stored before it is used.
		if isJob(t, file.Name()) {
			continue
		}
		name, text := file.Name(), rig.Must(os.ReadFile(filepath.Join(root, "events", file.Name())))(t)
		var event events.APIGatewayProxyRequest
		decoder := json.NewDecoder(strings.NewReader(fill.Replace(string(text))))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&event); err != nil || want[name] == nil {
			t.Fatalf("%s cannot be read, or this test does not say what its reply is: %v", name, err)
		}
		function, matched, proxy := tp.match(event.HTTPMethod, event.Path)
		rig.Equal(t, name+"'s function and resource",
			[]string{strings.Split(name, "-")[0], event.Resource, event.PathParameters["proxy"]}, []string{strings.ToLower(function), matched.Path, proxy})
		sampled[matched] = true

		status, body := replay(t, handlers[function], matched, event)
		rig.Equal(t, name+"'s status", status, cmp.Or(statuses[name], http.StatusOK))
		rig.Contains(t, name+"'s reply", body, want[name]...)
	}

	rig.Equal(t, "calls received", desk.Calls(), []string{"get_ticket " + ticket})
	for name, f := range tp.all(functionType) {
		for trigger, event := range f.Properties.Events {
			if input := event.Properties.Input; input != "" {
				rig.Equal(t, name+"'s sample", sampleJob(t, strings.ToLower(name+"-"+trigger)+".json"), parseJob(t, input))
				continue
			}
			rig.Equal(t, name+"'s trigger "+trigger+" has a sample", sampled[event.Properties], true)
		}
	}
}

func rigWebhook(r *rig.Rig) *webhook {
	hook := newWebhook()
	hook.url = r.Net.Serve("hook", hook) + "/hook"
	return hook
}

func isJob(t *testing.T, name string) bool {
	t.Helper()
	return strings.HasPrefix(string(rig.Must(os.ReadFile(filepath.Join(root, "events", name)))(t)), `{"kind"`)
}

func parseJob(t *testing.T, text string) (job jobs.Job) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	rig.Equal(t, "reading "+text, decoder.Decode(&job), nil)
	return job
}

func sampleJob(t *testing.T, name string, fill ...string) jobs.Job {
	t.Helper()
	return parseJob(t, strings.NewReplacer(fill...).Replace(string(rig.Must(os.ReadFile(filepath.Join(root, "events", name)))(t))))
}

func TestEverySampleJobIsDone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ctx, store := t.Context(), r.Stack.Store
	integration := rig.Must(r.Admin.CreateIntegration(ctx, api.IntegrationSpec{Kind: api.KindMCP, Name: "mock", Mode: api.ModeMock}))(t)
	run, _, err := registry.StartRun(ctx, store, rig.Must(auth.LoadOrganisation(ctx, store, r.Org))(t), evidence.Actor{Org: r.Org}, integration.ID, api.RunRequest{})
	rig.Equal(t, "storing a run", err, nil)
	var replayed []string
	handle := func(name string) {
		replayed = append(replayed, filepath.Join(root, "events", name))
		rig.Equal(t, name, r.Jobs.Discovery.Handle(ctx, sampleJob(t, name, "YOUR_ORG", r.Org, "YOUR_RUN", run.ID)), nil)
		r.Jobs.Wait()
	}
	succeeded := func() int { return len(rig.All[api.Run](r, "/discovery-runs", "status", api.RunSucceeded)) }

	handle("discovery-discover.json")
	rig.Equal(t, "runs", succeeded(), 1)

	rig.Equal(t, "marking", store.Write(ctx, registry.MarkStale(r.Org)), nil)
	handle("discovery-recalculate.json")
	rig.Equal(t, "a recalculation is due", rig.Must(registry.BeginCalculation(ctx, store, r.Org))(t).Due(), false)

	r.Advance(time.Hour)
	handle("discovery-sweep.json")
	rig.Equal(t, "runs after an hour", succeeded(), 2)
	rig.Equal(t, "samples", replayed, rig.Must(filepath.Glob(root+"/events/discovery-*"))(t))
}

func TestEverySampleJobOfApprovalsIsDone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	hook := rigWebhook(r)
	agent := newRefunder(r, hook, r.Jobs.Wait)
	for _, name := range []string{"approvals-notify.json", "approvals-sweep.json"} {
		agent.propose()
		hook.only(t, api.ApprovalRequested)
		r.Advance(25 * time.Hour)
		rig.Equal(t, name, approvals.New(r.Stack).Handle(t.Context(), sampleJob(t, name, "YOUR_ORG", r.Org)), nil)
		r.Jobs.Wait()
		rig.Equal(t, "state after "+name, hook.only(t, api.ApprovalDecided).Approval.State, "expired")
	}
}

func replay(t *testing.T, h http.Handler, r route, event events.APIGatewayProxyRequest) (status int, body string) {
	t.Helper()
	if !r.streams() {
		reply := rig.Must(lambdahttp.Buffered(h)(t.Context(), event))(t)
		return reply.StatusCode, reply.Body
	}
	reply := rig.Must(lambdahttp.Streaming(h)(t.Context(), event))(t)
	defer func() { rig.Equal(t, "closing the stream", reply.Close(), nil) }()
	return reply.StatusCode, reply.Headers["Location"] + string(rig.Must(io.ReadAll(reply.Body))(t))
}
