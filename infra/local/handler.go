// Package local runs every function in one process, on embedded storage.
package local

import (
	"context"
	"net/http"
	"net/netip"
	"strings"

	"toolgate/functions/actions"
	"toolgate/functions/admin"
	"toolgate/functions/approvals"
	"toolgate/functions/chat"
	"toolgate/functions/identity"
	"toolgate/functions/mcp"
	"toolgate/functions/portal"
	"toolgate/functions/sealer"
	"toolgate/functions/tunnel"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/stack"
)

// Handler routes requests to the functions as API Gateway does.
func Handler(s stack.Stack, timing chat.Timing) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(api.ChatPrefix+"/", chat.New(s, timing))
	door := mcp.New(s)
	mux.Handle(api.MCPPath, door)
	mux.Handle(api.MCPPath+"/{$}", door)
	mux.Handle(api.TunnelPrefix+"/", tunnel.New(s))
	mux.Handle(api.Prefix+"/", admin.New(s))
	signIn := identity.New(s).Handler()
	mux.Handle(api.OAuthPrefix+"/", signIn)
	mux.Handle(api.WellKnownPrefix+"/", signIn)
	others := map[api.Function]http.Handler{
		api.ActionsFunction:   actions.New(s),
		api.ApprovalsFunction: approvals.New(s).Handler(),
		api.SealerFunction:    sealer.New(s).Handler(),
		api.IdentityFunction:  signIn,
	}
	for root, function := range claimedRoots() {
		mux.Handle(root, others[function])
		mux.Handle(root+"/", others[function])
	}
	mux.Handle("/", portal.New(s.URL, onlyItself(s.URL), s.Log))
	return mux
}

// claimedRoots returns the paths, one segment below the API's prefix, that go to a function other than admin.
// That function gets all that lies below its path, so it also answers for a route that does not exist there.
func claimedRoots() map[string]api.Function {
	roots := map[string]api.Function{}
	for _, op := range api.Operations() {
		if op.ServedBy != api.AdminFunction {
			segment, _, _ := strings.Cut(strings.TrimPrefix(op.Path, "/"), "/")
			roots[api.Prefix+"/"+segment] = op.ServedBy
		}
	}
	return roots
}

// onlyItself returns the portal's way out, which exempts the gateway's own address and no other.
func onlyItself(gateway string) *egress.Guard {
	u, err := egress.Parse(gateway)
	if err != nil {
		panic(err) // The URL is a listener's.
	}
	// The only name is localhost. The system may also give ::1 for it, where the same port can be another program's.
	resolve := func(context.Context, string, string) ([]netip.Addr, error) { return []netip.Addr{loopback}, nil }
	guard, err := egress.New(egress.Config{Exempt: []string{egress.HostPort(u)}, Resolve: resolve})
	if err != nil {
		panic(err)
	}
	return guard
}
