// Package remedy asks a model again, in another form, when its provider refuses a request that others take.
//
// A remedy is one row of the table in table.go: words of a refusal, and the change that mends the request.
// A lesson says that a route needs a remedy. It is stored, so that later requests are mended before they are sent.
package remedy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// maxMends is how many refusals are mended in one round. Some providers name only one fault at a time.
const maxMends = 12

// A Model is one model at one provider, for one request.
type Model struct {
	Route provider.Route
	// Open returns the model at a route, in its provider's format.
	Open func(provider.Route) conv.Model
	// Origin identifies the model and its provider. The messages that it writes are marked with it.
	Origin string

	Lessons []Lesson
	// Keep is given the Lessons when a new one has led to an answer.
	Keep func(context.Context, []Lesson)
}

// Complete implements conv.Model.
func (m *Model) Complete(ctx context.Context, prompt conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	prompt.Messages = withoutOthersData(prompt.Messages, m.Origin)
	var learnt, useless []Lesson // In this round.
	var latest []Lesson          // Those that the previous refusal called for.
	var previous string          // Its words.
	for mends := 0; ; mends++ {
		a := m.attempt(prompt, slices.Concat(m.Lessons, learnt))
		answer, err := a.send(ctx, emit)
		answer.Message.Origin = m.Origin
		if err == nil {
			m.keep(ctx, learnt)
			answer.Warnings = append(a.warnings, answer.Warnings...)
			return holdToLimits(prompt, answer), nil
		}
		words, mendable := objection(err)
		if !mendable || a.begun || len(answer.Message.Blocks) > 0 || mends == maxMends {
			return answer, err
		}
		// A mend that brings the same refusal was a misreading. Other requests must not pay for it.
		if words == previous {
			learnt = learnt[:len(learnt)-len(latest)]
			useless = append(useless, latest...)
		}
		latest, previous = a.diagnose(words, slices.Concat(m.Lessons, learnt, useless)), words
		if len(latest) == 0 {
			return answer, err
		}
		learnt = append(learnt, latest...)
	}
}

// Count implements conv.Model.
func (m *Model) Count(ctx context.Context, prompt conv.Prompt) (int64, error) {
	prompt.Messages = withoutOthersData(prompt.Messages, m.Origin)
	a := m.attempt(prompt, m.Lessons)
	return a.model.Count(ctx, a.prompt)
}

// objection returns the words of an error that a change to the request might mend.
func objection(err error) (words string, mendable bool) {
	refusal, worded := errors.AsType[*api.Error](err)
	if !worded {
		return "", false
	}
	// A server that renders a chat template gives the template's refusal as its own failure.
	return refusal.Message, refusal.Status == http.StatusBadRequest || refusal.Code == "model_provider_error"
}

func (m *Model) keep(ctx context.Context, learnt []Lesson) {
	lasting := slices.DeleteFunc(learnt, func(l Lesson) bool { return l.remedy().thisRoundOnly })
	if len(lasting) == 0 {
		return
	}
	m.Lessons = slices.Concat(m.Lessons, lasting)
	m.Keep(ctx, m.Lessons)
}

// An attempt is a prompt with lessons applied to it, to be sent once.
type attempt struct {
	model   conv.Model
	lessons []Lesson // Those that hold for the prompt, in the table's order.
	effort  string   // Of the prompt as the caller sent it. See Lesson.

	prompt   conv.Prompt
	body     rawjson.Object // As it was sent, if the provider speaks one of OpenAI's formats.
	warnings []conv.Warning
	begun    bool // Some of the answer has been passed on.
}

func (m *Model) attempt(prompt conv.Prompt, lessons []Lesson) *attempt {
	a := &attempt{prompt: prompt, effort: provider.Effort(prompt.Options.Reasoning)}
	for _, lesson := range lessons {
		if lesson.holdsAt(a.effort) {
			a.lessons = append(a.lessons, lesson)
		}
	}
	slices.SortStableFunc(a.lessons, func(x, y Lesson) int { return cmp.Compare(x.row(), y.row()) })

	open := m.Open
	for _, lesson := range a.lessons {
		r := lesson.remedy()
		if r.open != nil {
			open = r.open
		}
		if mended, changed := r.mendPrompt(a.prompt, lesson.Subject); changed {
			a.warn(lesson)
			a.prompt = mended
		}
	}
	route := m.Route
	route.Mend = a.mendBody
	a.model = open(route)
	return a
}

func (a *attempt) mendBody(body rawjson.Object) rawjson.Object {
	for _, lesson := range a.lessons {
		if mended, changed := lesson.remedy().mendBody(body, lesson.Subject); changed {
			a.warn(lesson)
			body = mended
		}
	}
	a.body = body
	return body
}

func (a *attempt) warn(lesson Lesson) {
	if warning := lesson.remedy().warning; warning != nil {
		a.warnings = append(a.warnings, warning(a.prompt, lesson.Subject))
	}
}

func (a *attempt) send(ctx context.Context, emit func(conv.Delta)) (conv.Answer, error) {
	return a.model.Complete(ctx, a.prompt, func(delta conv.Delta) {
		a.begun = true
		emit(delta)
	})
}

// diagnose returns the lessons of the first remedy that fits a refusal's words, changes the request, and is not known.
func (a *attempt) diagnose(words string, known []Lesson) []Lesson {
	for i := range remedies {
		r := &remedies[i]
		var lessons []Lesson
		for _, subject := range r.subjectsOf(words, a) {
			lesson := r.lesson(subject, a.effort)
			if !slices.Contains(known, lesson) && !slices.Contains(lessons, lesson) && r.changes(a, subject) {
				lessons = append(lessons, lesson)
			}
		}
		if len(lessons) > 0 {
			return lessons
		}
	}
	return nil
}
