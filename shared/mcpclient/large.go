package mcpclient

import (
	"context"
	"io"
)

// Decoding and masking a reply takes several times its size in memory. Sixteen replies of 2 MB,
// all at once, would not fit in a small function. The work is the processor's, so it loses
// nothing if large replies take turns at it.
const (
	largeReplyBytes = 128 << 10
	largeAtOnce     = 2
)

// largeTurns holds a token for each large reply that this process is working on.
var largeTurns = make(chan struct{}, largeAtOnce)

// A turnTaker is one reply's share in largeTurns.
type turnTaker struct{ holding bool }

// take waits for a turn. If time is up it goes on without one, so that an answer which has arrived is not lost.
func (t *turnTaker) take(ctx context.Context) {
	select {
	case largeTurns <- struct{}{}:
		t.holding = true
	case <-ctx.Done():
	}
}

// yield gives the turn back, if there is one. It must come before any wait on a peer,
// so that a slow server holds up no other's reply.
func (t *turnTaker) yield() {
	if t.holding {
		t.holding = false
		<-largeTurns
	}
}

// reader returns a reader of a reply's body. Once the body is large, whoever reads it has a turn between two reads.
func (t *turnTaker) reader(ctx context.Context, body io.Reader) io.Reader {
	total := 0
	return readerFunc(func(p []byte) (int, error) {
		t.yield()
		n, err := body.Read(p)
		total += n
		if total > largeReplyBytes {
			t.take(ctx)
		}
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
