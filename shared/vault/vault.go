// Package vault keeps credentials, each bound to the URLs that it may be sent
// to and the principals that may use it. Bindings are rows of the registry
// table. Values are in a Backend.
package vault

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
	"toolgate/shared/table"
)

// The tags by which an existing secret is offered. It needs both.
const (
	OrgTag   = "toolgate:org"   // The organisation's id.
	StackTag = "toolgate:stack" // The stack's name.
)

const modelKeyLifetime = time.Minute

// ErrNoValue means that the backend has no such value for the organisation.
var ErrNoValue = errors.New("vault: no such value")

// A Backend stores values.
type Backend interface {
	// Put adds a version of the value at a location. The one before stays readable.
	Put(ctx context.Context, location, version string, value redact.Secret) error
	Get(ctx context.Context, location, version string) (redact.Secret, error)
	// Delete removes every version at a location. It succeeds if there is none, so it can be repeated.
	Delete(ctx context.Context, location string) error
	// Source reads a secret that the vault did not store, if its tags offer it to org in this stack.
	Source(ctx context.Context, arn, org string) (redact.Secret, error)
}

// A Vault joins bindings and values.
type Vault struct {
	store   *table.Store
	backend Backend
	guard   *egress.Guard
	memory  memory
}

// New returns a Vault, which reaches OAuth token endpoints through the guard.
func New(store *table.Store, backend Backend, guard *egress.Guard) *Vault {
	return &Vault{store: store, backend: backend, guard: guard, memory: memory{now: store.Now}}
}

// Value returns what to send for a secret whose binding the caller has checked.
// It keeps only an OAuth secret's access token, and may fail with a *MintError.
func (v *Vault) Value(ctx context.Context, org string, b Binding) (redact.Secret, error) {
	if b.OAuth == nil {
		return v.stored(ctx, org, b)
	}
	return v.memory.get(ctx, memoryID(org, b), func(ctx context.Context) (redact.Secret, time.Duration, error) { return v.mint(ctx, org, b) })
}

// Renew is Value for an OAuth secret, but does not return a token from memory that a server has refused.
// Of many requests that were refused the same token, only the first has another minted.
func (v *Vault) Renew(ctx context.Context, org string, b Binding, refused redact.Secret) (redact.Secret, error) {
	v.memory.dropIf(memoryID(org, b), refused)
	return v.Value(ctx, org, b)
}

// Forget drops what it keeps of a secret, which a server or a provider has refused.
func (v *Vault) Forget(org string, b Binding) { v.memory.values.Delete(memoryID(org, b)) }

func (v *Vault) stored(ctx context.Context, org string, b Binding) (value redact.Secret, err error) {
	if b.Source != nil {
		value, err = v.source(ctx, org, *b.Source)
	} else {
		value, err = v.backend.Get(ctx, b.Location, b.Version)
	}
	if errors.Is(err, ErrNoValue) {
		refusal := NotAllowed()
		refusal.Cause = fmt.Errorf("the secret %s: %w", b.Name, err)
		return value, refusal
	}
	return value, err
}

// ModelKey is Value for a model provider's key, which it keeps for a minute.
func (v *Vault) ModelKey(ctx context.Context, org string, b Binding) (redact.Secret, error) {
	if b.OAuth != nil {
		return v.Value(ctx, org, b)
	}
	return v.memory.get(ctx, memoryID(org, b), func(ctx context.Context) (redact.Secret, time.Duration, error) {
		value, err := v.stored(ctx, org, b)
		return value, modelKeyLifetime, err
	})
}

func (v *Vault) source(ctx context.Context, org string, source api.SecretSource) (redact.Secret, error) {
	whole, err := v.backend.Source(ctx, source.ARN, org)
	if err != nil {
		return whole, err
	}
	text := whole.Reveal()
	// An object is never sent whole: its other members may be other credentials.
	if members, isObject := rawjson.Members(rawjson.Value(text)); isObject || source.JSONKey != "" {
		text = members.Text(source.JSONKey)
	}
	token, ok := Token(text)
	if !ok {
		return token, fmt.Errorf("%w: the source, or its json_key, is not one line of text", ErrNoValue)
	}
	return token, nil
}

// Token returns a bearer token as people paste one: without surrounding white
// space, a byte order mark or the word Bearer. It reports whether what remains
// can be sent in a header.
func Token(text string) (redact.Secret, bool) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	if scheme, rest, ok := strings.Cut(text, " "); ok && strings.EqualFold(scheme, "Bearer") {
		text = strings.TrimSpace(rest)
	}
	return redact.NewSecret(text), text != "" && httpguts.ValidHeaderFieldValue(text)
}
