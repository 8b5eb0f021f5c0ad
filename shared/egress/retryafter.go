package egress

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// longestRetryAfter is about 31 years: beyond any caller's cap, and still safe to add to a time or a duration.
const longestRetryAfter = 1e9 * time.Second

// decimalSeconds is wider than HTTP's whole number, because servers send fractions. It leaves out what else
// strconv.ParseFloat would take, such as NaN, Inf, a minus sign and hexadecimal.
var decimalSeconds = regexp.MustCompile(`^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$`)

// RetryAfter reads the value of a Retry-After header: a number of seconds, or an HTTP date that is measured from
// now. It returns 0 and false if the value is neither, as when the header is missing or the number is negative.
//
// The wait is never negative: a date that has passed gives 0. It can be years, so the caller must apply its own cap.
func RetryAfter(value string, now time.Time) (wait time.Duration, ok bool) {
	value = strings.TrimSpace(value)
	if decimalSeconds.MatchString(value) {
		seconds, _ := strconv.ParseFloat(value, 64) // It fails only on overflow, and then returns infinity.
		seconds = min(seconds, longestRetryAfter.Seconds())
		return time.Duration(seconds * float64(time.Second)), true
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	return min(max(date.Sub(now), 0), longestRetryAfter), true
}
