package mcpclient

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxCookieBytes bounds a session's cookies. Common servers refuse a longer header.
const maxCookieBytes = 8 << 10

// A jar holds the cookies of one session. A balancer sets one to keep the session on the machine that has it.
// A session has one URL, so a cookie's domain and path say nothing. It is safe for concurrent use.
type jar struct {
	mu    sync.Mutex
	pairs map[string]string // "name=value", by name.
}

// newJar returns a jar with the cookies of a Cookie header.
func newJar(header string) *jar {
	j := &jar{pairs: map[string]string{}}
	for _, cookie := range cookiesIn(http.Header{"Cookie": {header}}) {
		j.pairs[cookie.Name] = pair(cookie)
	}
	return j
}

func cookiesIn(h http.Header) []*http.Cookie { return (&http.Request{Header: h}).Cookies() }

func pair(c *http.Cookie) string {
	return (&http.Cookie{Name: c.Name, Value: c.Value, Quoted: c.Quoted}).String()
}

// take keeps the cookies that a response sets, and drops those that it deletes.
// It leaves out any that the caller's own headers have, since those may be credentials.
func (j *jar) take(resp *http.Response, callers http.Header) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, cookie := range resp.Cookies() {
		sameName := func(own *http.Cookie) bool { return own.Name == cookie.Name }
		if slices.ContainsFunc(cookiesIn(callers), sameName) {
			continue
		}
		delete(j.pairs, cookie.Name)
		if !expired(cookie) && len(joinPairs(j.sorted()))+len(pair(cookie)) <= maxCookieBytes {
			j.pairs[cookie.Name] = pair(cookie)
		}
	}
}

func expired(c *http.Cookie) bool {
	if c.MaxAge != 0 { // It takes precedence over Expires.
		return c.MaxAge < 0
	}
	return !c.Expires.IsZero() && c.Expires.Before(time.Now())
}

// addTo adds the cookies to a request's headers, after any of the caller's own.
func (j *jar) addTo(h http.Header) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.pairs) > 0 {
		h.Set("Cookie", joinPairs(slices.Concat(h.Values("Cookie"), j.sorted())))
	}
}

// storable returns the cookies as a Cookie header, without any that repeats a credential.
func (j *jar) storable(mask masks) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return joinPairs(slices.DeleteFunc(j.sorted(), func(pair string) bool { return mask.Text(pair) != pair }))
}

func (j *jar) sorted() []string { return slices.Sorted(maps.Values(j.pairs)) }

func joinPairs(pairs []string) string { return strings.Join(pairs, "; ") }
