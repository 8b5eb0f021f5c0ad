package admin

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/outbox"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

const maxNotifications = 50

func (s *service) notificationRoutes() {
	rest.Serve(s.api, api.CreateNotification,
		func(ctx context.Context, by *auth.Caller, in *api.NotificationCreation) (shown api.Notification, err error) {
			err = table.Retry(ctx, func() error {
				shown, err = s.createNotification(ctx, by, *in)
				return err
			})
			return shown, err
		})

	rest.Serve(s.api, api.ReplaceNotification,
		func(ctx context.Context, by *auth.Caller, in *api.NotificationChange) (shown api.Notification, err error) {
			err = table.Retry(ctx, func() error {
				row, err := registry.Notifications.Load(ctx, s.Store, by.Org.ID, in.ID)
				if err == nil {
					write := api.NotificationCreation{Gateway: in.Gateway, Body: in.Body}
					shown, err = s.putNotification(ctx, by, row, evidence.NotificationChanged, write)
				}
				return err
			})
			return shown, err
		})

	rest.Serve(s.api, api.ListNotifications,
		func(ctx context.Context, by *auth.Caller, in *api.Page) (api.List[api.Notification], error) {
			found, err := rest.Walk(ctx, s.Store, registry.Notifications.Query(by.Org.ID), in, func(*registry.Notification) bool { return true })
			if err != nil {
				return api.List[api.Notification]{}, err
			}
			shown, err := s.showNotifications(ctx, by.Org.ID, found.Data...)
			return api.List[api.Notification]{Data: shown, NextCursor: found.NextCursor}, err
		})

	rest.Serve(s.api, api.GetNotification, s.getNotification)

	rest.Serve(s.api, api.DeleteNotification,
		func(ctx context.Context, by *auth.Caller, in *api.Removal) (shown api.Notification, err error) {
			err = table.Retry(ctx, func() error {
				row, err := registry.Notifications.Load(ctx, s.Store, by.Org.ID, in.ID)
				if err != nil {
					return err
				}
				shown = s.showNotification(row.Value)
				return s.Store.Write(ctx, table.Delete(row.Key).If(row.Version), evidence.Change(by.Actor(ctx), s.Store.Now(), evidence.NotificationDeleted, in.ID, in.Reason, shown))
			})
			return shown, err
		})
}

// createNotification rewrites a row that names the latest, so that of two that have counted the same others, one must count again.
func (s *service) createNotification(
	ctx context.Context, by *auth.Caller, in api.NotificationCreation,
) (api.Notification, error) {
	org := by.Org.ID
	latest, err := table.Load[string](ctx, s.Store, table.Key{Table: table.Registry, Partition: table.Partition("notifications", org), Sort: "latest"})
	if err != nil {
		return api.Notification{}, err
	}
	existing, err := registry.Notifications.All(ctx, s.Store, org)
	if err == nil && len(existing) >= maxNotifications {
		err = api.Invalid("", "An organisation has at most %d notifications.", maxNotifications)
	}
	if err != nil {
		return api.Notification{}, err
	}
	id := registry.NotificationID(org)
	row := &table.Row[registry.Notification]{Key: registry.Notifications.Key(org, id)}
	return s.putNotification(ctx, by, row, evidence.NotificationCreated, in, latest.Replace(id))
}

func (s *service) getNotification(ctx context.Context, by *auth.Caller, in *api.ByID) (api.Notification, error) {
	row, err := registry.Notifications.Load(ctx, s.Store, by.Org.ID, in.ID)
	if err != nil {
		return api.Notification{}, err
	}
	shown, err := s.showNotifications(ctx, by.Org.ID, row.Value)
	if err != nil {
		return api.Notification{}, err
	}
	line := outbox.Deliveries(by.Org.ID, in.ID)
	line.Limit = 1
	oldest, _, err := table.List[outbox.Delivery](ctx, s.Store, line)
	for _, d := range oldest {
		shown[0].Backlog = &api.Backlog{Since: d.Event.At, Attempts: d.Attempts, LastError: d.LastError}
	}
	return shown[0], err
}

