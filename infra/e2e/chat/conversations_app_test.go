package chat_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
)

// An app is one person's chat window. It sends its whole history with each request.
type app struct {
	r       *rig.Rig
	dialect dialect
	echoes  bool // Otherwise it keeps only the role and text of each reply.
	streams bool

	system  string
	servers []object
	fields  object
	headers []string

	history []object
}

// say sends a message, approves each call that it is asked about, and adds the exchange to the history.
func (a *app) say(text string) answer {
	a.r.T.Helper()
	whole := append(slices.Clip(a.history), rig.User(text))
	a.history = whole
	var all answer
	for {
		got := a.dialect.send(a, whole)
		all.text += got.text
		all.warnings = append(all.warnings, got.warnings...)
		whole = slices.Concat(whole, got.echo)
		if got.question == "" {
			break
		}
		all.question = got.question
		whole = append(whole, a.dialect.approve(got.question))
	}
	if a.echoes {
		a.history = whole
	} else {
		a.history = append(slices.Clip(a.history), object{"role": "assistant", "content": all.text})
	}
	return all
}

// fork returns another window with the same history.
func (a *app) fork() *app { return new(*a) }

// endUser names whose the app's requests are.
func (a *app) endUser(name string) *app {
	member := object{"user": name}
	if a.dialect.name == messages.name {
		member = object{"metadata": object{"user_id": name}}
	}
	a.fields = a.fields.With(member)
	return a
}

// shown returns the results in the model's latest prompt.
func (a *app) shown() []string { return a.r.Model.Last().Results() }

// A world is a gateway with a server of records, and a model that does as it is told.
//
// To "Read x." it calls get_record, and to "Change x." update_record. Its answer never repeats a result,
// and no two results are alike, so a prompt shows exactly whose calls it holds.
type world struct {
	*rig.Rig
	records *rig.Server
	padding atomic.Int64 // The characters that each result has after its name.
}

var verbs = map[string]string{"Read": "records__get_record", "Change": "records__update_record"}

func newWorld(t *testing.T) *world {
	t.Helper()
	return worldOn(rig.New(t))
}

func worldOn(r *rig.Rig) *world {
	w := &world{Rig: r}
	var calls atomic.Int64
	run := func(string) string {
		return fmt.Sprint("result ", calls.Add(1), strings.Repeat(".", int(w.padding.Load())))
	}
	w.records = r.NewServer("records", rig.ServerOptions{},
		rig.Tool{Name: "get_record", Description: "Get a record.", Run: run},
		rig.Tool{Name: "update_record", Description: "Update a record.", Run: run})
	r.Model.Script(obey)
	return w
}

func obey(p rig.Prompt) rig.Say {
	last := p.Messages[len(p.Messages)-1]
	verb, what, _ := strings.Cut(last.Text(), " ")
	if last.Role != "user" || verbs[verb] == "" {
		return rig.Say{Text: "Done."}
	}
	// The spaces and the order of the members must come back as they are.
	say := rig.Use(verbs[verb], `{"name":"`+what+`", "all":true}`)
	say.Text = "One moment."
	return say
}

// newApp returns an app of Chat Completions that keeps only text.
func (w *world) newApp() *app {
	entry := w.records.Entry(object{"require_approval": "never"})
	return &app{r: w.Rig, dialect: completions, system: "Be brief.", servers: []object{entry}, fields: object{}}
}

// everyApp runs a test for each dialect, with an app that echoes replies and with one that keeps only text.
func everyApp(t *testing.T, test func(t *testing.T, w *world, a *app)) {
	t.Helper()
	t.Parallel()
	for _, d := range dialects {
		for keeps, echoes := range map[string]bool{"echoed": true, "text only": false} {
			t.Run(d.name+"/"+keeps, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				a := w.newApp()
				a.dialect, a.echoes = d, echoes
				test(t, w, a)
			})
		}
	}
}

// eachExtendsTheLast fails a test unless each prompt's messages begin with those of the prompt before it.
func eachExtendsTheLast(t *testing.T, prompts []rig.Prompt) {
	t.Helper()
	for i := 1; i < len(prompts); i++ {
		before, now := prompts[i-1].Messages, prompts[i].Messages
		rig.Equal(t, fmt.Sprint("the start of prompt ", i), now[:min(len(before), len(now))], before)
	}
}
