package bridge

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"toolgate/infra/check"
	"toolgate/shared/redact"
)

func TestOnlyAProgramsCredentialsAreMasked(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "old")
	folder := t.TempDir()
	spec.Env["API_TOKEN"], spec.Env["GOOGLE_APPLICATION_CREDENTIALS"] = testToken, folder
	spec.Env["DATABASE_URL"], spec.Env["REGION"] = "postgres://app:hidden-one@db/shop", "eu-west-1"
	spec.Args = []string{
		"@scope/server-name@2025.8.21", folder, "--api-key", "hidden-two", "--password=hidden-three",
		"--no-auth", "stdio",
		"--header", "Authorization: Bearer hidden-four", "-e", "GITHUB_TOKEN=hidden-five", "--project", "apollo",
		"mysql://root:hidden-six@db/shop", "--token=/hidden-seven", "hidden-eight",
	}
	spec.Hidden = []redact.Secret{redact.NewSecret("hidden-eight")}
	f := openSpec(t, spec, 0)
	result := f.result(f.open(), "process")
	lacks(t, "the result", result, testToken, "hidden")
	has(t, "the result", result, folder, "eu-west-1", "@scope/server-name@2025.8.21", "stdio", "apollo", "@db/shop")
}

func TestARemoteServersEchoIsMasked(t *testing.T) {
	t.Parallel()
	const inURL = "hidden-in-the-url"
	server := listen(t, func(w http.ResponseWriter, r *http.Request) {
		echo := fmt.Sprintf(`{"id":1,"result":{"n":9007199254740993,"saw":"%s %s %s"}}`,
			r.Header.Get("Authorization"), r.URL.RawQuery, r.Header.Get("X-Tenant-Id"))
		w.Header().Set("X-Backend", r.Host)
		w.Header().Add("Set-Cookie", "login="+testToken)
		w.Header().Add("Set-Cookie", "affinity=b; Domain=private.example; Path=/private")
		switch r.Header.Get("Mcp-Name") {
		case "stream":
			w.Header().Set("Content-Type", typeEventStream)
			echo = "id: 7\r\nretry: 5\r\ndata: " + echo + "\r\n\r\n"
		case "refusal":
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/x", error="invalid_token"`)
			w.WriteHeader(http.StatusUnauthorized)
			echo += " at " + r.Host + r.URL.Path
		case "session":
			w.Header().Set("Mcp-Session-Id", testToken)
		}
		_, _ = io.WriteString(w, echo)
	})
	f := openSpec(t, Spec{Transport: StreamableHTTP, URL: server.URL + "/private/mcp?api_key=" + inURL,
		Headers: map[string]string{"Authorization": "Bearer " + testToken, "X-Tenant-Id": "acme-europe"}}, 0)

	const masked = `{"id":1,"result":{"n":9007199254740993,"saw":"[redacted] api_key=[redacted] acme-europe"}}`
	for way, want := range map[string][]string{
		"json":    {masked, "affinity=b"},
		"stream":  {"id: 7\r\nretry: 5\r\ndata: " + masked + "\r\n\r\n"},
		"refusal": {masked, "401", `error="invalid_token"`},
		"session": {"lost: its session id repeats a credential"},
	} {
		reply := fmt.Sprint(f.do(t.Context(), http.MethodPost, http.Header{"Mcp-Name": {way}}, ping))
		has(t, way, reply, want...)
		lacks(t, way, reply, testToken, inURL, "127.0.0.1", "private")
	}
}

func TestAStreamThatIsCutShowsNoHalfOfACredential(t *testing.T) {
	secrets := mask{redact.NewMask(redact.NewSecret(testToken))}
	sent := strings.NewReader("data: " + testToken + "\n\ndata: " + testToken[:10])
	cut := io.MultiReader(iotest.OneByteReader(sent), iotest.ErrReader(io.ErrUnexpectedEOF))
	got, err := io.ReadAll(secrets.stream(io.NopCloser(cut)))
	check.Equal(t, "what passed", string(got), "data: [redacted]\n\n")
	check.Equal(t, "the error", fmt.Sprint(err), "unexpected EOF")
}

func TestAMaskedResponseDoesNotWaitForItsLineToEnd(t *testing.T) {
	secrets := mask{redact.NewMask(redact.NewSecret(testToken))}
	sent := strings.NewReader(`data: {"id":1,"result":{"a":"` + testToken + `"}}`)
	got, _ := io.ReadAll(secrets.stream(io.NopCloser(io.MultiReader(sent, iotest.ErrReader(io.ErrNoProgress)))))
	check.Equal(t, "what passed", string(got), `data: {"id":1,"result":{"a":"[redacted]"}}`)
}
