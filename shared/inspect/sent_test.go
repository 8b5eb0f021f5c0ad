package inspect_test

import (
	"encoding/base64"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/inspect"
	"toolgate/shared/redact"
)

const (
	sentKey  = "Qm7vXk2pZr9TfLw4"
	sentUUID = "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c"
)

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func maskOfHeader(line string) *redact.Mask {
	name, value, _ := strings.Cut(line, ": ")
	return redact.NewMask(inspect.HeaderCredentials(name, value)...)
}

// checkMask takes the texts that must go, and those that must stay, each separated by "|".
func checkMask(t *testing.T, what string, mask *redact.Mask, hidden, kept string) {
	t.Helper()
	bar := func(r rune) bool { return r == '|' }
	for text := range strings.FieldsFuncSeq(hidden, bar) {
		check.Equal(t, what+": "+text, mask.Text(text), redact.Mark)
	}
	for text := range strings.FieldsFuncSeq(kept, bar) {
		check.Equal(t, what, mask.Text(text), text)
	}
}

func TestAHeaderThatIsNamedLikeACredentialIsOne(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(`Authorization X-API-Key apikey CONTEXT7_API_KEY X-Goog-Api-Key DD-API-KEY
		Ocp-Apim-Subscription-Key X-Functions-Key X-Key X-Auth X-Auth-Token PRIVATE-TOKEN X-Vault-Token X-Figma-Token
		X-Grafana-API-Key X-Jira-Authorization X-Atlassian-Jira-Personal-Token X-DB-Password CF-Access-Client-Secret
		X-Hasura-Admin-Secret X-Api-Key-Jira X-Azure-PAT X-Credentials X-Creds X-Authentication X-License-Key
		DIFY_KEY x-consumer-api-key DD-APPLICATION-KEY X-Client-Key x-appkey x-licensekey X-Access-Code
		X-Auth-Header X-PSK`) {
		checkMask(t, name, maskOfHeader(name+": sesame"), "sesame", "")
	}
}

func TestAnOrdinaryHeaderHoldsNoCredential(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(`X-Environment X-Account-Id X-MCP-Toolsets X-MCP-Tools X-MCP-Readonly X-Tenant
		X-Tenant-ID X-Atlassian-Cloud-Id X-Grafana-Org-Id X-Grafana-URL X-DB-Namespace X-DB-Username X-Organisation
		OpenAI-Project X-Goog-User-Project Notion-Version User-Agent Accept-Language X-Request-Id traceparent tenantId
		X-Region CF-Access-Client-Id X-Workspace-Slug X-User-Email x-accountid X-Guardrail-Identifier`) {
		for _, value := range []string{
			"production", "12345678", "pull_requests,secret_protection", sentUUID, "org-" + sentKey,
		} {
			check.Equal(t, name+": "+value, len(inspect.HeaderCredentials(name, value)), 0)
		}
	}
}

func TestAnUnclearHeaderIsJudgedByItsValue(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(`X-Desk X-Project-Key X-Primary-Key X-Session-Id X-Auth-User X-Token-Type`) {
		for _, value := range []string{
			"ENG", "production", "pull_requests", "12345678", "1234567890123456789", "us-east-1", "2025-06-18T12:00:00Z",
			"America/New_York", "gpt-4o-mini-2024-07-18", "AcmeCustomerSupportV2", "getUserByIdAndName", "v1.20.3-beta.1",
			"ana.silva@example.com", "https://wiki.example.com/spaces/ENG", "repos, issues, pull_requests", "Basic plan",
			"user:ana@example.com", "risk-adjusted-returns", "internationalization",
			"en-US,en;q=0.9", `{"depth":3,"view":"detailed"}`,
		} {
			check.Equal(t, name+": "+value, len(inspect.HeaderCredentials(name, value)), 0)
		}
		for _, value := range []string{
			sentKey, sentUUID, "mk/" + sentKey + "+Hs==", "9f86d081884c7d659a2feaa0c55ad015", "Tr0ub4dor", "Winter2026!",
			"opaque-workspace-9f3c2b7ae1d8", "sk-live-abcdefghij", "K7QD-M2XW-PLRT-9ZNA", "xkqzvbnmtrwplkjh",
		} {
			checkMask(t, name, maskOfHeader(name+": "+value), value, "")
		}
	}
}

