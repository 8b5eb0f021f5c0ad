package api

import "time"

// SecretSpec stores or rotates a vault secret. With no value, oauth or
// source it can only narrow the binding of a secret that exists.
type SecretSpec struct {
	Value             string        `json:"value,omitzero" maxLength:"16384" writeOnly:"true"`
	OAuth             *OAuthSpec    `json:"oauth,omitzero"`
	Source            *SecretSource `json:"source,omitzero"`
	AllowedURLs       []string      `json:"allowed_urls" minItems:"1" maxItems:"50" nullable:"false" doc:"Where it may be sent: an origin, and optionally whole path segments and an exact query; or tunnel://NAME/SERVER."`
	AllowedPrincipals []string      `json:"allowed_principals,omitzero" maxItems:"1000" doc:"Key ids that may name it, or \"*\". Absent: only model routes use it."`
}

// The ways in which an OAuth client authenticates at a token endpoint.
const (
	ClientSecretBasic = "client_secret_basic"
	ClientSecretPost  = "client_secret_post"
	NoClientSecret    = "none"
)

// OAuthClient gets access tokens by the client-credentials grant. Where an integration's oauth_client names it,
// it is instead the client to which people give consent.
type OAuthClient struct {
	TokenURL   string   `json:"token_url" minLength:"1" maxLength:"2048"`
	ClientID   string   `json:"client_id" minLength:"1" maxLength:"1000"`
	Scopes     []string `json:"scopes,omitempty" maxItems:"100"`
	Resource   string   `json:"resource,omitzero" maxLength:"2048" doc:"The resource indicator of RFC 8707, usually the MCP server's URL."`
	Audience   string   `json:"audience,omitzero" maxLength:"2048"`
	AuthMethod string   `json:"auth_method,omitzero" enum:"client_secret_basic,client_secret_post,none" doc:"By default client_secret_basic. none is for an oauth_client that has no secret."`
}

// OAuthSpec is such a client with its secret, which goes to token_url alone.
type OAuthSpec struct {
	OAuthClient
	ClientSecret string `json:"client_secret,omitzero" maxLength:"16384" writeOnly:"true"`
}

// SecretSource points to a secret that already exists in Secrets Manager.
type SecretSource struct {
	ARN     string `json:"arn" minLength:"1" maxLength:"2048"`
	JSONKey string `json:"json_key,omitzero" maxLength:"200" doc:"The member that holds the token, if the secret is a JSON object."`
}

// Secret describes a vault secret. No route returns its value.
type Secret struct {
	Name              string        `json:"name"`
	OAuth             *OAuthClient  `json:"oauth,omitzero"`
	Source            *SecretSource `json:"source,omitzero"`
	AllowedURLs       []string      `json:"allowed_urls"`
	AllowedPrincipals []string      `json:"allowed_principals"`
	CreatedAt         time.Time     `json:"created_at"`
	UpdatedAt         time.Time     `json:"updated_at"`
	RevokedAt         *time.Time    `json:"revoked_at,omitzero"`
}
