package conversation

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/table"
)

// seenTables holds one Seen on real tables, with a clock that a test moves.
type seenTables struct {
	t     *testing.T
	store *table.Store
	now   time.Time
	want  func(*table.Batch) *Seen
}

func newSeenTables(t *testing.T, want func(*table.Batch) *Seen) *seenTables {
	t.Parallel()
	s := &seenTables{t: t, now: time.Now(), want: want}
	s.store = table.New(check.Tables(t), func() time.Time { return s.now })
	return s
}

func seenForADay(b *table.Batch) *Seen { return WantSeen(b, "org", "conv_1", 24*time.Hour) }

func (s *seenTables) read() *Seen {
	s.t.Helper()
	var b table.Batch
	seen := s.want(&b)
	if err := s.store.Read(s.t.Context(), &b); err != nil {
		s.t.Fatal(err)
	}
	return seen
}

// use records a use on what was read, and checks how many rows that takes.
func (s *seenTables) use(seen *Seen, more Exposure, rows int) {
	s.t.Helper()
	puts := seen.Use(more, s.store.Now())
	if len(puts) != rows {
		s.t.Errorf("%d rows are written, want %d", len(puts), rows)
	}
	if err := s.store.Write(s.t.Context(), puts...); err != nil {
		s.t.Fatal(err)
	}
}

func (s *seenTables) holds(want Exposure) {
	s.t.Helper()
	if got := s.read().Exposure(); !reflect.DeepEqual(got, want) {
		s.t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUsesSideBySideBothCount(t *testing.T) {
	s := newSeenTables(t, seenForADay)
	long := strings.Repeat("x", 5000)
	one, other := s.read(), s.read()
	s.use(one, Exposure{ReadFrom: []string{"web", "web"}, Tainted: true, TaintedBy: []string{"web"}}, 2)
	s.use(other, Exposure{ReadFrom: []string{"web", long}}, 2)
	s.holds(Exposure{ReadFrom: []string{"web", long}, Tainted: true, TaintedBy: []string{"web"}})
}

func TestTaintOfNoKnownSourceLasts(t *testing.T) {
	s := newSeenTables(t, seenForADay)
	s.use(s.read(), Exposure{Tainted: true}, 1)
	s.holds(Exposure{Tainted: true})
}

func TestAnyUseRenewsAConversationsMarks(t *testing.T) {
	s := newSeenTables(t, seenForADay)
	hr := Exposure{ReadFrom: []string{"hr"}}
	s.use(s.read(), hr, 1)
	s.now = s.now.Add(59 * time.Minute)
	s.use(s.read(), hr, 0)
	s.now = s.now.Add(24 * time.Hour)
	s.use(s.read(), Exposure{}, 1)
	s.now = s.now.Add(24 * time.Hour)
	s.holds(hr)
	s.now = s.now.Add(conversationSlack)
	s.holds(Exposure{})
}

func TestOnlyReadingAgainRenewsACredentialsMark(t *testing.T) {
	s := newSeenTables(t, func(b *table.Batch) *Seen { return WantSeenByCredential(b, "org", "key_1") })
	web := Exposure{ReadFrom: []string{"web"}}
	s.use(s.read(), Exposure{ReadFrom: []string{"hr", "web"}, Tainted: true, TaintedBy: []string{"web"}}, 3)
	s.now = s.now.Add(50 * time.Minute)
	s.use(s.read(), web, 1)
	s.now = s.now.Add(CredentialWindow)
	s.holds(web)
}
