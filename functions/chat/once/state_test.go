package once

import (
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/lease"
)

func TestTransition(t *testing.T) {
	type step struct {
		to     State
		effect Effect
	}
	want := map[State]map[Event]step{
		Absent: {
			SameAnswers:      {Absent, StartAfresh},
			OtherAnswers:     {Absent, StartAfresh},
			MovedOn:          {Absent, StartAfresh},
			Replied:          {Absent, Invalid},
			FailedAfterCalls: {Absent, Invalid},
		},
		Waiting: {
			SameAnswers:      {Running, ApplyAnswers},
			OtherAnswers:     {Running, ApplyAnswers},
			MovedOn:          {Running, ApplyAnswers},
			Replied:          {Waiting, Invalid},
			FailedAfterCalls: {Waiting, Invalid},
		},
		Running: {
			SameAnswers:      {Running, RefuseInProgress},
			OtherAnswers:     {Running, RefuseInProgress},
			MovedOn:          {Running, RefuseInProgress},
			Replied:          {Done, Store},
			FailedAfterCalls: {Suspended, Store},
		},
		Suspended: {
			SameAnswers:      {Running, Retry},
			OtherAnswers:     {Suspended, RefuseAnswered},
			MovedOn:          {Running, Continue},
			Replied:          {Suspended, Invalid},
			FailedAfterCalls: {Suspended, Invalid},
		},
		Abandoned: {
			SameAnswers:      {Abandoned, RefuseInterrupted},
			OtherAnswers:     {Abandoned, RefuseAnswered},
			MovedOn:          {Abandoned, ContinueUnsure},
			Replied:          {Abandoned, Invalid},
			FailedAfterCalls: {Abandoned, Invalid},
		},
		Done: {
			SameAnswers:      {Done, Replay},
			OtherAnswers:     {Done, RefuseAnswered},
			MovedOn:          {Done, Continue},
			Replied:          {Done, Invalid},
			FailedAfterCalls: {Done, Invalid},
		},
	}
	for from := Absent; from <= Done; from++ {
		for event := SameAnswers; event <= FailedAfterCalls; event++ {
			expected, listed := want[from][event]
			to, effect := Transition(from, event)
			if got := (step{to, effect}); !listed || got != expected {
				t.Errorf("state %d, event %d: got %+v, want %+v (in the table: %v)", from, event, got, expected, listed)
			}
		}
	}
}

func TestARecordsState(t *testing.T) {
	now := time.Unix(2_000_000_000, 0)
	soon := now.Add(time.Millisecond)
	leaseAgo := now.Add(-lease.Duration)
	for name, c := range map[string]struct {
		record Record
		want   State
	}{
		"no row":                      {Record{}, Absent},
		"unanswered":                  {Record{Phase: free, Deadline: soon}, Waiting},
		"unanswered, at its deadline": {Record{Phase: free, Deadline: now}, Absent},
		"answered and free":           {Record{Phase: free, Deadline: soon, Digest: "d"}, Suspended},
		"answered, at its deadline":   {Record{Phase: free, Deadline: now, Digest: "d"}, Absent},
		"done":                        {Record{Phase: done, Deadline: soon, Digest: "d"}, Done},
		"done, at its deadline":       {Record{Phase: done, Deadline: now, Digest: "d"}, Absent},
		"held for a whole lease":      {Record{Phase: running, Deadline: soon, TakenAt: leaseAgo}, Running},
		"held for longer":             {Record{Phase: running, Deadline: soon, TakenAt: leaseAgo.Add(-1)}, Abandoned},
		// If it were Absent, a repeat would start afresh beside the request that still runs.
		"held past its deadline": {Record{Phase: running, Deadline: now, TakenAt: now}, Running},
	} {
		check.Equal(t, name, c.record.State(now), c.want)
	}
}

func TestOnlyRefusalsAreErrors(t *testing.T) {
	codes := map[Effect]string{
		RefuseInProgress: "in_progress", RefuseInterrupted: "interrupted", RefuseAnswered: "already_answered messages",
	}
	for effect := StartAfresh; effect <= RefuseAnswered; effect++ {
		want, refuses := codes[effect]
		if !refuses {
			want = "ok"
		}
		check.Equal(t, "refusal", check.Outcome(effect.Refusal()), want)
	}
}
