package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
)

func init() {
	erasure := sample{permissions: control + " " + ownOnly, record: evidence.ConversationErased}
	declare("DELETE /conversations/{id}", erasure, func(v *visit) {
		v.sender = v.NewKey(api.KeySpec{Name: "asker", Permissions: []api.Permission{api.ToolsCall}})
		action := create[api.Action](v, v.sender.Secret, "POST /actions", `{"tool":"a.b","conversation":"c"}`)
		v.about(action.ConversationID)
	})
}

// isErasedWithItsRecord checks an erasure, which can take many writes and so begins with its record.
func (v *visit) isErasedWithItsRecord(t *testing.T) {
	t.Helper()
	for _, key := range v.senders() {
		v.Storage.Around(failing("write"))
		v.send(key.Secret).Fails(http.StatusInternalServerError, "internal_error")

		var reply *rig.Reply
		made := writes(v.trips(func() { reply = v.send(key.Secret).OK() }))
		rig.Equal(t, "the first write has the record", len(made) > 0 && made[0].Touches("pending"), true)
		record := rig.All[api.AuditRecord](v.Rig, "/audit", "request_id", reply.Header.Get("X-Request-Id"))[0]
		rig.Equal(t, "what, who and why", []string{record.Kind, record.Subject, record.Principal, record.Reason},
			[]string{string(v.record), v.subject, key.ID, "because"})
	}
}
