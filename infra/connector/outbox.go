package connector

import (
	"io"
	"net/http"
	"sync"
	"time"

	"toolgate/shared/tunnel"
)

const (
	// gatherTime is how long a part waits for more. The head, the body and the end of
	// a reply usually come within it, and each part costs a round trip to the gateway.
	gatherTime = 5 * time.Millisecond

	maxHeaderBytes = 32 << 10
)

// An outbox turns a server's reply into parts. One goroutine fills it, and another takes the parts.
type outbox struct {
	mu        sync.Mutex
	part      tunnel.Part // What has come since the last one was taken.
	taken     *sync.Cond
	abandoned bool

	changed chan struct{}
}

func newOutbox() *outbox {
	o := &outbox{changed: make(chan struct{}, 1)}
	o.taken = sync.NewCond(&o.mu)
	return o
}

// copyFrom takes in a reply, all but its end.
func (o *outbox) copyFrom(resp *http.Response) error {
	size := 0
	for name, values := range resp.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	if size > maxHeaderBytes {
		return tunnel.Lost("its reply's headers are larger than the limit of %d KB", maxHeaderBytes>>10)
	}
	o.mu.Lock()
	o.part.Status, o.part.Header = resp.StatusCode, resp.Header
	o.mu.Unlock()
	_, err := io.Copy(o, resp.Body)
	return err
}

// Write adds to the body. It waits while the part is full, so that a fast server cannot fill the memory.
func (o *outbox) Write(p []byte) (written int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for written < len(p) {
		if o.abandoned {
			return written, io.ErrClosedPipe
		}
		n := min(len(p)-written, tunnel.MaxPartBytes-len(o.part.Body))
		if n == 0 {
			o.taken.Wait()
			continue
		}
		o.part.Body = append(o.part.Body, p[written:written+n]...)
		written += n
		o.signal()
	}
	return written, nil
}

// end ends the reply, with a failure unless that is nil.
func (o *outbox) end(failure *tunnel.Failure) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.part.End, o.part.Failure = failure == nil, failure
	o.signal()
}

func (o *outbox) signal() {
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

// next waits for a part. After tunnel.KeepAlive it returns what there is, which may be nothing.
// A head alone waits for its body, since the door can do nothing with it.
func (o *outbox) next() tunnel.Part {
	timer := time.NewTimer(tunnel.KeepAlive)
	defer timer.Stop()
	gathering := false
	for {
		hasBody, complete := o.state()
		if complete {
			return o.take()
		}
		if hasBody && !gathering {
			gathering = true
			timer.Reset(gatherTime)
		}
		select {
		case <-o.changed:
		case <-timer.C:
			return o.take()
		}
	}
}

// state says whether the part has any body, and whether nothing more can go into it.
func (o *outbox) state() (hasBody, complete bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.part.Body) > 0, o.part.End || o.part.Failure != nil || len(o.part.Body) == tunnel.MaxPartBytes
}

func (o *outbox) take() tunnel.Part {
	o.mu.Lock()
	defer o.mu.Unlock()
	part := o.part
	o.part = tunnel.Part{}
	o.taken.Signal()
	return part
}

// abandon says that no more parts will be taken.
func (o *outbox) abandon() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.abandoned = true
	o.taken.Signal()
}
