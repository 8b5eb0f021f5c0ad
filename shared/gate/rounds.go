package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

const (
	// maxRounds is how often a server may reply input_required to one call. The official clients stop there too.
	maxRounds = 10
	// roundPause, times the rounds so far, is the wait before a server that has asked nothing is called again.
	roundPause = 50 * time.Millisecond
)

// A refusal is why the gate sends no more of a call that has begun. Its text continues "because".
type refusal struct{ text string }

func (r refusal) Error() string { return r.text }

var errNotStored = refusal{"the gateway could not read or write its records"}

// An exchange is what one request sends of an allowed call: the call, and then whatever its server asks for.
// Everything after the call itself is decided again and has evidence of its own, before it is sent.
type exchange struct {
	*Gate
	session *mcpclient.Session
	options mcpclient.Options // As the door gave them, with what the next round sends.
	rounds  int               // The replies of input_required so far, in any request.

	mu       sync.Mutex // An older server can ask several questions at once.
	recorded *Recorded
}

func (g *Gate) newExchange(r *Recorded, session *mcpclient.Session, options mcpclient.Options) *exchange {
	if !MayAnswer(r.facts.call.Caller) {
		options.Modes, options.Ask, options.NobodyToAsk = mcpclient.Modes{}, nil, errNoPerson
	}
	x := &exchange{Gate: g, session: session, options: options, recorded: r}
	waiting := r.continues
	if waiting == nil {
		x.options.Meta = r.metaFor(options.Meta)
		x.options.Responses, x.options.State = nil, nil
		return x
	}
	x.rounds = waiting.Rounds
	x.options.Meta, _ = rawjson.Members(waiting.Meta)
	x.options.Responses, x.options.State = waiting.answers, waiting.State
	return x
}

// run sends the call until it has ended, or needs an answer that only a later request can bring.
func (x *exchange) run(ctx context.Context) (*Outcome, *mcpclient.InputRequired) {
	start := time.Now()
	var lost bool
	for {
		answer := x.send(ctx)
		lost = lost || answer.SessionLost
		outcome := x.outcomeOf(answer)
		if answer.Input != nil {
			x.rounds++
			waits := len(answer.Input.Questions) > 0 && x.options.Ask == nil && x.rounds <= maxRounds
			if !waits {
				err := x.prepareRound(ctx, answer.Input)
				if err == nil {
					continue
				}
				outcome.Failure, answer.Input = mcpclient.Unfinished(err), nil
			}
		}
		outcome.Duration, outcome.SessionLost = time.Since(start), lost
		return outcome, answer.Input
	}
}

func (x *exchange) outcomeOf(answer mcpclient.Answer) *Outcome {
	o := &Outcome{
		Status: api.CallFailed, Result: answer.Result, Failure: answer.Failure,
		Links: x.recorded.label(answer.Links...), Unanswered: answer.Unanswered,
	}
	switch {
	case o.Failure != nil && o.Failure.Fault == mcpclient.Lost:
		o.Status = api.CallUnknown
	case o.Failure != nil && x.rounds > 0: // An earlier round did arrive, so no door may take it for a call not made.
		o.Failure = o.Failure.AfterInput()
	case o.Result != nil && !o.Result.IsError:
		o.Status = api.CallOK
	}
	return o
}

// send makes one round, within the server's timeout.
func (x *exchange) send(ctx context.Context) mcpclient.Answer {
	d, options := x.recorded.Decision, x.options
	if options.Ask == nil {
		ctx, cancel := context.WithTimeout(ctx, d.facts.timeout())
		defer cancel()
		return sendOnce(ctx, d, x.session, options)
	}

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	clock := startClock(d.facts.timeout(), end)
	defer clock.stop()
	options.Ask = func(ctx context.Context, question mcpclient.Elicitation) (mcpclient.InputResponse, error) {
		clock.stop()
		defer clock.resume()
		answers, err := x.answer(ctx, question)
		if _, refused := errors.AsType[refusal](err); refused {
			end(mcpclient.Stop(err.Error()))
		}
		return answers[question.Key], err
	}
	return sendOnce(ctx, d, x.session, options)
}

// prepareRound gets what a modern server has asked for. Its error says why the call cannot go on.
func (x *exchange) prepareRound(ctx context.Context, input *mcpclient.InputRequired) (err error) {
	if x.rounds > maxRounds {
		return fmt.Errorf("one call may ask only %d times", maxRounds)
	}
	if len(input.Questions) == 0 {
		select {
		case <-time.After(time.Duration(x.rounds-1) * roundPause):
		case <-ctx.Done():
			return mcpclient.WhyEnded(ctx)
		}
	}
	x.options.State = input.State
	x.options.Responses, err = x.answer(ctx, input.Questions...)
	return err
}

// answer puts questions to the person who is waiting on this request, and returns the answers once they may be sent.
func (x *exchange) answer(
	ctx context.Context, questions ...mcpclient.Elicitation,
) (map[string]mcpclient.InputResponse, error) {
	questions = x.recorded.label(questions...)
	if err := x.keepQuestionsTaint(ctx, questions); err != nil {
		return nil, err
	}
	answers := map[string]mcpclient.InputResponse{}
	for _, question := range questions {
		response, err := x.options.Ask(ctx, question)
		if err != nil {
			return nil, err
		}
		if question.Check(response) != nil {
			return nil, errMisfit
		}
		answers[question.Key] = response
	}
	return answers, x.recheck(ctx, answers)
}

// keepQuestionsTaint is keepTaint for questions, which are shown before the call has an outcome.
func (x *exchange) keepQuestionsTaint(ctx context.Context, questions []mcpclient.Elicitation) error {
	if !x.recorded.canTaint() || !inspect.Injected(questionsText(questions...)) {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.taint(ctx, x.recorded); err != nil {
		return x.notStored(ctx, err)
	}
	return nil
}

// recheck decides the call again, with the answers that are about to be sent, and writes the evidence.
func (x *exchange) recheck(ctx context.Context, answers map[string]mcpclient.InputResponse) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	// A write that was cut short would leave the action's version unknown, and so lose its outcome.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outcomeTimeout)
	defer cancel()
	r := x.recorded
	facts, err := x.Load(ctx, r.facts.call)
	if err != nil {
		return x.notStored(ctx, err)
	}
	d := decideContinuation(facts, r.firstExposure(), r.claimed, answers)
	record := addContinuation(ctx, &r.action, d)
	put := r.action.Put().If(r.version)
	if err := x.store.WriteWithRetry(ctx, record, put); err != nil {
		return x.notStored(ctx, err)
	}
	r.version = put.Version
	if d.Verdict != api.Allow {
		return refusal{"the gateway stopped the call:" + strings.TrimSuffix(d.reasonsText(), ".")}
	}
	return nil
}

func (x *exchange) notStored(ctx context.Context, err error) error {
	web.Log(ctx).Error("a call that asked for input was stopped",
		"action_id", x.recorded.ActionID, "error", err.Error())
	return errNotStored
}

// firstExposure returns what had been read when the call's arguments were written.
func (d *Decision) firstExposure() conversation.Exposure {
	if d.continues != nil {
		return d.continues.Read
	}
	return d.facts.exposure()
}
