package once

import (
	"errors"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/lease"
	"toolgate/shared/table"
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
	f.store = table.New(check.Tables(t), func() time.Time { return f.now })
	check.Must(t, f.write(PutPause(ana, id, Progress{Part: conversation.PartRef{Part: "at first"}}, f.deadline)))
	return f
}

func (f *fixture) write(op table.Op) error { return f.store.Write(f.t.Context(), op) }

func (f *fixture) loses(op table.Op) bool { return errors.Is(f.write(op), table.ErrConflict) }

func (f *fixture) read(owner auth.Owner, kind Kind) *Entry {
	f.t.Helper()
	var b table.Batch
	entry := Want(&b, owner, kind, id)
	check.Must(f.t, f.store.Read(f.t.Context(), &b))
	return entry
}

func (f *fixture) state(kind Kind) State { return f.read(ana, kind).Record().State(f.now) }

func (f *fixture) takePause(digest string) *Hold {
	f.t.Helper()
	hold, put := f.read(ana, Pause).TakePause(digest, f.now)
	check.Must(f.t, f.write(put))
	return hold
}

func TestWorkIsFoundOnlyByItsOwnerAndKind(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	bob := ana
	bob.EndUser = "bob"
	check.Equal(t, "for its owner", f.state(Pause), Waiting)
	check.Equal(t, "for another end user", f.read(bob, Pause).Record().State(f.now), Absent)
	check.Equal(t, "as an idempotency key", f.state(Idempotency), Absent)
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
		check.Must(t, f.write(winning))
		check.Equal(t, "the second put loses", f.loses(losing), true)

		// A request that cannot tell whether its put landed writes these all the same.
		for _, op := range []table.Op{loser.GiveBack(), loser.Suspend(progress), loser.Finish(progress, f.now)} {
			check.Equal(t, "the loser's ending loses", f.loses(op), true)
		}
		check.Equal(t, "state", f.state(kind), Running)

		check.Must(t, f.write(winner.GiveBack()))
		check.Equal(t, "once it is given back", f.read(ana, kind).Record(), before)
	}
}

func TestAPauseIsSuspendedAndThenFinished(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	check.Must(t, f.write(f.takePause("yes").Suspend(progress)))
	suspended := f.read(ana, Pause).Record()
	check.Equal(t, "state", suspended.State(f.now), Suspended)
	check.Equal(t, "progress", suspended.Progress, progress)

	check.Must(t, f.write(f.takePause("moved on").GiveBack()))
	check.Equal(t, "the answers after a holder that did nothing", f.read(ana, Pause).Record().Digest, "yes")

	later := f.deadline.Add(time.Hour)
	check.Must(t, f.write(f.takePause("yes").Finish(progress, later)))
	f.now = later.Add(-time.Second)
	check.Equal(t, "state until the new deadline", f.state(Pause), Done)
	check.Equal(t, "progress", f.read(ana, Pause).Record().Progress, progress)
}

func TestAPauseTakenAtTheLastMomentCanStillBeFinished(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.now = f.deadline.Add(-time.Second)
	hold := f.takePause("yes")
	f.now = f.now.Add(lease.Duration)
	check.Equal(t, "state at the end of the lease", f.state(Pause), Running)
	check.Must(t, f.write(hold.Finish(progress, f.now.Add(time.Hour))))
	check.Equal(t, "state", f.state(Pause), Done)
}
