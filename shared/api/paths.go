package api

import "strings"

// Prefix stands before the Path of every route of the table.
const Prefix = apiRoot + "/v1"

const apiRoot = "/api"

// The paths outside the table. The OpenAPI document describes the table, and the others follow other people's
// specifications.
const (
	OpenAPIPath         = Prefix + "/openapi.json"
	ChatPrefix          = "/v1" // What OpenAI's SDKs take as the path of their base URL.
	ChatCompletionsPath = ChatPrefix + "/chat/completions"
	ChatModelsPath      = ChatPrefix + "/models"
	MCPPath             = "/mcp"
	TunnelPrefix        = "/tunnel" // What connectors call.
	OAuthPrefix         = "/oauth"
	WellKnownPrefix     = "/.well-known"

	// SignInPath starts a person's sign-in to the portal. Its query may have org, provider and next.
	SignInPath = OAuthPrefix + "/sign-in"
)

// SessionCookie holds the token of a browser's session or login. The portal and the identity function share it.
const SessionCookie = "toolgate_session"

// Reserved reports whether a path lies below one of the APIs, of any version, and so is never a page of the portal.
func Reserved(path string) bool {
	return strings.HasPrefix(path, apiRoot+"/") || strings.HasPrefix(path, ChatPrefix+"/")
}
