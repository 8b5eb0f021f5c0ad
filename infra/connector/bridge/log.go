package bridge

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"sync/atomic"

	"golang.org/x/time/rate"

	"toolgate/shared/egress"
)

// The bounds on what one server can put into the log.
const (
	maxLoggedChars = 2000 // Of a line.
	linesAtOnce    = 200
	linesPerSecond = 10
)

// A serverLog is the connector's log, for one server. What the server has written is masked and bounded.
type serverLog struct {
	*slog.Logger
	mask    mask
	limiter *rate.Limiter
	dropped atomic.Int64
}

func newServerLog(log *slog.Logger, secrets mask) *serverLog {
	return &serverLog{Logger: log, mask: secrets, limiter: rate.NewLimiter(linesPerSecond, linesAtOnce)}
}

// output logs a line of the server's.
func (l *serverLog) output(what string, line []byte) {
	if !l.limiter.Allow() {
		l.dropped.Add(1)
		return
	}
	attributes := []any{"line", l.shorten(string(line))}
	if dropped := l.dropped.Swap(0); dropped > 0 {
		attributes = append(attributes, "lines_left_out_before", dropped)
	}
	l.Info(what, attributes...)
}

// failure logs an error whose text the gateway must not see.
func (l *serverLog) failure(what string, err error) { l.Warn(what, "error", l.shorten(err.Error())) }

// address logs a URL that a server has named, and the gateway must not see.
func (l *serverLog) address(what string, u *url.URL) {
	l.Warn(what, "url", l.shorten(egress.Display(u)))
}

// shorten masks before it cuts, since half of a credential would escape the mask.
func (l *serverLog) shorten(text string) string {
	return fmt.Sprintf("%.*s", maxLoggedChars, l.mask.Text(text))
}

// copyLines logs a program's stderr until it ends. It always reads on, or the program would stand still.
func (l *serverLog) copyLines(stderr io.Reader) {
	lines := bufio.NewReaderSize(stderr, 32<<10)
	for continued := false; ; {
		line, hasMore, err := lines.ReadLine()
		if err != nil {
			return
		}
		if !continued && len(bytes.TrimSpace(line)) > 0 {
			l.output("stderr", line)
		}
		continued = hasMore
	}
}
