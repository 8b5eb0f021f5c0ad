package admin

import (
	"context"
	"fmt"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// secretOffer returns the secret of a server's integration, or nil if there is none, or the server has its own or is
// per_user.
//
// To accept it widens no binding. Whoever stored the secret chose its URLs and principals, and whoever may
// approve a server may also set its vault_secret.
func (s *service) secretOffer(ctx context.Context, org string, server api.Server) (*api.SecretOffer, error) {
	hasCredential := server.VaultSecret != "" || server.Auth == api.PerUser
	if hasCredential || server.IntegrationID == "" || server.Mock || !server.Live() {
		return nil, nil
	}
	row, err := table.Load[api.Integration](ctx, s.Store, registry.Integrations.Key(org, server.IntegrationID))
	integration := row.Value
	if err != nil || integration.CredentialRef == nil || integration.CredentialRevokedAt != nil {
		return nil, err
	}
	name := integration.CredentialRef.Path
	secret, err := vault.Load(ctx, s.Store, org, name)
	if err != nil {
		return nil, err
	}
	problem := problemForCalls(name, secret.Value, server)
	return &api.SecretOffer{
		VaultSecret: name,
		Default:     problem == "" && undecided(server),
		Everyone:    slices.Contains(secret.Value.AllowedPrincipals, "*"),
		Problem:     problem,
	}, nil
}

// undecided reports whether nobody has yet had a say about a server's secret.
// A review must not bring back one that somebody declined or removed.
func undecided(server api.Server) bool { return server.ReviewedAt == nil && server.SecretSetBy == "" }

// problemForCalls says why no call to a server could use a secret, or returns "".
func problemForCalls(name string, secret vault.Binding, server api.Server) string {
	u, err := egress.ParseServer(server.URL)
	switch {
	case err != nil || !secret.Covers(u):
		return fmt.Sprintf("The vault secret %s is missing or revoked, or its allowed_urls do not cover this server. "+
			"Store it again for the server's URL.", name)
	case len(secret.AllowedPrincipals) == 0:
		return fmt.Sprintf("The vault secret %s has no allowed_principals, so only discovery can use it. "+
			"Store it again with the keys, agents and people that may call this server, or with * for all.", name)
	}
	return ""
}

// acceptsByDefault reports whether a change is a review that leaves the choice of a secret to the offer.
func acceptsByDefault(change api.ServerPatch, offer *api.SecretOffer) bool {
	reviews := change.TrustState != nil && change.TrustState.Reviewed()
	return reviews && change.VaultSecret == nil && offer != nil && offer.Default
}
