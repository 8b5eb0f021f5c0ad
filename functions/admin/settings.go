package admin

import (
	"context"
	"fmt"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/flow"
	"toolgate/shared/rest"
)

func (s *service) settingRoutes() {
	rest.Serve(s.api, api.GetSettings,
		func(_ context.Context, by *auth.Caller, _ *api.NoInput) (api.Settings, error) {
			return by.Org.Settings, nil
		})

	rest.Serve(s.api, api.UpdateSettings,
		func(ctx context.Context, by *auth.Caller, in *api.Submission[api.SettingsPatch]) (api.Settings, error) {
			change := in.Body
			if change.TrustedDestinations != nil {
				trusted, err := parseTrusted(*change.TrustedDestinations)
				if err != nil {
					return api.Settings{}, err
				}
				change.TrustedDestinations = &trusted
			}
			return auth.UpdateSettings(ctx, s.Store, by.Actor(ctx), change)
		})
}

// parseTrusted returns each entry of trusted_destinations once, in its one spelling and in the order given.
func parseTrusted(entries []string) ([]string, error) {
	trusted, size := []string{}, 0
	for i, entry := range entries {
		destination, err := flow.ParseTrusted(entry)
		if err != nil {
			return nil, api.Invalid(fmt.Sprintf("trusted_destinations[%d]", i), "Destination %d cannot be trusted: %v.", i+1, err)
		}
		if slices.Contains(trusted, destination) {
			continue
		}
		trusted, size = append(trusted, destination), size+len(destination)
		if len(trusted) > api.MaxTrustedDestinations || size > api.MaxTrustedBytes {
			return nil, api.Invalid("trusted_destinations", "Up to %d destinations can be trusted, of %d KB together. "+
				"A domain covers its subdomains and its mail addresses, so name it in their place.",
				api.MaxTrustedDestinations, api.MaxTrustedBytes>>10)
		}
	}
	return trusted, nil
}
