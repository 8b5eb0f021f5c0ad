// Package conversation is the gateway's memory of one thread of work. All three doors use it.
//
// A conversation has its exposure, which is what has been read in it; its sessions at MCP
// servers; and, in chat, its turns. It belongs to one principal and end user.
//
// Its rows share one partition of the state table, so that one round trip reads them.
package conversation

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/ids"
	"toolgate/shared/table"
)

const (
	// Header is where a request to chat or /mcp may name its conversation.
	Header = "Toolgate-Conversation"

	idPrefix     = "conv"
	maxNameChars = 200
)

// A Ref says which conversation a call belongs to. The zero Ref is none.
type Ref struct {
	ID   string // Unique in the organisation.
	Name string // What the caller calls it, if it was the caller that chose.
}

// New returns a conversation that nobody has named.
func New() Ref { return Ref{ID: ids.New(idPrefix)} }

// Named returns the conversation that an owner means by a name, or none if the name is "".
// The owner is part of the id, so the same name from somebody else is another conversation.
func Named(owner auth.Owner, name string) Ref {
	if name == "" {
		return Ref{}
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", owner.Org, owner.Principal, owner.EndUser, name))
	return Ref{ID: fmt.Sprintf("%s_%.16x", idPrefix, hash), Name: name}
}

// NameIn returns the name in a request's Header, which is "" if there is none, or a 400.
func NameIn(h http.Header) (string, error) {
	values := h.Values(Header)
	if len(values) > 1 {
		return "", api.Invalid(Header, "Send the header %s once.", Header)
	}
	name := strings.TrimSpace(h.Get(Header))
	if !utf8.ValidString(name) || utf8.RuneCountInString(name) > maxNameChars || strings.ContainsFunc(name, unicode.IsControl) {
		return "", api.Invalid(Header, "%s must be text of at most %d characters.", Header, maxNameChars)
	}
	return name, nil
}

// key addresses one of a conversation's rows.
func key(org, id, sort string) table.Key {
	return table.Key{Table: table.State, Partition: table.Partition("conversation", org, id), Sort: sort}
}

// query reads those of a conversation's rows whose sort keys have a prefix.
func query(org, id, prefix string) table.Query {
	return table.Query{Table: table.State, Partition: key(org, id, "").Partition, Prefix: prefix}
}
