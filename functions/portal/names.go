package portal

import (
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"toolgate/shared/api"
)

const readsAtOnce = 8

// A home is where the API, and the portal, keep the things whose ids have one prefix.
type home struct {
	readName func(v *visit, id string) string // Empty if it cannot be read. The page then shows the id.
	needs    []api.Permission
	page     string
}

var homes = map[string]home{
	"key":   homeAt(api.GetKey, "", func(k api.Key) string { return k.Name }),
	"agent": homeAt(api.GetAgent, "agents/", func(a api.Agent) string { return a.Name }),
	"srv":   homeAt(api.GetServer, "servers/", func(s api.Server) string { return s.Name }),
	"tool":  homeAt(api.GetTool, "tools/", func(t api.DefinedTool) string { return t.Name }),
	"model": homeAt(api.ModelAssets.Get, "graph?node=", assetName),
	"ident": homeAt(api.IdentityAssets.Get, "graph?node=", assetName),
	"res":   homeAt(api.ResourceAssets.Get, "graph?node=", assetName),
}

func assetName(a api.Asset) string { return a.Name }

func homeAt[T any](route api.Route[api.ByID, T], page string, name func(T) string) home {
	readName := func(v *visit, id string) string {
		member, _ := call(v, route, api.ByID{ID: id})
		return name(member)
	}
	return home{readName, route.Needs, page}
}

func homeOf(id string) home {
	prefix, _, _ := strings.Cut(id, "_")
	return homes[prefix]
}

// learn finds the names of ids, as far as the key may read them.
func (v *visit) learn(ids ...string) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	found := make([]string, len(ids))
	var g errgroup.Group
	g.SetLimit(readsAtOnce)
	for i, id := range ids {
		if h := homeOf(id); id == v.Me.Key.ID {
			found[i] = v.Me.Key.Name
		} else if slices.ContainsFunc(h.needs, v.Can) && keyShape.MatchString(id) {
			g.Go(func() error {
				found[i] = h.readName(v, id)
				return nil
			})
		}
	}
	_ = g.Wait() // No task fails.
	v.names = map[string]string{}
	for i, id := range ids {
		v.names[id] = found[i]
	}
}

// A mention is a key, or a member of the inventory, as a page names it.
type mention struct{ ID, Name, Link string }

// Who returns what has been learnt of an id.
func (v *visit) Who(id string) mention {
	who := mention{ID: id, Name: v.names[id]}
	if page := homeOf(id).page; page != "" && who.Name != "" {
		who.Link = page + id
	}
	return who
}

// each returns one text of each member, such as its principal.
func each[T any](members []T, text func(T) string) (texts []string) {
	for _, member := range members {
		texts = append(texts, text(member))
	}
	return texts
}
