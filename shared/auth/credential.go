// Package auth knows organisations, their keys, and who a request is from.
//
// A request is authenticated in three stages, so that the reads can share a round trip with others:
//
//	credential, err := auth.Presented(header) // Not yet checked.
//	check := credential.Want(&batch)          // Then read the batch.
//	caller, err := check.Caller(now)          // Verified.
//
// Identify and Authenticate do all three, for a request that has nothing else to read.
package auth

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"regexp"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/ids"
)

// A key's text names its organisation, so that no lookup spans organisations.
// A workload token's also names its agent, whose rows can then be read with it,
// and a session's token names its key.
var keyText = regexp.MustCompile(
	`^sk_live_(` + ids.Pattern + `)_(?:` + ids.Pattern + `){2}(?:_([a-z0-9]{26,32})|_(key_[0-9a-f]{32}))?$`)

const agentPrefix = "agent_"

// A Credential is a key or token that has been presented and not yet checked.
// What it says of itself is good for naming rows to read, and for nothing else.
type Credential struct {
	Org   string
	Agent string // "" unless it is a workload token.

	hash      string
	sessionOf string // For a session's token, the id of the key that it stands for.
}

// KeyID returns the id that the key has, if it exists.
func (c Credential) KeyID() string { return cmp.Or(c.sessionOf, "key_"+c.hash[:32]) }

// PrincipalID returns the id of the principal that it stands for: its agent, or the key itself.
func (c Credential) PrincipalID() string { return cmp.Or(c.Agent, c.KeyID()) }

// Owner returns whose rows a request with this credential, for an end user, may find.
func (c Credential) Owner(endUser string) Owner {
	return Owner{Org: c.Org, Principal: c.PrincipalID(), EndUser: endUser}
}

// Presented returns the credential in a request's headers, or a 401.
func Presented(h http.Header) (Credential, error) {
	text := h.Get("X-Api-Key")
	scheme, token, _ := strings.Cut(h.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && token != "" {
		text = token
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return Credential{}, api.Errorf(http.StatusUnauthorized, "missing_api_key",
			"Send a Toolgate key in the header Authorization: Bearer sk_live_….")
	}
	parts := keyText.FindStringSubmatch(text)
	if parts == nil {
		return Credential{}, errNotIssued()
	}
	c := Credential{Org: "org_" + parts[1], hash: hashKey(text), sessionOf: parts[3]}
	if parts[2] != "" {
		c.Agent = agentPrefix + parts[2]
	}
	return c, nil
}

func hashKey(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func errNotIssued() error { return invalidKey("The key is not one that this gateway issued.") }

func invalidKey(why string) error {
	return api.Errorf(http.StatusUnauthorized, "invalid_api_key", "%s", why)
}
