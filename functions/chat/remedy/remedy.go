package remedy

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/adapt"
	"toolgate/shared/rawjson"
)

// A remedy mends one kind of refusal. Its subject is what a refusal is about, such as a field or a number.
type remedy struct {
	name      string // Lessons are stored by it.
	objection func() *regexp.Regexp
	// subjects finds them in a refusal. Without it, the subject is the number in the objection's group n, or "".
	subjects func(words string, refused *attempt) []string

	// One of these is set. None of them may change what it is given.
	prompt      func(p conv.Prompt, subject string) conv.Prompt
	body        func(body rawjson.Object, subject string) rawjson.Object
	inResponses bool // The model is asked through Responses, in place of Chat Completions.

	// warning is set if the mend loses something that the caller asked for. It gets the prompt before the mend.
	warning func(p conv.Prompt, subject string) conv.Warning
	// thisRoundOnly says that the fault is in one request, and says nothing about the route.
	thisRoundOnly bool
	// forEveryone says that the mend changes only a request's form, so one caller may teach it for all. See Lessons.
	forEveryone bool
}

// saying matches any of the patterns, in either case. Few instances meet a refusal, so it is compiled only then.
func saying(patterns ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|")) })
}

// adapting returns the remedy for a change that a provider also makes by itself, when a model's name shows the need.
func adapting(name string, mend adapt.Mend, objections ...string) remedy {
	return remedy{
		name: name, objection: saying(objections...),
		prompt: func(p conv.Prompt, _ string) conv.Prompt {
			mend(&p)
			return p
		},
		warning: func(p conv.Prompt, _ string) conv.Warning { return adapt.Warning(mend(&p)) },
	}
}

// adapted returns a warning whose text may name the subject, as SUBJECT.
func adapted(text string) func(conv.Prompt, string) conv.Warning {
	return func(_ conv.Prompt, subject string) conv.Warning {
		return adapt.Warning(strings.ReplaceAll(text, "SUBJECT", subject))
	}
}

func (r *remedy) subjectsOf(words string, refused *attempt) []string {
	match := r.objection().FindStringSubmatch(words)
	switch {
	case match == nil:
		return nil
	case r.subjects != nil:
		return r.subjects(words, refused)
	}
	number := ""
	for i, group := range r.objection().SubexpNames() {
		if group == "n" {
			number = cmp.Or(number, match[i])
		}
	}
	return []string{fmt.Sprintf("%.*s", maxSubject, number)}
}

func (r *remedy) mendPrompt(p conv.Prompt, subject string) (_ conv.Prompt, changed bool) {
	if r.prompt == nil {
		return p, false
	}
	mended := r.prompt(p, subject)
	return mended, !reflect.DeepEqual(mended, p)
}

func (r *remedy) mendBody(body rawjson.Object, subject string) (_ rawjson.Object, changed bool) {
	if r.body == nil || body == nil {
		return body, false
	}
	mended := r.body(body, subject)
	same := func(x, y rawjson.Member) bool { return x.Name == y.Name && bytes.Equal(x.Value, y.Value) }
	return mended, !slices.EqualFunc(mended, body, same)
}

// changes reports whether the remedy would make another request of an attempt.
func (r *remedy) changes(a *attempt, subject string) bool {
	_, inPrompt := r.mendPrompt(a.prompt, subject)
	_, inBody := r.mendBody(a.body, subject)
	return inPrompt || inBody || r.inResponses && a.isCompletion()
}

// maxSubject bounds what a provider's words can add to a lesson. Names of tools and fields are shorter.
const maxSubject = 100

// A Lesson says that a route needs a remedy.
type Lesson struct {
	Remedy  string `json:"remedy"`
	Subject string `json:"subject,omitzero"`
	// Effort is the level of reasoning of the request that was refused, if the remedy loses something.
	// Many models refuse an option only while they think, and other requests should keep it.
	Effort string `json:"effort,omitzero"`
}

// effortOf returns a prompt's level of reasoning, which is "" only if the prompt does not ask for reasoning.
func effortOf(p conv.Prompt) string {
	if p.Options.Reasoning == nil {
		return ""
	}
	return cmp.Or(provider.Effort(p.Options.Reasoning), "default")
}

func (r *remedy) lesson(subject, effort string) Lesson {
	if r.warning == nil {
		effort = ""
	}
	return Lesson{Remedy: r.name, Subject: subject, Effort: effort}
}

// row returns the place of the lesson's remedy in the table, or -1 if another version of the gateway stored it.
func (l Lesson) row() int {
	return slices.IndexFunc(remedies, func(r remedy) bool { return r.name == l.Remedy })
}

func (l Lesson) remedy() *remedy { return &remedies[l.row()] }

// loses reports whether the lesson's mend may take something from what the caller asked for, or from the history.
func (l Lesson) loses() bool { return l.remedy().warning != nil || l.remedy().prompt != nil }

func (l Lesson) holdsAt(effort string) bool {
	return l.row() >= 0 && (l.remedy().warning == nil || l.Effort == effort)
}
