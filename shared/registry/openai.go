package registry

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"toolgate/shared/api"
)

const (
	completionsPath = "/chat/completions"
	responsesPath   = "/responses"

	// Azure's older URLs name a dated version of its API. Those below /openai/v1 refuse one.
	versionParameter = "api-version"
	// deploymentVersion is for a deployment's URL that names no version. It is the last that has a date.
	deploymentVersion = "2025-04-01-preview"
	// firstResponsesVersion is the earliest dated version that has Responses.
	firstResponsesVersion = "2025-03-01"
)

var (
	openAIHost = regexp.MustCompile(`^([a-z]+\.)?api\.openai\.com$`)
	azureHost  = regexp.MustCompile(
		`\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)|api\.cognitive\.microsoft\.(com|us))$`)
	deploymentPath = regexp.MustCompile(`^(.*/openai)/deployments/([^/]+)$`)
	datedVersion   = regexp.MustCompile(`^[0-9]{4}-[0-9]{2}-[0-9]{2}`)
)

// IsOpenAIsOwn reports whether a URL is at one of OpenAI's or Azure's own hosts, which have both of OpenAI's formats.
func IsOpenAIsOwn(u *url.URL) bool {
	return openAIHost.MatchString(u.Host) || azureHost.MatchString(u.Host)
}

// LooksLikeAzure reports whether a URL is Azure's, or has its form, as that of a proxy in front of it does.
func LooksLikeAzure(u *url.URL) bool {
	return azureHost.MatchString(u.Host) || strings.HasSuffix(u.Host, ".azure-api.net") ||
		strings.Contains(u.Path, "/openai/deployments/") || strings.Contains(u.Path, "/openai/v1/") ||
		u.Query().Has(versionParameter)
}

// SpeaksResponses reports whether a route is always asked in Responses: its provider or the end of its URL says so.
func SpeaksResponses(provider string, u *url.URL) bool {
	pasted := strings.HasSuffix(strings.TrimRight(u.Path, "/"), responsesPath)
	return provider == api.ProviderOpenAIResponses || provider == api.ProviderOpenAI && pasted
}

// AzureDeployment returns the deployment that a URL names, or "".
func AzureDeployment(u *url.URL) string {
	if parts := deploymentPath.FindStringSubmatch(withoutOperation(u).Path); parts != nil {
		return parts[2]
	}
	return ""
}

// KeyMayGo reports whether a route's key, whose allowed URLs covers tests, may be sent to an endpoint.
// Azure's api-version chooses no other recipient, so the allowed URLs need not have it.
func KeyMayGo(covers func(*url.URL) bool, endpoint *url.URL) bool {
	return covers(endpoint) || endpoint.RawQuery != "" && covers(withoutVersion(endpoint))
}

func completionsEndpoint(u *url.URL) *url.URL {
	base := withoutOperation(u)
	if azureHost.MatchString(base.Host) {
		base = completeAzureBase(base)
	}
	return withOperation(base, completionsPath)
}

// completeAzureBase mends the forms that people copy from Azure's portal, and that Azure would refuse as they are.
func completeAzureBase(base *url.URL) *url.URL {
	switch {
	case base.Path == "", base.Path == "/openai", base.Path == "/openai/v1":
		return azureV1(base, "/openai")
	case deploymentPath.MatchString(base.Path) && !base.Query().Has(versionParameter):
		versioned := *base
		versioned.RawQuery = strings.TrimPrefix(base.RawQuery+"&"+versionParameter+"="+deploymentVersion, "&")
		return &versioned
	}
	return base
}

// ResponsesEndpoint returns where Responses is, given a base URL or the URL of either of OpenAI's operations.
func ResponsesEndpoint(u *url.URL) *url.URL {
	base := withoutOperation(u)
	version := datedVersion.FindString(base.Query().Get(versionParameter))
	switch deployment := deploymentPath.FindStringSubmatch(base.Path); {
	case deployment != nil: // Azure has Responses only for a whole resource. The body names the deployment.
		base = azureV1(base, deployment[1])
	case base.Path == "/openai" && version >= firstResponsesVersion: // As Azure's portal gives it.
	case azureHost.MatchString(base.Host) && base.Path == "/models":
		base = azureV1(base, "/openai")
	case azureHost.MatchString(base.Host):
		base = completeAzureBase(base)
	}
	return withOperation(base, responsesPath)
}

// azureV1 returns the base of Azure's undated API, below a path that ends in /openai.
func azureV1(u *url.URL, below string) *url.URL {
	base := *u
	base.Path, base.RawPath = below+"/v1", ""
	if datedVersion.MatchString(base.Query().Get(versionParameter)) {
		return withoutVersion(&base)
	}
	return &base
}

func withoutVersion(u *url.URL) *url.URL {
	isVersion := func(pair string) bool { return strings.HasPrefix(pair, versionParameter+"=") }
	plain := *u
	plain.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), isVersion), "&")
	return &plain
}

// withoutOperation returns a URL without the operation on its end, which people paste along with the base.
func withoutOperation(u *url.URL) *url.URL {
	trim := func(path string) string {
		return strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(path, "/"), completionsPath), responsesPath)
	}
	base := *u
	base.Path, base.RawPath = trim(u.Path), trim(u.RawPath)
	return &base
}

func withOperation(base *url.URL, operation string) *url.URL {
	rooted := *base
	rooted.Path = cmp.Or(base.Path, "/") // JoinPath would leave an empty path relative.
	return rooted.JoinPath(operation)
}
