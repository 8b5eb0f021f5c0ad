package gate_test

import (
	"net/http"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// refused holds a token to a 401 wherever it could be used.
func (w *world) refused(token, action, why string) {
	w.T.Helper()
	by := principal{secret: token}
	for _, reply := range []*rig.Reply{
		w.post(by, "", proposal(read, employee)), w.claim(by, action), w.report(by, action, "ok"),
		w.Do(http.MethodGet, "/api/v1/actions/"+action, token, nil), w.Do(http.MethodGet, "/api/v1/approvals", token, nil),
		w.Do(http.MethodGet, "/v1/models", token, nil), w.Chat(rig.Ask("Hello."), by.header()...),
	} {
		rig.Contains(w.T, "the refusal", reply.Fails(http.StatusUnauthorized, "invalid_api_key").Message, why)
	}
}

func TestATokenExpires(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	brief := principal{agent.id, w.token(agent.id, api.TokenSpec{ExpiresAt: new(w.Now().Add(time.Hour))}).Token}
	action := w.atEveryDoor(brief, read, employee, "allow")[0]
	w.Advance(time.Hour)
	w.refused(brief.secret, action.ID, "expired")

	w.Advance(29 * 24 * time.Hour)
	action = w.atEveryDoor(agent, read, employee, "allow")[0]
	w.Advance(24 * time.Hour)
	w.refused(agent.secret, action.ID, "expired")
}

func TestARevokedTokenEndsAndItsAgentGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent, other := w.agent(hr+".*"), w.agent()
	leaked := w.token(agent.id, api.TokenSpec{Name: "leaked"})
	asked := w.propose(principal{agent.id, leaked.Token}, destructive, employee)
	w.review(*asked.ApprovalID, true)

	w.secondInstance()
	w.Do(http.MethodDelete, "/api/v1/agents/"+other.id+"/tokens/"+leaked.ID, w.Admin.Key, nil).Fails(http.StatusNotFound, "not_found")
	rig.Manage[api.Key](w.Rig, http.MethodDelete, "/agents/"+agent.id+"/tokens/"+leaked.ID, nil)
	w.refused(leaked.Token, asked.ID, "revoked")
	rig.Equal(t, "a claim with the agent's other token", verdict(w.decode(w.claim(agent, asked.ID))), "allow")

	revoked := map[string]bool{}
	for _, token := range rig.All[api.Key](w.Rig, "/agents/"+agent.id+"/tokens") {
		revoked[token.Name] = token.RevokedAt != nil
	}
	rig.Equal(t, "the agent's tokens", revoked, map[string]bool{"workload token": false, "leaked": true})
	rig.Lacks(t, "rows and logs", w.Storage.Written()+w.Logs(), leaked.Token, agent.secret)
}

func TestTheTokensOfADeletedAgentStayDeadWhenItIsFoundAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	source := rig.Manage[api.Integration](w.Rig, http.MethodPost, "/integrations", rig.Object{"kind": "github", "name": "repositories", "mode": "mock"}).ID
	w.Discover(source)
	id := rig.All[api.Agent](w.Rig, "/agents")[0].ID
	old := principal{id, w.token(id, api.TokenSpec{}).Token}
	w.Discover(source)
	action := w.propose(old, read, employee)

	rig.Manage[api.Agent](w.Rig, http.MethodDelete, "/agents/"+id, nil)
	w.refused(old.secret, action.ID, "deleted")
	w.Do(http.MethodPost, "/api/v1/agents/"+id+"/tokens", w.Admin.Key, nil).Fails(http.StatusNotFound, "not_found")
	w.Discover(source)
	w.refused(old.secret, action.ID, "deleted")
	rig.Equal(t, "a new token's principal", w.propose(principal{id, w.token(id, api.TokenSpec{}).Token}, read, employee).Principal, id)
}

func TestATokenIsOnlyItsAgents(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	weak, strong := w.agent(), w.agent(hr+".*")
	stem := weak.secret[:len(weak.secret)-26]
	for _, altered := range []string{stem + strong.id[len("agent_"):], stem[:len(stem)-1]} {
		w.post(principal{secret: altered}, "", proposal(read, employee)).Fails(http.StatusUnauthorized, "invalid_api_key")
	}
	w.Do(http.MethodPost, "/api/v1/agents/"+strong.id+"/tokens", weak.secret, nil).Fails(http.StatusForbidden, "permission_denied")
	w.Do(http.MethodGet, "/api/v1/tools", strong.secret, nil).Fails(http.StatusForbidden, "permission_denied")
}

func TestATokenIsConfinedByItsCreator(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent, until := w.agent(hr+".*"), w.Now().Add(time.Hour).UTC().Truncate(time.Second)
	creator := w.NewKey(api.KeySpec{Name: "deploy", Permissions: []api.Permission{api.KeysWrite, api.ChatInvoke, api.ToolsCall}, Tools: []string{hr + "." + read}, ExpiresAt: &until})
	path := "/agents/" + agent.id + "/tokens"
	token := rig.Must(api.Send[api.CreatedToken](t.Context(), api.Client{URL: w.URL, Key: creator.Secret, HTTP: w.Admin.HTTP}, http.MethodPost, path, nil))(t)
	rig.Equal(t, "expiry", *token.ExpiresAt, until)
	w.atEveryDoor(principal{agent.id, token.Token}, read, employee, "allow")
	w.atEveryDoor(principal{agent.id, token.Token}, write, employee, forbidden)
	w.Do(http.MethodPost, "/api/v1"+path, creator.Secret, rig.Object{"expires_at": until.Add(time.Hour)}.JSON()).Fails(http.StatusForbidden, "permission_denied")
	w.Do(http.MethodPost, "/api/v1"+path, creator.Secret, rig.Object{"expires_at": until.Add(-2 * time.Hour)}.JSON()).Fails(http.StatusBadRequest, "invalid_request")
}

func TestAKeyMintsNoTokenThatCanDoMoreThanItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	path := "/agents/" + w.agent(hr+".*").id + "/tokens"
	for _, c := range []struct{ has, lacks api.Permission }{
		{api.ApprovalsDecide, api.ChatInvoke}, {api.ToolsCall, api.ChatInvoke}, {api.ChatInvoke, api.ToolsCall},
	} {
		creator := w.NewKey(api.KeySpec{Name: "deploy", Permissions: []api.Permission{api.KeysWrite, c.has}})
		refusal := w.Do(http.MethodPost, "/api/v1"+path, creator.Secret, nil).Fails(http.StatusForbidden, "permission_denied")
		rig.Contains(t, "the refusal", refusal.Message, string(c.lacks))
	}
	rig.Equal(t, "tokens", len(rig.All[api.Key](w.Rig, path)), 1)
}
