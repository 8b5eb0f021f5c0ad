package gate_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
)

func TestNoRecordHoldsAnArgumentAResultATokenOrASalt(t *testing.T) {
	t.Parallel()
	const argument, result, token = "argument-Qm7vXk2p", "result-Zr9TfLw4", "token-Hs8bNc3d"
	arguments := `{"id":"` + argument + `"}`
	r := rig.New(t)
	addDesk(r)
	tools := rig.Helpdesk()
	for i := range tools {
		tools[i].Run = func(string) string { return result }
	}
	crm := r.NewServer("crm", rig.ServerOptions{}, tools...)
	r.PutSecret("crm", token, crm.URL)
	for _, entry := range []rig.Object{
		crm.Entry(rig.Object{"vault_secret": "crm"}),
		crm.Entry(rig.Object{"url": crm.URL + "?key=" + token, "authorization_token": token, "headers": rig.Object{"X-Key": token}}),
	} {
		r.Model.Plays(rig.Use("crm__get_ticket", arguments, "crm__get_ticket", `{"id":["`+argument+`"],"`+argument+`":1}`), rig.Use("crm__close_ticket", arguments))
		request := rig.Ask("Close it.", entry)
		paused := r.Chat(request)
		r.Chat(request.Then(paused.Message(), rig.Approve(paused.Paused(1)[0].ID, true))).OK()
	}
	rig.Equal(t, "calls made", len(crm.Calls()), 4)

	caller, reviewer := newCaller(r), r.NewKey(api.KeySpec{Name: "reviewer", Permissions: []api.Permission{api.ApprovalsDecide}})
	action := post[api.Action](r, caller, "/actions", rig.Object{"tool": "desk.close_ticket", "parameters": rig.Object{"id": argument}, "target": argument, "justification": argument})
	post[api.Approval](r, reviewer, "/approvals/"+*action.ApprovalID+"/decision", rig.Object{"approve": true})
	post[api.Action](r, caller, "/actions/"+action.ID+"/claim", rig.Object{})
	post[api.Action](r, caller, "/actions/"+action.ID+"/outcome", rig.Object{"status": "ok"})
	agent := rig.Manage[api.Agent](r, http.MethodPost, "/agents", rig.Object{"name": "triage"})
	workload := rig.Manage[api.CreatedToken](r, http.MethodPost, "/agents/"+agent.ID+"/tokens", nil)
	r.PutSecret("hook", token, "https://hooks.example.com/")
	rig.Manage[api.Notification](r, http.MethodPost, "/notifications", rig.Object{"kind": "slack", "url": "https://hooks.example.com/" + token, "vault_secret": "hook", "events": []string{"trust.changed"}})
	key(r)
	private := privateKey(r)
	rotate(r)
	seal(r)

	secrets := []string{argument, result, token, r.Admin.Key, r.App.Secret, caller.Secret, workload.Token, "PRIVATE", fmt.Sprintf("%x", sha256.Sum256([]byte(arguments)))}
	var digests []string
	for _, found := range regexp.MustCompile(`"(salt|hash_key)":"(\w+)"`).FindAllStringSubmatch(r.Storage.Written(), -1) {
		secrets, digests = append(secrets, found[2]), append(digests, evidence.Digest(found[2], []byte(arguments)))
	}
	all := strings.Join(exported(r), "\n")
	rig.Contains(t, "the export", all, "action.decided", "approval.answered", "approval.reviewed", "action.claimed", "action.finished", "request.finished", "INVALID_ARGUMENTS", "result_digest")
	claim := rig.All[api.AuditRecord](r, "/audit", "kind", "action.claimed")[0]
	rig.Contains(t, "the digests that the stored salts give", strings.Join(digests, " "), claim.Call.ArgumentsDigest)
	rig.Lacks(t, "the export", export(r), secrets...)
	rig.Lacks(t, "the audit log", get(r, "/audit?limit=1000").OK().Body, secrets...)
	rig.Lacks(t, "the tables and the log", r.Storage.Written()+r.Logs(), private, "PRIVATE")
}

func TestACredentialThatWasTypedIntoARecordIsNeitherShownNorSealed(t *testing.T) {
	t.Parallel()
	const query = "query-Vd4kPw8s"
	r := rig.New(t)
	caller := newCaller(r)
	leaked, address := r.App.Secret, "https://desk.example.com/mcp?code="+query
	r.Chat(rig.Ask("Hello.").With(rig.Object{"user": leaked})).OK()
	post[api.Action](r, caller, "/actions", rig.Object{"tool": "desk.get_ticket", "user": leaked})
	r.NewKey(api.KeySpec{Name: leaked, Permissions: []api.Permission{api.ChatInvoke}})
	r.PutSecret("desk", "a-value-for-the-desk", address)
	rig.Manage[api.ModelRoute](r, http.MethodPost, "/model-routes", rig.Object{"name": "m", "provider": "openai", "base_url": address})
	rig.Manage[api.Integration](r, http.MethodPost, "/integrations", rig.Object{"kind": "mcp", "name": "desk", "config": rig.Object{"url": address}})
	rig.Manage[api.Key](r, http.MethodDelete, "/keys/"+r.App.ID+"?reason="+url.QueryEscape("We found "+leaked+" at https://paste.example.com/?id=7"), nil)

	pending := get(r, "/audit").OK().Body
	seal(r)
	for what, text := range map[string]string{"what is pending": pending, "the export": export(r)} {
		rig.Lacks(t, what, text, leaked, query)
		rig.Contains(t, what, text, `"We found [redacted] at https://paste.example.com/?id=7"`, `"end_user":"[redacted]"`, `"https://desk.example.com/mcp?[redacted]"`)
	}
	holdsOnce(r)
}
