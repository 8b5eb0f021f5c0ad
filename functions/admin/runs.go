package admin

import (
	"cmp"
	"context"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/jobs"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
)

func (s *service) runRoutes() {
	rest.Serve(s.api, api.StartRun,
		func(ctx context.Context, by *auth.Caller, in *api.RunStart) (api.Run, error) {
			request := *cmp.Or(in.Body, &api.RunRequest{})
			request.IdempotencyKey = cmp.Or(request.IdempotencyKey, in.IdempotencyKey)
			run, started, err := registry.StartRun(ctx, s.Store, by.Org, by.Actor(ctx), in.ID, request)
			if started && err == nil {
				s.Wake(ctx, jobs.Job{Kind: jobs.Discover, Org: by.Org.ID, ID: run.ID})
			}
			return run, err
		})

	rest.Serve(s.api, api.ListRuns,
		func(ctx context.Context, by *auth.Caller, in *api.RunQuery) (api.List[api.Run], error) {
			q := registry.Runs.Query(by.Org.ID)
			q.Descending = true
			return rest.Walk(ctx, s.Store, q, &in.Page, func(run *api.Run) bool {
				*run = registry.Shown(*run, s.Store.Now())
				return rest.Is(in.IntegrationID, run.IntegrationID) && rest.Is(in.Status, run.Status)
			})
		})

	rest.Serve(s.api, api.GetRun,
		func(ctx context.Context, by *auth.Caller, in *api.ByID) (api.Run, error) {
			return registry.LoadRun(ctx, s.Store, by.Org.ID, in.ID)
		})
}
