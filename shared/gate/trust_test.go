package gate

import (
	"net/url"
	"slices"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/principal"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

func idOf(address string) string {
	return registry.ServerID(auth.Organisation{}, must(url.Parse(address)))
}

// serverAt returns an approved server, which edit has changed.
func serverAt(address, prefix string, edit func(*api.Server)) api.Server {
	server := api.Server{
		Item: api.Item{ID: idOf(address), IntegrationID: "int_1", Present: true},
		URL:  address, ToolPrefix: prefix, TrustState: api.TrustApproved,
	}
	if edit != nil {
		edit(&server)
	}
	return server
}

func setOf(servers ...api.Server) registry.Set[api.Server] {
	set := registry.Set[api.Server]{}
	for _, server := range servers {
		set[server.ID] = &table.Row[api.Server]{Value: server}
	}
	return set
}

func TestWhichServerAURLIs(t *testing.T) {
	t.Parallel()
	const desk, beside = "https://a.example.com/desk", "https://a.example.com/other"
	for _, test := range []struct {
		name, url      string
		edit           func(*api.Server)
		state          api.TrustState
		exact, blocked bool
	}{
		{"itself", desk, nil, api.TrustApproved, true, false},
		{"with a slash", desk + "/", nil, api.TrustApproved, true, false},
		{"with a query", desk + "?a=1", nil, api.TrustUnknown, false, false},
		{"beside it", beside, nil, api.TrustUnknown, false, false},
		{"on another port", "https://a.example.com:8443/desk", func(s *api.Server) { s.Blocked = true },
			api.TrustUnregistered, false, false},
		{"beside a blocked one", beside, func(s *api.Server) { s.Blocked = true }, api.TrustUnknown, false, true},
		{"beside a quarantined one", beside, func(s *api.Server) { s.TrustState = api.TrustQuarantined },
			api.TrustQuarantined, false, false},
		{"a deleted one", desk, func(s *api.Server) { s.Deleted = true }, api.TrustUnregistered, false, false},
		{"one that was blocked and deleted", desk, func(s *api.Server) { s.Deleted, s.Blocked = true, true },
			api.TrustUnregistered, false, true},
	} {
		got := MatchServer(setOf(serverAt(desk, "desk", test.edit)), idOf(test.url))
		if got.State != test.state || (got.Registered != nil) != test.exact || got.Blocked != test.blocked {
			t.Errorf("%s: %+v", test.name, got)
		}
	}
}

func TestANeighbourIsHeldToEveryServerThatItMayBe(t *testing.T) {
	t.Parallel()
	desk, wiki := serverAt("https://a.example.com/desk", "desk", nil), serverAt("https://a.example.com/wiki", "wiki", nil)
	// Whichever of the two sorts first, the key is that of the one that has the tool.
	for _, holder := range []api.Server{desk, wiki} {
		neighbour := func(f *Facts) {
			f.trust = MatchServer(setOf(desk, wiki), idOf("https://a.example.com/x"))
			f.toolRows = map[string]*registry.Tool{holder.ToolPrefix + ".get_ticket": {Tool: api.Tool{ServerID: holder.ID}}}
		}
		d := Decide(usualFacts(neighbour))
		if d.Tool.Key != holder.ToolPrefix+".get_ticket" || d.Tool.Trust != api.TrustUnknown {
			t.Errorf("the tool is %+v", d.Tool)
		}
		if read := slices.Sorted(slices.Values(d.Tool.exposure(false).ReadFrom)); !slices.Equal(read, []string{"desk", "wiki"}) {
			t.Errorf("its result is read from %v", read)
		}
		for want, changes := range map[string][]change{
			allowed:              {scope("desk.*", "wiki.*"), as(principal.Agent, "desk.*", "wiki.*")},
			forbidden:            {as(principal.Agent, holder.ToolPrefix+".*")},
			"deny POLICY_DENIED": {withPolicies(`forbid (principal, action, resource in Server::"wiki");`)},
		} {
			if got := summary(Decide(usualFacts(append(changes, neighbour)...))); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}
