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
)

// Reserved reports whether a path lies below one of the APIs, of any version, and so is never a page of the portal.
func Reserved(path string) bool {
	return strings.HasPrefix(path, apiRoot+"/") || strings.HasPrefix(path, ChatPrefix+"/")
}
