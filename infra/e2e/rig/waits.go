package rig

import (
	"net/http"
	"time"
)

// attempts is how often WithLongerWaits tries. The last wait is 256 times the first.
const attempts = 5

// WithLongerWaits is for the few tests that need a real wait, such as a timeout that must not fire too early.
// No one length suits both a quick machine and a busy one. So it calls attempt with the first wait, and then with
// one four times as long, until attempt reports that the wait was long enough.
//
// It does not fail the test: the caller checks what the last attempt saw.
func WithLongerWaits(first time.Duration, attempt func(wait time.Duration) (longEnough bool)) {
	wait := first
	for range attempts {
		if attempt(wait) {
			return
		}
		wait *= 4
	}
}

// WritesSlowly has the model take about so long over each answer, in 60 pieces, as a real one does.
// Offered a tool, it calls that at once, as `toolgate doctor` asks.
func (m *Model) WritesSlowly(total time.Duration) {
	const pieces = 60
	m.Handle(func(w http.ResponseWriter, p Prompt) {
		if len(p.Tools) > 0 {
			say := Say{Text: "Done."}
			if len(p.Results()) == 0 {
				say = Use(p.ToolNames()[0], `{"city":"Lisbon"}`)
			}
			say.Write(w, p)
			return
		}
		for range pieces {
			WriteDelta(w, Object{"content": "1 "})
			time.Sleep(total / pieces)
		}
		Say{Text: "Done."}.Write(w, p)
	})
}
