package gate_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/functions/sealer"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/evidence/proof"
	"toolgate/shared/ids"
	"toolgate/shared/jobs"
	"toolgate/shared/table"
)

func get(r *rig.Rig, path string) *rig.Reply {
	r.T.Helper()
	return r.Do(http.MethodGet, "/api/v1"+path, r.Admin.Key, nil)
}

func seal(r *rig.Rig) api.Seal {
	r.T.Helper()
	sealed := rig.Manage[api.Seal](r, http.MethodPost, "/evidence/seal", nil)
	rig.Equal(r.T, "the seal is complete", sealed.Complete, true)
	return sealed
}

func sweep(r *rig.Rig) {
	r.T.Helper()
	if err := sealer.New(r.Stack).Handle(r.T.Context(), jobs.Job{Kind: jobs.Sweep}); err != nil {
		r.T.Fatal(err)
	}
	r.Jobs.Wait()
}

func key(r *rig.Rig) string {
	r.T.Helper()
	return rig.Manage[api.SigningKeys](r, http.MethodGet, "/evidence/key", nil).Key
}

func rotate(r *rig.Rig) string {
	r.T.Helper()
	return rig.Manage[api.SigningKeys](r, http.MethodPost, "/evidence/key/rotate", api.Reason{Reason: "It is due."}).Key
}

func export(r *rig.Rig) string {
	r.T.Helper()
	var text bytes.Buffer
	if err := r.Admin.Export(r.T.Context(), &text); err != nil {
		r.T.Fatal(err)
	}
	return text.String()
}

// verify returns the fault that Verify finds, or "". The verifier that was written from the docs must agree.
func verify(t testing.TB, export, key, earlier string) string {
	t.Helper()
	_, err := proof.Verify(strings.NewReader(export), []string{key}, earlier)
	if second := verifyByTheDocs(export, key, earlier); (second == nil) != (err == nil) {
		t.Errorf("the verifiers disagree: %v, and %v", err, second)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// exported returns the records of an export that verifies, as their bytes.
func exported(r *rig.Rig) (records []string) {
	r.T.Helper()
	text := export(r)
	rig.Equal(r.T, "the export's fault", verify(r.T, text, key(r), ""), "")
	for _, line := range slices.Collect(strings.Lines(text))[1:] {
		records = append(records, string(rig.Decode[struct{ Record json.RawMessage }](r.T, line).Record))
	}
	return records
}

// decision returns a record such as the gate writes.
func decision(org string, at time.Time) evidence.Record {
	digest := func() string { return evidence.Digest(ids.Random(), nil) }
	record := evidence.New(evidence.Actor{Org: org, Principal: "key_0c6f4f1b6e0a4b0f9d0a7c1d2e3f4a5b", EndUser: "sam@example.com", RequestID: ids.New("req")}, at.UTC().Truncate(time.Millisecond), evidence.Decision, ids.Ordered("act", at), "")
	record.Call = &evidence.Call{
		Door: "chat", Server: "https://desk.example.com/mcp", Tool: "desk.get_ticket", ToolName: "get_ticket", ToolDigest: strings.Repeat("5f", 32),
		Class: "read", Trust: "approved", VaultSecret: "desk", ArgumentsDigest: digest(), Decision: "allow", PolicyVersion: 3,
	}
	return record
}

// decisions returns the puts of n records, a step apart, of which the last is at a time.
func decisions(org string, n int, last time.Time, step time.Duration) (ops []table.Op) {
	for i := range n {
		ops = append(ops, decision(org, last.Add(-time.Duration(n-1-i)*step)).Op())
	}
	return ops
}

// bulky returns the put of a record with about size bytes that do not compress.
func bulky(r *rig.Rig, size int) table.Op {
	record := decision(r.Org, r.Now())
	var reason strings.Builder
	for reason.Len() < size {
		reason.WriteString(ids.Random())
	}
	record.Reason = reason.String()
	return record.Op()
}

func writeRows(r *rig.Rig, ops ...table.Op) {
	r.T.Helper()
	for some := range slices.Chunk(ops, table.MaxWriteItems) {
		if err := r.Stack.Store.Write(r.T.Context(), some...); err != nil {
			r.T.Fatal(err)
		}
	}
}

// holdsOnce checks that the export has the bytes of each put, that no record is there twice, and that none is left pending.
func holdsOnce(r *rig.Rig, ops ...table.Op) (byID map[string]string) {
	r.T.Helper()
	byID = map[string]string{}
	for _, text := range exported(r) {
		id := rig.Decode[api.AuditRecord](r.T, text).ID
		rig.Equal(r.T, "an earlier copy of "+id, byID[id], "")
		byID[id] = text
	}
	for _, op := range ops {
		rig.Equal(r.T, "the sealed bytes of "+op.Sort, byID[op.Sort], string(op.Value))
	}
	rig.Equal(r.T, "records left pending", len(r.Evidence("")), 0)
	return byID
}

func idsOf(records []api.AuditRecord) (list []string) {
	for _, record := range records {
		list = append(list, record.ID)
	}
	return list
}

func kindsOf(records []api.AuditRecord) (list []string) {
	for _, record := range records {
		list = append(list, record.Kind)
	}
	return list
}
