package upstream

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/gate"
	"toolgate/shared/inspect"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// bringsCredential reports whether the request signs in to the server itself.
// Then the server's vault secret stays out of it, even if what it brought is "undefined":
// an app that has lost its user's token must not be given the shared one.
func (s Spec) bringsCredential() bool {
	if s.VaultSecret != "" || !s.Token.IsZero() || !s.Headers["authorization"].IsZero() {
		return true
	}
	for name, value := range s.Headers {
		if len(inspect.HeaderCredentials(name, value.Reveal())) > 0 {
			return true
		}
	}
	return false
}

// The credentials that the gateway adds by itself, as checkHeadersFor names them.
const (
	serversSecret    = "the server's vault secret"
	ownersConnection = "a connection's token"
)

// checkHeadersFor refuses a header that could turn a credential of the gateway's to another host, tenant or user.
// A secret's binding, like a connection, vouches only for the URL.
func (s Spec) checkHeadersFor(credential string) error {
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if inspect.Steers(name, s.Headers[name].Reveal()) {
			return api.Invalid(s.Param+".headers",
				"%s.headers has %.100s, which cannot be sent together with %s, "+
					"since it could change what that opens. Leave it out, or send a credential of your own.",
				s.Param, name, credential)
		}
	}
	return nil
}

func (s Spec) serversSecretRefused(refusal *api.Error) error {
	refusal.Message = fmt.Sprintf("The MCP server %q is registered with a vault secret that this caller cannot use. "+
		"An administrator must check that it exists and is not revoked, "+
		"and that its allowed_principals and allowed_urls cover this use.", s.Name)
	return refusal.About(s.Param)
}

// wantHostCredentials reads the secrets and connections of the servers that a URL may be, once its host's are known.
// Which of them it is takes the organisation's hash key, which the same batch has yet to read.
func (p *Plan) wantHostCredentials(
	b *table.Batch, u *url.URL, host *table.WantedRows[api.Server],
) map[string]*table.Wanted[vault.Binding] {
	org, stem := p.connections.owner.Org, strings.TrimRight(egress.Display(u), "/")
	candidates := func() (servers []*api.Server) {
		for _, row := range host.Rows() {
			if strings.HasPrefix(row.Value.URL, stem) {
				servers = append(servers, &row.Value)
			}
		}
		return servers
	}
	p.wantConnections(b, mention{org: org, url: stem}, candidates)

	secrets := map[string]*table.Wanted[vault.Binding]{}
	b.Then(func(next *table.Batch) {
		for _, server := range candidates() {
			if name := gate.SharedSecret(server); name != "" && secrets[name] == nil {
				secrets[name] = vault.Want(next, org, name)
			}
		}
	})
	return secrets
}

// withSecretOfURL gives a request the vault secret of the registered server whose URL it has.
// Another path or query on that host is not that server, even if the secret's binding covers it.
//
// Anybody may try a URL without a credential, so a request that may not use the secret goes on without it.
func withSecretOfURL(
	caller *auth.Caller, located locatedServer, secrets map[string]*table.Wanted[vault.Binding],
) locatedServer {
	u, err := egress.ParseServer(located.spec.URL)
	if err != nil {
		return located
	}
	server := gate.MatchServer(located.neighbours, registry.ServerID(caller.Org, u)).Registered
	if server == nil || !server.Live() || secrets[gate.SharedSecret(server)] == nil {
		return located
	}
	secret := &secrets[server.VaultSecret].Row().Value
	located.secretWithheld = located.spec.checkHeadersFor(serversSecret)
	if !secret.Allows(caller.Principal.ID, u) {
		located.secretWithheld = located.spec.serversSecretRefused(vault.NotAllowed())
	}
	if located.secretWithheld == nil {
		located.secret = secret
		located.serversSecret = true
	}
	return located
}