func TestRandomKeysAreFoundUnderAnUnclearName(t *testing.T) {
	t.Parallel()
	const small, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"
	capitals := strings.ToUpper(small)
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{
		digits + "abcdef", small, small + digits, capitals + "234567", small + capitals, small + capitals + digits,
		small + capitals + digits + "-_", small + capitals + digits + "+/",
	} {
		missed := 0
		for range 500 {
			key := make([]byte, 32)
			for i := range key {
				key[i] = alphabet[random.IntN(len(alphabet))]
			}
			if maskOfHeader("X-Desk: "+string(key)).Text(string(key)) != redact.Mark {
				missed++
				t.Log(string(key))
			}
		}
		check.Equal(t, "keys missed of "+alphabet, missed, 0)
	}
}

func TestTheCredentialWithinAValueIsFound(t *testing.T) {
	t.Parallel()
	githubToken := "ghp_" + strings.Repeat("a1B2", 9)
	for _, c := range []struct{ header, hidden, kept string }{
		{"Authorization: Bearer sesame", "sesame", "Bearer"},
		{"Authorization: Sentry-Bearer sesame", "sesame", "Sentry-Bearer"},
		{"Authorization: Basic " + inBase64("ana@example.com:open sesame"), "open sesame", "ana@example.com|Basic|open"},
		{"Authorization: Basic " + inBase64(sentKey+":X"), sentKey, "X marks it"},
		{"Authorization: Basic " + inBase64("sesame:"), "sesame", ""},
		{`Authorization: Token token="sesame", realm="production"`, "sesame", "production"},
		{"X-Auth: administrator:sesame", "sesame", "administrator"},
		{"X-Password: correct horse battery", "correct horse battery", "correct|horse|battery"},
		{"Cookie: theme=midnight; JSESSIONID=sesame; seen=1", "sesame", "midnight|JSESSIONID|1"},
		{"Cookie: org_id=" + sentUUID, "", sentUUID},
		{"Cookie: user=" + sentKey + "; connect.sid=s%3Asesame", sentKey + "|s:sesame", ""},
		{`X-Bkapi-Authorization: {"app_code":"helpdesk","app_secret":"sesame"}`, "sesame", "helpdesk|app_secret"},
		{`X-Config: {"region":"eu-west-1","db":{"password":"sesame"}}`, "sesame", "eu-west-1"},
		{`X-Config: {"more":["` + sentKey + `"]}`, sentKey, ""},
		{"X-Config: " + inBase64(`{"apiKey":"sesame","env":"production"}`), "sesame", "production"},
		{"X-Database-Url: postgres://reporting:s%40same@db.example.com/orders", "s@same|s%40same", "reporting|orders"},
		{"X-Database-Url: postgres://reporting:p#ss/w0rd@db.example.com/orders", "p#ss/w0rd", "reporting|orders"},
		{"X-Cache-Url: redis://:sesame@cache.example.com", "sesame", "cache.example.com"},
		{"X-Database: reporting:sesame@tcp(db.example.com)/orders", "sesame", "reporting|orders"},
		{"X-Database: host=db.example.com dbname=orders password='open sesame'", "open sesame", "orders"},
		{"X-Database: jdbc:sqlserver://db.example.com;user=reporting;password=sesame", "sesame", "reporting"},
		{"X-Connection-String: Server=db;Database=customers;User Id=reporting;Pwd={a;b c}", "a;b c", "customers|reporting"},
		{"X-Connection-String: Server=db;Password=open sesame, now&then;", "open sesame, now&then", "open"},
		{"X-Callback-Url: https://app.example.com/done?token=sesame&view=detailed", "sesame", "detailed"},
		{"X-Tenant: " + githubToken, githubToken, ""},
		{"X-User: Bearer sesame", "sesame", ""},
		{"X-User: Basic " + inBase64("ana:sesame"), "sesame|" + inBase64("ana:sesame"), "ana"},
		{"X-Workspace-Id: desk-token-9f3c2b7ae1d8", "desk-token-9f3c2b7ae1d8", ""},
		{"X-Use-Auth: true", "", "That is true."},
	} {
		checkMask(t, c.header, maskOfHeader(c.header), c.hidden, c.kept)
	}
}

