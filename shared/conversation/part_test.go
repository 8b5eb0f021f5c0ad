package conversation

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/auth"
	"toolgate/shared/ids"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

const day = 24 * time.Hour

// parts is a conversation that is kept for ten days, and the clock of its tables.
type parts struct {
	*seenTables
	Keeper
}

func newParts(t *testing.T) parts {
	t.Helper()
	tables := newSeenTables(t, seenForADay)
	owner := auth.Owner{Org: "org", Principal: "key", EndUser: "amy"}
	return parts{tables, Keeper{Store: tables.store, Owner: owner, ID: "conv_1", Retention: 10 * day}}
}

// add stores a part under a new id, with a pointer from that id, and returns the id.
func (p parts) add(part Part) string {
	p.t.Helper()
	part.ID = ids.Random()
	part.Pointers = []Pointer{PointerByID(p.Owner, part.ID, rawjson.Value(`{}`))}
	ops, err := p.Put(p.t.Context(), part)
	check.Must(p.t, err)
	check.Must(p.t, p.Store.Write(p.t.Context(), ops...))
	return part.ID
}

func (p parts) thread(extent Extent) *Thread {
	p.t.Helper()
	var b table.Batch
	wanted := WantThread(&b, "org", p.ID, extent)
	check.Must(p.t, p.Store.Read(p.t.Context(), &b))
	return wanted.Thread(p.Store, p.Retention)
}

func (p parts) holds(thread *Thread, id, want string) {
	p.t.Helper()
	got, err := thread.Content(p.t.Context(), id)
	check.Must(p.t, err)
	if string(got) != want {
		p.t.Errorf("the content is %.40q, want %.40q", got, want)
	}
}

func (p parts) pointsTo(owner auth.Owner, id string) bool {
	p.t.Helper()
	var b table.Batch
	pointer := WantByID[struct{}](&b, owner, id)
	check.Must(p.t, p.Store.Read(p.t.Context(), &b))
	return pointer.Row().Found()
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestAPathLeavesOutOtherBranches(t *testing.T) {
	p := newParts(t)
	root := p.add(Part{})
	p.add(Part{Parent: root})
	branch := p.add(Part{Parent: root})

	for _, extent := range []Extent{{}, {Large: true}} {
		if got, want := p.thread(extent).Path(branch), []string{root, branch}; !slices.Equal(got, want) {
			t.Errorf("with %+v the path is %v, want %v", extent, got, want)
		}
	}
}

func TestAPointerIsOnlyItsOwners(t *testing.T) {
	p := newParts(t)
	id := p.add(Part{})

	if !p.pointsTo(p.Owner, id) {
		t.Error("its owner does not find it")
	}
	for _, other := range []auth.Owner{
		{Org: "org", Principal: "key"}, {Org: "org", Principal: "other", EndUser: "amy"}, {Org: "other", Principal: "key", EndUser: "amy"},
	} {
		if p.pointsTo(other, id) {
			t.Errorf("%+v finds it", other)
		}
	}
}

func TestAFullIsReadOnlyPastTheExtent(t *testing.T) {
	p := newParts(t)
	older := p.add(Part{Outline: []byte("outline"), Full: []byte("older"), FullOrder: "a1"})
	newer := p.add(Part{Outline: []byte("outline"), Full: []byte("newer"), FullOrder: "a2"})

	thread := p.thread(Extent{FullsAfter: "a1"})

	p.holds(thread, older, "outline")
	p.holds(thread, newer, "newer")
}

func TestAThreadIsLargeBeforeItFillsAQuery(t *testing.T) {
	p := newParts(t)
	var large []bool
	for range 3 {
		p.add(Part{Outline: noise(150_000)})
		large = append(large, p.thread(Extent{}).Large())
	}
	if want := []bool{false, false, true}; !slices.Equal(large, want) {
		t.Errorf("it was large at %v, want %v", large, want)
	}
}

func TestRenewalKeepsChunksAndPointersButNotABriefFull(t *testing.T) {
	p := newParts(t)
	big := noise(2 * inlineBytes)
	chunked := p.add(Part{Outline: []byte("outline"), Full: big, FullOrder: "a"})
	brief := p.add(Part{Outline: []byte("outline"), Full: []byte("secret"), FullOrder: "z", FullUntil: p.now.Add(9 * day)})

	p.now = p.now.Add(8 * day)
	p.add(Part{})
	check.Must(p.t, p.Renew(t.Context(), p.thread(Extent{}), nil, time.Time{}))
	p.now = p.now.Add(8 * day)

	thread := p.thread(Extent{})
	p.holds(thread, chunked, string(big))
	p.holds(thread, brief, "outline")
	if !p.pointsTo(p.Owner, chunked) {
		t.Error("the pointer has expired")
	}
}

func TestARenewalCannotBringBackWhatWasErased(t *testing.T) {
	p := newParts(t)
	id := p.add(Part{Outline: []byte("outline"), Full: []byte("full"), FullOrder: "a"})
	p.now = p.now.Add(2 * day)
	stale := p.thread(Extent{})
	erased, err := Erase(t.Context(), p.Store, "org", p.ID, table.Put(key("org", "other", "record"), "erased"))
	check.Must(p.t, err)

	check.Must(p.t, p.Renew(t.Context(), stale, nil, time.Time{}))

	if left := p.thread(Extent{}); erased != 1 || left.Has(id) || len(left.fulls) > 0 || p.pointsTo(p.Owner, id) {
		t.Errorf("after erasing %d parts, something is left", erased)
	}
}

func TestADeletedPartGoesWithTheLastThatFollowsIt(t *testing.T) {
	p := newParts(t)
	first := p.add(Part{Outline: []byte("first")})
	second := p.add(Part{Parent: first})

	check.Must(p.t, DeletePart(t.Context(), p.Store, "org", PartRef{p.ID, first}))
	content, err := LoadContent(t.Context(), p.Store, "org", PartRef{p.ID, first})
	check.Must(p.t, err)
	if p.pointsTo(p.Owner, first) || !bytes.Equal(content, []byte("first")) {
		t.Error("it should be there for the second, and impossible to find")
	}

	check.Must(p.t, DeletePart(t.Context(), p.Store, "org", PartRef{p.ID, second}))
	if thread := p.thread(Extent{}); thread.Has(first) || thread.Has(second) {
		t.Error("a part is left")
	}
}
