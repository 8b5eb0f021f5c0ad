package mcpclient

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/shared/redact"
)

func TestJar(t *testing.T) {
	const token = "marker-token-5e1f09"
	for name, c := range map[string]struct {
		set          []string
		callers      string
		sent, stored string
	}{
		"a new one": {set: []string{`b="2"; Path=/; HttpOnly`}, sent: `a=1; b="2"`, stored: `a=1; b="2"`},
		"a change":  {set: []string{"a=2"}, sent: "a=2", stored: "a=2"},
		"deleted":   {set: []string{"a=; Max-Age=0"}},
		"expired":   {set: []string{"a=1; Expires=Thu, 01 Jan 1970 00:00:01 GMT"}},
		"malformed": {set: []string{"=", "b c=1"}, sent: "a=1", stored: "a=1"},
		"too large": {set: []string{"b=" + strings.Repeat("x", maxCookieBytes)}, sent: "a=1", stored: "a=1"},
		"the token": {set: []string{"t=" + token}, sent: "a=1; t=" + token, stored: "a=1"},
		"the caller's own": {
			set: []string{"login=renewed"}, callers: "login=mine", sent: "login=mine; a=1", stored: "a=1",
		},
	} {
		h := http.Header{}
		if c.callers != "" {
			h.Set("Cookie", c.callers)
		}
		j := newJar("a=1")
		j.take(&http.Response{Header: http.Header{"Set-Cookie": c.set}}, h)
		j.addTo(h)
		stored := j.storable(masks{redact.NewMask(redact.NewSecret(token))})
		if sent := h.Get("Cookie"); sent != c.sent || stored != c.stored {
			t.Errorf("%s: it sends %.100q and stores %.100q, want %q and %q", name, sent, stored, c.sent, c.stored)
		}
	}
}
