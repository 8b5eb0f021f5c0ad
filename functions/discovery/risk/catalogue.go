package risk

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/inspect"
)

// flowRule is the baseline rule that asks before private data may leave.
const flowRule = "POL-010"

// A catalogue numbers the tools that can be called, so that whatever a permission opens is a few spans of numbers.
// Counting the tools in a span takes a binary search, so a wildcard over thousands of tools costs no more than a key.
// A server's content is numbered with its tools, since permissions and POL-010 treat the two alike.
type catalogue struct {
	// tools begins with those that the gate lets through, by key. The rest are open only to a platform's connection.
	tools    []*tool
	gated    int
	byServer map[string]spans // What a platform's connection opens, which is only tools.
	content  positions

	readsOutside, readsPrivate, sendsOutside positions
	exempt                                   positions // Those that send outside, and that POL-010 does not ask about.
}

// newCatalogue lists either the mock tools or the real ones, since fiction says nothing about what is real.
func (e *estate) newCatalogue(mock bool, exemptions []api.Exemption) *catalogue {
	var gated, refused []*tool
	for _, t := range slices.Concat(e.tools, e.content) {
		switch {
		case t.Mock != mock || t.Blocked || t.server.Blocked:
		case t.refusedByGate():
			refused = append(refused, t)
		default:
			gated = append(gated, t)
		}
	}
	slices.SortFunc(gated, func(a, b *tool) int { return cmp.Compare(a.Key, b.Key) })
	exempt := map[string]bool{}
	for _, exemption := range exemptions {
		if exemption.Rule == flowRule {
			exempt[exemption.Tool] = true
		}
	}
	c := &catalogue{tools: append(gated, refused...), gated: len(gated), byServer: map[string]spans{}}
	for i, t := range c.tools {
		if t.Kind.IsContent() {
			c.content = append(c.content, i)
		} else {
			c.byServer[t.ServerID] = c.byServer[t.ServerID].with(span{i, i + 1})
		}
		c.readsOutside.addIf(t.ReadsOutside, i)
		c.readsPrivate.addIf(t.ReadsPrivate, i)
		c.sendsOutside.addIf(t.SendsOutside, i)
		// The gate gives no exemption to a definition that is held for review.
		c.exempt.addIf(t.SendsOutside && exempt[t.Key] && !t.server.Holds(t.Generation), i)
	}
	return c
}

// refusedByGate reports whether the gate denies a tool that is not blocked, whoever has a permission for it.
func (t *tool) refusedByGate() bool {
	hidesInstructions := func(flag inspect.Flag) bool { return flag.Rule == inspect.HiddenInstructions }
	unreviewedContent := t.Kind.IsContent() && t.NewerThanReview(t.server.Server)
	return t.privilegedAndUntrusted() || unreviewedContent || slices.ContainsFunc(t.Flags, hidesInstructions)
}

// matching returns what a permission opens: the tool with a key, or if it is wild, each whose key begins with it.
func (c *catalogue) matching(key string, wild bool) spans {
	from := sort.Search(c.gated, func(i int) bool { return c.tools[i].Key >= key })
	length := sort.Search(c.gated-from, func(i int) bool {
		next := c.tools[from+i].Key
		return next != key && (!wild || !strings.HasPrefix(next, key))
	})
	return spans{{from, from + length}}
}

// name counts the tools that are among some positions and in some spans, and names the first of them.
func (c *catalogue) name(among positions, in spans) api.SomeTools {
	var some api.SomeTools
	for _, s := range in {
		found := among.within(s)
		some.Count += len(found)
		for _, i := range found[:min(len(found), maxNamedTools-len(some.Keys))] {
			some.Keys = append(some.Keys, c.tools[i].Key)
		}
	}
	return some
}

// countTools leaves out content.
func (c *catalogue) countTools(in spans) int { return in.size() - c.name(c.content, in).Count }

// positions are numbers of a catalogue's tools, in order.
type positions []int

func (p *positions) addIf(applies bool, position int) {
	if applies {
		*p = append(*p, position)
	}
}

func (p positions) within(s span) positions {
	return p[sort.SearchInts(p, s.from):sort.SearchInts(p, s.to)]
}

// meet reports whether any of the positions is in one of the spans.
func (p positions) meet(in spans) bool {
	return slices.ContainsFunc(in, func(s span) bool { return len(p.within(s)) > 0 })
}

// A span is the positions from one up to, and without, another.
type span struct{ from, to int }

// spans are in order, and do not overlap.
type spans []span

// with adds a span that begins no earlier than the last.
func (all spans) with(next span) spans {
	last := len(all) - 1
	if last < 0 || next.from > all[last].to {
		return append(all, next)
	}
	all[last].to = max(all[last].to, next.to)
	return all
}

func (all spans) size() int {
	size := 0
	for _, s := range all {
		size += s.to - s.from
	}
	return size
}

// opened returns the tools that some permissions open, each once.
func opened(permissions []permission) spans {
	var loose []span
	for _, p := range permissions {
		loose = append(loose, p.opens...)
	}
	slices.SortFunc(loose, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var joined spans
	for _, s := range loose {
		joined = joined.with(s)
	}
	return joined
}
