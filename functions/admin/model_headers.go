package admin

import (
	"maps"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/redact"
)

// Limits on a route's headers, which are read with every chat request.
const (
	maxRouteHeaders     = 20
	maxHeaderNameBytes  = 100
	maxHeaderValueBytes = 1000
)

// providerHeaders are set for a provider by the gateway, besides those of any request.
var providerHeaders = []string{"anthropic-version", "x-amz-date", "x-amz-content-sha256"}

// checkRouteHeaders refuses headers that cannot be sent, and credentials: a route is shown and logged as it is.
func checkRouteHeaders(headers map[string]string) error {
	if len(headers) > maxRouteHeaders {
		return api.Invalid("headers", "headers has more than the limit of %d.", maxRouteHeaders)
	}
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value, lower := headers[name], strings.ToLower(name)
		if err := mcpclient.CheckHeader(name, redact.NewSecret(value)); err != nil {
			return api.Invalid("headers", "In headers, %v.", err)
		}
		switch {
		case len(name) > maxHeaderNameBytes || len(value) > maxHeaderValueBytes:
			return api.Invalid("headers", "A header's name can have %d bytes, and its value %d.",
				maxHeaderNameBytes, maxHeaderValueBytes)
		case seen[lower]:
			return api.Invalid("headers", "headers has %s twice. Letter case does not tell names apart.", name)
		case slices.Contains(providerHeaders, lower):
			return api.Invalid("headers", "The gateway sets %s itself. Remove it from headers.", name)
		case len(inspect.HeaderCredentials(name, value)) > 0 || redact.SecretName(name):
			return api.Invalid("headers", "%s looks like a credential, and a route's headers are not secret. "+
				"Store the provider's key in the vault, and name it in vault_secret.", name)
		}
		seen[lower] = true
	}
	return nil
}
