package local

import (
	"context"
	"slices"

	"toolgate/infra/local/demo"
	"toolgate/shared/api"
	"toolgate/shared/ids"
)

// addWebhook gives the demo a notification, or points it at this start's port. Its events hold no arguments and no callback.
func addWebhook(ctx context.Context, admin api.Client) error {
	spec := api.NotificationSpec{
		Kind: api.NotifyWebhook, URL: admin.URL + demo.WebhookPath, VaultSecret: demo.WebhookSecret,
		Events: []api.EventType{api.FindingOpenedEvent, api.TrustChanged},
	}
	if _, err := admin.PutSecret(ctx, spec.VaultSecret, api.SecretSpec{Value: ids.New("demo") + ids.Random(), AllowedURLs: []string{spec.URL}}); err != nil {
		return err
	}
	existing, err := api.ReadAll(ctx, admin, api.ListNotifications, api.Page{})
	if err != nil {
		return err
	}
	body := api.NotificationWrite{NotificationSpec: spec, Reason: api.Reason{Reason: storyReason}}
	i := slices.IndexFunc(existing, func(n api.Notification) bool { return n.VaultSecret == spec.VaultSecret })
	if i >= 0 {
		_, err = api.ReplaceNotification.Call(ctx, admin, api.NotificationChange{ID: existing[i].ID, Body: body})
	} else {
		_, err = api.CreateNotification.Call(ctx, admin, api.NotificationCreation{Body: body})
	}
	return err
}
