package sealer

import (
	"context"
	"strings"
	"time"

	"toolgate/functions/sealer/ledger"
	"toolgate/functions/sealer/usage"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/rest"
	"toolgate/shared/table"
)

// usage lists each day that the period touches, whole.
func (f *Function) usage(ctx context.Context, by *auth.Caller, in *api.UsageQuery) (api.List[api.Usage], error) {
	since, until, err := in.Times()
	if err != nil {
		return api.List[api.Usage]{}, err
	}
	q, page := usage.Query(by.Org.ID, in.GroupBy), rest.NewPager[api.Usage](&in.Page)
	cursor, err := rest.After(&in.Page)
	if err != nil || cursor != "" && !strings.HasPrefix(cursor, q.Prefix) {
		return page.List, ledger.ErrCursor
	}
	q.After, q.Limit = max(cursor, q.Prefix+since.Format(time.DateOnly)), in.Limit+1
	lastDay := until.Add(-time.Nanosecond).Format(time.DateOnly)
	err = table.Walk(ctx, f.Store, q, func(row *table.Row[usage.Sum]) bool {
		return (until.IsZero() || row.Value.Day <= lastDay) && page.Add(row.Key.Sort, row.Value.Usage)
	})
	return page.List, err
}
