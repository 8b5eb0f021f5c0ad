package conversation

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strconv"
	"strings"
	"time"

	"toolgate/shared/auth"
	"toolgate/shared/ids"
	"toolgate/shared/table"
)

// A ClientID is the Mcp-Session-Id that /mcp gives to a client. It stands for one conversation.
//
// It is a random part, the time at which it expires, and a keyed hash of both and of the principal.
// So issuing one stores nothing, which matters because some clients open a session for each call.
type ClientID string

// NewClientID returns an id that only this caller's principal can use.
// It expires before the rows of its conversation do, so it never outlives the record of a loss, or of its own end.
// It carries the one thing that later requests must know of the handshake: see Elicits.
func NewClientID(caller *auth.Caller, now time.Time, elicits Elicits) ClientID {
	expiry := now.Add(caller.Org.Settings.ConversationRetention())
	random := ids.Random()
	if elicits.Forms {
		random = showsFormsMark + random
	}
	if elicits.Links {
		random = opensLinksMark + random
	}
	return signClientID(caller, random, expiry)
}

// Elicits says which kinds of elicitation a client takes.
type Elicits struct{ Links, Forms bool }

// The marks at the start of an id, in their order.
const (
	opensLinksMark = "url-"
	showsFormsMark = "form-"
)

// Elicits returns what a valid id's client has said that it takes.
func (id ClientID) Elicits() Elicits {
	rest, links := strings.CutPrefix(string(id), opensLinksMark)
	return Elicits{Links: links, Forms: strings.HasPrefix(rest, showsFormsMark)}
}

func signClientID(caller *auth.Caller, random string, expiry time.Time) ClientID {
	claim := fmt.Sprintf("%s.%d", random, expiry.Unix())
	return ClientID(claim + "." + caller.Org.Fingerprint("mcp session", caller.Principal.ID, claim))
}

// parts returns what an id says of itself. Text that is no id has expired long ago.
func (id ClientID) parts() (random string, expiry time.Time) {
	random, rest, _ := strings.Cut(string(id), ".")
	digits, _, _ := strings.Cut(rest, ".")
	seconds, _ := strconv.ParseInt(digits, 10, 64)
	return random, time.Unix(seconds, 0)
}

// ValidFor reports whether the id was issued to the caller's principal, and has not expired.
// It may have been ended all the same: see WantEnded.
func (id ClientID) ValidFor(caller *auth.Caller, now time.Time) bool {
	random, expiry := id.parts()
	genuine := subtle.ConstantTimeCompare([]byte(id), []byte(signClientID(caller, random, expiry))) == 1
	return genuine && now.Before(expiry)
}

// Ref returns the conversation of a valid id. The id cannot be worked out from it.
func (id ClientID) Ref() Ref { return derived("client", string(id)) }

// OfPerson returns the conversation of a person whose client has no ClientID, and names none.
func OfPerson(org, principal string) Ref { return derived("person", org, principal) }

func derived(parts ...string) Ref {
	return Ref{ID: fmt.Sprintf("%s_%.16x", idPrefix, sha256.Sum256(fmt.Appendf(nil, "%q", parts)))}
}

// WantEnded adds to a batch the read of a row that exists only if the id has been ended.
func (id ClientID) WantEnded(b *table.Batch, org string) *table.Wanted[struct{}] {
	return table.Want[struct{}](b, id.endedKey(org))
}

// End returns the put that ends a valid id.
func (id ClientID) End(org string) table.Op {
	_, expiry := id.parts()
	return table.Put(id.endedKey(org), struct{}{}).Until(expiry)
}

func (id ClientID) endedKey(org string) table.Key { return key(org, id.Ref().ID, "ended") }
