package inspect_test

import (
	"net/url"
	"strings"
	"testing"

	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
)

const (
	pemHeader = "-----BEGIN RSA " + "PRIVATE KEY-----"
	pemFooter = "-----END RSA " + "PRIVATE KEY-----"
	pemLine   = "MC4CAQAwBQYDK2VwBCIEIGq7Zx0vT3mKp9Lw2RfYc8NbUe5HsJd1AoXi4VtQ6yEn"
	github    = "gh" + "p_"
)

// spellings returns arguments that hold a text: plainly, and in JSON within JSON.
func spellings(text string) []rawjson.Value {
	plain := `{"query":` + quote(text) + `}`
	return []rawjson.Value{rawjson.Value(plain), rawjson.Value(quote(plain))}
}

func TestPlaceholdersAreNoCredentials(t *testing.T) {
	t.Parallel()
	exes := strings.Repeat("x", 36)
	for _, text := range []string{
		"mongodb://user:password@host/db", "postgresql://username:password@localhost:5432/app",
		"mysql://dbuser:dbpass@db.example.com", "amqp://guest:guest@localhost:5672", "https://myuser:mypassword@proxy:8080",
		"Why does mongodb://user:pass@hostname. fail?", "postgres://ann:YOUR_PASSWORD@db.acme.io",
		"postgres://ann:your-password-here@db.acme.io", "https://ann:YOUR_API_KEY@api.acme.io", "redis://:PASSWORD@acme.io",
		"https://oauth2:<token>@git.acme.io", "https://oauth2:%3Ctoken%3E@git.acme.io", "db://ann:${DB_PASS}@acme.io",
		"db://ann:$DB_PASS_2@acme.io", "db://ann:$db_password@acme.io", "db://ann:%(password)s@acme.io",
		"db://ann:%DB_PASS%@acme.io", "db://ann:{{password}}@acme.io", "db://ann:xxxx@acme.io", "db://ann:...@acme.io",
		"https://x-access-token:" + github + exes + "@github.com/acme/app",

		github + exes, github + strings.ToUpper(exes), github + strings.Repeat("0", 36), github + "a1B2" + exes,
		github + "YourPersonalAccessTokenGoesHere" + exes[:8], "sk-" + "proj-" + exes, "sk-" + "ant-api03-" + exes,
		"sk-" + "ant-api03-your-api-key-goes-here", "gl" + "pat-" + exes[:20], "xo" + "xb-1234567890-" + exes[:24],
		"sk_" + "live_" + exes[:24], "AI" + "zaSy" + exes[:33], "AK" + "IA" + strings.Repeat("X", 16),
		"hooks.slack.com/services/T00000000/B00000000/" + strings.ToUpper(exes[:24]),

		"AK" + "IAIOSFODNN7EXAMPLE", "AK" + "IAI44QH8DHBEXAMPLE", "AS" + "IAIOSFODNN7EXAMPLE",
		"sk_" + "test_4eC39HqLyjWDarjtT1zdp7dc", github + "16C7e42F292c6912E7710c838347Ae178B4a",
		"ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxIn0.SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV_adQssw5c",

		pemHeader, "How does x509.ParsePKCS1PrivateKey read " + pemHeader + " in github.com/acme/app/internal/keys?",
		pemHeader + "\n...\n" + pemFooter, pemHeader + "\n<your key here>\n" + pemFooter,
		pemHeader + "\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC...\n" + pemFooter, pemHeader + "\n" + exes + "\n" + pemFooter,
		pemHeader + "\nUnsupported\nAlgorithms\nEverywhere\n",
	} {
		for _, raw := range spellings(text) {
			equal(t, text, inspect.Arguments(raw).Credentials, nil)
			equal(t, "stored", string(inspect.Conceal(raw)), string(raw))
		}
	}
}

// Such a password is nearly always a manual's. But some people do keep it, so it is not stored.
func TestAPasswordThatMayBeAnExampleStopsNothingAndIsRedacted(t *testing.T) {
	t.Parallel()
	for text, stored := range map[string]string{
		"amqp://guest:guest@mq.acme.io":                    "amqp://guest:[redacted]@mq.acme.io",
		"mongodb+srv://user:password@cluster0.mongodb.net": "mongodb+srv://user:[redacted]@cluster0.mongodb.net",
		"postgres://postgres:postgres@localhost/app":       "postgres://postgres:[redacted]@localhost/app",
		"mysql://root:secret@db":                           "mysql://root:[redacted]@db",
	} {
		equal(t, text, inspect.Arguments(rawjson.String(text)).Credentials, nil)
		equal(t, text, inspect.RedactText(text), stored)
	}
}

func TestWeakCredentialsAndThoseBesidePlaceholdersAreFound(t *testing.T) {
	t.Parallel()
	token, exes := github+filler, strings.Repeat("x", 36)
	for _, c := range []struct{ text, kind, secret string }{
		{"postgres://admin:password@db.acme.io", "url_password", "password"},
		{"postgres://postgres:changeme@10.0.0.7", "url_password", "changeme"},
		{"http://admin:admin@grafana.acme.io", "url_password", ":admin"},
		{"mongodb://user:password1@host/db", "url_password", "password1"},
		{"mongodb://user:hunter2@host/db", "url_password", "hunter2"},
		{"mongodb://user:0000@host/db", "url_password", "0000"},
		{"mongodb://user:your-Tr0ub4dor@host/db", "url_password", "Tr0ub4dor"},
		{"postgres://app:my-database-password-Xk29fj3Lq@db.acme.io", "url_password", "Xk29fj3Lq"},
		{"postgres://app:mysecretpassword_9fK2xQ7pLm@db.acme.io", "url_password", "9fK2xQ7pLm"},
		{"mongodb://user:pass@word1@host/db", "url_password", "word1"},
		{"mongodb://user:$ecret@host/db", "url_password", "ecret"},
		{"mongodb://user:password@host/db,mongodb://ann:hunter2@host/db", "url_password", "hunter2"},
		{github + exes + " " + token, "github_token", filler},
		{token + exes, "github_token", filler},
		{github + exes + filler, "github_token", filler},
		{token + "16C7e42F292c6912E7710c838347Ae178B4a", "github_token", filler},
		{"AK" + "IAIOSFODNN7EXAMPLE " + awsKey, "aws_access_key", awsKey},
		{pemHeader + "\n" + pemLine, "private_key", pemLine},
		{pemHeader + pemLine + "...", "private_key", pemLine},
		{pemHeader + " is how it starts: " + pemHeader + "\n" + pemLine + "\n" + pemFooter, "private_key", pemLine},
		{pemHeader + "\nProc-Type: 4,ENCRYPTED\n\n" + pemLine + "\n...\n" + pemFooter, "private_key", pemLine},
		{url.PathEscape(pemHeader + "\n" + pemLine), "private_key", pemLine},
	} {
		for _, raw := range spellings(c.text) {
			equal(t, c.text, inspect.Arguments(raw).Credentials, []string{c.kind})
			if stored := string(inspect.Conceal(raw)); strings.Contains(stored, c.secret) {
				t.Errorf("%s is stored as %s", c.text, stored)
			}
		}
	}
}

// What is sent to a server is its credential, whatever it looks like.
func TestAnExampleThatIsSentToAServerIsStillMasked(t *testing.T) {
	t.Parallel()
	token := github + strings.Repeat("x", 36)
	found := inspect.HeaderCredentials("X-Account-Id", token)
	if len(found) != 1 || found[0].Reveal() != token {
		t.Errorf("found %d credentials, want the token", len(found))
	}
}
