package gate_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/functions/sealer"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/jobs"
	"toolgate/shared/table"
)

func TestALogThatWasNeverSealedVerifies(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	empty := get(r, "/evidence/checkpoint").OK()
	rig.Equal(t, "media type", empty.Header.Get("Content-Type"), "text/plain; charset=utf-8")
	rig.Equal(t, "origin and size", strings.Split(empty.Body, "\n")[:2], []string{"toolgate/" + r.Org, "0"})
	rig.Equal(t, "records", len(exported(r)), 0)
	rig.Equal(t, "usage", len(rig.All[api.Usage](r, "/usage")), 0)

	pending := len(r.Evidence(""))
	sealed := seal(r)
	rig.Equal(t, "the seal", sealed, api.Seal{Sealed: pending + 1, Size: int64(pending + 1), Complete: true, Checkpoint: get(r, "/evidence/checkpoint").Body})
	rig.Equal(t, "the fault", verify(t, export(r), key(r), empty.Body), "")
}

func TestARecordIsSealedOnceHoweverLateItCommitsOrIsRepeated(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ops := decisions(r.Org, 30, r.Now(), 47*time.Second) // Too sparse for one round.
	writeRows(r, ops...)
	seal(r)
	r.Advance(48 * time.Hour)
	seal(r)

	late := []table.Op{decision(r.Org, r.Now().Add(-48*time.Hour-time.Minute)).Op(), decision(r.Org, r.Now().AddDate(-1, 0, 0)).Op(), decision(r.Org, r.Now().Add(time.Hour)).Op()}
	for _, fresh := range []int{len(late), 0} {
		writeRows(r, slices.Concat(ops, late)...) // As a writer does that never heard that its write had landed.
		rig.Equal(t, "audited decisions", len(rig.All[api.AuditRecord](r, "/audit", "kind", "action.decided")), len(ops)+len(late))
		rig.Equal(t, "sealed, with the request's own record", seal(r).Sealed, fresh+1)
		holdsOnce(r, slices.Concat(ops, late)...)
		rig.Equal(t, "the decisions counted", total(r, api.ByDay)[""].Decisions.Allow, int64(len(ops)+len(late)))
	}
}

func TestBytesAreSealedUnchanged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	state := json.RawMessage(`{"z":1.50e+2,"a":"\u00e9\/<&>` + "\u2028é" + `","big":123456789012345678901234567890,"x":"\",\"record\":"}`)
	op := evidence.Change(evidence.Actor{Org: r.Org, Principal: "operator"}, r.Stack.Store.Now(), "future.kind", "x", "two\r\nlines\x00", state)
	writeRows(r, op)
	seal(r)
	rig.Contains(t, "the record", holdsOnce(r, op)[op.Sort], string(state))
}

func TestARowThatIsNoRecordIsKeptAndBlocksNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var want []string
	for i, spoil := range []func(*table.Op){
		func(op *table.Op) { op.Value = []byte("not JSON \xff") },
		func(op *table.Op) { op.Value = append(op.Value, '\n') },
		func(op *table.Op) { op.Value = decision("org_other", r.Now()).Op().Value },
		func(op *table.Op) { op.Sort = "~" },
	} {
		op := decision(r.Org, r.Now().Add(time.Duration(i)*time.Second)).Op()
		spoil(&op)
		want = append(want, string(op.Value))
		writeRows(r, op)
		get(r, "/audit").OK()
		seal(r)
		writeRows(r, op)
	}
	seal(r)
	holdsOnce(r)
	var kept []string
	for _, record := range rig.All[api.AuditRecord](r, "/audit", "kind", "evidence.unreadable") {
		kept = append(kept, string(rig.Decode[struct{ Bytes []byte }](t, string(record.State)).Bytes))
	}
	rig.Equal(t, "the rows' bytes", slices.Sorted(slices.Values(kept)), slices.Sorted(slices.Values(want)))
}

func TestARowOfALaterFormatIsSealedAndBlocksNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	record, strange, behind := decision(r.Org, r.Now()).Op(), decision(r.Org, r.Now()).Op(), decision(r.Org, r.Now().Add(time.Second)).Op()
	record.Format, strange.Format, strange.Value = table.Format+1, table.Format+1, []byte(`["another shape"]`)
	for range 2 {
		writeRows(r, record, strange, behind)
		seal(r)
	}
	holdsOnce(r, record, behind)
	type state struct {
		Format int
		Bytes  []byte
	}
	var kept []state
	for _, wrapper := range rig.All[api.AuditRecord](r, "/audit", "kind", "evidence.unreadable") {
		kept = append(kept, rig.Decode[state](t, string(wrapper.State)))
	}
	rig.Equal(t, "what was wrapped", kept, []state{{strange.Format, strange.Value}})
}

