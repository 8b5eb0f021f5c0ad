package gate

import (
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/classify"
	"toolgate/shared/egress"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Source says where a stored result came from. Whatever stores a result
// stores its Source too, and asks WantWithheld before it gives the result again.
type Source struct {
	Server     string         `json:"server"` // What the request called it.
	ServerID   string         `json:"server_id,omitzero"`
	Secret     string         `json:"vault_secret,omitzero"`
	Connection Consent        `json:"connection,omitzero"`
	Tool       string         `json:"tool"` // As its server calls it.
	Class      classify.Class `json:"class,omitzero"`

	// URL, without its query, takes the place of ServerID for a result that was stored in format 1.
	URL string `json:"url,omitzero"`
}

// Source returns the source of the results of one of the server's tools.
func (s *Server) Source(toolName string, class classify.Class) Source {
	source := Source{Server: s.Name, ServerID: s.ID, Connection: s.Connection, Tool: toolName, Class: class}
	if s.Secret != nil {
		source.Secret = s.Secret.Name
	}
	return source
}

// WantedWithheld is the reads that tell which stored results may no longer be given.
type WantedWithheld struct {
	caller  *auth.Caller
	sources []Source // Each once.

	grants      wantedGrants
	hosts       map[string]*table.WantedRows[api.Server] // By registry.HostPrefix.
	overrides   []*table.WantedRows[registry.Tool]
	secrets     map[string]*table.Wanted[vault.Binding]
	connections wantedConnections
}

// WantWithheld adds to a batch the reads of what the registry and the vault say about some sources.
// Their number depends on the hosts and credentials, and not on the tools. The caller must be fresh.
func WantWithheld(b *table.Batch, caller *auth.Caller, sources []Source) (*WantedWithheld, error) {
	w := &WantedWithheld{caller: caller}
	if len(sources) == 0 {
		return w, nil
	}
	org := caller.Org.ID
	w.grants = wantGrants(b, caller)
	w.hosts = map[string]*table.WantedRows[api.Server]{}
	w.secrets = map[string]*table.Wanted[vault.Binding]{}
	w.connections = wantedConnections{}
	seen := map[Source]bool{}
	for _, source := range sources {
		if seen[source] {
			continue
		}
		seen[source] = true
		w.sources = append(w.sources, source)
		host, err := source.hostPrefix()
		if err != nil {
			return nil, err
		}
		if w.hosts[host] == nil {
			w.hosts[host] = WantHost(b, org, host)
			w.overrides = append(w.overrides, registry.Overrides.WantUnder(b, org, host))
		}
		if source.Secret != "" && w.secrets[source.Secret] == nil {
			w.secrets[source.Secret] = vault.Want(b, org, source.Secret)
		}
		w.connections.want(b, org, source.Connection)
	}
	return w, nil
}

// Withheld returns the sources whose results the caller may no longer be given, nor its model shown:
// those from which the same call would now be denied, whatever its arguments.
//
// Of the policies only the baseline counts. An organisation's own are about making
// a call, at some time and with some arguments, and a stored result makes none.
func (w *WantedWithheld) Withheld() (map[Source]bool, error) {
	if len(w.sources) == 0 {
		return nil, nil
	}
	policies, err := baselineOnly()
	if err != nil {
		return nil, err
	}
	snapshot := w.snapshot()
	withheld := map[Source]bool{}
	for _, source := range w.sources {
		located := source
		if source.ServerID == "" {
			u, err := egress.ParseServer(source.URL)
			if err != nil {
				return nil, err
			}
			located.ServerID = snapshot.serverIDOf(u, "")
		}
		snapshot.supposeReviewed(located)
		f := snapshot.newFacts(StoredResult, Call{Kind: ToolCall, Door: api.DoorChat, Caller: w.caller})
		f.policies = policies
		snapshot.setToolBySource(f, located)
		snapshot.useSecret(f, source.Secret)
		f.call.Server.Connection, f.grantID = source.Connection, w.connections.grantOf(source.Connection)
		if Decide(f).Verdict == api.Deny {
			withheld[source] = true
		}
	}
	return withheld, nil
}

// snapshot returns what was read. Of the tools it has only those that a person has blocked or reclassified,
// and those that are held.
func (w *WantedWithheld) snapshot() *Snapshot {
	s := NewSnapshot(&registry.Inventory{Org: w.caller.Org, Grants: w.grants.set()})
	for prefix, host := range w.hosts {
		s.hosts[prefix] = host.Rows()
	}
	for _, overrides := range w.overrides {
		for _, row := range overrides.Rows() {
			s.tools[row.Value.Key] = &row.Value
		}
	}
	s.secrets = map[string]*table.Row[vault.Binding]{}
	for name, secret := range w.secrets {
		s.secrets[name] = secret.Row()
	}
	return s
}

// supposeReviewed gives a registered server's tool the row that it must have if nobody has overridden it.
// A result is not withheld because the tool's definition has changed since, but only if its trust is lowered.
func (s *Snapshot) supposeReviewed(source Source) {
	server := s.match(source.ServerID).Registered
	if server == nil {
		return
	}
	key := toolKey(server.ToolPrefix, source.Tool)
	if override := s.tools[key]; override != nil {
		override.Name = source.Tool
		return
	}
	row := &registry.Tool{RuleClass: string(source.class())}
	row.Present = true
	row.Key, row.Name, row.ServerID, row.Class = key, source.Tool, server.ID, row.RuleClass
	s.tools[key] = row
}

// class returns the tool's class at the time of the call. Format 1 kept none, so there its name must do.
func (s Source) class() classify.Class {
	if s.Class == "" {
		return classify.Tool(s.Tool, "").Class
	}
	return s.Class
}

func (s Source) hostPrefix() (string, error) {
	if s.ServerID != "" {
		return registry.HostPrefixOf(s.ServerID), nil
	}
	u, err := egress.ParseServer(s.URL)
	if err != nil {
		return "", err
	}
	return registry.HostPrefix(u), nil
}
