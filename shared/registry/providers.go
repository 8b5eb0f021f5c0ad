package registry

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/egress"
)

// A region begins with letters alone, which keeps out a bucket's host such as bedrock-runtime.s3-us-west-2.amazonaws.com.
const regionPattern = `([a-z]{2,4}(?:-[a-z]+){1,2}-[0-9]{1,2})`

var (
	bedrockHost   = regexp.MustCompile(`^bedrock-runtime(?:-fips)?\.` + regionPattern + `\.(?:amazonaws\.com|amazonaws\.com\.cn|amazonaws\.eu|api\.aws)$`)
	bedrockRegion = regexp.MustCompile(`(?:^|\.)bedrock-runtime(?:-fips)?\.` + regionPattern + `\.`)
)

func ownRegion() string {
	return cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1")
}

// DefaultBaseURL returns a provider's own address.
func DefaultBaseURL(provider string) string {
	switch provider {
	case api.ProviderAnthropic:
		return "https://api.anthropic.com/v1"
	case api.ProviderBedrock:
		return "https://bedrock-runtime." + ownRegion() + ".amazonaws.com"
	}
	return "https://api.openai.com/v1"
}

// Operation returns the path that follows a provider's base URL.
func Operation(provider string) string {
	switch provider {
	case api.ProviderAnthropic:
		return "/messages"
	case api.ProviderBedrock:
		return "/model"
	case api.ProviderOpenAIResponses:
		return responsesPath
	}
	return completionsPath
}

// Endpoint returns the URL that a route's requests go to, or below, in normal form.
func Endpoint(route api.ModelRouteSpec) (*url.URL, error) {
	base, err := egress.Parse(route.BaseURL)
	if err != nil {
		return nil, err
	}
	switch {
	case SpeaksResponses(route.Provider, base):
		return ResponsesEndpoint(base), nil
	case route.Provider == api.ProviderOpenAI:
		return completionsEndpoint(base), nil
	}
	// Anthropic's SDKs take a base URL without the version, and people copy it from there.
	if path := strings.TrimSuffix(base.Path, "/"); route.Provider == api.ProviderAnthropic && !strings.HasSuffix(path, "/v1") && !strings.HasSuffix(path, "/messages") {
		base = base.JoinPath("v1")
	}
	return base.JoinPath(Operation(route.Provider)), nil
}

// BedrockRegion returns the region that an endpoint's host names, or else the gateway's.
func BedrockRegion(endpoint *url.URL) string {
	if found := bedrockRegion.FindStringSubmatch(endpoint.Host); found != nil {
		return found[1]
	}
	return ownRegion()
}

// CheckRoleHost refuses an endpoint that may not be sent the signature of the
// gateway's role. The role is the operator's, and an organisation chooses the endpoint.
func CheckRoleHost(guard *egress.Guard, endpoint *url.URL) error {
	own := bedrockHost.MatchString(endpoint.Host) && endpoint.EscapedPath() == Operation(api.ProviderBedrock) && endpoint.RawQuery == ""
	plain := &url.URL{Scheme: "http", Host: egress.HostPort(endpoint)} // Only an exempt host may use http.
	if own || guard.Check(plain, egress.Administrator) == nil {
		return nil
	}
	return api.Errorf(http.StatusBadRequest, "url_not_allowed",
		"The gateway's role signs requests only to https://bedrock-runtime.REGION.amazonaws.com, or to a host that its operator exempts. Another base_url needs a vault_secret.").About("base_url")
}
