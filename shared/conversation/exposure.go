package conversation

import "slices"

// AnyServer in an Exposure's WroteTo stands for every server. No server has this prefix.
const AnyServer = "*"

// Exposure is what a model has read before it makes a call. Servers are named by their tool prefixes.
type Exposure struct {
	ReadFrom  []string `json:"read_from,omitempty"`
	Tainted   bool     `json:"tainted,omitzero"` // Some of it may hold injected instructions.
	TaintedBy []string `json:"tainted_by,omitempty"`

	Readings []Reading `json:"readings,omitempty"` // What has brought a stranger's text or private data.
	WroteTo  []string  `json:"wrote_to,omitempty"` // The servers at which it has changed something, knowing private data.
}

// Plus returns the exposure to both. Nothing that has been read is ever forgotten.
func (e Exposure) Plus(more Exposure) Exposure {
	return Exposure{
		ReadFrom:  union(e.ReadFrom, more.ReadFrom),
		Tainted:   e.Tainted || more.Tainted,
		TaintedBy: union(e.TaintedBy, more.TaintedBy),
		Readings:  joinReadings(e.Readings, more.Readings),
		WroteTo:   union(e.WroteTo, more.WroteTo),
	}
}

// Shared returns what both have been exposed to.
func (e Exposure) Shared(other Exposure) Exposure {
	shared := Exposure{
		ReadFrom: intersection(e.ReadFrom, other.ReadFrom), Tainted: e.Tainted && other.Tainted,
		Readings: sharedReadings(e, other), WroteTo: intersection(e.WroteTo, other.WroteTo),
	}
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
