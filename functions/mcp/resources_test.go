package mcp

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/mcpclient"
)

func TestAShareSaysWhereItsServersListGoesOn(t *testing.T) {
	t.Parallel()
	three := []mcpclient.Resource{{URI: "a:1"}, {URI: "a:2"}, {URI: "a:3"}}
	for name, c := range map[string]struct {
		at   position
		next string
		room int
		want string
	}{
		"the last page":          {position{}, "", pageBytes, "3 <nil> false"},
		"a page with a next":     {position{}, "b", pageBytes, "3 &{ b 0 1} false"},
		"room for a part":        {position{Cursor: "a", Skip: 1}, "b", 1, "1 &{ a 2 1} false"},
		"the rest of a page":     {position{Cursor: "a", Skip: 2}, "b", 1, "1 &{ b 0 1} false"},
		"a page that has shrunk": {position{Skip: 9}, "", pageBytes, "0 <nil> false"},
		"the same cursor again":  {position{Cursor: "a"}, "a", pageBytes, "3 <nil> false"},
		"too many pages":         {position{Pages: maxResourcePages - 1}, "b", pageBytes, "3 <nil> true"},
		"too long a cursor":      {position{}, strings.Repeat("b", maxCursorBytes+1), pageBytes, "3 <nil> true"},
	} {
		got := takeShare(mcpclient.ResourcePage{Resources: three, Next: c.next}, c.at, c.room)
		check.Equal(t, name, fmt.Sprint(len(got.resources), got.next, got.incomplete != ""), c.want)
	}
}
