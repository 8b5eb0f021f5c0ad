package chat_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A window is an app, and the plain model of it: the results that its history led to.
type window struct {
	*app
	results []string
	before  []window // As it was before each of its turns.
}

// TestInterleavedConversationsEachSeeTheirOwn has people on two keys say the same few things, in any order.
// Each window's last prompt must hold the results of its own branch, all of them and no others.
func TestInterleavedConversationsEachSeeTheirOwn(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			w := worldOn(rig.NewLarge(t))
			windows := openWindows(w, random)
			for step := range 60 {
				win := windows[random.IntN(len(windows))]
				switch random.IntN(10) {
				case 0:
					w.Restart()
				case 1, 2: // An edit, or a regeneration.
					if len(win.before) > 0 {
						*win = win.before[random.IntN(len(win.before))]
					}
				}
				text := []string{"Read a.", "Read b.", "Change a.", "Thanks."}[random.IntN(4)]
				if !win.echoes {
					// Text alone cannot tell apart two branches of one person's that read alike. Other tests cover that.
					text += fmt.Sprint(" Step ", step)
				}
				win.takeTurn(t, w, text, random.IntN(5) == 0)
			}
		})
	}
}

// openWindows returns windows that differ from each other by key, end user, credential or name, or that echo ids.
func openWindows(w *world, random *rand.Rand) []*window {
	secondKey := w.NewKey(api.KeySpec{Name: "second", Permissions: []api.Permission{api.ChatInvoke}}).Secret
	var windows []*window
	for i := range 8 {
		a := w.newApp()
		a.dialect = dialects[random.IntN(len(dialects))]
		a.echoes, a.streams = random.IntN(2) == 0, random.IntN(2) == 0
		a.headers = []string{"Authorization", "Bearer " + []string{w.App.Secret, secondKey}[i%2]}
		entry := w.records.Entry(object{"require_approval": []string{"never", "always"}[random.IntN(2)]})
		switch who := fmt.Sprint("person-", i/2); random.IntN(3) {
		case 0:
			a.endUser(who)
		case 1:
			entry["headers"] = object{"Authorization": "Bearer " + who}
		}
		a.servers = []object{entry}
		windows = append(windows, &window{app: a})
	}
	return windows
}

func (win *window) takeTurn(t *testing.T, w *world, text string, retried bool) {
	t.Helper()
	was := *win
	win.app = win.fork()
	win.before = append(slices.Clip(win.before), was)
	if retried { // The app never got the first reply, so it sends the same request again.
		lost := win.fork()
		lost.say(text)
		if !win.echoes {
			text += " Again."
		}
	}

	win.say(text)

	if !strings.HasPrefix(text, "Thanks.") {
		win.results = append(slices.Clip(win.results), fmt.Sprint("result ", len(w.records.Calls())))
	}
	what := fmt.Sprintf("results after %q in %s, echoed: %v", text, win.dialect.name, win.echoes)
	rig.Equal(t, what, win.shown(), win.results)
}
