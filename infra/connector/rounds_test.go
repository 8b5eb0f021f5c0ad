package connector_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/infra/e2e/long"
	"toolgate/shared/tunnel"
)

var (
	rounds    = flag.Uint64("rounds", 0, "how many rounds of faults to play")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first")
)

// weather draws the faults of one round, and notes what befalls its calls.
// The seed fixes the draws, and not the order of what happens at one instant.
type weather struct {
	mu     sync.Mutex
	random *rand.Rand
	calm   bool
	story  []string
	runs   map[string]int
}

// strikes reports whether a fault that comes once in so many times comes now.
func (w *weather) strikes(oneIn int, fault string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calm || w.random.IntN(oneIn) != 0 {
		return false
	}
	w.story = append(w.story, time.Now().Format("04:05.000 ")+fault)
	return true
}

// span is a time of any order from a millisecond to a minute.
func (w *weather) span() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Duration(w.random.Int64N(int64(time.Millisecond << w.random.IntN(17))))
}

// disturb performs a step. It may be held up, and something may die, before it or after it.
func (w *weather) disturb(oneIn int, what string, die func(), do func() error) error {
	if w.strikes(oneIn, what+" is held up") {
		time.Sleep(w.span())
	}
	if w.strikes(oneIn, what+" is cut before it happens") {
		die()
		return errCut
	}
	err := do()
	if w.strikes(oneIn, what+" is cut after it has happened") {
		die()
		return errCut
	}
	if w.strikes(oneIn, what+"'s answer is held up") {
		time.Sleep(w.span())
	}
	return err
}

func (w *weather) tool(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	call := strings.TrimSpace(string(body))
	if w.strikes(8, "the server is down") {
		return nil, tunnel.NotSent("it refused the connection")
	}
	w.mu.Lock()
	w.runs[call]++
	w.mu.Unlock()
	if w.strikes(4, "the tool is slow") {
		time.Sleep(w.span())
	}
	return answer(resultOf(call)), nil
}

// resultOf takes one part for most calls, and two for the last.
func resultOf(call string) string {
	if call == "call 3" {
		return strings.Repeat(call, tunnel.MaxPartBytes/5)
	}
	return "the result of " + call
}

func TestWhateverDiesNoCallRunsTwiceOrAfterItWasReportedNotMade(t *testing.T) {
	count := *rounds
	if count == 0 {
		count = long.Rounds(uint64(200))
	}
	endings := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		inWorld(t, func(w *world) { playRound(w, seed, endings) })
	}
	t.Logf("%d rounds: %v", count, endings)
	if count >= 20 && len(endings) < 4 {
		t.Errorf("the rounds have not met every ending: %v", endings)
	}
}

func playRound(w *world, seed uint64, endings map[string]int) {
	sky := &weather{random: rand.New(rand.NewPCG(seed, 0)), calm: true, runs: map[string]int{}}
	w.doorTrip = func(do func() error) error { return sky.disturb(60, "a door's trip", func() {}, do) }
	w.funcTrip = func(call *invocation, do func() error) error {
		return sky.disturb(60, "the function's trip", func() { call.killed.Store(true) }, do)
	}
	w.link = func(from *process, path string, do func() error) error {
		return sky.disturb(20, "the connector at "+path, from.kill, func() error {
			return sky.disturb(12, "the link at "+path, func() {}, do)
		})
	}
	for range 1 + seed%2 {
		w.connect(sky.tool)
	}
	sky.setCalm(false)

	outcomes := make([]outcome, 4)
	var calls sync.WaitGroup
	for i := range outcomes {
		if sky.strikes(3, "another connector starts") {
			w.start(sky.tool)
		}
		timeout := callTimeout
		if sky.strikes(5, "a call has little time") {
			timeout = sky.span()
		}
		request := fmt.Sprint("call ", i)
		if i == 2 { // This one is too large for a poll.
			request += strings.Repeat(" ", 20<<10)
		}
		calls.Go(func() { outcomes[i] = callOn(w.line(), timeout, "desk", request) })
		time.Sleep(sky.span() / 20)
	}
	calls.Wait()
	sky.setCalm(true)
	time.Sleep(2 * time.Minute) // Whatever was held up arrives.

	sky.mu.Lock()
	defer sky.mu.Unlock()
	for i, got := range outcomes {
		call := fmt.Sprint("call ", i)
		ending, sound := judge(got, resultOf(call), sky.runs[call])
		endings[ending]++
		if !sound {
			w.t.Errorf("-seed %d: %s ran %d times, and ended as %.200q\n%s", seed, call, sky.runs[call], got, strings.Join(sky.story, "\n"))
		}
	}
}

func (w *weather) setCalm(calm bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calm = calm
}

// judge says how a call ended, and whether that agrees with how often it ran.
func judge(got outcome, result string, runs int) (ending string, sound bool) {
	switch {
	case got.err == nil:
		return "made", runs == 1 && got.body == result
	case got.notSent():
		return "not made", runs == 0
	case runs == 0:
		return "unknown, and did not run", true
	}
	return "unknown, and ran", runs == 1
}
