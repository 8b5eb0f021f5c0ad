package manage_test

import (
	"net/http"
	"strings"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
)

const (
	policing     = "policies:write"
	policyReader = policing + " evidence:read"
	forbidAll    = `forbid (principal, action, resource);`
)

func init() {
	declare("PUT /policies/{id}", sample{policing, evidence.PolicyStored, `{"cedar":"` + forbidAll + `","reason":"because"}`, "policy"}, func(v *visit) {
		v.addPolicy()
		v.request = "PUT /policies/new"
	})
	withPolicy := func(v *visit) { v.about(v.addPolicy()) }
	declare("GET /policies", sample{permissions: policyReader}, withPolicy)
	declare("GET /policies/{id}", sample{permissions: policyReader}, withPolicy)
	declare("DELETE /policies/{id}", sample{policing, evidence.PolicyDeleted, "", "policy"}, withPolicy)
	declare("GET /policy-versions/{version}", sample{permissions: policyReader}, func(v *visit) {
		v.member, v.subject, v.request = v.addPolicy(), "1", "GET /policy-versions/1"
	})
	declare("POST /policies/simulate", sample{permissions: policing, body: `{"cedar":"` + forbidAll + `"}`}, func(v *visit) {
		v.member = v.propose().ID
		v.sender = api.CreatedKey{}
	})

	const exemption = `{"rule":"POL-005","tool":"acme-desk.get_ticket","reason":"because"}`
	declare("POST /exemptions", sample{policing, evidence.ExemptionCreated, exemption, "policy outbox"}, func(v *visit) {
		v.addDesk()
		v.refusal = refusedWith(http.StatusBadRequest, "invalid_request")
	})
	withExemption := func(v *visit) {
		v.addDesk()
		v.about(create[api.Exemption](v, v.Admin.Key, "POST /exemptions", exemption).ID)
	}
	declare("GET /exemptions", sample{permissions: policyReader}, withExemption)
	declare("GET /exemptions/{id}", sample{permissions: policyReader}, withExemption)
	declare("DELETE /exemptions/{id}", sample{policing, evidence.ExemptionDeleted, "", "policy outbox"}, withExemption)

	const notification = `{"kind":"webhook","url":"` + deskURL + `","vault_secret":"acme-desk","events":["evidence.checkpoint"],"reason":"because"}`
	withNotification := func(v *visit) {
		v.about(create[api.Notification](v, v.Admin.Key, "POST /notifications", notification).ID)
	}
	declare("POST /notifications", sample{"settings:write", evidence.NotificationCreated, notification, "notifications"}, func(v *visit) {
		v.refusal = refusedWith(http.StatusForbidden, "vault_secret_not_allowed")
	})
	declare("GET /notifications", sample{permissions: "settings:write"}, withNotification)
	declare("GET /notifications/{id}", sample{permissions: "settings:write"}, withNotification)
	declare("PUT /notifications/{id}", sample{"settings:write", evidence.NotificationChanged, notification, ""}, withNotification)
	declare("DELETE /notifications/{id}", sample{"settings:write", evidence.NotificationDeleted, "", ""}, withNotification)

	withToken := func(v *visit) {
		v.about(register(v.Rig, rig.Object{"name": "acme-desk"}).ID)
		v.member = create[api.CreatedToken](v, v.Admin.Key, "POST /agents/"+v.subject+"/tokens", "").ID
		v.request = strings.Replace(v.request, "{token_id}", v.member, 1)
	}
	declare("POST /agents/{id}/tokens", sample{"keys:write", evidence.KeyCreated, "", ""}, func(v *visit) {
		withToken(v)
		v.sender = v.NewKey(api.KeySpec{Name: "deploy", Permissions: []api.Permission{api.KeysWrite, api.ChatInvoke, api.ToolsCall}})
	})
	declare("GET /agents/{id}/tokens", sample{permissions: "keys:write"}, withToken)
	declare("DELETE /agents/{id}/tokens/{token_id}", sample{"keys:write " + control, evidence.KeyRevoked, "", ""}, withToken)
}

func (v *visit) addPolicy() (id string) {
	return rig.Manage[api.Policy](v.Rig, http.MethodPut, "/policies/acme-desk", api.PolicySpec{Cedar: forbidAll}).ID
}

// create sends a request that must succeed, and waits for what follows from it.
func create[T any](v *visit, key, request, body string) T {
	v.T.Helper()
	defer v.Jobs.Wait()
	return rig.Read[T](v.T, call(v.Rig, key, request, body))
}
