package registry

import "toolgate/shared/api"

// Connectors returns the catalogue: each kind of integration, live and then as a mock.
func Connectors() []api.Connector {
	catalogue := liveConnectors()
	for i := range catalogue {
		live := &catalogue[i]
		live.Key, live.Mode = live.Kind, api.ModeLive
	}
	for _, live := range catalogue {
		catalogue = append(catalogue, api.Connector{
			Key: api.ModeMock + "." + live.Kind, Kind: live.Kind, Mode: api.ModeMock, Name: live.Name + " (mock)",
			Description: "Fictional " + live.Name + " data, for evaluation. It contacts nothing.",
			Config:      []api.ConfigField{},
		})
	}
	return catalogue
}

func liveConnectors() []api.Connector {
	baseURL := func(description string) api.ConfigField {
		return api.ConfigField{Name: "base_url", Description: description, URL: true}
	}
	return []api.Connector{{
		Kind: api.KindMCP, Name: "MCP",
		Description: "Lists the tools of one MCP server, over streamable HTTP.",
		Credential:  "A bearer token, if the server needs one.",
		Config: []api.ConfigField{
			{Name: "url", Description: "The server's endpoint, or tunnel://NAME/SERVER.", Required: true, URL: true},
			{Name: "tool_prefix", Description: "What its tools' keys begin with. By default the integration's name."},
			{Name: api.ConfigAuth, Description: "per_user, if each caller connects an account of their own with OAuth."},
			{Name: api.ConfigOAuthClient, Description: "With per_user: the vault secret of an OAuth client that you registered."},
			{Name: api.ConfigScopes, Description: "With per_user: the scopes to ask for. By default those that the server names."},
			{Name: api.ConfigDiscoverAs, Description: "With per_user: whose connection discovery uses. Set it to me to take over."},
		},
	}, {
		Kind: api.KindOpenAI, Name: "OpenAI",
		Description: "Reads a project's models and agents, or an organisation's projects, service accounts and API keys.",
		Credential:  "A project key for models and agents, or an admin key for the organisation.",
		Config:      []api.ConfigField{baseURL("By default https://api.openai.com/v1.")},
	}, {
		Kind: api.KindAnthropic, Name: "Anthropic",
		Description: "Reads a workspace's models and agents, or an organisation's workspaces, users, service accounts and API keys.",
		Credential:  "An API key for models and agents, or an admin key for the organisation.",
		Config:      []api.ConfigField{baseURL("By default https://api.anthropic.com.")},
	}, {
		Kind: api.KindEntra, Name: "Microsoft Entra ID",
		Description: "Reads a tenant's agent identities and service principals, with their application roles and delegated scopes.",
		Credential:  "The client secret of an app registration that may read the directory.",
		Config: []api.ConfigField{
			{Name: "tenant_id", Description: "The directory's id, or one of its domains.", Required: true},
			{Name: "client_id", Description: "The app registration's application id.", Required: true},
			{Name: "authority_url", Description: "Where to sign in. By default https://login.microsoftonline.com.", URL: true},
			baseURL("Microsoft Graph's origin. By default that of the authority's cloud."),
		},
	}, {
		Kind: api.KindGitHub, Name: "GitHub",
		Description: "Reads the agent manifest, .cydra/agent.json, of each repository.",
		Credential:  "A personal access token that may read the repositories' contents.",
		Config: []api.ConfigField{
			{Name: "org", Description: "The organisation whose repositories to read. Without it or repositories: all that the token's user can reach."},
			{Name: "repositories", Description: "Only these, as owner/name, separated by commas."},
			baseURL("By default https://api.github.com. For Enterprise Server, https://HOST/api/v3."),
		},
	}}
}