// checkReviewers holds a notification's reviewers to its kind, and to its author's authority.
func checkReviewers(by *auth.Caller, spec api.NotificationSpec) error {
	switch {
	case len(spec.Reviewers) == 0:
		return nil
	case spec.Kind != api.NotifySlack:
		return api.Invalid("reviewers", "reviewers are Slack user ids, and only a slack notification has them.")
	case slices.ContainsFunc(spec.Reviewers, func(id string) bool { return !slackUser.MatchString(id) }):
		return api.Invalid("reviewers", "Each of reviewers is a Slack member id, such as U024BE7LH, and not a name.")
	}
	return by.Require(api.ApprovalsDecide)
}

// putNotification gives a notification the authority of whoever wrote it last, and no more.
func (s *service) putNotification(
	ctx context.Context, by *auth.Caller, row *table.Row[registry.Notification], kind evidence.Kind,
	in api.NotificationCreation, also ...table.Op,
) (api.Notification, error) {
	spec := in.Body.NotificationSpec
	if row.Found() && spec.Kind == row.Value.Kind && spec.URL == s.showNotification(row.Value).URL {
		spec.URL = row.Value.URL
	}
	u, err := s.checkURL("url", spec.URL)
	if err != nil {
		return api.Notification{}, err
	}
	if err := checkReviewers(by, spec); err != nil {
		return api.Notification{}, err
	}
	secret, err := s.checkSecret(ctx, by.Org.ID, spec.VaultSecret, u)
	if err != nil {
		return api.Notification{}, err
	}
	if spec.URL = u.String(); len(spec.Events) == 0 {
		// A checkpoint can come every minute, which would bury the rest of a channel.
		spec.Events = slices.DeleteFunc(api.EventTypes(), func(e api.EventType) bool { return spec.Kind == api.NotifySlack && e == api.CheckpointSigned })
	}
	now := s.Store.Now()
	n := registry.Notification{Gateway: cmp.Or(s.URL, in.Gateway), Lineage: by.Lineage(), Notification: api.Notification{
		ID: row.Key.Sort, NotificationSpec: spec, CanDecide: by.Has(api.ApprovalsDecide), CreatedAt: cmp.Or(row.Value.CreatedAt, now), CreatedBy: by.Principal.ID,
	}}
	n.Salt, n.SecretVersion = cmp.Or(row.Value.Salt, ids.Random()), secret.Version
	shown := s.showNotification(n)
	ops := []table.Op{row.Replace(n), evidence.Change(by.Actor(ctx), now, kind, n.ID, in.Body.Reason.Reason, shown)}
	return shown, s.Store.Write(ctx, append(ops, also...)...)
}

var slackUser = regexp.MustCompile(`^[A-Z][A-Z0-9_]{1,31}$`)

// showNotifications says of each whether it can decide under its secret as that is now.
func (s *service) showNotifications(ctx context.Context, org string, all ...registry.Notification) (shown []api.Notification, err error) {
	var b table.Batch
	secrets := make([]*table.Wanted[vault.Binding], len(all))
	for i, n := range all {
		secrets[i] = vault.Want(&b, org, n.VaultSecret)
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return nil, err
	}
	for i, n := range all {
		n.CanDecide = n.Decides(secrets[i].Row().Value.Version)
		shown = append(shown, s.showNotification(n))
	}
	return shown, nil
}

// showNotification hides what in a URL may be a secret: any query, and the path of Slack's.
func (s *service) showNotification(n registry.Notification) api.Notification {
	shown := n.Notification
	if u, err := egress.Parse(n.URL); err == nil {
		shown.URL = egress.Display(u)
		if n.Kind == api.NotifySlack {
			shown.URL = u.Scheme + "://" + u.Host
			shown.CallbackURL = cmp.Or(s.URL, n.Gateway) + api.SlackCallback.Target(api.SlackClick{ID: n.ID})
		}
	}
	return shown
}
