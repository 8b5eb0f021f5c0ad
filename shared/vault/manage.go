package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/redact"
	"toolgate/shared/table"
)

var (
	secretName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
	principalID = regexp.MustCompile(`^(\*|(key|agent|person)_[a-z0-9]{1,60})$`)
)

// IsName reports whether a secret can have this name.
func IsName(name string) bool { return secretName.MatchString(name) }

// Put stores a secret, rotates it, or narrows its binding. The new value and the new binding take effect together.
// A value that is replaced stays readable for CleanupDelay, for requests that have already read the old binding.
func (v *Vault) Put(
	ctx context.Context, actor evidence.Actor, name string, spec api.SecretSpec, reason string,
) (api.Secret, error) {
	spec, value, err := v.checkSpec(ctx, actor.Org, name, spec)
	if err != nil {
		return api.Secret{}, err
	}
	if value.IsZero() {
		return v.bind(ctx, actor, name, spec, nil, reason)
	}
	keeper := v.keeper(actor.Org)
	staged, err := keeper.Stage(ctx, locationPrefix(actor.Org, name)+ids.Random(), newVersion(), value)
	if err != nil {
		return api.Secret{}, err
	}
	secret, err := v.bind(ctx, actor, name, spec, staged, reason)
	if err != nil {
		leaveToSweep(ctx, keeper.Discard(ctx, staged))
	}
	return secret, err
}

// newVersion returns an id that is long enough for Secrets Manager.
func newVersion() string { return ids.Random() + ids.Random() }

// bind writes a secret's binding. staged is its new value, or nil if spec names a source, has a client without a
// secret, or only narrows the binding.
func (v *Vault) bind(
	ctx context.Context, actor evidence.Actor, name string, spec api.SecretSpec, staged *Staged, reason string,
) (api.Secret, error) {
	keeper := v.keeper(actor.Org)
	var b Binding
	err := table.Retry(ctx, func() error {
		row, err := table.Load[Binding](ctx, v.store, bindingKey(actor.Org, name))
		if err != nil {
			return err
		}
		b = row.Value
		if staged != nil && b.Location == staged.Location {
			return nil // The last attempt succeeded, lost its reply, and conflicted with itself when it was repeated.
		}
		now := v.store.Now()
		if !row.Found() {
			b.Name, b.CreatedAt = name, now
		}
		kind := evidence.SecretStored
		switch {
		case staged != nil || spec.Source != nil || spec.OAuth != nil:
			b = b.rotated(spec, staged)
		case b.narrows(spec):
			kind = evidence.SecretNarrowed
		default:
			return valueRequired()
		}
		b.AllowedURLs, b.AllowedPrincipals, b.UpdatedAt = spec.AllowedURLs, spec.AllowedPrincipals, now

		ops := []table.Op{row.Replace(b), evidence.Change(actor, now, kind, name, reason, b.Secret)}
		if staged != nil {
			if err := keeper.checkAdoptable(ctx, staged); err != nil {
				return err
			}
			ops = append(ops, staged.Adopt())
		}
		if old := row.Value.Location; old != "" && old != b.Location {
			ops = append(ops, keeper.Retire(old))
		}
		return v.store.Write(ctx, ops...)
	})
	return b.Secret, err
}

func valueRequired() error {
	return api.Errorf(http.StatusBadRequest, "value_required",
		"Send value, oauth or source: a secret needs it when it is new or revoked, "+
			"and to widen where it may go or who may use it.").About("value")
}

// rotated returns the binding with a new value, and with any revocation ended. The value is the staged one, or else
// the source that spec names.
func (b Binding) rotated(spec api.SecretSpec, staged *Staged) Binding {
	if b.Epoch == "" || b.RevokedAt != nil {
		b.Epoch = ids.Random()
	}
	b.RevokedAt = nil
	b.Source = spec.Source
	b.OAuth = nil
	if spec.OAuth != nil {
		b.OAuth = new(spec.OAuth.OAuthClient)
	}
	if staged == nil {
		b.Location, b.Version = "", newVersion() // A new version makes instances forget the value that they keep.
	} else {
		b.Location, b.Version = staged.Location, staged.Version
	}
	return b
}

