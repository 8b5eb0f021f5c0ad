package egress_test

import (
	"strings"
	"testing"
	"time"

	"toolgate/shared/egress"
)

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	const longest = 1e9 * time.Second
	now := time.Date(2030, time.January, 31, 9, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"0":     0,
		"120":   2 * time.Minute,
		"007":   7 * time.Second,
		" 3\t":  3 * time.Second,
		"1.5":   1500 * time.Millisecond,
		".25":   250 * time.Millisecond,
		"1e2":   100 * time.Second,
		"1e-99": 0,

		"4294967296":             longest, // Past 32 bits.
		"9223372037":             longest, // Past a Duration.
		"18446744073709551616":   longest, // Past 64 bits.
		"1e300":                  longest,
		strings.Repeat("9", 400): longest, // Past a float64.

		"Thu, 31 Jan 2030 09:01:30 GMT":    90 * time.Second,
		"Thursday, 31-Jan-30 09:01:30 GMT": 90 * time.Second,
		"Thu Jan 31 09:01:30 2030":         90 * time.Second,
		"Thu, 31 Jan 2030 08:59:59 GMT":    0,
		"Mon, 01 Jan 0001 00:00:00 GMT":    0,
		"Fri, 31 Dec 9999 23:59:59 GMT":    longest,
	} {
		if got, ok := egress.RetryAfter(value, now); got != want || !ok {
			t.Errorf("%.40q: got %v and %v, want %v", value, got, ok, want)
		}
	}
	for _, value := range []string{
		"", " ", ".", "-1", "-0.5", "-1e999", "NaN", "Inf", "+Inf", "infinity", "0x1p4", "1_000", "5s", "5, 10", "soon",
		"2030-01-31T09:01:30Z", "Thu, 32 Jan 2030 09:01:30 GMT",
	} {
		if got, ok := egress.RetryAfter(value, now); got != 0 || ok {
			t.Errorf("%q: got %v and %v, want it refused", value, got, ok)
		}
	}
}
