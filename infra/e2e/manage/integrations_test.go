package manage_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestConfigRefusesSecrets(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const spec = `{"kind":"openai","name":"a","mode":"mock"`
	existing := "PATCH /integrations/" + rig.Read[api.Integration](t, asAdmin(r, "POST /integrations", spec+"}")).ID
	token := "ghp_" + "R7kq2Lw9Zx4Vb8Nm1Tc6Yh3Pd5Gs0JfAeUiO"
	cases := map[string]string{
		`{"a":{"b":[1,{"c":{"Client-Secret":"$"}}]}}`:         "config.a.b[1].c.Client-Secret",
		`{"\u0074oken":"$"}`:                                  "config.token",
		`{"a":{"\u0074oken":["$"]}}`:                          "config.a.token",
		`{"headers":[{"name":"X-Api-Key","value":"$"}]}`:      "config.headers[0]",
		`{"base_url":"https://example.com/?api_key=$"}`:       "config.base_url",
		`{"token_url":"https://example.com/?a=1;%73ig=$"}`:    "config.token_url",
		`{"links":["https://example.com/#access_token=$"]}`:   "config.links[0]",
		`{"proxy":"https://someone:$@example.com"}`:           "config.proxy",
		`{"note":"use ` + token + `"}`:                        "config",
		`{"by_caller":{"` + token + `":{"password":"none"}}}`: "config",
	}
	for name := range strings.SplitSeq("secret,password,api_key,token,client_secret,API-KEY,apiKey,Api Key,client.secret,ＴＯＫＥＮ,AccessToken,private_key,Authorization,db_pwd", ",") {
		cases[`{"`+name+`":"$"}`] = "config." + name
	}
	for config, param := range cases {
		config = `"config":` + strings.ReplaceAll(config, "$", marker) + "}"
		for _, reply := range []*rig.Reply{asAdmin(r, "POST /integrations", spec+","+config), asAdmin(r, existing, "{"+config)} {
			rig.Equal(t, config, reply.Fails(http.StatusBadRequest, "secret_in_config").Param, param)
			rig.Lacks(t, "refusal", reply.Body, marker, token)
		}
	}
	reply := asAdmin(r, existing, string(credential(token).JSON()))
	rig.Equal(t, "a secret as the reference", reply.Fails(http.StatusBadRequest, "invalid_request").Param, "credential_ref.path")
	rig.Lacks(t, "refusal, rows and logs", reply.Body+r.Storage.Written()+r.Logs(), marker, token)
}

func TestConfigKeepsWhatIsInnocent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	members := []string{
		`"token_url":"https://example.com/oauth/token?tenant=a#token"`, `"max_tokens":9007199254740993`, `"secret_name":"desk"`,
		`"author":"token"`, `"nested":{"tokenizer":["password"],"key":"region","value":"eu"}`, `"password_policy":null`,
	}
	added := rig.Read[api.Integration](t, asAdmin(r, "POST /integrations", `{"kind":"openai","name":"a","config":{`+strings.Join(members, ",")+`}}`))
	rig.Contains(t, "the integration", asAdmin(r, "GET /integrations/"+added.ID, "").OK().Body, append(members, `"mode":"live"`, `"schedule_minutes":60`)...)
}

func TestAnIntegrationThatCouldNeverRunIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	mcp := func(config string) string { return `"kind":"mcp","config":{` + config + `}` }
	for _, c := range []struct{ fields, code, param string }{
		{`"kind":"gitlab"`, "invalid_request", "kind"},
		{`"kind":"mcp"`, "invalid_request", "config.url"},
		{`"kind":"github","config":[]`, "invalid_request", "config"},
		{`"kind":"github","schedule_minutes":-1`, "invalid_request", "schedule_minutes"},
		{`"kind":"github","credential_ref":{"provider":"aws_secrets_manager","path":"a/b"}`, "invalid_request", "credential_ref.path"},
		{`"kind":"entra_id","config":{"tenant_id":"a"}`, "invalid_request", "config.client_id"},
		{mcp(`"url":5`), "invalid_request", "config.url"},
		{mcp(`"url":"http://desk.example.com/mcp"`), "url_not_allowed", "config.url"},
		{mcp(`"url":"` + deskURL + `","tool_prefix":"desk.*"`), "invalid_request", "config.tool_prefix"},
		{mcp(`"url":"` + deskURL + `","note":"` + strings.Repeat("a ", 9000) + `"`), "invalid_request", "config"},
	} {
		rig.Equal(t, "param", asAdmin(r, "POST /integrations", `{"name":"a",`+c.fields+`}`).Fails(http.StatusBadRequest, c.code).Param, c.param)
	}
	rig.Equal(t, "integrations", rig.All[api.Integration](r, "/integrations"), nil)
}

func TestACredentialReferenceIsRevokedAndRotated(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Tokens: []string{marker + "-old", marker + "-new"}}, rig.Helpdesk()...)
	r.PutSecret("old", marker+"-old", desk.URL)
	r.PutSecret("new", marker+"-new", desk.URL)
	id := r.Integrate(desk, credential("old"))
	path, writer := "/integrations/"+id, r.NewKey(api.KeySpec{Name: "writer", Permissions: []api.Permission{api.InventoryWrite}})
	r.Discover(id)
	sent := len(desk.Requests())

	asAdmin(r, "POST "+path+"/revoke", "").OK()
	rig.Equal(t, "revoked after another change", patch[api.Integration](r, path, rig.Object{"schedule_minutes": 1}).CredentialRevokedAt != nil, true)
	call(r, writer.Secret, "PATCH "+path, string(credential("old").JSON())).Fails(http.StatusForbidden, "permission_denied")
	run := r.Run(id, api.RunRequest{})
	if run.Status != api.RunFailed {
		t.Fatalf("the run is %s", run.Status)
	}
	rig.Contains(t, "error", *run.Error, "revoked")
	rig.Equal(t, "requests", len(desk.Requests()), sent)

	rotated := rig.Read[api.Integration](t, call(r, writer.Secret, "PATCH "+path, string(credential("new").JSON())))
	rig.Equal(t, "revoked after rotation", rotated.CredentialRevokedAt, nil)
	r.Discover(id)
	for _, request := range desk.Requests()[sent:] {
		rig.Equal(t, "token", request.HTTP.Header.Get("Authorization"), "Bearer "+marker+"-new")
	}
	rig.Lacks(t, "rows and logs", r.Storage.Written()+r.Logs(), marker)
}

func TestOnlyAnExplicitPrefixChangesToolKeys(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk, id := addDesk(r)
	asAdmin(r, "PATCH /integrations/"+id, `{"reason":"Nothing."}`).Fails(http.StatusBadRequest, "invalid_request")
	for _, c := range []struct {
		change rig.Object
		want   string
	}{
		{rig.Object{"name": "Support"}, "desk"},
		{rig.Object{"config": rig.Object{"url": desk.URL}}, "desk"},
		{rig.Object{"config": rig.Object{"url": desk.URL, "tool_prefix": "care"}}, "care"},
	} {
		patch[api.Integration](r, "/integrations/"+id, c.change)
		r.Discover(id)
		rig.Equal(t, "keys", toolKeys(r, "q", "get_", "present", "true"), []string{c.want + ".get_ticket"})
	}
}
