package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
)

func init() {
	const auditing, because = "evidence:read", `{"reason":"because"}`
	// sealed seals an action, and names what pick takes from it.
	sealed := func(pick func(*visit, api.Action) string) func(*visit) {
		return func(v *visit) {
			action := v.propose()
			create[api.Seal](v, v.Admin.Key, "POST /evidence/seal", "")
			v.sender = api.CreatedKey{}
			v.about(pick(v, action))
		}
	}
	action := sealed(func(_ *visit, a api.Action) string { return a.ID })
	log := sealed(func(v *visit, _ api.Action) string { return v.Org })
	declare("GET /audit", sample{permissions: auditing}, action)
	declare("GET /audit/{id}", sample{permissions: auditing}, sealed(func(_ *visit, a api.Action) string { return a.EvidenceID }))
	declare("GET /audit/actions/{id}", sample{permissions: auditing}, action)
	declare("GET /usage", sample{permissions: auditing}, sealed(func(v *visit, a api.Action) string {
		v.request += "?group_by=principal"
		return a.Principal
	}))
	declare("GET /evidence/export", sample{permissions: auditing}, action)
	declare("GET /evidence/checkpoint", sample{permissions: auditing}, log)
	declare("GET /evidence/key", sample{permissions: auditing}, log)

	declare("POST /evidence/key/rotate", sample{"settings:write", evidence.SigningKeyRotated, because, "head cleanup cleanup"}, func(v *visit) {
		log(v)
		v.table = table.Evidence
		v.describes = func(record evidence.Record, reply *rig.Reply) {
			rig.Equal(v.T, "the record's subject", record.Subject, rig.Read[api.SigningKeys](v.T, reply).Key)
		}
	})
	declare("POST /evidence/seal", sample{auditing, evidence.SealRequested, because, ""}, log)
}

// isRecordedFirst is isRecorded for a route that takes several writes: none is made without the record.
func (v *visit) isRecordedFirst(t *testing.T) {
	t.Helper()
	key, before := v.senders()[0], asAdmin(v.Rig, "GET /evidence/checkpoint", "").Body
	v.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Touches("pending") {
			return failing("write")(trip, do)
		}
		return do()
	})
	v.send(key.Secret).Fails(http.StatusInternalServerError, "internal_error")
	rig.Equal(t, "the checkpoint, after the record could not be written", asAdmin(v.Rig, "GET /evidence/checkpoint", "").Body, before)
	v.Storage.Around(nil)
	reply := v.send(key.Secret).OK()
	record := rig.All[api.AuditRecord](v.Rig, "/audit", "request_id", reply.Header.Get("X-Request-Id"))[0]
	rig.Equal(t, "the record is sealed", record.Sealed, true)
	rig.Equal(t, "what, who and why", []string{record.Kind, record.Principal, record.Reason}, []string{string(v.record), key.ID, "because"})
}