func (v *Vault) checkSpec(ctx context.Context, org, name string, spec api.SecretSpec) (_ api.SecretSpec, value redact.Secret, err error) {
	if !IsName(name) {
		return spec, value, api.Invalid("name", "A secret's name is up to 100 letters, digits, dots, hyphens and underscores, and begins with a letter or digit.")
	}
	if len(spec.AllowedURLs) == 0 {
		return spec, value, api.Invalid("allowed_urls", "allowed_urls must say where the secret may be sent.")
	}
	urls := make([]string, len(spec.AllowedURLs))
	for i, allowed := range spec.AllowedURLs {
		u, err := egress.ParseServer(allowed)
		if err == nil && strings.Contains(allowed, "*") {
			err = errors.New("it takes no wildcard, since it covers every path below it")
		}
		if err != nil {
			param := fmt.Sprintf("allowed_urls[%d]", i)
			return spec, value, api.Invalid(param, "%s cannot be used: %v.", param, err)
		}
		urls[i] = u.String()
	}
	spec.AllowedURLs = urls
	for i, principal := range spec.AllowedPrincipals {
		if !principalID.MatchString(principal) {
			param := fmt.Sprintf("allowed_principals[%d]", i)
			return spec, value, api.Invalid(param, `%s must be the id of a key, an agent or a person, which begins with key_, agent_ or person_, or "*".`, param)
		}
	}
	value, sendable := Token(spec.Value)
	switch {
	case spec.Value != "" && spec.Source != nil:
		err = api.Invalid("source", "Send either value or source, not both.")
	case spec.OAuth != nil && (spec.Value != "" || spec.Source != nil):
		err = api.Invalid("oauth", "Send only one of value, oauth and source.")
	case spec.OAuth != nil:
		value, err = v.checkOAuth(spec.OAuth)
	case spec.Value != "" && !sendable:
		err = api.Invalid("value", "value must be one line of text, since it is sent in a header.")
	case spec.Source != nil:
		if _, err = v.source(ctx, org, *spec.Source); errors.Is(err, ErrNoValue) {
			err = api.Invalid("source", "source must be a secret in Secrets Manager with the tags %s=%s and %s=STACK, the name of the gateway's stack. "+
				"It holds one line of text, or a JSON object in which json_key names that line.", OrgTag, org, StackTag)
		}
	}
	return spec, value, err
}

func (v *Vault) load(ctx context.Context, org, name string) (*table.Row[Binding], error) {
	row, err := table.Load[Binding](ctx, v.store, bindingKey(org, name))
	if err == nil && !row.Found() {
		err = api.NotFound("vault secret", name)
	}
	return row, err
}

// Describe returns a secret's binding.
func (v *Vault) Describe(ctx context.Context, org, name string) (api.Secret, error) {
	row, err := v.load(ctx, org, name)
	return row.Value.Secret, err
}

// List returns a page of secrets' bindings.
func (v *Vault) List(ctx context.Context, org, after string, limit int) ([]api.Secret, string, error) {
	return table.List[api.Secret](ctx, v.store, table.Query{Table: table.Registry, Partition: bindingKey(org, "").Partition, After: after, Limit: limit})
}

// Revoke stops every use of a secret, also by requests that are running. The binding goes on naming the value until
// the secret is stored again or deleted.
func (v *Vault) Revoke(ctx context.Context, actor evidence.Actor, name, reason string) (api.Secret, error) {
	var b Binding
	err := table.Retry(ctx, func() error {
		row, err := v.load(ctx, actor.Org, name)
		if err != nil {
			return err
		}
		b = row.Value
		if b.RevokedAt != nil {
			return nil
		}
		now := v.store.Now()
		b.RevokedAt, b.UpdatedAt = &now, now
		return v.store.Write(ctx, row.Replace(b), evidence.Change(actor, now, evidence.SecretRevoked, name, reason, b.Secret))
	})
	return b.Secret, err
}

// Delete removes a secret's binding, which stops its use at once, and then its values. If the backend fails, Delete
// still succeeds and Sweep deletes them. A secret that a source points to is left alone.
func (v *Vault) Delete(ctx context.Context, actor evidence.Actor, name, reason string) (api.Secret, error) {
	keeper := v.keeper(actor.Org)
	var b Binding
	err := table.Retry(ctx, func() error {
		row, err := v.load(ctx, actor.Org, name)
		if err != nil {
			return err
		}
		b = row.Value
		ops := []table.Op{
			table.Delete(row.Key).If(row.Version),
			evidence.Change(actor, v.store.Now(), evidence.SecretDeleted, name, reason, b.Secret),
		}
		if b.Location != "" {
			ops = append(ops, keeper.Retire(b.Location))
		}
		return v.store.Write(ctx, ops...)
	})
	if err != nil {
		return api.Secret{}, err
	}
	leaveToSweep(ctx, keeper.DeleteRetired(ctx, locationPrefix(actor.Org, name)))
	return b.Secret, nil
}
