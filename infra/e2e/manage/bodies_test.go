package manage_test

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestBodiesAsEditorsAndShellsWriteThem(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const body = "{\r\n\t\"name\": \"Zoë 😀\",\r\n\t\"permissions\": [\"chat:invoke\"]\r\n}\r\n"
	for contentType, e := range map[string]encoding.Encoding{
		"application/x-www-form-urlencoded": unicode.UTF8,
		"application/json; charset=utf-8":   unicode.UTF8BOM,
		"text/plain":                        unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"":                                  unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		encoded := rig.Must(e.NewEncoder().Bytes([]byte(body)))(t)
		reply := r.Do(http.MethodPost, "/api/v1/keys", r.Admin.Key, encoded, "Content-Type", contentType, "Accept", "text/html")
		rig.Equal(t, "name", rig.Read[api.Key](t, reply).Name, "Zoë 😀")
	}
}

func TestAFieldAtFaultIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	before := r.Storage.Written()
	key := func(more string) string { return `{"name":"a","permissions":["chat:invoke"],` + more + `}` }
	route := func(more string) string { return `{"name":"a","provider":"openai",` + more + `}` }
	for _, c := range []struct{ request, body, param string }{
		{"POST /keys", `{"name":"a"}`, "permissions"},
		{"POST /keys", `{"name":"","permissions":["chat:invoke"]}`, "name"},
		{"POST /keys", `{"name":null,"permissions":["chat:invoke"]}`, "name"},
		{"POST /keys", `{"name":"a","permissions":[]}`, "permissions"},
		{"POST /keys", `{"name":"a","permissions":null}`, "permissions"},
		{"POST /keys", `{"name":"a","permissions":["root"]}`, "permissions"},
		{"POST /keys", `{"name":"a","permissions":[{},{}]}`, "permissions"},
		{"POST /keys", key(`"model":["a"]`), "model"},
		{"POST /keys", key(`"Models":["a"]`), "Models"},
		{"POST /keys", key(`"models":"a"`), "models"},
		{"POST /keys", key(`"models":["*-mini"]`), "models"},
		{"POST /keys", key(`"tools":[""]`), "tools"},
		{"POST /keys", key(`"expires_at":"2001-01-01T00:00:00Z"`), "expires_at"},
		{"POST /keys", key(`"expires_at":"2999-01-01"`), "expires_at"},
		{"POST /keys", key(`"expires_at":"2999-01-01T1:00:00Z"`), "expires_at"},
		{"PUT /vault/secrets/a", `{"value":"x","allowed_urls":[]}`, "allowed_urls"},
		{"PUT /vault/secrets/a", `{"source":{},"allowed_urls":["` + deskURL + `"]}`, "source.arn"},
		{"PUT /vault/secrets/a%2Fb", `{"value":"x","allowed_urls":["` + deskURL + `"]}`, "name"},
		{"POST /model-routes", `{"name":"a","provider":"other"}`, "provider"},
		{"POST /model-routes", route(`"upstream_model":"b*"`), "upstream_model"},
		{"POST /model-routes", `{"name":"a","provider":"anthropic","base_url":"https://example.com/v1/messages"}`, "base_url"},
		{"PATCH /settings", `{"max_rounds":0}`, "max_rounds"},
		{"PATCH /settings", `{"max_rounds":201}`, "max_rounds"},
		{"PATCH /settings", `{"max_rounds":"5"}`, "max_rounds"},
		{"PATCH /settings", `{"max_rounds":1.5}`, "max_rounds"},
		{"PATCH /settings", `{"max_rounds":5.0}`, "max_rounds"},
		{"PATCH /settings", `{"max_rounds":1e400}`, "max_rounds"},
		{"PATCH /settings", `{"Allow_Unregistered_Servers":false}`, "Allow_Unregistered_Servers"},
		{"PATCH /settings", `null`, ""},
		{"PATCH /settings", ``, ""},
	} {
		reply := asAdmin(r, c.request, c.body)
		if reply.Status != http.StatusBadRequest || reply.Error.Code != "invalid_request" || reply.Error.Param != c.param || strings.Contains(reply.Body, "Go ") {
			t.Errorf("%+v: got %d %s", c, reply.Status, reply.Body)
		}
	}
	rig.Equal(t, "writes", r.Storage.Written(), before)
}

func TestEveryFailureHasTheEnvelope(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, c := range []struct {
		key, request, body string
		status             int
		kind, code         string
	}{
		{"", "POST /keys", "{", 401, "authentication_error", "missing_api_key"},
		{r.App.Secret, "POST /keys", "{", 403, "permission_error", "permission_denied"},
		{r.Admin.Key, "POST /keys", "{", 400, "invalid_request_error", "invalid_json"},
		{r.Admin.Key, "POST /keys", "[]", 400, "invalid_request_error", "invalid_request"},
		{r.Admin.Key, "POST /keys", strings.Repeat("[", 129), 400, "invalid_request_error", "invalid_json"},
		{r.Admin.Key, "PUT /keys", "", 405, "invalid_request_error", "method_not_allowed"},
		{r.Admin.Key, "GET /nothing", "", 404, "not_found_error", "not_found"},
		{r.Admin.Key, "GET /vault/secrets/%ff", "", 404, "not_found_error", "not_found"},
		{r.Admin.Key, "GET /keys/" + strings.Repeat("k", 2000), "", 404, "not_found_error", "not_found"},
	} {
		reply := call(r, c.key, c.request, c.body)
		failure := reply.Fails(c.status, c.code)
		rig.Equal(t, c.code, []string{failure.Type, failure.RequestID, reply.Header.Get("Content-Type")}, []string{c.kind, reply.Header.Get("X-Request-Id"), "application/json"})
		rig.Contains(t, c.code, reply.Body, `{"error":{`, `"message":"`, `"param":`)
	}
	r.Storage.Around(failing("get"))
	rig.Lacks(t, "message", asAdmin(r, "GET /keys", "").Fails(http.StatusInternalServerError, "internal_error").Message, "out of order")
}
