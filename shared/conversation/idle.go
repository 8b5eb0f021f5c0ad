package conversation

import (
	"context"
	"errors"
	"time"

	"toolgate/shared/auth"
	"toolgate/shared/ids"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
)

const (
	reminderPrefix = "due"
	reminderKept   = 24 * time.Hour // After it is due. It bounds the attempts at one that keeps failing.
)

// A reminder says when to see whether a session has become idle. An organisation's reminders are in order of time,
// so a sweep reads only those that are due. Using a session does not move its reminder: the sweep does that.
type reminder struct {
	Partition string `json:"partition"` // Of the session's row.
	Sort      string `json:"sort"`
	SessionID string `json:"session_id"`
}

func remindersOf(org string) string { return table.Partition("sessiondue", org) }

// putReminder returns the put of a session's next reminder.
// That is never more than IdleTimeout away, since a pause that holds the session may be answered at any time.
func putReminder(org string, row table.Key, session storedSession, now time.Time) table.Op {
	due := now.Add(min(max(session.endsAt().Sub(now), 0), IdleTimeout))
	key := table.Key{Table: table.State, Partition: remindersOf(org), Sort: ids.Ordered(reminderPrefix, due)}
	return table.Put(key, reminder{row.Partition, row.Sort, session.State.SessionID}).Until(due.Add(reminderKept))
}

// Reach prepares to end a session. It returns a nil Session if the gateway may not contact the server, or cannot.
// It must send the server nothing.
type Reach func(context.Context, Route, mcpclient.State) (*mcpclient.Session, error)

// A Due is a session that may have become idle.
type Due struct{ reminder *table.Row[reminder] }

// WalkDue shows visit each of an organisation's sessions that may have become idle, until it returns false.
func WalkDue(ctx context.Context, store *table.Store, org string, visit func(Due) bool) error {
	notYet := ids.Before(reminderPrefix, store.Now().Add(time.Millisecond))
	reminders := table.Query{Table: table.State, Partition: remindersOf(org), Limit: 25}
	return table.Walk(ctx, store, reminders, func(row *table.Row[reminder]) bool {
		return row.Key.Sort < notYet && visit(Due{row})
	})
}

// EndIfIdle ends the session if it is idle, and otherwise sets a later reminder. Sweeps may race.
func (d Due) EndIfIdle(ctx context.Context, store *table.Store, org auth.Organisation, reach Reach) error {
	err := d.endIfIdle(ctx, store, org, reach)
	if errors.Is(err, table.ErrConflict) { // Another sweep has seen to it, or it is in use and the next one will.
		return nil
	}
	return err
}

func (d Due) endIfIdle(ctx context.Context, store *table.Store, org auth.Organisation, reach Reach) error {
	noted := d.reminder.Value
	done := table.Delete(d.reminder.Key).If(d.reminder.Version)
	key := table.Key{Table: table.State, Partition: noted.Partition, Sort: noted.Sort}
	row, err := table.Load[storedSession](ctx, store, key)
	if err != nil {
		return err
	}
	now := store.Now()
	switch {
	case row.Value.State.SessionID != noted.SessionID: // It has been lost or ended.
		return store.Write(ctx, done)
	case row.Value.endsAt().After(now):
		return store.Write(ctx, done, putReminder(org.ID, key, row.Value, now))
	}
	return end(ctx, store, org, row, reach, done)
}

// EndSessions ends a conversation's sessions now, wherever the gateway can reach them.
func EndSessions(ctx context.Context, store *table.Store, org auth.Organisation, ref Ref, reach Reach) error {
	var endings []func() error
	err := table.Walk(ctx, store, query(org.ID, ref.ID, sessionPrefix), func(row *table.Row[storedSession]) bool {
		if row.Value.Route == (Route{}) {
			return true
		}
		endings = append(endings, func() error {
			if err := end(ctx, store, org, row, reach); !errors.Is(err, table.ErrConflict) {
				return err
			}
			return nil // A call is still using it. It is ended once it is idle.
		})
		return true
	})
	return errors.Join(err, table.Together(endings...))
}

// end records the loss of a row's session, in one write with the other ops, and then ends it at its server.
// A session that cannot be reached stays as it is, since its server may well keep it.
func end(
	ctx context.Context, store *table.Store, org auth.Organisation, row *table.Row[storedSession], reach Reach,
	others ...table.Op,
) error {
	next := row.Value
	session, err := reach(ctx, next.Route, next.State)
	if err != nil {
		return err
	}
	next.Watched = false
	if session != nil {
		next = storedSession{State: worthKeeping(next.State.Gone()), LastUsed: next.LastUsed}
	}
	// The write comes first, so that a request that has just taken the session up keeps it.
	err = store.Write(ctx, append(others, putSession(org, row, next, store.Now()))...)
	if err == nil && session != nil {
		session.Close(ctx)
	}
	return err
}
