package auth

import (
	"context"
	"crypto/subtle"
	"net/http"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/table"
)

// A Check is the reads that verify a credential.
type Check struct {
	credential Credential
	org        *table.Wanted[Organisation]
	key        *table.Wanted[storedKey]
	agent      *table.Wanted[api.Agent]     // Only for a workload token.
	session    *table.Wanted[storedSession] // Only for a session's token.
}

// Want adds the credential's reads to a batch. The other rows of that batch
// must not be used before Check.Caller has succeeded.
func (c Credential) Want(b *table.Batch) Check {
	check := Check{
		credential: c,
		org:        table.Want[Organisation](b, orgKey(c.Org)),
		key:        table.Want[storedKey](b, keyKey(c.Org, c.KeyID())),
	}
	if c.Agent != "" {
		check.agent = table.Want[api.Agent](b, agentKey(c.Org, c.Agent))
	}
	if c.sessionOf != "" {
		check.session = table.Want[storedSession](b, sessionKey(c.Org, sessionID(c.hash)))
	}
	return check
}

// Caller returns who the credential stands for, or a 401. Its batch must have been read.
func (c Check) Caller(now time.Time) (*Caller, error) {
	org, key := c.org.Row(), c.key.Row()
	caller := &Caller{Credential: c.credential, Org: org.Value, Key: key.Value.Key, minters: key.Value.Minters}
	caller.Org.Settings = caller.Org.Settings.WithDefaults()

	issuedHash := key.Value.Hash
	if c.session != nil {
		session := &c.session.Row().Value
		if !now.Before(session.ExpiresAt) {
			return nil, invalidKey("The session has ended.")
		}
		caller.Session = &session.Session
		issuedHash = session.Hash
	}
	genuine := subtle.ConstantTimeCompare([]byte(issuedHash), []byte(c.credential.hash)) == 1
	if !org.Found() || !key.Found() || !genuine {
		return nil, errNotIssued()
	}
	if err := usable(caller.Key, now); err != nil {
		return nil, err
	}

	if c.agent != nil {
		caller.Agent = &c.agent.Row().Value
		if caller.Agent.Deleted || !caller.Agent.FirstSeenAt.Equal(key.Value.AgentSince) {
			return nil, invalidKey("The agent of this token has been deleted.")
		}
	}
	caller.Principal = PrincipalOf(caller.Key, caller.Agent)
	return caller, nil
}

func usable(key api.Key, now time.Time) error {
	switch {
	case key.RevokedAt != nil:
		return invalidKey("The key has been revoked.")
	case key.ExpiresAt != nil && !now.Before(*key.ExpiresAt):
		return invalidKey("The key has expired.")
	}
	return nil
}

// Authenticate returns the caller of a request, who must have a permission.
func Authenticate(ctx context.Context, store *table.Store, h http.Header, need api.Permission) (*Caller, error) {
	caller, err := Identify(ctx, store, h)
	if err != nil {
		return nil, err
	}
	return caller, caller.Require(need)
}

// Identify returns the caller of a request, whatever its permissions.
func Identify(ctx context.Context, store *table.Store, h http.Header) (*Caller, error) {
	credential, err := Presented(h)
	if err != nil {
		return nil, err
	}
	var b table.Batch
	check := credential.Want(&b)
	if err := store.Read(ctx, &b); err != nil {
		return nil, err
	}
	return check.Caller(store.Now())
}
