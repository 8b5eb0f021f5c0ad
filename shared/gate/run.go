package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/history"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
)

// outcomeTimeout bounds the write of an outcome, which goes ahead even when its request is out of time.
const outcomeTimeout = 4 * time.Second

// DoNotRepeat is what a model is told of a call that may have run.
const DoNotRepeat = "Whether it took effect is unknown. Do not repeat it without checking first."

// An Outcome is the end of a call that was allowed. It has a Result or a Failure.
type Outcome struct {
	Status   api.CallStatus
	Result   *mcpclient.Result
	Failure  *mcpclient.Failure
	Duration time.Duration

	// SessionLost says that the server no longer has what earlier calls set up in their session.
	// A read ran without it. A privileged call was not made.
	SessionLost bool

	// Write must be waited for before the request is answered. To wait later, keep
	// it and not the Outcome: it holds nothing of the result, which can be megabytes.
	Write *OutcomeWrite

	text string // What Text returns, once it is known.
}

// Note is what a model must be told besides the Text, or "". It is apart so that shortening a result cannot cut it.
func (o *Outcome) Note() string {
	if !o.SessionLost || !o.Delivered() {
		return ""
	}
	return "[The server has lost a session in which earlier calls were made. This call ran without " +
		"whatever they had set up there, such as a selection or an open page. Set it up again if you need it.]"
}

// Text is the outcome for a model to read. A result can be megabytes, so it is rendered only once.
func (o *Outcome) Text() string {
	if o.text == "" {
		o.text = o.render()
	}
	return o.text
}

func (o *Outcome) render() string {
	switch {
	case o.Failure == nil:
		return o.Result.Text()
	case o.Failure.Fault == mcpclient.SessionLost:
		return "The call was not made, because the server has lost a session in which earlier calls were made. " +
			"Whatever they had set up there, such as a selection or an open page, is gone. " +
			"Set it up again if this call depends on it, and then repeat the call."
	case o.Status == api.CallUnknown:
		return fmt.Sprintf("The call was sent to the server, but %v. %s", o.Failure, DoNotRepeat)
	}
	return fmt.Sprintf("The call failed at the server: %v.", o.Failure)
}

// Delivered reports whether the server may have received the call.
func (o *Outcome) Delivered() bool { return o.Failure == nil || o.Failure.Delivered() }

// An OutcomeWrite is the write of an outcome and its evidence, which may still be going on.
type OutcomeWrite struct {
	done chan struct{}
	err  error
}

// Wait returns once the outcome is durable, or has failed to be. A sweep then closes the call as unknown.
func (w *OutcomeWrite) Wait() error {
	<-w.done
	return w.err
}

// Run sends a call that was allowed. It does so once, however often it is called.
// It returns while the outcome is still being written, so that the write can overlap other work.
func (g *Gate) Run(ctx context.Context, r *Recorded, session *mcpclient.Session) (*Outcome, error) {
	if !r.runnable.Swap(false) {
		return nil, errors.New("gate: the call is not allowed, or has run")
	}
	outcome := send(ctx, r.Decision, session)

	r.action.DurationMS = outcome.Duration.Milliseconds()
	if outcome.Result != nil {
		r.action.Call.ResultDigest = evidence.Digest(r.action.Salt, outcome.Result.Raw)
	}
	g.keepTaint(ctx, r, outcome)
	end := history.Ending{Status: outcome.Status, By: r.facts.call.Caller.Actor(ctx), At: g.store.Now()}
	put, others := r.action.Finish(end, r.claimed)
	others = append(others, r.keepLinks(outcome)...)
	outcome.Write = g.writeOutcome(ctx, append(others, put.If(r.version)))
	return outcome, nil
}

func send(ctx context.Context, d *Decision, session *mcpclient.Session) *Outcome {
	f := d.facts
	ctx, cancel := context.WithTimeout(ctx, f.timeout())
	defer cancel()
	o := &Outcome{Status: api.CallFailed}
	start := time.Now()
	switch f.call.Kind {
	case ToolCall:
		answer := session.CallTool(ctx, f.tool.definition, f.call.Arguments, d.Tool.Class.Privileged())
		o.Result, o.Failure, o.SessionLost = answer.Result, answer.Failure, answer.SessionLost
	}
	o.Duration = time.Since(start)
	switch {
	case o.Failure != nil && o.Failure.Fault == mcpclient.Lost:
		o.Status = api.CallUnknown
	case o.Failure == nil && !o.Result.IsError:
		o.Status = api.CallOK
	}
	return o
}

func (g *Gate) writeOutcome(ctx context.Context, ops []table.Op) *OutcomeWrite {
	write := &OutcomeWrite{done: make(chan struct{})}
	go func() {
		defer close(write.done)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outcomeTimeout)
		defer cancel()
		// A conflict means that this process stood still for so long that a sweep has closed the call.
		if err := g.store.WriteWithRetry(ctx, ops...); !errors.Is(err, table.ErrConflict) {
			write.err = err
		}
	}()
	return write
}
