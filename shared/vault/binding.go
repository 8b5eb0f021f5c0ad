package vault

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/table"
)

// A Binding says where a secret may go and who may send it there.
type Binding struct {
	api.Secret
	Location string `json:"location,omitzero"` // The backend's name for the value.
	Version  string `json:"version,omitzero"`

	// Epoch changes when the secret is stored again after a revocation or a
	// deletion, so that a request that still holds the old value is stopped.
	Epoch string `json:"epoch"`
}

func bindingKey(org, name string) table.Key {
	return table.Key{Table: table.Registry, Partition: table.Partition("secret", org), Sort: name}
}

// Want adds the read of a secret's binding to a batch. A missing secret reads
// as the zero Binding, which allows nothing.
func Want(b *table.Batch, org, name string) *table.Wanted[Binding] {
	return table.Want[Binding](b, bindingKey(org, name))
}

// Load is Want for a caller that has nothing else to read.
func Load(ctx context.Context, store *table.Store, org, name string) (*table.Row[Binding], error) {
	return table.Load[Binding](ctx, store, bindingKey(org, name))
}

// WantAll is Want for each of an organisation's secrets, by name.
func WantAll(b *table.Batch, org string) *table.WantedRows[Binding] {
	return table.WantAll[Binding](b, table.Query{Table: table.Registry, Partition: bindingKey(org, "").Partition})
}

// NotAllowed is the refusal to use a secret. It is the same for every cause,
// so that it does not tell a caller which secrets exist. It leaves out the
// name, since a common slip is to put the token itself there.
func NotAllowed() *api.Error {
	return api.Errorf(http.StatusForbidden, "vault_secret_not_allowed",
		"The vault secret that vault_secret names is missing or revoked, or its allowed_urls or allowed_principals do not cover this use.")
}

// Allows reports whether a principal may have the secret sent to a URL in normal form.
func (b Binding) Allows(principal string, u *url.URL) bool {
	return b.Covers(u) && b.OpenTo(principal)
}

// OpenTo reports whether the secret is in force and a principal may use it, wherever it may be sent.
func (b Binding) OpenTo(principal string) bool { return b.RevokedAt == nil && b.admits(principal) }

func (b Binding) admits(principal string) bool {
	return slices.Contains(b.AllowedPrincipals, "*") || slices.Contains(b.AllowedPrincipals, principal)
}

// Covers reports whether the secret may be sent to a URL in normal form. That
// is enough for what an administrator configured.
func (b Binding) Covers(u *url.URL) bool {
	return b.RevokedAt == nil && slices.ContainsFunc(b.AllowedURLs, func(allowed string) bool {
		base, err := egress.ParseServer(allowed)
		return err == nil && under(base, u)
	})
}

func under(base, u *url.URL) bool {
	if egress.IsTunnel(base) { // Its path is one server's name, with nothing below it.
		return base.String() == u.String()
	}
	rest, ok := strings.CutPrefix(u.EscapedPath(), strings.TrimSuffix(base.EscapedPath(), "/"))
	if !ok || base.Scheme != u.Scheme || base.Host != u.Host || !sameQuery(base.RawQuery, u.RawQuery) {
		return false
	}
	return rest == "" || rest[0] == '/' && !mayClimb(rest)
}

// mayClimb reports whether a server could find a step upwards in a path. Some
// decode it, normalise its Unicode, or drop its parameters or control characters
// before they resolve it: /mcp/..%2Fadmin and /mcp/..;/admin would leave /mcp.
func mayClimb(path string) bool {
	decoded, err := url.PathUnescape(path)
	if err != nil || !utf8.ValidString(decoded) {
		return true
	}
	decoded = norm.NFKC.String(decoded)
	return strings.Contains(decoded, "..") || strings.ContainsAny(decoded, `%\`) || strings.ContainsFunc(decoded, unicode.IsControl)
}

func sameQuery(a, b string) bool {
	pairs := func(query string) []string {
		list := strings.Split(query, "&")
		slices.SortStableFunc(list, func(x, y string) int {
			nameX, _, _ := strings.Cut(x, "=")
			nameY, _, _ := strings.Cut(y, "=")
			return strings.Compare(nameX, nameY)
		})
		return list
	}
	return slices.Equal(pairs(a), pairs(b))
}

// narrows reports whether spec, with its URLs in normal form, allows nothing that b does not.
func (b Binding) narrows(spec api.SecretSpec) bool {
	for _, allowed := range spec.AllowedURLs {
		if u, err := egress.ParseServer(allowed); err != nil || !b.Covers(u) {
			return false
		}
	}
	return !slices.ContainsFunc(spec.AllowedPrincipals, func(principal string) bool { return !b.admits(principal) })
}
