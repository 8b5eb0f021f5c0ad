package upstream

import (
	"context"
	"errors"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/connection"
	"toolgate/shared/egress"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/oauthclient"
	"toolgate/shared/oauthclient/held"
	"toolgate/shared/redact"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

func isPerUser(server *api.Server) bool { return server != nil && server.Auth == api.PerUser }

// wantedConnections are the reads of one owner's connections. A request that names no per-user server has none.
type wantedConnections struct {
	owner auth.Owner
	rows  map[string]*table.Wanted[connection.Stored] // By server id.
}

func (w *wantedConnections) want(b *table.Batch, serverID string) {
	if w.rows == nil {
		w.rows = map[string]*table.Wanted[connection.Stored]{}
	}
	if w.rows[serverID] == nil {
		w.rows[serverID] = table.Want[connection.Stored](b, connection.Key(w.owner.Org, connection.ID(w.owner, serverID)))
	}
}

func (w *wantedConnections) wantIfPerUser(b *table.Batch, server *api.Server) {
	if isPerUser(server) {
		w.want(b, server.ID)
	}
}

// A mention is how requests refer to one of an organisation's servers: by name, or by a URL without its query.
type mention struct{ org, name, url string }

// wantConnections reads the owner's connections to the per-user servers among those that a mention may mean, which
// candidates gives once the batch has been read. That takes a round trip of its own only if this instance has yet to
// learn which they are.
func (p *Plan) wantConnections(b *table.Batch, m mention, candidates func() []*api.Server) {
	guesses := p.opener.perUserIDs
	guessed, _ := guesses.Get(m)
	for _, id := range guessed {
		p.connections.want(b, id)
	}
	b.Then(func(next *table.Batch) {
		var found []string
		for _, server := range candidates() {
			if isPerUser(server) {
				found = append(found, server.ID)
				p.connections.want(next, server.ID)
			}
		}
		switch {
		case len(found) > 0:
			guesses.Add(m, found)
		case len(guessed) > 0:
			guesses.Remove(m)
		}
	})
}

// withConnection gives a request its owner's connection, if the URL is a per-user server's and the request has no
// credential of its own. Another path or query on that host is not that server, and gets nothing.
func (p *Plan) withConnection(caller *auth.Caller, located locatedServer) (locatedServer, error) {
	if len(p.connections.rows) == 0 || located.spec.bringsCredential() {
		return located, nil
	}
	u, err := egress.ParseServer(located.spec.URL)
	if err != nil {
		return located, nil // newTarget refuses it.
	}
	server := gate.MatchServer(located.neighbours, registry.ServerID(caller.Org, u)).Registered
	if !isPerUser(server) || !server.Live() || p.connections.rows[server.ID] == nil {
		return located, nil
	}
	located.spec.URL = server.URL
	located.connection = new(*p.connections.rows[server.ID].Row()) // A copy, since a refresh changes it.
	return located, located.spec.checkHeadersFor(ownersConnection)
}

// ownersToken is the credential of a connection, which its owner may have yet to make.
type ownersToken struct {
	keeper   held.Keeper
	org      string
	consent  gate.Consent
	scopes   []string                      // Those that were granted.
	row      *table.Row[connection.Stored] // Only a session's turns at its TokenSource touch it, once it has one.
	everMade bool                          // The row existed when the request read it.
	waited   bool                          // The first token had to be refreshed.
}

func (o *Opener) newOwnersToken(org string, row *table.Row[connection.Stored]) *ownersToken {
	return &ownersToken{
		keeper: held.Keeper{Store: o.stack.Store, Vault: o.stack.Vault, Guard: o.stack.Egress}, org: org,
		consent: gate.Consent{ID: row.Key.Sort, Grant: row.Value.Grant.ID}, scopes: row.Value.Scopes, row: row,
		everMade: row.Found(),
	}
}

func (t *ownersToken) ID() (name, version string) { return t.consent.Credential(), "" }

func (t *ownersToken) Token(ctx context.Context) (redact.Secret, error) {
	read := t.row.Version
	token, err := t.renew(ctx, redact.Secret{})
	t.waited = t.row.Version != read
	return token, err
}

func (t *ownersToken) Source() mcpclient.TokenSource { return t.renew }

func (t *ownersToken) renew(ctx context.Context, refused redact.Secret) (redact.Secret, error) {
	return connection.Token(ctx, t.keeper, t.org, t.row, refused)
}

// Forget has nothing to do: no instance keeps a connection's token.
func (*ownersToken) Forget() {}

// asFailure returns the server's failure that a connection's want of a token counts as, or nil for a fault of ours.
func (*ownersToken) asFailure(err error) *mcpclient.Failure {
	_, clientUnusable := errors.AsType[*api.Error](err)
	fault := oauthclient.FaultOf(err)
	if fault == "" && !clientUnusable && !errors.Is(err, connection.ErrRequired) {
		return nil
	}
	return mcpclient.NoToken(err, fault != oauthclient.Unavailable)
}
