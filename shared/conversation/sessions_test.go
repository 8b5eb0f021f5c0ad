package conversation

import (
	"fmt"
	"testing"
	"time"

	"toolgate/shared/mcpclient"
)

func TestMergingTwoRequestsUsesOfASession(t *testing.T) {
	type state = mcpclient.State
	in := func(id string) state { return state{SessionID: id, Called: true} }
	lost := func(s state) state { s.Loss = mcpclient.LossUntold; return s }
	cookie := func(s state) state { s.Cookies = "node=2"; return s }
	none, a, b, c := state{}, in("a"), in("b"), in("c")

	for name, test := range map[string]struct{ began, ours, theirs, want state }{
		"the first":                           {none, a, none, a},
		"two firsts":                          {none, a, b, lost(b)},
		"we made no call":                     {none, none, b, b},
		"they got a cookie":                   {a, a, cookie(a), cookie(a)},
		"we got a cookie, and they lost":      {a, cookie(a), lost(a), lost(cookie(a))},
		"we got a cookie, and they told":      {lost(a), lost(cookie(a)), a, cookie(a)},
		"we told of a loss":                   {lost(a), a, lost(a), a},
		"we replaced it, and told":            {a, b, a, b},
		"we found it gone":                    {a, lost(none), a, lost(none)},
		"we found it gone, and they replaced": {a, lost(none), b, b},
		"both replaced it":                    {a, b, c, lost(c)},
		"a sweep ended it":                    {a, cookie(a), lost(none), lost(none)},
		"a sweep ended what we replaced":      {a, b, lost(none), lost(b)},
		"its row expired":                     {a, cookie(a), none, none},
	} {
		if got := merge(test.began, test.ours, test.theirs); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestAbandonedPausesDoNotGrowASessionsRow(t *testing.T) {
	now := time.Unix(2_000_000_000, 0)
	var session storedSession
	for i := range 100 {
		session.Holds = withHold(session.Holds, fmt.Sprint(i), now.Add(time.Duration(i)*time.Hour), now)
	}
	if len(session.Holds) != maxHolds || !session.endsAt().Equal(now.Add(99*time.Hour)) {
		t.Errorf("%d holds, until %v", len(session.Holds), session.endsAt())
	}
}
