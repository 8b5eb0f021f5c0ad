package remedy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// An attempt is a prompt with lessons applied to it, to be sent once.
type attempt struct {
	model   conv.Model
	all     []Lesson // Those to keep if it is answered.
	latest  []Lesson // Those of them that the attempt before it called for.
	lessons []Lesson // Those that hold for the prompt, in the table's order.
	effort  string   // Of the prompt as the caller sent it. See Lesson.

	prompt   conv.Prompt
	body     rawjson.Object // As it was sent, if the provider speaks one of OpenAI's formats.
	mended   bool           // A lesson changed one of those.
	warnings []conv.Warning

	discarded conv.Usage // Of earlier attempts' answers, which are paid for too.

	answer  conv.Answer
	tokens  int64 // In place of an answer, if they were counted.
	err     error
	begun   bool   // Some of the answer has come.
	release func() // Passes on what was held back of it. See mayIgnoreName.
}

func (m *Model) attempt(prompt conv.Prompt, lessons []Lesson) *attempt {
	a := &attempt{prompt: prompt, effort: effortOf(prompt)}
	for _, lesson := range lessons {
		if lesson.holdsAt(a.effort) {
			a.lessons = append(a.lessons, lesson)
		}
	}
	slices.SortStableFunc(a.lessons, func(x, y Lesson) int { return cmp.Compare(x.row(), y.row()) })

	open := m.Open
	for _, lesson := range a.lessons {
		r := lesson.remedy()
		if r.inResponses {
			open = m.OpenResponses
			a.noteMend(lesson)
		}
		if mended, changed := r.mendPrompt(a.prompt, lesson.Subject); changed {
			a.noteMend(lesson)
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
			a.noteMend(lesson)
			body = mended
		}
	}
	a.body = body
	return body
}

func (a *attempt) noteMend(lesson Lesson) {
	a.mended = true
	if warning := lesson.remedy().warning; warning != nil {
		a.warnings = append(a.warnings, warning(a.prompt, lesson.Subject))
	}
}

func (a *attempt) count(ctx context.Context) { a.tokens, a.err = a.model.Count(ctx, a.prompt) }

func (a *attempt) send(ctx context.Context, emit func(conv.Delta)) {
	var held []conv.Delta
	a.answer, a.err = a.model.Complete(ctx, a.prompt, func(delta conv.Delta) {
		a.begun = true
		if a.mayIgnoreName() {
			held = append(held, delta)
			return
		}
		emit(delta)
	})
	a.begun = a.begun || len(a.answer.Message.Blocks) > 0
	a.release = func() {
		for _, delta := range held {
			emit(delta)
		}
	}
}

// isCompletion reports whether the attempt was sent as Chat Completions.
func (a *attempt) isCompletion() bool { return a.body.Get("messages") != nil }

// objection returns the words of the attempt's error, if a change to the request might mend that.
func (a *attempt) objection() (words string, mendable bool) {
	if a.ignoresName() {
		return choiceIgnored, true
	}
	refusal, worded := errors.AsType[*api.Error](a.err)
	if !worded || a.begun {
		return "", false
	}
	// A server that renders a chat template gives the template's refusal as its own failure.
	return refusal.Message, refusal.Status == http.StatusBadRequest || refusal.Code == "model_provider_error"
}

// fault tells one refusal from another. The same words may be about
// another tool, since one that is left out gives its place to the next.
func (a *attempt) fault(words string) string {
	var names []string
	for _, tool := range refusedTools(words, a.prompt.Tools) {
		names = append(names, tool.Name)
	}
	return fmt.Sprint(words, names)
}

// mayBeMendsFault reports whether a mended request was refused for its form.
func (a *attempt) mayBeMendsFault() bool {
	refusal, worded := errors.AsType[*api.Error](a.err)
	isForForm := worded && refusal.Status == http.StatusBadRequest && refusal.Code != conv.CodeTooLong
	return isForForm && a.mended && !a.begun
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
