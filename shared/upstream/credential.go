package upstream

import (
	"context"

	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/mcpclient"
	"toolgate/shared/redact"
	"toolgate/shared/vault"
)

// A Credential is where a server's bearer token comes from.
type Credential interface {
	// ID identifies the credential without revealing it. Approvals and pauses are bound to the name.
	// A cached list of tools also depends on the version, since another token may see other tools.
	ID() (name, version string)

	// Token returns what to send, which is zero if there is nothing. It may wait on the network.
	// The token must stay in memory, and must not outlive the request.
	Token(ctx context.Context) (redact.Secret, error)

	// Source returns where a session gets a new token, or nil if there is only the one.
	Source() mcpclient.TokenSource

	// Forget drops whatever is kept of a token that the server has refused.
	Forget()
}

// requestToken is the request's own authorization_token, or the lack of one.
type requestToken struct {
	org   auth.Organisation
	token redact.Secret
}

func (r requestToken) ID() (name, version string) {
	if r.token.IsZero() {
		return "", ""
	}
	return approval.InlineToken(r.org.Fingerprint(r.token.Reveal())), ""
}

func (r requestToken) Token(context.Context) (redact.Secret, error) { return r.token, nil }

func (requestToken) Source() mcpclient.TokenSource { return nil }

func (requestToken) Forget() {}

// vaultSecret is a secret whose binding has been checked for this caller and URL.
type vaultSecret struct {
	vault   *vault.Vault
	org     string
	binding *vault.Binding
}

func (s vaultSecret) ID() (name, version string) {
	return approval.VaultSecret(s.binding.Name), s.binding.Version
}

func (s vaultSecret) Token(ctx context.Context) (redact.Secret, error) {
	return s.vault.Value(ctx, s.org, *s.binding)
}

func (s vaultSecret) Source() mcpclient.TokenSource {
	return mcpclient.MintedBy(s.vault, s.org, s.binding)
}

func (s vaultSecret) Forget() { s.vault.Forget(s.org, *s.binding) }
