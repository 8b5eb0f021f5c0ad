package conversation

import (
	"cmp"
	"slices"
)

// maxReadings is how many readings an Exposure names. Further ones count as much, and lose only their names.
const maxReadings = 16

// A Reading says that a tool has brought a stranger's text, private data or both into a conversation.
type Reading struct {
	Tool     string `json:"tool,omitzero"`   // Its key. It is "" for a reading that has lost its name.
	ActionID string `json:"action,omitzero"` // One of its calls. It is "" for a result that the caller supplied.
	Outside  bool   `json:"outside,omitzero"`
	Private  bool   `json:"private,omitzero"`

	// Repository is set if it read only the issues or pull requests of one repository. It is a hash.
	Repository string `json:"repository,omitzero"`
}

// kind returns what two readings share if one can stand for both.
func (r Reading) kind() Reading {
	r.ActionID = ""
	return r
}

// nameless returns a reading that counts for at least as much as r, and says nothing of where it is from.
func (r Reading) nameless() Reading { return Reading{Outside: r.Outside, Private: r.Private} }

// ReadOutside reports whether text that a stranger wrote may have been read.
func (e Exposure) ReadOutside() bool {
	return slices.ContainsFunc(e.Readings, func(r Reading) bool { return r.Outside })
}

// ReadPrivate reports whether private data may have been read.
func (e Exposure) ReadPrivate() bool {
	return slices.ContainsFunc(e.Readings, func(r Reading) bool { return r.Private })
}

// PrivateOnlyFrom reports whether all private data came from one repository's issues and pull requests.
func (e Exposure) PrivateOnlyFrom(repository string) bool {
	fromElsewhere := func(r Reading) bool { return r.Private && r.Repository != repository }
	return repository != "" && e.ReadPrivate() && !slices.ContainsFunc(e.Readings, fromElsewhere)
}

// OutsideOnlyFrom reports whether no outside text came from anywhere but one repository's issues and pull requests.
func (e Exposure) OutsideOnlyFrom(repository string) bool {
	return !slices.ContainsFunc(e.Readings, func(r Reading) bool { return r.Outside && r.Repository != repository })
}

// ReadOutsideUnseen reports whether outside text came by a call of which the gateway has no record.
func (e Exposure) ReadOutsideUnseen() bool {
	return slices.ContainsFunc(e.Readings, func(r Reading) bool { return r.Outside && r.ActionID == "" })
}

// joinReadings returns the latest reading of each kind in either list, latest first.
func joinReadings(a, b []Reading) []Reading {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(x, y Reading) int {
		return cmp.Or(cmp.Compare(y.ActionID, x.ActionID), cmp.Compare(y.Tool, x.Tool),
			cmp.Compare(y.Repository, x.Repository), cmp.Compare(y.facts(), x.facts()))
	})
	var joined []Reading
	for _, r := range all {
		if !hasKind(joined, r) && len(joined) >= maxReadings {
			r = r.nameless()
		}
		if !hasKind(joined, r) {
			joined = append(joined, r)
		}
	}
	return joined
}

// facts orders readings that differ in nothing else.
func (r Reading) facts() int {
	order := 0
	if r.Outside {
		order++
	}
	if r.Private {
		order += 2
	}
	return order
}

func hasKind(list []Reading, r Reading) bool {
	return slices.ContainsFunc(list, func(other Reading) bool { return other.kind() == r.kind() })
}

// sharedReadings returns the facts that both have read, under the names of the tools that both have read from.
// The actions are left out, because they may be somebody else's.
func sharedReadings(a, b Exposure) []Reading {
	var shared Exposure
	for _, r := range a.Readings {
		if hasKind(b.Readings, r) {
			shared.Readings = append(shared.Readings, r.kind())
		}
	}
	rest := Reading{
		Outside: a.ReadOutside() && b.ReadOutside() && !shared.ReadOutside(),
		Private: a.ReadPrivate() && b.ReadPrivate() && !shared.ReadPrivate(),
	}
	if rest.Outside || rest.Private {
		shared.Readings = append(shared.Readings, rest)
	}
	return joinReadings(shared.Readings, nil)
}
