package deploy_test

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/stack/awsstack"
)

func eventsArriveAsTheyAreWritten(t *testing.T, s site) {
	d, heard := s.deploy(t), make(chan struct{})
	d.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		if len(p.Results()) == 0 {
			rig.Use("helpdesk__get_ticket", ticket).Write(w, p)
			return
		}
		rig.WriteDelta(w, rig.Object{"role": "assistant", "content": "First."})
		select {
		case <-heard:
			rig.Say{Text: "Second."}.Write(w, p)
		case <-p.HTTP.Context().Done():
		}
	})

	ask := rig.Ask("Who owns SUP-4412?", d.desk.entry(fromVault)).With(rig.Object{"stream": true})
	req := rig.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, d.URL+"/v1/chat/completions", bytes.NewReader(ask.JSON())))(t)
	req.Header.Set("X-Api-Key", d.App.Secret)
	resp, err := d.Admin.HTTP.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	rig.Equal(t, "content type", resp.Header.Get("Content-Type"), "text/event-stream")

	stream, before := bufio.NewReader(resp.Body), ""
	for !strings.Contains(before, "First.") {
		before += rig.Must(stream.ReadString('\n'))(t)
	}
	close(heard)
	rig.Contains(t, "the stream while the model is held", before, `"tool":"get_ticket"`, `"status":"ok"`)
	rig.Contains(t, "the rest", string(rig.Must(io.ReadAll(stream))(t)), "Second.", "data: [DONE]")
	rig.Contains(t, "the result", d.Model.Last().Results()[0], "Priya")
	rig.Equal(t, "the model's key", d.Model.Last().HTTP.Header.Get("Authorization"), "Bearer "+modelKey)
}

func anApprovalRunsItsCallOnce(t *testing.T, s site) {
	d := s.deploy(t)
	for _, mode := range []rig.Object{{"stream": false}, {"stream": true}} {
		d.desk.calls.Store(0)
		d.Model.Plays(rig.Use("helpdesk__close_ticket", ticket), rig.Say{Text: "It is closed."})
		ask := rig.Ask("Close SUP-4412.", d.desk.entry(fromVault)).With(mode)

		pause := d.Chat(ask)
		answer := ask.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))
		rig.Equal(t, "calls before the answer", d.desk.calls.Load(), 0)
		for range 2 {
			reply := d.Chat(answer).OK()
			rig.Equal(t, "reply", append(reply.Outcomes(), reply.Content), []string{"close_ticket ok", "It is closed."})
			rig.Equal(t, "calls", d.desk.calls.Load(), 1)
		}

	}
	rig.Contains(t, "chat's log", d.logs()["Chat"], `"msg":"request"`)
}

func onlyAnAdministratorsURLsAreExempt(t *testing.T, s site) {
	d, other := s.deploy(t), newHelpdesk(t)
	d.PutSecret("other-token", deskToken, other.url)
	refused := func() {
		t.Helper()
		for _, entry := range []rig.Object{
			d.desk.entry(rig.Object{"authorization_token": deskToken}),
			d.desk.entry(nil),
			d.desk.entry(fromVault).With(rig.Object{"url": d.desk.url + "-outside-the-binding"}),
			other.entry(rig.Object{"vault_secret": "other-token"}),
		} {
			reply := d.Chat(rig.Ask("Hello.", entry))
			reply.Fails(http.StatusBadRequest, "url_not_allowed")
			rig.Equal(t, "status", reply.Status, http.StatusBadRequest)
		}
	}
	refused()
	rig.Equal(t, "requests received", d.desk.requests.Load(), 0)

	d.Chat(rig.Ask("Hello.", d.desk.entry(fromVault))).OK()
	rig.Contains(t, "tools offered", strings.Join(d.Model.Last().ToolNames(), " "), "helpdesk__get_ticket")
	listing := d.desk.requests.Load()
	refused() // Neither the open connection nor the cached list changes that.
	rig.Equal(t, "requests received", []int32{d.desk.requests.Load(), other.requests.Load()}, []int32{listing, 0})

	route := rig.Object{"name": "other", "provider": api.ProviderOpenAI, "base_url": other.url}
	d.Do(http.MethodPost, "/api/v1/model-routes", d.Admin.Key, route.JSON()).Fails(http.StatusBadRequest, "url_not_allowed")
}

