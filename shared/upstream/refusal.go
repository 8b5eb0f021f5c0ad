package upstream

import (
	"net/http"

	"toolgate/shared/api"
	"toolgate/shared/mcpclient"
)

// Refusal returns the error of a request that cannot go on because of its server's failure.
func (t *Target) Refusal(failure *mcpclient.Failure) error {
	switch failure.Fault {
	case mcpclient.Refused:
		return t.urlRefused(failure)
	case mcpclient.Unauthorized:
		if why := t.located.secretWithheld; why != nil {
			return why
		}
		return api.Errorf(http.StatusFailedDependency, "mcp_server_unauthorized",
			"The MCP server %q refused the credential: %v. %s", t.Name, failure, t.credentialAdvice()).About(t.param())
	default:
		return api.Errorf(http.StatusFailedDependency, "mcp_server_unreachable",
			"The MCP server %q cannot be used: %v.", t.Name, failure).About(t.param())
	}
}

func (t *Target) credentialAdvice() string {
	switch {
	case t.Secret != nil:
		return "Rotate the vault secret."
	case t.param() == "": // The caller has no way to send one.
		return "An administrator must set the server's vault_secret."
	}
	return "Send a valid authorization_token, or a vault_secret."
}
