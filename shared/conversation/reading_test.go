package conversation

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"toolgate/shared/flow"
	"toolgate/shared/table"
)

func having(readings ...Reading) Exposure { return Exposure{Readings: readings} }

func TestTheLatestCallOfAToolStandsForAll(t *testing.T) {
	t.Parallel()
	first := Reading{Tool: "mail.read", ActionID: "act_1", Outside: true}
	salary := Reading{Tool: "hr.get", ActionID: "act_2", Private: true}
	again := Reading{Tool: "mail.read", ActionID: "act_3", Outside: true}
	want := []Reading{again, salary}
	for _, got := range []Exposure{having(first, salary).Plus(having(again)), having(again).Plus(having(salary, first))} {
		if !reflect.DeepEqual(got.Readings, want) {
			t.Errorf("got %+v, want %+v", got.Readings, want)
		}
	}
}

func TestReadingsPastTheLimitLoseOnlyTheirNames(t *testing.T) {
	t.Parallel()
	e := having(Reading{Tool: "code.get_issue", ActionID: "act_000", Private: true, Repository: "site"})
	for i := range 100 {
		e = e.Plus(having(Reading{Tool: fmt.Sprint("web.tool", i), ActionID: fmt.Sprintf("act_1%02d", i), Outside: true}))
	}
	if len(e.Readings) > maxReadings+3 || !e.ReadPrivate() || !e.ReadOutside() {
		t.Errorf("got %d readings: %+v", len(e.Readings), e.Readings)
	}
	if e.PrivateOnlyFrom("site") {
		t.Error("a reading that has lost its repository still counts as that repository's")
	}
}

func TestPrivateDataIsFromOneRepositoryOnlyIfAllOfItIs(t *testing.T) {
	t.Parallel()
	issue := Reading{Tool: "code.get_issue", Outside: true, Private: true, Repository: "site"}
	page := Reading{Tool: "web.fetch", Outside: true}
	file := Reading{Tool: "code.get_file", Private: true}
	for i, c := range []struct {
		read       Exposure
		repository string
		want       bool
	}{
		{having(issue, page), "site", true},
		{having(issue), "other", false},
		{having(issue, file), "site", false},
		{having(file), "", false},
		{having(page), "site", false},
	} {
		if got := c.read.PrivateOnlyFrom(c.repository); got != c.want {
			t.Errorf("case %d: got %t", i, got)
		}
	}
}

func TestTwoThreadsShareTheirFactsAndNoAction(t *testing.T) {
	t.Parallel()
	mine := having(Reading{Tool: "web.fetch", ActionID: "act_1", Outside: true}, Reading{Tool: "hr.get", Private: true})
	yours := having(Reading{Tool: "web.fetch", ActionID: "act_2", Outside: true}, Reading{Tool: "crm.get", Private: true})
	want := []Reading{{Tool: "web.fetch", Outside: true}, {Private: true}}
	if got := mine.Shared(yours).Readings; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if mine.Shared(having(Reading{Tool: "web.fetch", Outside: true})).ReadPrivate() {
		t.Error("what only one has read is shared")
	}
}

func TestMarksStayFewHoweverManyToolsAreRead(t *testing.T) {
	s := newSeenTables(t, func(b *table.Batch) *Seen { return WantSeenByCredential(b, "org", "key_1") })
	for i := range maxReadings {
		s.use(s.read(), having(Reading{Tool: fmt.Sprint("web.tool", i), Outside: true}), 1)
	}
	s.now = s.now.Add(30 * time.Minute)
	s.use(s.read(), having(Reading{Tool: "hr.get", ActionID: "act_1", Private: true}), 1)
	s.use(s.read(), having(Reading{Tool: "crm.get", ActionID: "act_2", Private: true}), 0)

	s.now = s.now.Add(45 * time.Minute)
	s.holds(having(Reading{Private: true}))
}

func TestAnotherCallOfAToolWritesNoMark(t *testing.T) {
	s := newSeenTables(t, seenForADay)
	first := Exposure{WroteTo: []string{"notes"}, Readings: []Reading{{Tool: "hr.get", ActionID: "act_1", Private: true}}}
	s.use(s.read(), first, 2)
	s.use(s.read(), having(Reading{Tool: "hr.get", ActionID: "act_2", Private: true}), 0)
	s.holds(first)
}

func TestOnlyTheLatestVouchersAreRead(t *testing.T) {
	s := newSeenTables(t, seenForADay)
	store := VouchersOf("org", "conv_1", time.Hour)
	ops := []table.Op{store.PutApproved("act_00", []string{"ann@partner.example"}, s.now)}
	for i := range latestResults + 1 {
		ops = append(ops, store.PutLinks(fmt.Sprintf("act_%02d", i), flow.Links{byte(i)}, s.now))
	}
	for _, op := range ops {
		if err := s.store.Write(t.Context(), op); err != nil {
			t.Fatal(err)
		}
	}

	var b table.Batch
	own, others := store.Want(&b), VouchersOf("org", "conv_2", time.Hour).Want(&b)
	if err := s.store.Read(t.Context(), &b); err != nil {
		t.Fatal(err)
	}
	if got := own.Approved(); !reflect.DeepEqual(got, []string{"ann@partner.example"}) {
		t.Errorf("approved: %v", got)
	}
	if len(own.Links()) != latestResults {
		t.Errorf("the links of %d results were read, want %d", len(own.Links()), latestResults)
	}
	for _, links := range own.Links() {
		if links[0] == 0 {
			t.Error("the oldest result's links were read")
		}
	}
	if len(others.Links())+len(others.Approved()) > 0 {
		t.Error("another conversation has them too")
	}
}

func TestErasingAConversationErasesItsVouchers(t *testing.T) {
	s := newSeenTables(t, seenForADay)
	store := VouchersOf("org", "conv_1", time.Hour)
	err := s.store.Write(t.Context(),
		store.PutApproved("act_1", []string{"ann@partner.example"}, s.now), store.PutLinks("act_1", flow.Links{1}, s.now))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Erase(t.Context(), s.store, "org", "conv_1", table.Put(key("org", "log", "record"), 1)); err != nil {
		t.Fatal(err)
	}

	var b table.Batch
	left := store.Want(&b)
	if err := s.store.Read(t.Context(), &b); err != nil {
		t.Fatal(err)
	}
	if len(left.Links())+len(left.Approved()) > 0 {
		t.Errorf("left: %v and %v", left.Links(), left.Approved())
	}
}
