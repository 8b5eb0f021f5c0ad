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

// checkHeadersForSecret refuses a header that could turn the server's vault secret to another host, tenant or user.
// The secret's binding vouches only for the URL.
func (s Spec) checkHeadersForSecret() error {
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if inspect.Steers(name, s.Headers[name].Reveal()) {
			return api.Invalid(s.Param+".headers",
				"%s.headers has %.100s, which cannot be sent together with the server's vault secret, "+
					"since it could change what the secret opens. Leave it out, or send a credential of your own.",
				s.Param, name)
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

// wantHostSecrets reads the secrets of the servers that a URL may be, once its host's servers are known.
// Which of them it is takes the organisation's hash key, which the same batch has yet to read.
func wantHostSecrets(
	b *table.Batch, org string, u *url.URL, host *table.WantedRows[api.Server],
) map[string]*table.Wanted[vault.Binding] {
	secrets := map[string]*table.Wanted[vault.Binding]{}
	b.Then(func(next *table.Batch) {
		stem := strings.TrimRight(egress.Display(u), "/")
		for _, row := range host.Rows() {
			name := row.Value.VaultSecret
			if name != "" && secrets[name] == nil && strings.HasPrefix(row.Value.URL, stem) {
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
	u, err := egress.Parse(located.spec.URL)
	if err != nil {
		return located
	}
	server := gate.MatchServer(located.neighbours, registry.ServerID(caller.Org, u)).Registered
	if server == nil || !server.Live() || secrets[server.VaultSecret] == nil {
		return located
	}
	secret := &secrets[server.VaultSecret].Row().Value
	located.secretWithheld = located.spec.checkHeadersForSecret()
	if !secret.Allows(caller.Principal.ID, u) {
		located.secretWithheld = located.spec.serversSecretRefused(vault.NotAllowed())
	}
	if located.secretWithheld == nil {
		located.secret = secret
		located.serversSecret = true
	}
	return located
}
