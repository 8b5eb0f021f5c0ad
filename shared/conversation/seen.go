package conversation

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"toolgate/shared/table"
)

// Exposure that outlasts its request is stored as marks: a small row for each server that was read from,
// tainted or was written to, and for each kind of Reading. A mark counts the same whoever writes it, so its put
// needs no condition, and calls that run side by side can neither conflict nor undo each other.

const markPrefix = "seen#"

// A mark is stored for a little longer than it must last. Until that slack is used up, a call that would only
// renew the mark writes nothing. So no row is written by every request of a busy key.
const (
	conversationSlack = time.Hour
	credentialSlack   = time.Minute
)

// CredentialWindow is how long what a credential has read at /mcp counts against it.
const CredentialWindow = time.Hour

// A mark says that a server was read from, unless one of its other fields says something else.
type mark struct {
	Server string `json:"server"` // Its tool prefix. It is "" for taint of no known source.
	Taint  bool   `json:"taint,omitzero"`
	Wrote  bool   `json:"wrote,omitzero"`

	Reading Reading `json:"reading,omitzero"` // A mark that has one has nothing else.
}

// sortKey is a hash because a caller may choose a server's prefix, and so its length.
func (m mark) sortKey() string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %t %t %q %q %d",
		m.Server, m.Taint, m.Wrote, m.Reading.Tool, m.Reading.Repository, m.Reading.facts()))
	return fmt.Sprintf("%s%.16x", markPrefix, hash)
}

func marksOf(e Exposure) []mark {
	var marks []mark
	for _, server := range e.ReadFrom {
		marks = append(marks, mark{Server: server})
	}
	for _, server := range e.TaintedBy {
		marks = append(marks, mark{Server: server, Taint: true})
	}
	if e.Tainted && len(e.TaintedBy) == 0 {
		marks = append(marks, mark{Taint: true})
	}
	for _, server := range e.WroteTo {
		marks = append(marks, mark{Server: server, Wrote: true})
	}
	for _, reading := range e.Readings {
		marks = append(marks, mark{Reading: reading})
	}
	return marks
}

type storedMark struct {
	Mark  mark      `json:"mark"`
	Until time.Time `json:"until"`
}

// Seen is the stored exposure of a conversation or of a credential. Use it once its batch has been read.
type Seen struct {
	partition string
	rows      *table.WantedRows[storedMark]

	keep, slack  time.Duration
	renewedByUse bool // Any use renews every mark. Otherwise a mark is renewed only by reading the same again.
}

// WantSeen adds to a batch the read of a conversation's exposure, which is kept for a time after its last use.
func WantSeen(b *table.Batch, org, id string, keep time.Duration) *Seen {
	q := query(org, id, markPrefix)
	return &Seen{
		partition: q.Partition, rows: table.WantAll[storedMark](b, q),
		keep: keep, slack: conversationSlack, renewedByUse: true,
	}
}

// RenewSeen records a use of a conversation in which nothing was read. That seldom needs a write.
func RenewSeen(ctx context.Context, store *table.Store, org, id string, keep time.Duration) error {
	var b table.Batch
	seen := WantSeen(&b, org, id, keep)
	if err := store.Read(ctx, &b); err != nil {
		return err
	}
	for puts := range slices.Chunk(seen.Use(Exposure{}, store.Now()), table.MaxWriteItems) {
		if err := store.Write(ctx, puts...); err != nil {
			return err
		}
	}
	return nil
}

// WantSeenByCredential adds to a batch the read of what a key has read at /mcp within the CredentialWindow.
func WantSeenByCredential(b *table.Batch, org, keyID string) *Seen {
	q := table.Query{Table: table.State, Partition: credentialPartition(org, keyID), Prefix: markPrefix}
	return &Seen{
		partition: q.Partition, rows: table.WantAll[storedMark](b, q),
		keep: CredentialWindow, slack: credentialSlack,
	}
}

func credentialPartition(org, credentialID string) string {
	return table.Partition("exposure", org, credentialID)
}

// Exposure returns what was stored when the batch was read.
func (s *Seen) Exposure() Exposure {
	var e Exposure
	for _, row := range s.rows.Rows() {
		m := row.Value.Mark
		switch {
		case m.Reading != Reading{}:
			e.Readings = append(e.Readings, m.Reading)
		case m.Wrote:
			e.WroteTo = append(e.WroteTo, m.Server)
		case !m.Taint:
			e.ReadFrom = append(e.ReadFrom, m.Server)
		case m.Server == "":
			e.Tainted = true
		default:
			e.Tainted = true
			e.TaintedBy = append(e.TaintedBy, m.Server)
		}
	}
	return e.Plus(Exposure{}) // This sorts the lists.
}

// Use returns the puts that record a use at a time, in which more was read. Most uses need none.
func (s *Seen) Use(more Exposure, now time.Time) []table.Op {
	more.Readings = s.withinLimit(more.Readings)
	if s.renewedByUse {
		more = more.Plus(s.Exposure())
	}
	return s.Add(more, now)
}

// withinLimit takes the names from new kinds of reading once enough are stored, so that the marks stay few.
func (s *Seen) withinLimit(readings []Reading) []Reading {
	if len(readings) == 0 || len(s.rows.Rows()) < maxReadings {
		return readings
	}
	stored := s.Exposure().Readings
	limited := slices.Clone(readings)
	for i, r := range limited {
		if len(stored) >= maxReadings && !hasKind(stored, r) {
			limited[i] = r.nameless()
		}
	}
	return limited
}

// Add returns the puts that store more, and leaves the other marks as they are.
// The puts are independent of each other, so they may go into one write or into several.
func (s *Seen) Add(more Exposure, now time.Time) []table.Op {
	needed := now.Add(s.keep)
	until := needed.Add(s.slack).Truncate(time.Second)
	var puts []table.Op
	for _, m := range marksOf(more.Plus(Exposure{})) { // Plus drops repeats, which one write may not have.
		key := table.Key{Table: table.State, Partition: s.partition, Sort: m.sortKey()}
		stored := s.rows.Rows()[key.Sort]
		if stored == nil || stored.Value.Until.Before(needed) {
			puts = append(puts, table.Put(key, storedMark{m, until}).Until(until))
		}
	}
	return puts
}
