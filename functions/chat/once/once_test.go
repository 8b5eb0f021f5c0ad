package once

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/lease"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
	"toolgate/shared/upstream"
)

const id = "work"

var (
	ana      = auth.Owner{Org: "org_a", Principal: "key_app", EndUser: "ana"}
	progress = Progress{Part: conversation.PartRef{Part: "later"}, Servers: upstream.Links{"desk": {Used: true}}}
)

// A fixture is a store with one pause of Ana's, and a clock that only the test moves.
type fixture struct {
	t             *testing.T
	store         *table.Store
	now, deadline time.Time
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, now: time.Unix(2_000_000_000, 0)}
	f.deadline = f.now.Add(time.Hour)
	f.store = table.New(openBolt(t), func() time.Time { return f.now })
	must(t, f.write(PutPause(ana, id, Progress{Part: conversation.PartRef{Part: "at first"}}, f.deadline)))
	return f
}

func (f *fixture) write(op table.Op) error { return f.store.Write(f.t.Context(), op) }

func (f *fixture) loses(op table.Op) bool { return errors.Is(f.write(op), table.ErrConflict) }

func (f *fixture) read(owner auth.Owner, kind Kind) *Entry {
	f.t.Helper()
	var b table.Batch
	entry := Want(&b, owner, kind, id)
	must(f.t, f.store.Read(f.t.Context(), &b))
	return entry
}

func (f *fixture) state(kind Kind) State { return f.read(ana, kind).Record().State(f.now) }

func (f *fixture) takePause(digest string) *Hold {
	f.t.Helper()
	hold, put := f.read(ana, Pause).TakePause(digest, f.now)
	must(f.t, f.write(put))
	return hold
}

func TestWorkIsFoundOnlyByItsOwnerAndKind(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	bob := ana
	bob.EndUser = "bob"
	equal(t, "for its owner", f.state(Pause), Waiting)
	equal(t, "for another end user", f.read(bob, Pause).Record().State(f.now), Absent)
	equal(t, "as an idempotency key", f.state(Idempotency), Absent)
}

func TestOfTwoRequestsOneHoldsTheWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for kind, take := range map[Kind]func(*Entry) (*Hold, table.Op){
		Pause:       func(e *Entry) (*Hold, table.Op) { return e.TakePause("yes", f.now) },
		Idempotency: func(e *Entry) (*Hold, table.Op) { return e.TakeKey("body", f.now, f.deadline) },
	} {
		before := f.read(ana, kind).Record()
		winner, winning := take(f.read(ana, kind))
		loser, losing := take(f.read(ana, kind))
		must(t, f.write(winning))
		equal(t, "the second put loses", f.loses(losing), true)

		// A request that cannot tell whether its put landed writes these all the same.
		for _, op := range []table.Op{loser.GiveBack(), loser.Suspend(progress), loser.Finish(progress, f.now)} {
			equal(t, "the loser's ending loses", f.loses(op), true)
		}
		equal(t, "state", f.state(kind), Running)

		must(t, f.write(winner.GiveBack()))
		equal(t, "once it is given back", f.read(ana, kind).Record(), before)
	}
}

func TestAPauseIsSuspendedAndThenFinished(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	must(t, f.write(f.takePause("yes").Suspend(progress)))
	suspended := f.read(ana, Pause).Record()
	equal(t, "state", suspended.State(f.now), Suspended)
	equal(t, "progress", suspended.Progress, progress)

	must(t, f.write(f.takePause("moved on").GiveBack()))
	equal(t, "the answers after a holder that did nothing", f.read(ana, Pause).Record().Digest, "yes")

	later := f.deadline.Add(time.Hour)
	must(t, f.write(f.takePause("yes").Finish(progress, later)))
	f.now = later.Add(-time.Second)
	equal(t, "state until the new deadline", f.state(Pause), Done)
	equal(t, "progress", f.read(ana, Pause).Record().Progress, progress)
}

func TestAPauseTakenAtTheLastMomentCanStillBeFinished(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.now = f.deadline.Add(-time.Second)
	hold := f.takePause("yes")
	f.now = f.now.Add(lease.Duration)
	equal(t, "state at the end of the lease", f.state(Pause), Running)
	must(t, f.write(hold.Finish(progress, f.now.Add(time.Hour))))
	equal(t, "state", f.state(Pause), Done)
}

func openBolt(t *testing.T) *bolt.Engine {
	t.Helper()
	engine, err := bolt.Open(filepath.Join(t.TempDir(), "tables.db"))
	must(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// outcome returns "ok", or else the code and any parameter of the refusal.
func outcome(err error) string {
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case refused && refusal.Param != nil:
		return refusal.Code + " " + *refusal.Param
	case refused:
		return refusal.Code
	case err != nil:
		return err.Error()
	}
	return "ok"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}
