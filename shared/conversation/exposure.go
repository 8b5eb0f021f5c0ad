package conversation

import "slices"

// Exposure is what a model has read before it makes a call. Servers are named by their tool prefixes.
type Exposure struct {
	ReadFrom  []string `json:"read_from,omitempty"`
	Tainted   bool     `json:"tainted,omitzero"` // Some of it may hold injected instructions.
	TaintedBy []string `json:"tainted_by,omitempty"`
}

// Plus returns the exposure to both. Nothing that has been read is ever forgotten.
func (e Exposure) Plus(more Exposure) Exposure {
	return Exposure{
		ReadFrom:  union(e.ReadFrom, more.ReadFrom),
		Tainted:   e.Tainted || more.Tainted,
		TaintedBy: union(e.TaintedBy, more.TaintedBy),
	}
}

// Shared returns what both have been exposed to.
func (e Exposure) Shared(other Exposure) Exposure {
	shared := Exposure{ReadFrom: intersection(e.ReadFrom, other.ReadFrom), Tainted: e.Tainted && other.Tainted}
	// Taint by different servers leaves none that it is safe to go on reading from.
	if shared.Tainted && slices.Equal(e.TaintedBy, other.TaintedBy) {
		shared.TaintedBy = e.TaintedBy
	}
	return shared
}

func intersection(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !slices.Contains(b, name) })
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
