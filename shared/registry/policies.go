package registry

import (
	"context"
	"errors"
	"fmt"

	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
)

// MaxPolicyBytes bounds an organisation's policies and exemptions together.
const MaxPolicyBytes = 1 << 20

// CurrentPolicy names the version in force. It is small, since every decision reads it.
type CurrentPolicy struct {
	Version int `json:"version"`
}

type storedPolicies struct {
	Text table.Blob `json:"text"`
}

func policyKey(org, sort string) table.Key {
	return table.Key{Table: table.Registry, Partition: table.Partition("policy", org), Sort: sort}
}

func versionKey(org string, version int) table.Key {
	return policyKey(org, fmt.Sprintf("version#%09d", version))
}

// WantPolicy adds the read of the version in force to a batch.
func WantPolicy(b *table.Batch, org string) *table.Wanted[CurrentPolicy] {
	return table.Want[CurrentPolicy](b, policyKey(org, "current"))
}

// PolicyVersion reads one version, which never changes.
func PolicyVersion(ctx context.Context, store *table.Store, org string, version int) (api.PolicyVersion, error) {
	if version == 0 {
		return api.PolicyVersion{}, nil
	}
	row, err := table.Load[storedPolicies](ctx, store, versionKey(org, version))
	if err == nil && !row.Found() {
		err = api.NotFound("policy version", fmt.Sprint(version))
	}
	if err != nil {
		return api.PolicyVersion{}, err
	}
	return table.Unpack[api.PolicyVersion](ctx, store, row.Value.Text)
}

// WantPolicyVersion is PolicyVersion as part of a batch. Call what it returns once the batch has been read.
func WantPolicyVersion(b *table.Batch, org string, version int) func(context.Context, *table.Store) (api.PolicyVersion, error) {
	wanted := table.Want[storedPolicies](b, versionKey(org, version))
	return func(ctx context.Context, store *table.Store) (api.PolicyVersion, error) {
		row := wanted.Row()
		if !row.Found() {
			return PolicyVersion(ctx, store, org, version)
		}
		return table.Unpack[api.PolicyVersion](ctx, store, row.Value.Text)
	}
}

// CurrentPolicies reads the version in force.
func CurrentPolicies(ctx context.Context, store *table.Store, org string) (api.PolicyVersion, error) {
	row, err := table.Load[CurrentPolicy](ctx, store, policyKey(org, "current"))
	if err != nil {
		return api.PolicyVersion{}, err
	}
	return PolicyVersion(ctx, store, org, row.Value.Version)
}

// ErrUnchanged is what a change returns, with its subject, when there is nothing to store.
var ErrUnchanged = errors.New("registry: the policies are as they were")

// ChangePolicies lets change edit the next version, and puts it in force with
// evidence of the subject that change returns.
func ChangePolicies[T any](ctx context.Context, store *table.Store, actor evidence.Actor, kind evidence.Kind, reason string,
	change func(next *api.PolicyVersion) (id string, subject T, err error),
) (subject T, err error) {
	err = table.Retry(ctx, func() error {
		next, err := CurrentPolicies(ctx, store, actor.Org)
		if err != nil {
			return err
		}
		next.Version++
		var id string
		if id, subject, err = change(&next); err != nil {
			return err
		}
		text, err := table.Encode(next)
		if err != nil || len(text) > MaxPolicyBytes {
			return api.Invalid("", "An organisation's policies and exemptions are limited to %d MB in all.", MaxPolicyBytes>>20)
		}
		blob, err := store.PutPolicyBlob(ctx, actor.Org, text)
		if err != nil {
			return err
		}
		// Only one writer can create a version, so that put guards the pointer too.
		ops := []table.Op{
			table.Put(versionKey(actor.Org, next.Version), storedPolicies{blob}).IfAbsent(),
			table.Put(policyKey(actor.Org, "current"), CurrentPolicy{next.Version}),
			evidence.Change(actor, store.Now(), kind, id, reason, subject),
		}
		if kind == evidence.ExemptionCreated || kind == evidence.ExemptionDeleted {
			ops = append(ops, MarkStale(actor.Org)) // Exemptions decide how severe a data_may_leave finding is.
		}
		err = store.Write(ctx, ops...)
		if errors.Is(err, table.ErrConflict) { // The chunks would never expire.
			_ = store.DeleteBlob(ctx, blob)
		}
		return err
	})
	if errors.Is(err, ErrUnchanged) {
		err = nil
	}
	return subject, err
}
