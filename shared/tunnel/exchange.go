package tunnel

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/shared/table"
)

// A door gives up on a connector only once it has waited and has also looked often enough.
// Slow storage slows the connector too, and must not look like its absence.
const (
	claimWait    = 1600 * time.Millisecond
	silenceLimit = 5 * KeepAlive
	minLooks     = 25

	fetchRate = 512 << 10 // Bytes a second. A connector fetches a request before it claims it, so a large one adds to the wait.
)

const (
	minLookInterval = 2 * time.Millisecond
	maxLookInterval = 100 * time.Millisecond
	rowsPerLook     = 12 // Enough for the largest reply.

	closeTimeout = 3 * time.Second
)

// An exchange is the door's side of one request and its reply. It is the reply's body.
// One goroutine reads it, and any may close it.
type exchange struct {
	ctx   context.Context
	stop  context.CancelFunc
	store *table.Store
	ref   Ref
	id    string
	key   Key

	written   <-chan struct{}
	stopWatch func()
	closing   sync.Once

	// inProgress says that a connector may be working on the request, and would have to be told to stop.
	inProgress atomic.Bool
	unanswered bool   // No connector claimed the offer in time.
	refusedBy  string // The connector that claimed it, and then did not send the request.

	after  string   // The last row that was read. It is "" until the offer is claimed.
	sealed [][]byte // Parts that have been read and not opened.
	opened int      // How many have been.
	rest   Part     // What Read has yet to give of the last one.
}

func newExchange(ctx context.Context, store *table.Store, ref Ref) *exchange {
	x := &exchange{store: store, ref: ref, id: newExchangeID(store.Now()), key: newKey()}
	x.ctx, x.stop = context.WithCancel(ctx)
	x.written, x.stopWatch = store.Watch(ref.ClaimKey(x.id).Partition)
	return x
}

// send offers a request, and returns the head of its reply.
func (x *exchange) send(request Request, connectors []Sighting) (*http.Response, error) {
	offer, err := x.newOffer(request, connectors)
	if err != nil {
		return nil, notStored(x.ctx, x.ref)
	}
	x.inProgress.Store(true) // A write that fails may have happened.
	err = x.store.WriteWithRetry(x.ctx, table.Put(x.ref.OfferKey(x.id), offer).Until(x.store.Now().Add(OfferLife)))
	fetchTime := time.Duration(offer.Bytes) * time.Second / fetchRate
	claimed := err == nil && x.await(claimWait+fetchTime, func() bool { return x.after != "" })
	if !claimed {
		if failure := x.withdraw(err == nil); failure != nil {
			return nil, failure
		}
	}
	for x.rest.Status == 0 {
		if err := x.nextPart(); err != nil {
			return nil, err
		}
		if x.rest.Status == 0 && x.rest.Failure != nil {
			if x.rest.Failure.NotSent {
				x.refusedBy = x.rest.From
			}
			return nil, x.rest.Failure
		}
	}
	resp := &http.Response{StatusCode: x.rest.Status, Header: x.rest.Header, Body: x, ContentLength: -1}
	if resp.Header == nil {
		resp.Header = http.Header{}
	}
	return resp, nil
}

// withdraw takes an offer back. It returns nil if a connector has claimed it after all.
func (x *exchange) withdraw(wasStored bool) *Failure {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(x.ctx), closeTimeout)
	defer cancel()
	err := table.Together(
		// An offer that stays in the queue does no harm: nobody can claim it.
		func() error { _ = x.store.Write(ctx, table.Delete(x.ref.OfferKey(x.id))); return nil },
		func() error { return x.store.WriteWithRetry(ctx, x.ref.putClosed(x.id, x.store.Now()).IfAbsent()) },
	)
	switch {
	case errors.Is(err, table.ErrConflict):
		return nil
	case err != nil:
		return Lost("the gateway's storage failed while its tunnel %q had the request", x.ref.Name)
	}
	x.inProgress.Store(false)
	if !wasStored || x.ctx.Err() != nil {
		return notStored(x.ctx, x.ref)
	}
	x.unanswered = true
	return offline(x.ref)
}

// await looks at the exchange's rows until they show something. It reports false if they
// have not within the limit, or the exchange ends first. It looks less often as time passes.
func (x *exchange) await(limit time.Duration, shown func() bool) bool {
	start := time.Now()
	for looks := 0; !shown(); {
		waited := time.Since(start)
		if waited >= limit && looks >= minLooks {
			return false
		}
		select {
		case <-x.written:
		case <-time.After(min(max(waited/20, minLookInterval), maxLookInterval)):
		case <-x.ctx.Done():
			return false
		}
		if x.look() == nil { // After a fault, the next look may succeed.
			looks++
		}
	}
	return true
}

func (x *exchange) look() error {
	q := table.Query{Table: table.State, Partition: x.ref.ClaimKey(x.id).Partition, After: x.after, Limit: rowsPerLook}
	return table.Walk(x.ctx, x.store, q, func(row *table.Row[ExchangeRow]) bool {
		if row.Key.Sort != claimSort {
			// A query is not a snapshot, so it can show a part without the one before. The next look has both.
			if row.Key.Sort != partSort(x.opened+len(x.sealed)) {
				return false
			}
			x.sealed = append(x.sealed, row.Value.Sealed)
		}
		x.after = row.Key.Sort
		return len(x.sealed) < rowsPerLook
	})
}

// nextPart waits for a part, and puts it in x.rest.
func (x *exchange) nextPart() (err error) {
	if !x.await(silenceLimit, func() bool { return len(x.sealed) > 0 }) {
		if err := x.ctx.Err(); err != nil {
			return err
		}
		return Lost("the connector of its tunnel %q stopped answering", x.ref.Name)
	}
	if x.rest, err = x.key.openPart(x.opened, x.sealed[0]); err != nil {
		return Lost("the reply through its tunnel %q cannot be read", x.ref.Name)
	}
	x.sealed = x.sealed[1:]
	x.opened++
	if x.rest.End || x.rest.Failure != nil {
		x.inProgress.Store(false)
	}
	return nil
}

func (x *exchange) Read(p []byte) (int, error) {
	for len(x.rest.Body) == 0 {
		switch {
		case x.rest.Failure != nil: // The server has begun to answer, so it has had the request.
			return 0, Lost("%s", x.rest.Failure.Text)
		case x.rest.End:
			return 0, io.EOF
		}
		if err := x.nextPart(); err != nil {
			return 0, err
		}
	}
	n := copy(p, x.rest.Body)
	x.rest.Body = x.rest.Body[n:]
	return n, nil
}

// Close tells a connector that is still at work to hang up on its server, which is how MCP cancels a request.
func (x *exchange) Close() error {
	x.closing.Do(func() {
		x.stop()
		x.stopWatch()
		if x.inProgress.Load() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(x.ctx), closeTimeout)
			defer cancel()
			_ = x.store.Write(ctx, x.ref.putClosed(x.id, x.store.Now())) // Without it, the request's timeout tells.
		}
	})
	return nil
}
