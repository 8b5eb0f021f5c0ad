package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
// Or else it has an Input and no Status, and the call has not ended: see Continue.
type Outcome struct {
	Status   api.CallStatus
	Result   *mcpclient.Result
	Failure  *mcpclient.Failure
	Input    *Input
	Duration time.Duration

	// Links come with the Failure of a server that wants its user to open them, and then to call again.
	Links []mcpclient.Elicitation
	// Unanswered says why the gateway, and not a person, answered a question of an older server's.
	Unanswered error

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
	var notes []string
	if o.SessionLost && o.Delivered() {
		notes = append(notes, "[The server has lost a session in which earlier calls were made. This call ran without "+
			"whatever they had set up there, such as a selection or an open page. Set it up again if you need it.]")
	}
	if o.Unanswered != nil {
		notes = append(notes, fmt.Sprintf("[The server asked the user a question during this call. "+
			"The user did not decline it: it went unanswered, because %v.]", o.Unanswered))
	}
	return strings.Join(notes, "\n")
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
	case o.Input != nil:
		return questionsText(o.Input.Questions...)
	case o.Failure == nil:
		return o.Result.Text()
	case o.Failure.Fault == mcpclient.Withdrawn:
		return fmt.Sprintf("The call was not made, because %v.", o.Failure)
	case len(o.Links) > 0:
		return "The server wants the user to open a link first. Show them what follows, and repeat the call " +
			"once they are done.\n" + questionsText(o.Links...)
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
// To cancel the call, cancel the context with an mcpclient.Stop.
func (g *Gate) Run(
	ctx context.Context, r *Recorded, session *mcpclient.Session, options mcpclient.Options,
) (*Outcome, error) {
	if !r.runnable.Swap(false) {
		return nil, errors.New("gate: the call is not allowed, or has run")
	}
	x := g.newExchange(r, session, options)
	outcome, asked := x.run(ctx)
	r.action.DurationMS += outcome.Duration.Milliseconds()
	if asked != nil {
		err := x.suspend(ctx, outcome, asked)
		if err == nil {
			outcome.Write = &OutcomeWrite{done: make(chan struct{})}
			close(outcome.Write.done)
			return outcome, nil
		}
		outcome.Failure = mcpclient.Unfinished(err)
	}

	if outcome.Result != nil {
		r.action.Call.ResultDigest = evidence.Digest(r.action.Salt, outcome.Result.Raw)
	}
	g.keepTaint(ctx, r, outcome)
	end := history.Ending{Status: outcome.Status, By: r.facts.call.Caller.Actor(ctx), At: g.store.Now()}
	if stop, stopped := errors.AsType[mcpclient.Stop](context.Cause(ctx)); stopped && outcome.Failure != nil {
		end.Reason = fmt.Sprintf("The call was stopped, because %s.", stop)
	}
	put, others := r.action.Finish(end, r.claimed)
	others = append(others, r.keepLinks(outcome)...)
	outcome.Write = g.writeOutcome(ctx, append(others, put.If(r.version)))
	return outcome, nil
}

// sendOnce sends one request of a call.
func sendOnce(
	ctx context.Context, d *Decision, session *mcpclient.Session, options mcpclient.Options,
) (answer mcpclient.Answer) {
	f := d.facts
	switch f.call.Kind {
	case ToolCall:
		answer = session.CallTool(ctx, f.tool.definition, f.call.Arguments, d.Tool.Class.Privileged(), options)
	case ResourceRead:
		answer = session.ReadResource(ctx, f.call.uri(), options)
	case PromptGet:
		answer = session.GetPrompt(ctx, f.tool.definition, f.call.Arguments, options)
	case showInstructions:
		panic("gate: instructions are never asked of a server")
	}
	return answer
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
