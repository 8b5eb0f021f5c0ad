// Package registry holds what an organisation's administrators have
// configured, and the doors read.
package registry

import (
	"context"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
)

// These keep an organisation's routes within one row.
const (
	MaxRoutes      = 200
	maxRoutesBytes = 256 << 10
)

// MaxFallbacks is how many models may follow the one that a request names.
const MaxFallbacks = 3

// Routes are all of an organisation's model routes, sorted by name.
type Routes struct {
	List []api.ModelRoute `json:"routes"`
}

func routesKey(org string) table.Key {
	return table.Key{Table: table.Registry, Partition: table.Partition("routes", org), Sort: "all"}
}

// WantRoutes adds the read of an organisation's routes to a batch.
func WantRoutes(b *table.Batch, org string) *table.Wanted[Routes] {
	return table.Want[Routes](b, routesKey(org))
}

// LoadRoutes reads an organisation's routes.
func LoadRoutes(ctx context.Context, store *table.Store, org string) (Routes, error) {
	row, err := table.Load[Routes](ctx, store, routesKey(org))
	return row.Value, err
}

// Resolve returns the route for a model name, and the provider's name for the
// model. An exact name wins, and then the longest wildcard.
func (r Routes) Resolve(model string) (route api.ModelRoute, upstream string, found bool) {
	rest := ""
	for _, candidate := range r.List {
		prefix, wild := strings.CutSuffix(candidate.Name, "*")
		if !wild && prefix == model {
			route, rest, found = candidate, model, true
			break
		}
		if tail, ok := strings.CutPrefix(model, prefix); wild && ok && tail != "" && (!found || len(tail) < len(rest)) {
			route, rest, found = candidate, tail, true
		}
	}
	if prefix, wild := strings.CutSuffix(route.UpstreamModel, "*"); wild || prefix == "" {
		return route, prefix + rest, found
	}
	return route, route.UpstreamModel, found
}

// Get returns the route with an id, or a 404.
func (r Routes) Get(id string) (api.ModelRoute, error) {
	for _, route := range r.List {
		if route.ID == id {
			return route, nil
		}
	}
	return api.ModelRoute{}, api.NotFound("model route", id)
}

// Take is Get, and removes the route.
func (r *Routes) Take(id string) (api.ModelRoute, error) {
	route, err := r.Get(id)
	r.List = slices.DeleteFunc(r.List, func(other api.ModelRoute) bool { return other.ID == id })
	return route, err
}

// ChangeRoutes lets change edit the routes, and stores them with evidence of
// the route that it returns.
func ChangeRoutes(ctx context.Context, store *table.Store, actor evidence.Actor, kind evidence.Kind, reason string,
	change func(*Routes) (api.ModelRoute, error),
) (route api.ModelRoute, err error) {
	err = table.Retry(ctx, func() error {
		row, err := table.Load[Routes](ctx, store, routesKey(actor.Org))
		if err != nil {
			return err
		}
		if route, err = change(&row.Value); err != nil {
			return err
		}
		if err := row.Value.arrange(); err != nil {
			return err
		}
		return store.Write(ctx, row.Replace(row.Value), evidence.Change(actor, store.Now(), kind, route.ID, reason, route))
	})
	return route, err
}

func (r Routes) arrange() error {
	if encoded, err := table.Encode(r); err != nil || len(r.List) > MaxRoutes || len(encoded) > maxRoutesBytes {
		return api.Invalid("name", "An organisation has at most %d model routes, of %d KB in all. One whose name ends in * serves many models.", MaxRoutes, maxRoutesBytes>>10)
	}
	slices.SortFunc(r.List, func(a, b api.ModelRoute) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(r.List); i++ {
		if r.List[i].Name == r.List[i-1].Name {
			return api.Conflict("already_exists", "A model route named %q exists. Change or delete that one.", r.List[i].Name).About("name")
		}
	}
	for _, route := range r.List {
		if err := r.checkFallbacks(route); err != nil {
			return err
		}
	}
	return nil
}

func (r Routes) checkFallbacks(route api.ModelRoute) error {
	for passed := []string{route.Name}; route.Fallback != ""; passed = append(passed, route.Name) {
		next, _, found := r.Resolve(route.Fallback)
		switch {
		case !found || strings.HasSuffix(route.Fallback, "*"):
			return api.Invalid("fallback", "The route %q falls back on %q, which must be the name of a model that has a route.", route.Name, route.Fallback)
		case slices.Contains(passed, next.Name):
			return api.Invalid("fallback", "The fallbacks of the routes %q lead back to %q.", passed, next.Name)
		case len(passed) > MaxFallbacks:
			return api.Invalid("fallback", "The route %q has more fallbacks in a row than the limit of %d.", passed[0], MaxFallbacks)
		}
		route = next
	}
	return nil
}
