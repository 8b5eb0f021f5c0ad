package portal

import (
	"fmt"
	"strings"

	"toolgate/shared/api"
)

func (p *portal) notificationRoutes() {
	editing := needing(notification, api.SettingsWrite)
	p.get("/notifications", func(v *visit) (view, error) {
		found, err := browse(v, api.ListNotifications)
		return view{template: "notifications", section: "notifications", Title: "Notifications", Data: found}, err
	})
	p.get("/new/notification", editing)
	p.post("/new/notification", saveNotification, editing)
	p.get("/notifications/{id}", editing)
	p.post("/notifications/{id}", saveNotification, editing)
	p.post("/notifications/{id}/delete",
		removal(api.DeleteNotification, "notifications", "The notification has been deleted."), editing)
}

func notification(v *visit) (_ view, err error) {
	n := api.Notification{NotificationSpec: api.NotificationSpec{Events: api.EventTypes()[:4]}}
	title, page := "Add a notification", formPage{Back: "notifications", BackLabel: "Notifications", Form: form{Action: "new/notification", Submit: "Save notification"}}
	if v.id() != "" {
		n, err = get(v, api.GetNotification)
		title, page.Form.Action, page.Form.Edits = label(n.Kind)+" notification", "notifications/"+v.id(), true
		page.Actions = []form{v.confirmation(page.Form.Action+"/delete", "Delete", "Delete the notification", "Its callbacks and buttons stop working too.", false)}
	}
	if n.CallbackURL != "" {
		page.Notes = append(page.Notes, note{"info", "Give your Slack app this Request URL, under Interactivity: " + n.CallbackURL})
	}
	if b := n.Backlog; b != nil {
		page.Notes = append(page.Notes, note{"warn", fmt.Sprintf("An event of %s has yet to be delivered. Attempts: %d. %s", b.Since.UTC().Format("2 Jan, 15:04 UTC"), b.Attempts, b.LastError)})
	}
	signing := v.secretField("vault_secret", n.VaultSecret, "The signing secret. It must be allowed to go to the URL.")
	signing.Required = true
	page.Form.Intro, page.Form.Fields = "If your key can decide approvals, so can whoever receives them here.", []field{
		{Name: "kind", Label: "Kind", Kind: "select", Value: n.Kind, Options: options(api.NotifyWebhook, api.NotifySlack)},
		{Name: "url", Label: "URL", Required: true, Value: n.URL, Help: "For Slack, an incoming webhook. A stored URL is shown only in part; leave it as it is to keep it."},
		signing,
		{Name: "events", Label: "Events", Kind: "checks", Options: options(api.EventTypes()...), Values: each(n.Events, func(e api.EventType) string { return string(e) })},
		{When: "kind=slack", Name: "reviewers", Label: "Reviewers", Kind: "lines", Value: strings.Join(n.Reviewers, "\n"), Help: "The Slack user ids that may decide, one a line."},
		reasonField(false),
	}
	return v.formView("notifications", title, page), err
}

func saveNotification(v *visit) (outcome, error) {
	spec := api.NotificationSpec{Kind: v.typed("kind"), URL: v.typed("url"), VaultSecret: v.typed("vault_secret"), Reviewers: v.lines("reviewers")}
	for _, event := range v.posted["events"] {
		spec.Events = append(spec.Events, api.EventType(event))
	}
	if len(spec.Events) == 0 { // The API would take none for all.
		return outcome{}, api.Invalid("events", "Choose at least one event.")
	}
	body := api.NotificationWrite{NotificationSpec: spec, Reason: v.reason()}
	saved := goTo("notifications", "The notification has been saved.")
	if v.member() == "" {
		return saved, send(v, api.CreateNotification, api.NotificationCreation{Body: body})
	}
	return saved, send(v, api.ReplaceNotification, api.NotificationChange{ID: v.member(), Body: body})
}
