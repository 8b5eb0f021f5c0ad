package actions

import (
	"context"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/history"
	"toolgate/shared/rest"
	"toolgate/shared/table"
)

// list returns a page of the actions that pass a query's filters, latest first.
func list(
	ctx context.Context, store *table.Store, org auth.Organisation, in *api.ActionQuery,
) (api.List[api.Action], error) {
	keep := func(a api.Action) bool {
		return rest.Is(in.Principal, a.Principal) && rest.Is(in.EndUser, a.EndUser) &&
			rest.Is(in.Tool, a.Tool) && rest.Is(in.Decision, a.Decision)
	}
	read := func(before string, limit int) ([]api.Action, string, error) {
		switch {
		case before != "" && !strings.HasPrefix(before, "act_"):
			return nil, "", api.Invalid("cursor", "cursor belongs to another list.")
		case in.ConversationID != "":
			return history.LatestIn(ctx, store, org, in.ConversationID, before, limit, keep)
		}
		return history.Latest(ctx, store, org.ID, before, limit, keep)
	}
	return rest.List(&in.Page, func(a api.Action) string { return a.ID }, read)
}
