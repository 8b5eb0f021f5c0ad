package gate

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/mcpclient"
	"toolgate/shared/principal"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// keptDefinitionBytes is the size up to which a parsed definition stays in memory.
const keptDefinitionBytes = 32 << 10

// Load reads the facts of a new call from the tables. Nothing that can change is
// cached, so a revocation or a block stops the very next call on every instance.
// It takes one round trip, or two for a call by key.
func (g *Gate) Load(ctx context.Context, call Call) (*Facts, error) {
	return g.load(ctx, new(table.Batch), call)
}

// load is Load that also reads what is in a batch, in its last round trip.
func (g *Gate) load(ctx context.Context, b *table.Batch, call Call) (*Facts, error) {
	if call.Key == "" {
		return g.loadListed(ctx, b, call)
	}
	var firstBatch table.Batch
	first := wantFirstRead(&firstBatch, call.Caller.Credential, call.Key)
	if err := g.store.Read(ctx, &firstBatch); err != nil {
		return nil, err
	}
	return g.loadByKey(ctx, b, call, first)
}

// loadListed loads a call whose door has opened the server and listed the tool.
func (g *Gate) loadListed(ctx context.Context, b *table.Batch, call Call) (*Facts, error) {
	org, server := call.Caller.Org.ID, call.Server
	check := call.Caller.Credential.Want(b)
	grants := wantGrants(b, call.Caller)
	lasting := wantLastingExposure(b, call)
	vouchers := expectVouchers(b, &call)
	current := registry.WantPolicy(b, org)
	host := WantHost(b, org, registry.HostPrefixOf(server.ID))
	tools := wantedTools{}
	tools.want(b, org, server.Trust.toolKeys(call.Tool.Name))
	var secret *table.Wanted[vault.Binding]
	if server.Secret != nil {
		secret = vault.Want(b, org, server.Secret.Name)
	}
	connections := wantedConnections{}
	connections.want(b, org, server.Connection)
	if err := g.store.Read(ctx, b); err != nil {
		return nil, err
	}

	// This batch stays empty, and costs nothing, unless a server has been registered
	// on the host since the request began or this instance has not yet parsed the policies.
	var more table.Batch
	trust := MatchServer(host.Rows(), server.ID)
	tools.want(&more, org, trust.toolKeys(call.Tool.Name))
	policies := g.wantPolicies(&more, org, current.Row().Value.Version)
	if err := g.store.Read(ctx, &more); err != nil {
		return nil, err
	}

	f := g.newFacts(call, check)
	f.grants = grants.set()
	f.lasting = lasting
	f.vouchers = vouchers
	f.tool = factsOfDefinition(call.Tool)
	f.trust = trust
	f.toolRows = tools.rows()
	if secret != nil {
		f.secret = &secret.Row().Value
	}
	f.grantID = connections.grantOf(server.Connection)
	var err error
	if f.policies, err = policies(ctx); err != nil {
		return nil, err
	}
	return f, g.loadVouchers(ctx, f)
}

// loadVouchers takes a further round trip for a call that turns out to need its conversation's stored vouchers.
func (g *Gate) loadVouchers(ctx context.Context, f *Facts) error {
	if !f.lacksVouchers() {
		return nil
	}
	var b table.Batch
	f.vouchers = voucherStore(&f.call).Want(&b)
	return g.store.Read(ctx, &b)
}

// firstRead holds the rows of a call by key that are read first, because the keys of the others depend on them.
type firstRead struct {
	check  auth.Check
	policy *table.Wanted[registry.CurrentPolicy]
	tool   *table.Wanted[registry.Tool]
}

func wantFirstRead(b *table.Batch, credential auth.Credential, toolKey string) firstRead {
	org := credential.Org
	return firstRead{
		check:  credential.Want(b),
		policy: registry.WantPolicy(b, org),
		tool:   registry.Tools.Want(b, org, registry.ToolID(org, toolKey)),
	}
}

// loadByKey makes the second round trip of a call by key, and completes the call from the registry.
func (g *Gate) loadByKey(ctx context.Context, b *table.Batch, call Call, first firstRead) (*Facts, error) {
	org := call.Caller.Org.ID
	tool := &first.tool.Row().Value
	grants := wantGrants(b, call.Caller)
	lasting := wantLastingExposure(b, call)
	policies := g.wantPolicies(b, org, first.policy.Row().Value.Version)
	var server *table.Wanted[api.Server]
	var definition func(context.Context) (*mcpclient.Tool, error)
	if tool.Live() {
		server = registry.Servers.Want(b, org, tool.ServerID)
		definition = g.wantDefinition(b, org, tool)
	}
	if err := g.store.Read(ctx, b); err != nil {
		return nil, err
	}

	f := g.newFacts(call, first.check)
	f.grants = grants.set()
	f.lasting = lasting
	var err error
	if f.policies, err = policies(ctx); err != nil {
		return nil, err
	}
	if server != nil {
		f.setInventoryTool(tool, server.Row().Value)
	}
	if !f.tool.exists() {
		return f, nil
	}
	f.toolRows = map[string]*registry.Tool{tool.Key: tool}
	if f.tool.definition, err = definition(ctx); err != nil {
		return nil, err
	}
	if f.call.Server.URL, err = g.parseURL(f.trust.Registered.URL); err != nil {
		return nil, err
	}
	return f, g.loadVouchers(ctx, f)
}

