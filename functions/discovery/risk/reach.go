package risk

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/registry"
)

// maxPaths is how many paths an agent has through one server or identity.
const maxPaths = 3

// A summary is all that scores and paths need to know of a set of tools. Its size is
// fixed, so a wildcard over thousands of tools costs an agent no more than one tool does.
type summary struct {
	privileged int
	highest    *tool           // Of the highest class. Nil if the set is empty.
	poisoned   *tool           // One that is, if any is.
	worst      [maxPaths]*tool // Of those that end a high-risk path, riskiest first, then nil.
}

func (s *summary) add(t *tool) {
	one := summary{highest: t}
	if t.privileged() {
		one.privileged = 1
	}
	if t.poisoned {
		one.poisoned = t
	}
	if t.highRisk() {
		one.worst[0] = t
	}
	s.merge(one)
}

// merge adds a set that shares no tool with this one.
func (s *summary) merge(other summary) {
	s.privileged += other.privileged
	s.poisoned = cmp.Or(s.poisoned, other.poisoned)
	if t := other.highest; t != nil && (s.highest == nil || classPoints(t.Class) > classPoints(s.highest.Class)) {
		s.highest = t
	}
	for _, t := range other.worst {
		for i := 0; t != nil && i < maxPaths; i++ {
			if s.worst[i] == nil || riskier(t, s.worst[i]) {
				s.worst[i], t = t, s.worst[i]
			}
		}
	}
}

func riskier(a, b *tool) bool {
	return cmp.Or(cmp.Compare(b.points(), a.points()), cmp.Compare(a.Key, b.Key)) < 0
}

func (t *tool) privileged() bool { return classify.Class(t.Class).Privileged() }

// severe reports whether the tool is destructive, financial or admin.
func (t *tool) severe() bool { return classPoints(t.Class) >= pointsDestructive }

// trust is its server's, or unknown if the server's review does not cover this definition.
func (t *tool) trust() api.TrustState { return t.server.TrustOf(t.Generation) }

func (t *tool) privilegedAndUntrusted() bool { return t.privileged() && t.trust().Untrusted() }

func (t *tool) highRisk() bool { return t.severe() || t.privilegedAndUntrusted() || t.poisoned }

// points is the harm that a call of the tool could do.
func (t *tool) points() int {
	points := classPoints(t.Class)
	if t.privilegedAndUntrusted() {
		points += trustPoints(t.trust())
	}
	if t.poisoned {
		points += pointsPoisoned
	}
	return points
}

// A reach is an agent's or a group's link to a server, with the tools there that are not blocked.
type reach struct {
	server    *server
	tools     summary
	connected bool // By its platform, and so to every tool.
}

// reaches collects one reach a server.
type reaches map[*server]*reach

func (rs reaches) at(s *server) *reach {
	if rs[s] == nil {
		rs[s] = &reach{server: s}
	}
	return rs[s]
}

func (rs reaches) add(t *tool) {
	if r := rs.at(t.server); !t.Blocked {
		r.tools.add(t)
	}
}

func (rs reaches) sorted() []reach {
	list := make([]reach, 0, len(rs))
	for _, r := range rs {
		list = append(list, *r)
	}
	slices.SortFunc(list, func(a, b reach) int { return cmp.Compare(a.server.ID, b.server.ID) })
	return list
}

// below returns what the keys with a prefix reach. Each prefix is worked out once.
func (e *estate) below(prefix string) []reach {
	if known, ok := e.wildcards[prefix]; ok {
		return known
	}
	found := reaches{}
	i, _ := slices.BinarySearchFunc(e.tools, prefix, func(t *tool, key string) int { return cmp.Compare(t.Key, key) })
	for ; i < len(e.tools) && strings.HasPrefix(e.tools[i].Key, prefix); i++ {
		found.add(e.tools[i])
	}
	e.wildcards[prefix] = found.sorted()
	return e.wildcards[prefix]
}

// reachOf returns what some wildcards, which came from widest, and some tools reach together.
func (e *estate) reachOf(wide prefixes, named []*tool) reaches {
	found := reaches{}
	for _, prefix := range wide {
		for _, r := range e.below(prefix) {
			found.at(r.server).tools.merge(r.tools)
		}
	}
	for _, t := range named {
		if !wide.cover(t.Key) {
			found.add(t)
		}
	}
	return found
}

// resolve works out what an agent reaches. A tool counts once, however many grants cover it.
func (e *estate) resolve(a *agent) {
	var wide prefixes
	for _, grant := range a.grants {
		if prefix, ok := registry.Wildcard(grant); ok {
			wide = append(wide, prefix)
		} else if t := e.toolByKey[grant.Tool]; t != nil {
			a.named = append(a.named, t)
		}
	}
	slices.SortFunc(a.named, func(a, b *tool) int { return cmp.Compare(a.Key, b.Key) })
	a.named, a.wildcard, wide = slices.Compact(a.named), len(wide) > 0, wide.widest()

	found := e.reachOf(wide, a.named)
	for _, id := range a.ServerIDs {
		if s := e.serverByID[id]; s != nil && s.Live() && a.Live() {
			found[s] = &reach{server: s, tools: s.unblocked, connected: true}
		}
	}
	a.reaches = found.sorted()
	for _, r := range a.reaches {
		if a.active() && (r.connected || r.tools.highest != nil) {
			r.server.agents++
		}
	}
}

// prefixes are those of an agent's or a group's wildcards.
type prefixes []string

// widest sorts the prefixes, and drops those that another covers.
func (p prefixes) widest() prefixes {
	slices.Sort(p)
	kept := p[:0]
	for _, prefix := range p {
		if len(kept) == 0 || !strings.HasPrefix(prefix, kept[len(kept)-1]) {
			kept = append(kept, prefix)
		}
	}
	return kept
}

// cover reports whether one of the prefixes, which came from widest, begins a key.
func (p prefixes) cover(key string) bool {
	i, found := slices.BinarySearch(p, key)
	return found || i > 0 && strings.HasPrefix(key, p[i-1])
}
