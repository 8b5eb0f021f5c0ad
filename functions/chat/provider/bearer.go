package provider

import (
	"net/http"
	"strings"

	"toolgate/shared/registry"
)

// Authorize adds the route's key to a request in one of OpenAI's formats.
// Azure's deployment URLs read a key only from api-key, and an Entra ID token only as a bearer token.
func (r Route) Authorize(req *http.Request) {
	if r.Key.IsZero() {
		return
	}
	key := r.Key.Reveal()
	req.Header.Set("Authorization", "Bearer "+key)
	if registry.LooksLikeAzure(req.URL) && !isJWT(key) {
		req.Header.Set("Api-Key", key)
	}
}

func isJWT(token string) bool {
	return strings.HasPrefix(token, "eyJ") && strings.Count(token, ".") == 2
}
