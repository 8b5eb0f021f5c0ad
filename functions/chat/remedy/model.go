// Package remedy asks a model again, in another form, when its provider refuses a request that others take.
//
// A remedy is one row of the table in table.go: words of a refusal, and the change that mends the request.
// A lesson says that a route needs a remedy. It is stored, so that later requests are mended before they are sent.
package remedy

import (
	"context"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
)

// maxMends is how many refusals are mended in one round. Some providers name only one fault at a time.
const maxMends = 12

// A Model is one model at one provider, for one request.
type Model struct {
	Route provider.Route
	// Open returns the model at a route, in its provider's format.
	Open func(provider.Route) conv.Model
	// OpenResponses returns the same model through Responses, if Open asks it through Chat Completions.
	OpenResponses func(provider.Route) conv.Model
	// Origin identifies the model and its provider. The messages that it writes are marked with it.
	Origin string

	Lessons Lessons
	// Keep is called when other Lessons than before have led to an answer.
	Keep func(ctx context.Context, before, now Lessons)
}

// Complete implements conv.Model.
func (m *Model) Complete(ctx context.Context, prompt conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	prompt.Messages = withoutOthersData(prompt.Messages, m.Origin)
	send := func(a *attempt) { a.send(ctx, emit) }
	known := m.Lessons.all()
	last := m.askUntilMended(prompt, known, send)
	// A provider that has changed may refuse what it once wanted, so the lessons themselves can be at fault.
	if len(known) > 0 && last.mayBeMendsFault() {
		afresh := m.askUntilMended(prompt, nil, send)
		if afresh.err == nil || afresh.begun {
			last = afresh
		}
	}

	last.release()
	answer := last.answer
	answer.Message.Origin = m.Origin
	if last.err != nil {
		return answer, last.err
	}
	m.keep(ctx, last)
	answer.Warnings = append(last.warnings, answer.Warnings...)
	answer = noteTruncation(last.prompt, last.holdToChoice(prompt, answer))
	answer = holdToLimits(prompt, answer)
	answer.Usage.Add(last.discarded)
	return answer, nil
}

// askUntilMended sends a prompt until it is answered, or no remedy is left. It returns the last attempt.
func (m *Model) askUntilMended(prompt conv.Prompt, lessons []Lesson, send func(*attempt)) *attempt {
	var latest []Lesson   // Those that the previous refusal called for. They are the last of the lessons.
	var previous string   // Its fault.
	var doubtful []Lesson // Those that brought the same refusal again. They are not kept.
	var discarded conv.Usage
	for mends := 0; ; mends++ {
		// One refusal can have two causes, so a doubtful mend stays for this round, unless it loses something.
		a := m.attempt(prompt, slices.Concat(lessons, slices.DeleteFunc(slices.Clone(doubtful), Lesson.loses)))
		a.all, a.latest, a.discarded = lessons, latest, discarded
		send(a)
		words, mendable := a.objection()
		if !mendable || mends == maxMends {
			return a
		}
		fault := a.fault(words)
		if fault == previous { // The words may have been misread, and other requests must not pay for that.
			lessons = lessons[:len(lessons)-len(latest)]
			doubtful = append(doubtful, latest...)
		}
		latest, previous = a.diagnose(words, slices.Concat(lessons, doubtful)), fault
		if len(latest) == 0 {
			return a
		}
		lessons = slices.Concat(lessons, latest)
		discarded.Add(a.answer.Usage)
	}
}

// Count implements conv.Model.
func (m *Model) Count(ctx context.Context, prompt conv.Prompt) (int64, error) {
	prompt.Messages = withoutOthersData(prompt.Messages, m.Origin)
	last := m.askUntilMended(prompt, m.Lessons.all(), func(a *attempt) { a.count(ctx) })
	if last.err == nil {
		m.keep(ctx, last)
	}
	return last.tokens, last.err
}

// keep makes the lessons of an attempt that was answered the model's own.
func (m *Model) keep(ctx context.Context, answered *attempt) {
	if learnt := m.Lessons.after(answered); !learnt.equal(m.Lessons) {
		m.Keep(ctx, m.Lessons, learnt)
		m.Lessons = learnt
	}
}
