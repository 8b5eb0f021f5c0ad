package upstream

import (
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/connection"
	"toolgate/shared/egress"
	"toolgate/shared/gate"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Plan is the reads that tell what the registry and the vault say about a request's servers.
type Plan struct {
	opener      *Opener
	servers     []plannedServer
	connections *wantedConnections

	// These are read if a server is given by its name alone. With all of
	// both, one round trip finds the server together with its secret.
	allServers *table.WantedRows[api.Server]
	allSecrets *table.WantedRows[vault.Binding]
}

type plannedServer struct {
	spec   Spec
	host   *table.WantedRows[api.Server] // Nil if there is no need, or the URL cannot be read.
	secret *table.Wanted[vault.Binding]  // Nil unless the spec names one.

	// The secrets, by name, of the servers that the URL may be. Nil if the request has a credential of its own.
	hostSecrets map[string]*table.Wanted[vault.Binding]
}

// Plan adds to a batch the reads that Authorize needs. The owner is from connection.OwnerOf.
func (o *Opener) Plan(b *table.Batch, owner auth.Owner, specs ...Spec) *Plan {
	org := owner.Org
	p := &Plan{opener: o, servers: make([]plannedServer, len(specs)), connections: &wantedConnections{owner: owner}}
	for i, spec := range specs {
		planned := plannedServer{spec: spec}
		if spec.VaultSecret != "" {
			planned.secret = vault.Want(b, org, spec.VaultSecret)
		}
		switch {
		case spec.registered != nil:
			p.connections.wantIfPerUser(b, spec.registered)
		case spec.URL != "":
			if u, err := egress.ParseServer(spec.URL); err == nil { // Authorize refuses the others.
				planned.host = gate.WantHost(b, org, registry.HostPrefix(u))
				if !spec.bringsCredential() {
					planned.hostSecrets = p.wantHostCredentials(b, u, planned.host)
				}
			}
		default:
			if p.allServers == nil {
				p.allServers = registry.Servers.WantUnder(b, org, "")
				p.allSecrets = vault.WantAll(b, org)
			}
			if !spec.bringsCredential() {
				named := func() []*api.Server { return serversNamed(p.allServers.Rows(), spec.Name) }
				p.wantConnections(b, mention{org: org, name: spec.Name}, named)
			}
		}
		p.servers[i] = planned
	}
	return p
}

// Authorize checks that the caller may reach each server, and may send it its credential.
// It returns a Target for each spec, in order. The plan's batch must have been read.
func (p *Plan) Authorize(caller *auth.Caller) ([]*Target, error) {
	targets := make([]*Target, len(p.servers))
	for i, planned := range p.servers {
		located, err := p.locate(caller, planned)
		if err != nil {
			return nil, err
		}
		if located, err = p.withConnection(caller, located); err != nil {
			return nil, err
		}
		if targets[i], err = p.opener.newTarget(caller, located); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// A locatedServer is a spec that has its URL, with the rows that concern it.
type locatedServer struct {
	spec       Spec
	neighbours registry.Set[api.Server] // At least the registry's servers on the URL's host.
	secret     *vault.Binding           // Nil if no vault secret is to be used.
	// serversSecret says that the registry chose the secret, and the request did not.
	serversSecret bool
	// secretWithheld says why a request that gives a server's URL goes without that server's secret, if it does.
	secretWithheld error

	connection *table.Row[connection.Stored] // Nil unless one is to be used. It need not exist.
}

func (p *Plan) locate(caller *auth.Caller, planned plannedServer) (locatedServer, error) {
	located := locatedServer{spec: planned.spec}
	if planned.secret != nil {
		located.secret = &planned.secret.Row().Value
	}
	switch registered := planned.spec.registered; {
	case registered != nil:
		located.neighbours = registry.Set[api.Server]{registered.ID: {Value: *registered}}
		located.serversSecret = true
	case planned.spec.URL == "":
		return p.locateByName(located)
	case planned.host != nil:
		located.neighbours = planned.host.Rows()
		if planned.hostSecrets != nil {
			return withSecretOfURL(caller, located, planned.hostSecrets), nil
		}
	}
	return located, nil
}

// locateByName gives a spec the URL of the registered server that has its name, or that name as its tool prefix.
// The server's vault secret comes with it, unless the request has a credential of its own.
func (p *Plan) locateByName(located locatedServer) (locatedServer, error) {
	spec := &located.spec
	located.neighbours = p.allServers.Rows()
	matches := serversNamed(located.neighbours, spec.Name)
	if len(matches) != 1 {
		return located, api.Invalid(spec.Param+".url",
			"%s.url is required, unless name is that of exactly one registered server. It matches %d.",
			spec.Param, len(matches))
	}
	server := matches[0]
	spec.URL = server.URL

	if gate.SharedSecret(server) == "" || spec.bringsCredential() {
		return located, nil
	}
	if err := spec.checkHeadersFor(serversSecret); err != nil {
		return located, err
	}
	located.serversSecret = true
	located.secret = new(vault.Binding) // A missing secret allows nothing.
	if row := p.allSecrets.Rows()[server.VaultSecret]; row != nil {
		located.secret = &row.Value
	}
	return located, nil
}

// serversNamed returns the registered servers that have a name, or that name as their tool prefix.
func serversNamed(servers registry.Set[api.Server], name string) []*api.Server {
	var named []*api.Server
	for _, row := range servers {
		server := &row.Value
		if (server.Name == name || server.ToolPrefix == name) && server.IntegrationID != "" && server.Live() {
			named = append(named, server)
		}
	}
	return named
}