var link = regexp.MustCompile(`^<(.+)>; rel="next"$`)

// pages follows an export's links, and calls between after each page.
func pages(r *rig.Rig, query string, between func()) (all []string) {
	for path := "/evidence/export" + query; ; between() {
		reply := get(r, path).OK()
		all = append(all, reply.Body)
		next := link.FindStringSubmatch(reply.Header.Get("Link"))
		if next == nil {
			rig.Equal(r.T, "the last page's links", reply.Header.Values("Link"), nil)
			return all
		}
		path = strings.TrimPrefix(next[1], r.URL+"/api/v1")
	}
}

func TestAnExportIsPinnedWhileTheLogGrows(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	writeRows(r, decisions(r.Org, 20, r.Now(), 20*time.Second)...)
	size, whole := int(seal(r).Size), export(r)
	all := pages(r, "?limit=7", func() { rotate(r); seal(r) })
	rig.Equal(t, "pages", len(all), (size+6)/7)
	rig.Equal(t, "the pages, joined", strings.Join(all, ""), whole)
	for _, cursor := range []string{"x", "0-of-5", "5-of-5", "5-of-999", "-1-of-5", "1-of-5x"} {
		get(r, "/evidence/export?cursor="+cursor).Fails(http.StatusBadRequest, "invalid_request")
	}
}

func TestLargeRecordsFitTheLimitsOfWritesAndReplies(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var ops []table.Op
	for range 16 {
		record := decision(r.Org, r.Now())
		record.Reason = strings.Repeat(`"`, 140<<10) // Lambda quotes a reply again, which doubles these.
		ops = append(ops, record.Op())
		writeRows(r, record.Op())
	}
	for range 2 {
		for _, reply := range append(pages(r, "", func() {}), get(r, "/audit?limit=1000").OK().Body) {
			if quoted := len(rig.Must(json.Marshal(reply))(t)); quoted > 6_000_000 {
				t.Errorf("a reply of %d bytes", quoted)
			}
		}
		rig.Equal(t, "audited", len(rig.All[api.AuditRecord](r, "/audit", "kind", "action.decided")), len(ops))
		seal(r)
	}
	holdsOnce(r, ops...)
}

func TestASealThatRunsOutOfTimeSaysSo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.StopClock()
	ops := decisions(r.Org, 10, r.Now().Add(-time.Hour), time.Hour)
	writeRows(r, ops...)
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && trip.Touches("segment") {
			r.Advance(3 * time.Second)
		}
		return do()
	})
	first := rig.Manage[api.Seal](r, http.MethodPost, "/evidence/seal", nil)
	rig.Equal(t, "sealed, and complete", fmt.Sprint(first.Sealed, first.Complete), "8 false")
	seal(r)
	holdsOnce(r, ops...)
}

func TestTheSweepReportsTheGapAndOutlivesOneOrganisationsFault(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	key(r)
	broken, _ := r.NewOrg("a broken one")
	r.Advance(10 * time.Minute)
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && strings.Contains(trip.Keys[0].Partition, broken) {
			return errors.New("throttled")
		}
		return do()
	})
	err := sealer.New(r.Stack).Handle(t.Context(), jobs.Job{Kind: jobs.Sweep})
	rig.Contains(t, "the sweep's error", fmt.Sprint(err), broken, "throttled")
	holdsOnce(r)
	rig.Contains(t, "the log", r.Logs(), `"org":"`+broken+`","sealed":0,"unsealed_seconds":6`)
}

func TestEachNewCheckpointReachesAWebhookOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	events := make(chan api.Event, 10)
	to := r.Net.Serve("hooks", http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var event api.Event
		_ = json.NewDecoder(req.Body).Decode(&event)
		events <- event
	}))
	r.PutSecret("signing", "a-signing-secret", to)
	rig.Manage[api.Notification](r, http.MethodPost, "/notifications", rig.Object{"kind": "webhook", "url": to, "vault_secret": "signing", "events": []string{"evidence.checkpoint"}})
	key(r)
	for range 2 {
		_ = r.Jobs.Wake(t.Context(), local.SealerSweep)
		r.Jobs.Wait()
	}
	if len(events) != 1 {
		t.Fatalf("%d events", len(events))
	}
	kept := (<-events).Data.Checkpoint
	rig.Equal(t, "the copy", *kept, api.EventCheckpoint{Text: get(r, "/evidence/checkpoint").Body, Size: int64(len(exported(r)))})
	seal(r)
	rig.Equal(t, "events after another seal", len(events), 1)
	rig.Equal(t, "the fault", verify(t, export(r), key(r), kept.Text), "")
}
