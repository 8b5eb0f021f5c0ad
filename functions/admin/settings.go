package admin

import (
	"context"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/rest"
)

func (s *service) settingRoutes() {
	rest.Serve(s.api, api.GetSettings,
		func(_ context.Context, by *auth.Caller, _ *api.NoInput) (api.Settings, error) {
			return by.Org.Settings, nil
		})

	rest.Serve(s.api, api.UpdateSettings,
		func(ctx context.Context, by *auth.Caller, in *api.Submission[api.SettingsPatch]) (api.Settings, error) {
			return auth.UpdateSettings(ctx, s.Store, by.Actor(ctx), in.Body)
		})
}
