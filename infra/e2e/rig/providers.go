package rig

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"toolgate/shared/api"
)

// CountedTokens is the size of every prompt that a Model is asked to count.
const CountedTokens = 123

// BedrockModel is the provider's name for a Model behind Bedrock. Elsewhere it is "scripted".
const BedrockModel = "us.anthropic.claude-scripted-v1:0"

// Providers are those that a Model can be behind, but for Responses, which has no stop sequences and no signatures.
var Providers = []string{api.ProviderOpenAI, api.ProviderAnthropic, api.ProviderBedrock}

// Role stands in for the function's role.
var Role = aws.Credentials{AccessKeyID: "AKIDRIGROLE", SecretAccessKey: "the-rigs-secret-key", SessionToken: "the-rigs-session-token"}

// assumeRole gives the process its role as Lambda does.
var assumeRole = sync.OnceFunc(func() {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": Role.AccessKeyID, "AWS_SECRET_ACCESS_KEY": Role.SecretAccessKey, "AWS_SESSION_TOKEN": Role.SessionToken,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}
})

// EachProvider runs a test for each provider. Call Behind in it.
func EachProvider(t *testing.T, test func(t *testing.T, provider string)) {
	t.Helper()
	eachOf(t, Providers, test)
}

// EachProviderAndResponses is EachProvider for a test that holds for openai_responses too.
func EachProviderAndResponses(t *testing.T, test func(t *testing.T, provider string)) {
	t.Helper()
	eachOf(t, append(slices.Clip(Providers), api.ProviderOpenAIResponses), test)
}

func eachOf(t *testing.T, providers []string, test func(t *testing.T, provider string)) {
	t.Helper()
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(t, provider)
		})
	}
}

// Behind puts the rig's Model behind a provider, and returns the rig. Bedrock takes a Restart, which changes the URL.
func (r *Rig) Behind(provider string) *Rig {
	r.T.Helper()
	spec := r.RouteTo(r.Model, provider)
	r.ChangeRoute(ModelName, api.ModelRoutePatch{Provider: &provider, BaseURL: &spec.BaseURL, UpstreamModel: &spec.UpstreamModel})
	return r
}

// RouteTo returns a route, without a name, to a Model behind a provider. For Bedrock it exempts the host and restarts.
func (r *Rig) RouteTo(m *Model, provider string) api.ModelRouteSpec {
	if provider != api.ProviderBedrock {
		return api.ModelRouteSpec{Provider: provider, BaseURL: m.URL, UpstreamModel: "scripted"}
	}
	assumeRole()
	origin := strings.TrimSuffix(m.URL, "/v1")
	if host := strings.TrimPrefix(origin, "https://") + ":443"; !slices.Contains(r.Exempt, host) {
		r.Exempt = append(r.Exempt, host)
		r.Restart()
	}
	return api.ModelRouteSpec{Provider: provider, BaseURL: origin, UpstreamModel: BedrockModel}
}

// ChangeRoute changes the model route of a name.
func (r *Rig) ChangeRoute(name string, change api.ModelRoutePatch) {
	r.T.Helper()
	routes := Must(r.Admin.ModelRoutes(r.T.Context()))(r.T)
	at := slices.IndexFunc(routes, func(route api.ModelRoute) bool { return route.Name == name })
	Must(r.Admin.UpdateModelRoute(r.T.Context(), routes[at].ID, change))(r.T)
}

// A Thought is a block of thinking. A Model takes back only what it signed.
type Thought struct {
	Text     string
	Redacted bool // Its Signature is sent as the encrypted data, and its Text is not sent.
}

// Signature returns what a Model signs the thought with.
func (t Thought) Signature() string {
	sum := sha256.Sum256([]byte(t.Text))
	if t.Redacted {
		return base64.StdEncoding.EncodeToString(append(sum[:], t.Text...))
	}
	return base64.StdEncoding.EncodeToString(sum[:])
}

// Refuse answers with an error as the prompt's provider would, and asks for any retry at once.
// For an overloaded provider the status is 503, which Anthropic gives as 529.
func Refuse(w http.ResponseWriter, p Prompt, status int, message string) {
	body := Object{"error": Object{"message": message}}
	switch {
	case p.Provider == api.ProviderAnthropic:
		if status == http.StatusServiceUnavailable {
			status = 529
		}
		body = Object{"type": "error", "error": Object{"message": message, "type": map[int]string{
			400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
			413: "request_too_large", 429: "rate_limit_error", 500: "api_error", 529: "overloaded_error",
		}[status]}}
	case p.Provider == api.ProviderBedrock:
		body = Object{"message": message}
		w.Header().Set("X-Amzn-Errortype", map[int]string{
			400: "ValidationException", 403: "AccessDeniedException", 404: "ResourceNotFoundException", 408: "ModelTimeoutException",
			424: "ModelErrorException", 429: "ThrottlingException", 500: "InternalServerException", 503: "ServiceUnavailableException",
		}[status])
	case status == http.StatusBadRequest:
		body = Object{"error": Object{"message": message, "code": "malformed_prompt"}}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After-Ms", "1")
	w.WriteHeader(status)
	_, _ = w.Write(body.JSON())
}

func writeJSON(w http.ResponseWriter, body Object) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body.JSON())
}
