// Package tunnel carries HTTP exchanges to servers that the gateway cannot dial.
//
// A connector runs beside such servers, and polls the tunnel function. One exchange goes like this:
//
//  1. A door's Line stores an offer: the request, sealed to each connector that has the server.
//  2. A poll hands the offer to a connector, which then claims it with one conditional write.
//  3. The connector that has the claim sends the request, and posts the reply in sealed parts.
//  4. If nobody claims in time, the door withdraws the offer with the same conditional write.
//
// So one row decides whether a request is sent, and by whom. A poll decides nothing,
// because on Lambda it goes on after its connector has gone.
package tunnel

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"regexp"
	"strings"
	"time"

	"toolgate/shared/egress"
	"toolgate/shared/ids"
	"toolgate/shared/table"
)

// A Tunnel is the registry's row of one. A revoked tunnel's name can be given to a new one.
type Tunnel struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	TokenHash string    `json:"token_hash"`
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
}

// New returns a tunnel, and the token of its connectors. The name matches egress.TunnelNamePattern.
func New(org, name, createdBy string, now time.Time) (t Tunnel, token string) {
	// It begins like a key, so that whatever masks or scans for keys finds it. No key has such an ending.
	token = "sk_live_" + strings.TrimPrefix(org, "org_") + "_" + ids.Random() + ids.Random() + "_tunnel_" + name
	return Tunnel{ID: ids.New("tun"), Name: name, TokenHash: hashToken(token), CreatedAt: now, CreatedBy: createdBy}, token
}

// Active reports whether the tunnel exists and has not been revoked.
func (t Tunnel) Active() bool { return t.ID != "" && t.RevokedAt.IsZero() }

// Admits reports whether a token is that of this tunnel, and still good.
func (t Tunnel) Admits(token string) bool {
	return t.Active() && subtle.ConstantTimeCompare([]byte(hashToken(token)), []byte(t.TokenHash)) == 1
}

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// A Ref names a tunnel's rows.
type Ref struct{ Org, Name string }

var tokenText = regexp.MustCompile(
	`^sk_live_(` + ids.Pattern + `)_(?:` + ids.Pattern + `){2}_tunnel_(` + egress.TunnelNamePattern + `)$`)

// RefOf returns the tunnel that a token claims to be for. That is good for naming rows to read, and for nothing else.
func RefOf(token string) (ref Ref, isToken bool) {
	parts := tokenText.FindStringSubmatch(token)
	if parts == nil {
		return Ref{}, false
	}
	return Ref{Org: "org_" + parts[1], Name: parts[2]}, true
}

// Key addresses the Tunnel.
func (r Ref) Key() table.Key {
	return table.Key{Table: table.Registry, Partition: table.Partition("tunnel", r.Org), Sort: r.Name}
}

// All is the query of an organisation's tunnels, by name.
func All(org string) table.Query {
	return table.Query{Table: table.Registry, Partition: Ref{Org: org}.Key().Partition}
}
