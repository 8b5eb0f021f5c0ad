package approvals

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"net/url"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/redact"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
	"toolgate/shared/web"
)

// errUnusable means that a notification's signing secret cannot be had.
const errUnusable = obstacle("its vault secret is missing or revoked, or does not cover its URL")

// A target is a notification with its signing secret, for one delivery or callback.
type target struct {
	registry.Notification
	org    string
	url    *url.URL
	secret redact.Secret
}

func (f *Function) open(ctx context.Context, org string, n registry.Notification) (t target, err error) {
	t = target{Notification: n, org: org}
	t.Gateway = cmp.Or(f.URL, n.Gateway)
	if t.url, err = egress.Parse(n.URL); err != nil {
		return t, err
	}
	binding, err := vault.Load(ctx, f.Store, org, n.VaultSecret)
	if err != nil {
		return t, err
	}
	if !binding.Value.Covers(t.url) {
		return t, errUnusable
	}
	t.CanDecide = n.Decides(binding.Value.Version)
	if t.secret, err = f.Vault.Value(ctx, org, binding.Value); errors.Is(err, vault.ErrNoValue) {
		err = errUnusable
	}
	return t, err
}

// answering returns the notification that a callback claims to come through, or refusal.
func (f *Function) answering(ctx context.Context, id, kind string, refusal error) (target, error) {
	org := registry.NotificationOrg(id)
	row, err := table.Load[registry.Notification](ctx, f.Store, registry.Notifications.Key(org, id))
	if err != nil {
		return target{}, err
	}
	if row.Value.Kind != kind {
		return target{}, refusal
	}
	t, err := f.open(ctx, org, row.Value)
	if errors.Is(err, errUnusable) || err == nil && !t.CanDecide {
		err = refusal
	}
	return t, err
}

// judge returns the reviewer that the other system names, acting through the notification.
// That is a credential which its writer made, and it is in no group.
func (t target) judge(ctx context.Context, name string) approval.Judge {
	return approval.Judge{
		Actor:   evidence.Actor{Org: t.org, Principal: t.ID, RequestID: web.RequestID(ctx)},
		Lineage: append(slices.Clone(t.Lineage), t.ID), Permitted: t.CanDecide, Name: name,
	}
}

// decidable reports whether an event is a request that the target's receiver can still decide.
func (t target) decidable(e api.Event) bool {
	if !t.CanDecide || e.Type != api.ApprovalRequested {
		return false
	}
	return e.Data.Approval.AwaitsReviewer() && len(e.Data.Approval.ReviewerGroups) == 0
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