func theRestOfTheAPI(t *testing.T, s site) {
	d := s.deploy(t)
	d.offer("offered", deskToken, d.desk.url)
	d.Model.Plays(rig.Use("helpdesk__get_ticket", ticket))
	reply := d.Chat(rig.Ask("Hello.", d.desk.entry(rig.Object{"vault_secret": "offered"})), "Idempotency-Key", "one").OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket ok"})

	d.Model.Plays(rig.Use("helpdesk__get_ticket", ticket))
	d.Chat(rig.Ask("Hello.", d.desk.entry(fromVault)), "Toolgate-Conversation", "tickets/7").OK()
	erasure := d.Do(http.MethodDelete, "/api/v1/conversations/"+url.PathEscape("tickets/7"), d.App.Secret, nil)
	rig.Equal(t, "turns erased", rig.Read[api.ErasedConversation](t, erasure).Turns, 1)

	d.atTheCap(func() {
		d.Chat(rig.Ask("Hello.", d.desk.entry(fromVault))).Fails(http.StatusTooManyRequests, "concurrency_limit")
	})

	d.desk.forgetful.Store(true) // The cached list is then dropped.
	d.Model.Plays(rig.Use("helpdesk__get_ticket", ticket))
	rig.Equal(t, "outcomes", d.Chat(rig.Ask("Hello.", d.desk.entry(fromVault))).OK().Outcomes(), []string{"get_ticket error"})

	for _, step := range []struct{ method, path, want string }{
		{http.MethodGet, "/v1/models", rig.ModelName},
		{http.MethodGet, "/v1/models/" + url.PathEscape(rig.ModelName), rig.ModelName},
		{http.MethodGet, "/api/v1/keys?limit=1", `"next_cursor":"`},
		{http.MethodGet, "/api/v1/egress-addresses", `{"fixed":false,"addresses":[]}`},
		{http.MethodGet, "/api/v1/vault/secrets", "model-key"},
		{http.MethodPost, "/api/v1/vault/secrets/offered/revoke", "revoked_at"},
		{http.MethodDelete, "/api/v1/vault/secrets/helpdesk-token?reason=a%20%26%20b", "helpdesk-token"},
		{http.MethodDelete, "/api/v1/keys/" + d.App.ID, "revoked_at"},
	} {
		rig.Contains(t, step.path, d.Do(step.method, step.path, d.Admin.Key, nil).OK().Body, step.want)
	}
	refusal := d.Chat(rig.Ask("Hello."))
	rig.Equal(t, "status for a revoked key", refusal.Status, http.StatusUnauthorized)
}

func underSAMLocal(t *testing.T, s site) {
	s.samLocal = true
	d := s.deploy(t)
	integration := send[api.Integration](d.Rig, http.MethodPost, "/integrations", d.desk.integration("helpdesk-token"))
	rig.Equal(t, "counters", d.discover(integration.ID, api.RunRequest{}).Counters, api.Counters{ServersAdded: 1, ToolsAdded: 4})

	d.Model.Plays(rig.Say{Text: "All at once."})
	reply := d.Chat(rig.Ask("Hello.").With(rig.Object{"stream": true})).OK()
	rig.Equal(t, "reply", []string{reply.Header.Get("Content-Type"), reply.Content}, []string{"text/event-stream", "All at once."})
}

func TestAFunctionWithBadSettingsSaysWhich(t *testing.T) {
	long.Only(t)
	t.Parallel()
	for name, f := range readTemplate(t).all(functionType) {
		if name == "Portal" { // It needs none of them.
			continue
		}
		binary := outside.Program(t, f.Properties.CodeURI)
		run(t, command(t, nil, binary)).fails(t, awsstack.EnvStack)
		run(t, command(t, []string{awsstack.EnvStack + "=s", awsstack.EnvExemptHosts + "=localhost"}, binary)).fails(t, awsstack.EnvExemptHosts, "HOST:PORT")
		run(t, command(t, []string{awsstack.EnvStack + "=s", awsstack.EnvPrivateCAs + "=ca.pem"}, binary)).fails(t, awsstack.EnvPrivateCAs, "PEM")
	}
}
