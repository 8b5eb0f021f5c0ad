package bolt

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"toolgate/shared/table"
)

// A write waits for its commit.
type write struct {
	ops  []table.Op
	now  time.Time
	err  error
	done chan struct{}
}

// Write implements table.Engine. Writes that arrive during a commit share the
// next one, and so its sync. None waits for company, as bbolt's Batch would have it.
func (e *Engine) Write(ctx context.Context, ops []table.Op, now time.Time) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(ops) == 1 && table.IsTransient(ops[0].Partition) {
		return e.transient.write(ops[0], now)
	}
	w := &write{ops: ops, now: now, done: make(chan struct{})}
	e.mu.Lock()
	e.queue = append(e.queue, w)
	leads := !e.committing
	e.committing = true
	e.mu.Unlock()
	if leads {
		e.commitQueue()
	}
	<-w.done
	return w.err
}

// commitQueue commits what is queued, and leaves what has come meanwhile to a goroutine.
func (e *Engine) commitQueue() {
	e.mu.Lock()
	group := e.queue
	e.queue = nil
	e.mu.Unlock()

	err := errors.New("the commit panicked")
	defer func() {
		e.mu.Lock()
		if e.committing = len(e.queue) > 0; e.committing {
			go e.commitQueue()
		}
		e.mu.Unlock()
		for _, w := range group {
			if err != nil { // Even a conflict may have been with a write that is now undone.
				w.err = err
			}
			close(w.done)
		}
	}()
	err = e.commit(group)
}

func (e *Engine) commit(group []*write) error {
	e.storing.Lock()
	defer e.storing.Unlock()
	var changes []change
	err := e.file.read(func(tx *bbolt.Tx) { changes = admit(tx, group) })
	if err != nil || len(changes) == 0 {
		return err
	}
	return e.file.store(changes)
}

// admit returns the changes of each write whose conditions hold after those before it.
func admit(tx *bbolt.Tx, group []*write) (changes []change) {
	written := map[table.Key][]byte{}
	for _, w := range group {
		if slices.ContainsFunc(w.ops, func(op table.Op) bool {
			if !op.Conditional {
				return false
			}
			current, changed := written[op.Key]
			if !changed {
				current = tx.Bucket([]byte(op.Table)).Get(encodeKey(op.Partition, op.Sort))
			}
			return !holds(op, decodeHeader(current), w.now)
		}) {
			w.err = table.ErrConflict
			continue
		}
		for _, op := range w.ops {
			c := change{table: op.Table, key: encodeKey(op.Partition, op.Sort)}
			if !op.Delete {
				c.value = encodeItem(op.Item)
			}
			changes, written[op.Key] = append(changes, c), c.value
		}
	}
	return changes
}

// holds reports whether a conditional op may replace the current row.
func holds(op table.Op, current table.Item, now time.Time) bool {
	if !current.Live(now) {
		current.Version = ""
	}
	return current.Version == op.Expected || !op.Delete && current.Version == op.Version
}
