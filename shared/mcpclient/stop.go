package mcpclient

import (
	"context"
	"errors"
	"fmt"

	"toolgate/shared/egress"
)

// A Stop is a cause with which to cancel a call's context. It says who stopped the call: "the client cancelled it".
type Stop string

func (s Stop) Error() string { return string(s) }

// WhyEnded says why a call's context has ended.
func WhyEnded(ctx context.Context) error {
	if stop, ok := errors.AsType[Stop](context.Cause(ctx)); ok {
		return stop
	}
	return errors.New("time ran out")
}

// blameEnd rewords a failure that is only the effect of a call's context being cancelled.
func (f *Failure) blameEnd(ctx context.Context) {
	if !errors.Is(ctx.Err(), context.Canceled) || f.status != 0 || f.Fault != Lost && f.Fault != Unreachable {
		return
	}
	cause := context.Cause(ctx)
	stop, stopped := errors.AsType[Stop](cause)
	switch {
	case stopped && f.Fault == Unreachable:
		f.Fault, f.text = Withdrawn, string(stop)
	case stopped:
		f.text = string(stop)
	case errors.Is(cause, context.DeadlineExceeded):
		f.text = egress.Describe(cause)
	}
}

// Withdrawn is the Fault of a request that was not sent, because it was stopped first. The server is not to blame.
const Withdrawn = SessionLost + 1

// Unfinished is the failure of a call whose server asked for input, and will not get it.
func Unfinished(why error) *Failure {
	return fail(Rejected, "it asked for input and got none, because %v", why)
}

// AfterInput returns a failure, other than Lost, as that of a whole call whose earlier rounds did reach the server.
func (f *Failure) AfterInput() *Failure {
	if f.Delivered() {
		return f
	}
	return &Failure{Fault: Rejected, text: fmt.Sprintf("it asked for input, and could not be given it: %s", f.text)}
}
