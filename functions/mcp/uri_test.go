package mcp

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzAURILeadsBackToItsServer(f *testing.F) {
	f.Add("docs", "file:///notes/a b.md?x=%2F#top")
	f.Add("Help Desk/é~41", "toolgate://docs/file:///nested")
	f.Fuzz(func(t *testing.T, prefix, own string) {
		v := new(visit)
		start := string(v.uriStartOf(prefix))

		gotPrefix, gotOwn, ok := v.locate(start + own)

		if want := prefix != "" && own != ""; ok != want || ok && (gotPrefix != prefix || gotOwn != own) {
			t.Errorf("%q leads to %q at %q (%v)", start+own, gotOwn, gotPrefix, ok)
		}
		if _, err := url.Parse(start); err != nil || start != strings.ToLower(start) {
			t.Errorf("a client would refuse or change %q: %v", start, err)
		}
	})
}

func TestAURIThatNamesNoServer(t *testing.T) {
	t.Parallel()
	for _, uri := range []string{
		"", "file:///a", "docs/file:///a", "toolgate://docs", "toolgate://docs/", "toolgate:///file:///a",
		"toolgate://Docs/file:///a", "toolgate://~64ocs/file:///a", "toolgate://docs~/file:///a",
	} {
		if prefix, _, ok := new(visit).locate(uri); ok {
			t.Errorf("%q leads to the server %q", uri, prefix)
		}
	}
}
