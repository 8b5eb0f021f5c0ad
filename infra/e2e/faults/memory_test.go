//go:build linux && !race

package faults_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakBytes returns the most memory that the process has had resident, which is what Lambda limits.
func (p *process) peakBytes(t *testing.T) int {
	status := rig.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))(t)
	return rig.Must(strconv.Atoi(string(peakResident.FindSubmatch(status)[1])))(t) << 10
}

func TestARoundOfLargeResultsFitsInTheSmallestFunction(t *testing.T) {
	long.Only(t)
	const calls = 256
	page := strings.Repeat("A line of an ordinary page.\n", 1_900_000/29)
	var pairs []string
	for i := range calls {
		pairs = append(pairs, "wiki__get_page", fmt.Sprintf(`{"n":%d}`, i))
	}
	// The longer results may be, the sooner the turn is full, and the later calls are not made.
	for maxChars, fetchedAtLeast := range map[int]int32{20_000: calls, 100_000: 160, 2_000_000: 9} {
		t.Run(fmt.Sprint(maxChars, " characters"), func(t *testing.T) {
			f := newFleet(t)
			var fetched atomic.Int32
			wiki := f.server("wiki", false, rig.Tool{Name: "get_page", Description: "Get a page.", Run: func(string) string {
				fetched.Add(1)
				return page
			}})
			f.Restart()
			f.Set(api.SettingsPatch{MaxResultChars: &maxChars})
			f.Model.Plays(rig.Use(pairs...))

			entry := wiki.Entry(rig.Object{"authorization_token": "a-token-to-mask"})
			ask := rig.Ask("Read them all.", entry).With(rig.Object{"model": "scripted"})
			got := f.send(request{to: "chat", route: "POST /v1/chat/completions", key: f.App.Secret, body: ask.JSON()})
			rig.Equal(t, "the status", got.status, http.StatusOK)
			rig.Equal(t, "results in the prompt", len(f.Model.Last().Results()), calls)
			peak := f.instance("chat").peakBytes(t)
			t.Logf("%d results were fetched, in %d MiB", fetched.Load(), peak>>20)
			if peak > memoryCap || fetched.Load() < fetchedAtLeast {
				t.Errorf("want at least %d results, in %d MiB", fetchedAtLeast, memoryCap>>20)
			}
		})
	}
}
