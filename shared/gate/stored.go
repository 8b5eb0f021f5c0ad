package gate

import (
	"context"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/classify"
	"toolgate/shared/egress"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Source says where a stored result came from. Whatever stores a result
// stores its Source too, and asks Withheld before it gives the result again.
type Source struct {
	Server   string         `json:"server"` // What the request called it.
	ServerID string         `json:"server_id,omitzero"`
	Secret   string         `json:"vault_secret,omitzero"`
	Tool     string         `json:"tool"` // As its server calls it.
	Class    classify.Class `json:"class,omitzero"`

	// URL, without its query, takes the place of ServerID for a result that was stored in format 1.
	URL string `json:"url,omitzero"`
}

// Source returns the source of the results of one of the server's tools.
func (s *Server) Source(toolName string, class classify.Class) Source {
	source := Source{Server: s.Name, ServerID: s.ID, Tool: toolName, Class: class}
	if s.Secret != nil {
		source.Secret = s.Secret.Name
	}
	return source
}

// Withheld returns those of the sources whose results the caller may no longer be given, nor its model shown:
// those from which the same call would now be denied, whatever its arguments. The caller must be fresh.
//
// Of the policies only the baseline counts. An organisation's own are about making
// a call, at some time and with some arguments, and a stored result makes none.
func (g *Gate) Withheld(ctx context.Context, caller *auth.Caller, sources []Source) (map[Source]bool, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	policies, err := baselineOnly()
	if err != nil {
		return nil, err
	}
	snapshot, located, err := g.loadSources(ctx, caller, sources)
	if err != nil {
		return nil, err
	}
	withheld := map[Source]bool{}
	for source, withID := range located {
		f := snapshot.newFacts(StoredResult, Call{Kind: ToolCall, Door: api.DoorChat, Caller: caller})
		f.policies = policies
		snapshot.setToolBySource(f, withID)
		snapshot.useSecret(f, source.Secret)
		if Decide(f).Verdict == api.Deny {
			withheld[source] = true
		}
	}
	return withheld, nil
}

// loadSources reads the part of the registry that concerns the sources, in two round trips:
// first their hosts, and then their tools. It also returns each distinct source with its ServerID filled in.
func (g *Gate) loadSources(
	ctx context.Context, caller *auth.Caller, sources []Source,
) (*Snapshot, map[Source]Source, error) {
	snapshot, err := g.loadHosts(ctx, caller, sources)
	if err != nil {
		return nil, nil, err
	}
	var b table.Batch
	located := map[Source]Source{}
	tools := wantedTools{}
	for _, source := range sources {
		withID := source
		if source.ServerID == "" {
			u, err := egress.Parse(source.URL)
			if err != nil {
				return nil, nil, err
			}
			withID.ServerID = snapshot.serverIDOf(u, "")
		}
		located[source] = withID
		tools.want(&b, caller.Org.ID, snapshot.match(withID.ServerID).toolKeys(source.Tool))
	}
	if err := g.store.Read(ctx, &b); err != nil {
		return nil, nil, err
	}
	snapshot.tools = tools.rows()
	return snapshot, located, nil
}

// loadHosts returns a snapshot of the sources' hosts and vault secrets, and the caller's grants. It has no tools.
func (g *Gate) loadHosts(ctx context.Context, caller *auth.Caller, sources []Source) (*Snapshot, error) {
	var b table.Batch
	org := caller.Org.ID
	grants := wantGrants(&b, caller)
	hosts := map[string]*table.WantedRows[api.Server]{}
	secrets := map[string]*table.Wanted[vault.Binding]{}
	for _, source := range sources {
		host, err := source.hostPrefix()
		if err != nil {
			return nil, err
		}
		if hosts[host] == nil {
			hosts[host] = WantHost(&b, org, host)
		}
		if source.Secret != "" && secrets[source.Secret] == nil {
			secrets[source.Secret] = vault.Want(&b, org, source.Secret)
		}
	}
	if err := g.store.Read(ctx, &b); err != nil {
		return nil, err
	}

	snapshot := NewSnapshot(&registry.Inventory{Org: caller.Org, Grants: grants.set()})
	for prefix, host := range hosts {
		snapshot.hosts[prefix] = host.Rows()
	}
	snapshot.secrets = map[string]*table.Row[vault.Binding]{}
	for name, secret := range secrets {
		snapshot.secrets[name] = secret.Row()
	}
	return snapshot, nil
}

func (s Source) hostPrefix() (string, error) {
	if s.ServerID != "" {
		return registry.HostPrefixOf(s.ServerID), nil
	}
	u, err := egress.Parse(s.URL)
	if err != nil {
		return "", err
	}
	return registry.HostPrefix(u), nil
}
