package deploy_test

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func chatCallsBedrockAsItsRole(t *testing.T, s site) {
	models := map[string]string{
		"nova": "amazon.nova-pro-v1:0",
		"own":  "arn:aws:bedrock:us-east-1:123456789012:provisioned-model/a1b2c3d4e5f6",
	}
	s.parameters = []string{"ExemptHosts", "127.0.0.1:*"}
	d := s.deploy(t)
	actions := map[string]string{"converse": "InvokeModel", "converse-stream": "InvokeModelWithResponseStream", "count-tokens": "CountTokens"}
	bedrock := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resource := strings.TrimPrefix(path.Dir(r.URL.Path), "/model/")
		if !strings.HasPrefix(resource, "arn:") {
			resource = "arn:aws:bedrock:us-east-1::foundation-model/" + resource
		}
		d.lambda.check("Chat", attempt{action: "bedrock:" + actions[path.Base(r.URL.Path)], resource: resource})
		d.Model.ServeHTTP(w, r) // It checks the signature.
	}))

	d.Model.Plays(rig.Say{Text: "From Bedrock."})
	for name, model := range models {
		route := api.ModelRouteSpec{Name: name, Provider: api.ProviderBedrock, BaseURL: bedrock.URL, UpstreamModel: model}
		rig.Must(d.Admin.CreateModelRoute(t.Context(), route))(t)
		for _, stream := range []bool{false, true} {
			reply := d.Chat(rig.Ask("Hello.").With(rig.Object{"model": name, "stream": stream})).OK()
			rig.Equal(t, "the reply of "+name, reply.Content, "From Bedrock.")
		}
	}
	ask := rig.Ask("Hello.").With(rig.Object{"model": "nova"})
	rig.Contains(t, "the count", d.Do(http.MethodPost, "/v1/messages/count_tokens", d.App.Secret, ask.JSON()).OK().Body, `"input_tokens":`)
	d.logs(rig.Role.SecretAccessKey, rig.Role.SessionToken)
}
