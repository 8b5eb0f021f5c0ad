package admin

import (
	"context"
	"net/http"
	"net/url"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/rest"
)

func (s *service) egressRoutes() {
	rest.Serve(s.api, api.GetEgressAddresses,
		func(context.Context, *auth.Caller, *api.NoInput) (shown api.EgressAddresses, _ error) {
			for _, addr := range s.Egress.Addresses() {
				shown.Fixed, shown.Addresses = true, append(shown.Addresses, addr.String())
			}
			return shown, nil
		})
}

// checkURL refuses a URL that an administrator may not send the gateway to.
func (s *service) checkURL(param, text string) (*url.URL, error) {
	u, err := egress.Parse(text)
	if err == nil {
		err = s.Egress.Check(u, egress.Administrator)
	}
	if err != nil {
		return nil, urlNotAllowed(param, err)
	}
	return u, nil
}

// checkServerURL is checkURL for an MCP server, which alone may be behind a tunnel.
func (s *service) checkServerURL(param, text string, perUser bool) error {
	u, err := egress.ParseServer(text)
	if err == nil {
		err = s.Egress.CheckServer(u, egress.Administrator)
	}
	switch {
	case err != nil:
		return urlNotAllowed(param, err)
	case perUser && egress.IsTunnel(u):
		return api.Invalid("config.auth", "A server behind a tunnel cannot be per_user, because a tunnel carries only "+
			"MCP and the gateway cannot reach the server's OAuth endpoints. Use a vault secret, "+
			"or put the credential in the connector's file.")
	}
	return nil
}

func urlNotAllowed(param string, why error) error {
	return api.Errorf(http.StatusBadRequest, "url_not_allowed", "%s is not allowed: %v.", param, why).About(param)
}