func TestURLCredentials(t *testing.T) {
	t.Parallel()
	config := inBase64(`{"serviceApiKey":"sesame","model":"standard"}`)
	for _, c := range []struct{ url, hidden, kept string }{
		{"/mcp?exaApiKey=sesame&tools=web_search,web_fetch", "sesame", "web_search"},
		{"/mcp?key=first&key=second", "first|second", ""},
		{"/mcp?state=open;api_key=sesame", "sesame", "open"},
		{"/mcp?token=a+b%2Fc", "a+b/c|a b/c", ""},
		{"/mcp?token=100%sure", "100%sure", ""},
		{"/mcp?code=" + sentKey + "&project_ref=xkqzvbnmtrwplkjhgfds", sentKey, "xkqzvbnmtrwplkjhgfds"},
		{"/mcp?" + sentKey, sentKey, ""},
		{"/mcp?config=" + url.QueryEscape(config), "sesame|" + config, "standard"},
		{"/api/mcp/s/" + sentKey + "/mcp", sentKey, "api|mcp"},
		{"/fc-9f86d081884c7d659a2feaa0c55ad015/v2/mcp", "fc-9f86d081884c7d659a2feaa0c55ad015", "v2"},
		{"/key/" + sentUUID, sentUUID, ""},
		{"/mcp/" + sentUUID, "mcp/" + sentUUID, sentUUID},
		{"/tenants/" + sentUUID + "/mcp", "", "/tenants/" + sentUUID + "/mcp"},
		{"/key-vault-reader/mcp", "", "key-vault-reader"},
		{"/auth/mcp/x/pull_requests/readonly", "", "mcp|pull_requests|readonly"},
	} {
		u, err := url.Parse("https://desk.example.com" + c.url)
		check.Must(t, err)
		checkMask(t, c.url, redact.NewMask(inspect.URLCredentials(u)...), c.hidden, c.kept)
	}
}

func TestANestedValueIsUnescapedOnlyOnce(t *testing.T) {
	search := func(value string) float64 {
		return testing.AllocsPerRun(1, func() { inspect.HeaderCredentials("Cookie", value) })
	}
	nested := strings.Repeat("a=", 20)
	if plain, escaped := search(nested+"b"), search(nested+"%2525252525252525"); escaped > 15*plain {
		t.Errorf("escapes take it from %v allocations to %v", plain, escaped)
	}
}

func TestSteers(t *testing.T) {
	t.Parallel()
	for want, names := range map[bool]string{
		true: `X-Tenant X-Account-Id X-Grafana-URL X-DB-Host X-Goog-User-Project Sudo Impersonate-User X-On-Behalf-Of
			X-Hasura-Role X-HTTP-Method-Override X-Atlassian-Cloud-Id VAULT_ADDR x-tenantid`,
		false: `X-MCP-Toolsets X-MCP-Readonly X-Environment X-Request-Id traceparent User-Agent Accept-Language X-Desk`,
	} {
		for name := range strings.FieldsSeq(names) {
			check.Equal(t, name, inspect.Steers(name, "a"), want)
		}
	}
	check.Equal(t, "a URL under any name", inspect.Steers("X-Desk", "https://other.example.com"), true)

	for want, lines := range map[bool][]string{
		true: {
			"x-dbhost: a", "x-username: a", "x-principal: a", "x-is-admin: 1", "x-real-ip: a", "x-backend: a",
			"x-tenant-code: a", "x-user-permissions: a", "x-jira-base: a",
			"x-gitlab: other.example.com", "x-gitlab: 10.0.0.1:8080/api", "x-caller: ana@example.com",
			"x-desk: https%3A%2F%2Fother", "cookie: theme=dark; tenant=south",
			`x-config: {"jira":{"site":"other"}}`, "x-config: " + inBase64(`{"tenant":"south"}`),
		},
		false: {
			"user-agent: acme/1.2 (+https://example.com)", "x-mcp-tools: repos.list", "x-client-version: 1.2.3.4",
			"accept-language: en-US,en;q=0.9", "cookie: theme=dark", `x-config: {"depth":3}`, "x-desk: v1.2",
			"x-ghost: a", "x-mcp-exclude-tools: a",
		},
	} {
		for _, line := range lines {
			name, value, _ := strings.Cut(line, ": ")
			check.Equal(t, line, inspect.Steers(name, value), want)
		}
	}
}

func FuzzHeaderCredentials(f *testing.F) {
	f.Add(`a=b; c="d e", Basic YTpi {"k":["x://u:p@h/?a=%"]}`)
	f.Fuzz(func(t *testing.T, value string) {
		inspect.HeaderCredentials("X-Desk", value)
		value = strings.TrimSpace(value)
		found := inspect.HeaderCredentials("X-Api-Key", value)
		if value != "" && found[0].Reveal() != value {
			t.Errorf("the value %q is not among its credentials", value)
		}
	})
}
