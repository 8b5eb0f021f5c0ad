package upstream

import (
	"maps"
	"net/http"
	"net/url"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
	"toolgate/shared/tunnel"
	"toolgate/shared/vault"
)

// A Target is a server that a caller may reach. It has not been contacted.
type Target struct {
	gate.Server

	located    locatedServer
	answers    mcpclient.Answers // The spec's, if the caller may be asked at all.
	credential Credential
	namedBy    egress.Source
	line       *tunnel.Line // Set if the server is behind a tunnel.

	ownersToken *ownersToken // The credential, if it is a connection.
}

func (o *Opener) newTarget(caller *auth.Caller, located locatedServer) (*Target, error) {
	spec, org := located.spec, caller.Org
	t := &Target{Server: gate.Server{Name: spec.Name}, located: located, namedBy: egress.Request}
	u, err := egress.ParseServer(spec.URL)
	if err != nil {
		return nil, t.urlRefused(err)
	}
	t.URL = u
	if gate.MayAnswer(caller) {
		t.answers = spec.Answers
	}
	if egress.IsTunnel(u) {
		t.line = tunnel.NewLine(o.stack.Store, org.ID)
	}
	t.ID = registry.ServerID(org, u)
	t.Trust = gate.MatchServer(located.neighbours, t.ID)

	secretAllowed := located.secret != nil && located.secret.Allows(caller.Principal.ID, u)
	if t.isWrittenDown(secretAllowed) {
		t.namedBy = egress.Administrator
	}
	if err := o.stack.Egress.CheckServer(u, t.namedBy); err != nil {
		return nil, t.urlRefused(err)
	}

	switch {
	case located.connection != nil:
		if stored := &located.connection.Value; stored.Predates(caller.Agent) {
			stored.Status = api.ConnectionRevoked // In the request's copy. The sweep revokes the row.
		}
		t.ownersToken = o.newOwnersToken(org.ID, located.connection)
		t.credential, t.Connection = t.ownersToken, t.ownersToken.consent
	case located.secret == nil:
		t.credential = requestToken{org, spec.Token}
	case secretAllowed:
		t.Secret = located.secret
		t.credential = vaultSecret{o.stack.Vault, org.ID, located.secret}
	default:
		return nil, t.secretRefused(vault.NotAllowed())
	}
	name, _ := t.credential.ID()
	t.Destination = approval.Destination{Address: address(org, u, spec), Credential: name}

	if t.Trust.Blocked && !spec.Optional {
		return nil, t.errBlocked()
	}
	return t, nil
}

// isWrittenDown reports whether an administrator has named the target's URL, in an integration or in a secret that
// the caller may use. Behind a tunnel only a present integration counts: a secret alone, or a server whose
// integration has been deleted, opens no way to a program on somebody's machine.
func (t *Target) isWrittenDown(secretAllowed bool) bool {
	if egress.IsTunnel(t.URL) {
		return t.Trust.Registered != nil && t.Trust.Registered.Live()
	}
	return secretAllowed || t.Trust.Registered != nil
}

// address returns a keyed hash of everything but the credential that decides where a call goes.
func address(org auth.Organisation, u *url.URL, spec Spec) string {
	parts := []string{u.String()}
	for _, name := range slices.Sorted(maps.Keys(spec.Headers)) {
		parts = append(parts, name, spec.Headers[name].Reveal())
	}
	return org.Fingerprint(parts...)
}

// Holder returns the target's Destination as far as it tells whose conversation or pause this is. An owner who
// connects again is the same holder, and goes on. The gate withholds what the earlier consent read or had approved.
func (t *Target) Holder() approval.Destination {
	holder := t.Destination
	if t.ownersToken != nil {
		holder.Credential = t.Connection.Holder()
	}
	return holder
}

// Personal reports whether the request brings its own token or headers for the server, which may stand for one person.
func (t *Target) Personal() bool {
	return !t.located.spec.Token.IsZero() || len(t.located.spec.Headers) > 0
}

func (t *Target) param() string { return t.located.spec.Param }

// secretRefused gives neither the secret's name nor which of the causes it is, since the caller may know neither.
func (t *Target) secretRefused(refusal *api.Error) error {
	if !t.located.serversSecret {
		return refusal.About(t.param() + ".vault_secret")
	}
	return t.located.spec.serversSecretRefused(refusal)
}

func (t *Target) urlRefused(why error) error {
	return api.Errorf(http.StatusBadRequest, "url_not_allowed",
		"The URL of the MCP server %q is not allowed: %v.", t.Name, why).About(t.param() + ".url")
}

func (t *Target) errBlocked() error {
	return api.Errorf(http.StatusForbidden, "mcp_server_blocked",
		"The MCP server %q is blocked by the organisation (CONTAINED).", t.Name).About(t.param())
}