// newFacts begins the facts of a new call, with its caller as the check now finds it.
func (g *Gate) newFacts(call Call, check auth.Check) *Facts {
	f := &Facts{purpose: NewCall, now: g.store.Now(), call: call}
	current, err := check.Caller(f.now)
	if err != nil {
		f.credentialEnded = err // The caller stays as it was, for the evidence to name.
		return f
	}
	f.call.Caller = current.ActingFor(call.Caller.EndUser)
	return f
}

// wantedGrants is the read of an agent's permissions for tools. No other principal has any.
type wantedGrants struct{ rows *table.WantedRows[api.Grant] }

func wantGrants(b *table.Batch, caller *auth.Caller) wantedGrants {
	switch caller.Principal.Kind {
	case principal.Agent:
		return wantedGrants{registry.Grants.WantUnder(b, caller.Org.ID, registry.GrantPrefix(caller.Principal.ID))}
	case principal.Key, principal.Person:
	}
	return wantedGrants{}
}

func (w wantedGrants) set() registry.Set[api.Grant] {
	if w.rows == nil {
		return nil
	}
	return w.rows.Rows()
}

// wantedTools are reads of tools' rows, by key.
type wantedTools map[string]*table.Wanted[registry.Tool]

// want adds to a batch the keys that are not wanted yet.
func (w wantedTools) want(b *table.Batch, org string, keys []string) {
	for _, key := range keys {
		if w[key] == nil {
			w[key] = registry.Tools.Want(b, org, registry.ToolID(org, key))
		}
	}
}

// rows returns those that exist.
func (w wantedTools) rows() map[string]*registry.Tool {
	rows := make(map[string]*registry.Tool, len(w))
	for key, wanted := range w {
		if row := wanted.Row(); row.Found() {
			rows[key] = &row.Value
		}
	}
	return rows
}

type policiesID struct {
	org     string
	version int
}

// wantPolicies adds to a batch the read of a version of the policies, unless this
// instance has parsed it. Call what it returns once the batch has been read.
func (g *Gate) wantPolicies(b *table.Batch, org string, version int) func(context.Context) (*Policies, error) {
	id := policiesID{org, version}
	if parsed, known := g.policies.Get(id); known {
		return func(context.Context) (*Policies, error) { return parsed, nil }
	}
	read := registry.WantPolicyVersion(b, org, version)
	return func(ctx context.Context) (*Policies, error) {
		stored, err := read(ctx, g.store)
		if err != nil {
			// It is not wrapped: a 404 for the version would read as the caller's mistake.
			return nil, fmt.Errorf("gate: reading the policies: %s", err.Error())
		}
		parsed, err := CompilePolicies(stored)
		if err == nil {
			g.policies.Add(id, parsed)
		}
		return parsed, err
	}
}

// wantDefinition is wantPolicies for a tool's definition.
func (g *Gate) wantDefinition(
	b *table.Batch, org string, tool *registry.Tool,
) func(context.Context) (*mcpclient.Tool, error) {
	if parsed, known := g.definitions.Get(tool.Digest); known {
		return func(context.Context) (*mcpclient.Tool, error) { return parsed, nil }
	}
	stored := registry.WantDefinition(b, org, &tool.Tool)
	return func(ctx context.Context) (*mcpclient.Tool, error) {
		text, err := stored.Text(ctx, g.store)
		if err != nil {
			return nil, err
		}
		parsed, err := mcpclient.ParseTool(text)
		if err == nil && len(text) <= keptDefinitionBytes {
			g.definitions.Add(parsed.Digest, parsed)
		}
		return parsed, err
	}
}

func (g *Gate) parseURL(text string) (*url.URL, error) {
	if u, known := g.urls.Get(text); known {
		return &u, nil
	}
	u, err := egress.ParseServer(text)
	if err != nil {
		return nil, errors.New("gate: the URL of a registered server cannot be read")
	}
	g.urls.Add(text, *u)
	return u, nil
}
