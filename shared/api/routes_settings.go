package api

import "net/http"

// The routes of the organisation's settings.
var (
	GetSettings = declare[NoInput, Settings](Operation{
		ID: "get-settings", Method: http.MethodGet, Path: "/settings",
		Summary: "Read the organisation's settings",
		Needs:   []Permission{SettingsWrite},
	})
	UpdateSettings = declare[Submission[SettingsPatch], Settings](Operation{
		ID: "update-settings", Method: http.MethodPatch, Path: "/settings",
		Summary: "Change settings",
		Needs:   []Permission{SettingsWrite},
	})
	// Whoever can name a server may need to let the gateway through that server's firewall.
	GetEgressAddresses = declare[NoInput, EgressAddresses](Operation{
		ID: "get-egress-addresses", Method: http.MethodGet, Path: "/egress-addresses",
		Summary: "List the addresses that the gateway connects from",
		Needs:   []Permission{InventoryRead, InventoryWrite, SettingsWrite, ChatInvoke},
	})
)

// The routes that manage model routes.
var (
	CreateModelRoute = declare[Creation[ModelRouteSpec], ModelRoute](Operation{
		ID: "create-model-route", Method: http.MethodPost, Path: "/model-routes", Status: http.StatusCreated,
		Summary: "Route a model name to a provider",
		Needs:   []Permission{SettingsWrite},
	})
	ListModelRoutes = declare[Page, List[ModelRoute]](Operation{
		ID: "list-model-routes", Method: http.MethodGet, Path: "/model-routes",
		Summary: "List model routes",
		Needs:   []Permission{SettingsWrite},
	})
	GetModelRoute = declare[ByID, ModelRoute](Operation{
		ID: "get-model-route", Method: http.MethodGet, Path: "/model-routes/{id}",
		Summary: "Describe a model route",
		Needs:   []Permission{SettingsWrite},
	})
	UpdateModelRoute = declare[ExplainedChange[ModelRoutePatch], ModelRoute](Operation{
		ID: "update-model-route", Method: http.MethodPatch, Path: "/model-routes/{id}",
		Summary: "Change a model route",
		Needs:   []Permission{SettingsWrite},
	})
	DeleteModelRoute = declare[Removal, ModelRoute](Operation{
		ID: "delete-model-route", Method: http.MethodDelete, Path: "/model-routes/{id}",
		Summary: "Delete a model route",
		Needs:   []Permission{SettingsWrite},
	})
)

// The routes of notifications.
var (
	CreateNotification = declare[NotificationCreation, Notification](Operation{
		ID: "create-notification", Method: http.MethodPost, Path: "/notifications", Status: http.StatusCreated,
		Summary: "Send events to a webhook or to Slack",
		Needs:   []Permission{SettingsWrite},
	})
	ReplaceNotification = declare[NotificationChange, Notification](Operation{
		ID: "replace-notification", Method: http.MethodPut, Path: "/notifications/{id}",
		Summary: "Replace a notification's settings",
		Needs:   []Permission{SettingsWrite},
	})
	ListNotifications = declare[Page, List[Notification]](Operation{
		ID: "list-notifications", Method: http.MethodGet, Path: "/notifications",
		Summary: "List notifications",
		Needs:   []Permission{SettingsWrite},
	})
	GetNotification = declare[ByID, Notification](Operation{
		ID: "get-notification", Method: http.MethodGet, Path: "/notifications/{id}",
		Summary: "Describe a notification, and what has yet to reach it",
		Needs:   []Permission{SettingsWrite},
	})
	DeleteNotification = declare[Removal, Notification](Operation{
		ID: "delete-notification", Method: http.MethodDelete, Path: "/notifications/{id}",
		Summary: "Delete a notification, which ends its callbacks",
		Needs:   []Permission{SettingsWrite},
	})
)

// NotificationCreation is the request of CreateNotification.
type NotificationCreation struct {
	Gateway string `header:"X-Toolgate-Base-Url" hidden:"true"` // See BaseURLHeader. A client leaves it empty.
	Body    NotificationWrite
}

// NotificationChange is the request of ReplaceNotification.
type NotificationChange struct {
	ID      string `path:"id"`
	Gateway string `header:"X-Toolgate-Base-Url" hidden:"true"` // See BaseURLHeader. A client leaves it empty.
	Body    NotificationWrite
}
