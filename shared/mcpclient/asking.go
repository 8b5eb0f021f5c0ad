package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"toolgate/shared/rawjson"
)

// Before revision 2026-07-28 a server asks in the middle of a call, and waits for the answer with its stream open.

var errWithdrawn = errors.New("the server has withdrawn its question")

// questions are those that an older server asks during one call. Each waits in a goroutine of its own, so that
// the stream is still read: it may bring progress, a ping, the question's withdrawal, or the result.
type questions struct {
	session *Session
	options *Options
	ctx     context.Context // It ends with the call.
	stop    context.CancelFunc
	waiting sync.WaitGroup

	mu         sync.Mutex
	withdraw   map[string]context.CancelCauseFunc // For each open question, by its id.
	unanswered error                              // See Answer.Unanswered.
}

func (s *Session) newQuestions(ctx context.Context, options *Options) *questions {
	q := &questions{session: s, options: options, withdraw: map[string]context.CancelCauseFunc{}}
	q.ctx, q.stop = context.WithCancel(ctx)
	return q
}

// take begins to answer an elicitation/create.
func (q *questions) take(state liveState, m message) {
	question, err := parseElicitation(q.session.mask().JSON(m.Params))
	ctx, withdraw := context.WithCancelCause(q.ctx)
	q.mu.Lock()
	id := m.ID.Clone()
	q.withdraw[string(id)] = withdraw
	if len(q.withdraw) > maxQuestions {
		err = fmt.Errorf("is one of more than %d at once", maxQuestions)
	}
	q.mu.Unlock()

	q.waiting.Go(func() {
		response := InputResponse{Action: Decline}
		switch {
		case err != nil:
			q.noteUnanswered(fmt.Errorf("the question %w", err))
		case q.options.NobodyToAsk != nil:
			q.noteUnanswered(q.options.NobodyToAsk)
		case !q.options.Modes.Has(question.Mode):
			q.noteUnanswered(fmt.Errorf("this client cannot show a question in %s mode", question.Mode))
		case q.options.Ask == nil:
			q.noteUnanswered(errors.New("the server asks in the middle of a call, as MCP did before revision " +
				modernRevision + ", and this client cannot answer then"))
		default:
			response = q.ask(ctx, question)
		}
		q.mu.Lock()
		delete(q.withdraw, string(id))
		q.mu.Unlock()
		if !errors.Is(context.Cause(ctx), errWithdrawn) {
			q.send(state, id, response)
		}
	})
}

func (q *questions) ask(ctx context.Context, question Elicitation) InputResponse {
	response, err := q.options.Ask(ctx, question)
	if err == nil {
		return response
	}
	_, stopped := errors.AsType[Stop](context.Cause(ctx))
	switch {
	case stopped: // The call's failure says why.
	case ctx.Err() != nil:
		q.noteUnanswered(errors.New("the server did not wait for the answer"))
	default:
		q.noteUnanswered(err)
	}
	return InputResponse{Action: Cancel}
}

// send gives the server an answer. The result can come before the reply to this message, which must not cut it off.
func (q *questions) send(state liveState, id rawjson.Value, response InputResponse) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(q.ctx), answerTimeout)
	defer stop()
	q.session.respond(ctx, state, id, rawjson.Member{Name: "result", Value: response.JSON()})
}

// takeWithdrawal reads a server's notifications/cancelled.
func (q *questions) takeWithdrawal(params rawjson.Value) {
	members, _ := rawjson.MembersInPlace(params)
	q.mu.Lock()
	defer q.mu.Unlock()
	if withdraw := q.withdraw[string(members.Get("requestId"))]; withdraw != nil {
		withdraw(errWithdrawn)
	}
}

func (q *questions) noteUnanswered(why error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.unanswered == nil {
		q.unanswered = why
	}
}

// end closes the questions that are still open. It returns why one got no answer from a person, if any did not.
func (q *questions) end() error {
	q.stop()
	q.waiting.Wait()
	return q.unanswered
}
