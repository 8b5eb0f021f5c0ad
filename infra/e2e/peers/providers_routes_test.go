package peers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func admin(r *rig.Rig, method, path string, body rig.Object) *rig.Reply {
	r.T.Helper()
	if body == nil {
		return r.Do(method, "/api/v1/model-routes"+path, r.Admin.Key, nil)
	}
	return r.Do(method, "/api/v1/model-routes"+path, r.Admin.Key, body.JSON())
}

func TestARouteNeedsOnlyItsProvider(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.RouteTo(r.Model, converse)
	made := rig.Read[api.ModelRoute](t, admin(r, "POST", "", rig.Object{"name": "m", "provider": claudeAPI}))
	rig.Equal(t, "Anthropic's", made.BaseURL, "https://api.anthropic.com/v1")
	changed := rig.Read[api.ModelRoute](t, admin(r, "PATCH", "/"+made.ID, rig.Object{"provider": converse}))
	rig.Contains(t, "Bedrock's", changed.BaseURL, "https://bedrock-runtime.", ".amazonaws.com")
	rig.Contains(t, "message", admin(r, "POST", "", rig.Object{"name": "n", "provider": claudeAPI, "base_url": r.Model.URL + "/messages"}).
		Fails(http.StatusBadRequest, "invalid_request").Message, "before /messages")
	rig.Equal(t, "addresses dialled", r.Net.Dialled(), nil)
}

func TestAnthropicsBaseURLNeedsNoVersion(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(claudeAPI)
	for _, ending := range []string{"", "/", "/v1/"} {
		r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{BaseURL: new(strings.TrimSuffix(r.Model.URL, "/v1") + ending)})
		r.Chat(rig.Ask("Hello.")).OK()
		rig.Equal(t, "target", r.Model.Last().HTTP.RequestURI, "/v1/messages")
	}
}

func TestAKeyIsSentInItsProvidersHeaderAndNeverQuoted(t *testing.T) {
	t.Parallel()
	const key = "a-key-that-is-long-enough"
	eachClaude(t, func(t *testing.T, r *rig.Rig, name string) {
		r.PutSecret("key", key, strings.TrimSuffix(r.Model.URL, "/v1"))
		r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{VaultSecret: new("key")})
		refuses(r.Model, http.StatusBadRequest, "You sent "+key)
		rig.Lacks(t, "reply and log", r.Chat(rig.Ask("Hello."), "Anthropic-Workspace-Id", "other").Body+r.Logs(), key)
		header := r.Model.Last().HTTP.Header
		rig.Equal(t, "headers", []string{header.Get("Authorization"), header.Get("X-Api-Key"), header.Get("X-Amz-Security-Token"), header.Get("Anthropic-Workspace-Id")},
			[]string{"Bearer " + key, map[string]string{claudeAPI: key}[name], "", ""})
	})
}

func TestTheRoleSignsOnlyForBedrockAndExemptHosts(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(converse)
	for i, base := range []string{"https://bedrock-runtime.eu-west-2.amazonaws.com/", "https://bedrock-runtime-fips.us-gov-west-1.amazonaws.com", "https://bedrock-runtime.us-east-1.api.aws"} {
		admin(r, "POST", "", rig.Object{"name": fmt.Sprint(i), "provider": converse, "base_url": base}).OK()
	}
	for _, base := range []string{
		"https://other.example.com", "https://model.example.com:8443", "https://bedrock-runtime.us-east-1.amazonaws.com.example.com",
		"https://bedrock-runtime.s3-us-west-2.amazonaws.com", "https://bedrock-runtime.s3.amazonaws.com", "https://x.bedrock-runtime.us-east-1.amazonaws.com",
		"https://bedrock.us-east-1.amazonaws.com", "https://bedrock-runtime.us-east-1.amazonaws.com/guardrail", "https://bedrock-runtime.us-east-1.amazonaws.com?a=b",
	} {
		admin(r, "POST", "", rig.Object{"name": "no", "provider": converse, "base_url": base}).Fails(http.StatusBadRequest, "url_not_allowed")
	}
	rig.Equal(t, "addresses dialled", r.Net.Dialled(), nil)

	r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		rig.Refuse(w, p, http.StatusBadRequest, p.HTTP.Header.Get("Authorization")+" "+p.HTTP.Header.Get("X-Amz-Security-Token"))
	})
	reply := r.Chat(rig.Ask("Hello."))
	reply.Fails(http.StatusBadRequest, "model_rejected_request")
	rig.Lacks(t, "reply and log", reply.Body+r.Logs(), rig.Role.SessionToken, rig.Role.AccessKeyID)

	r.Exempt = nil
	r.Restart()
	r.Chat(rig.Ask("Hello.")).Fails(http.StatusBadGateway, "model_provider_unauthorized")
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 1)
}

func TestACallersModelIsOneSegmentOfBedrocksPath(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(converse)
	r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{Name: new("aws/*"), UpstreamModel: new("")})
	const arn = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"
	r.Chat(rig.Ask("Hello.").With(rig.Object{"model": "aws/" + arn})).OK()
	rig.Equal(t, "target", r.Model.Last().HTTP.RequestURI, "/model/"+strings.NewReplacer(":", "%3A", "/", "%2F").Replace(arn)+"/converse")
	for _, model := range []string{"..", "a/../../guardrail", "a?b", "a%2Fb", "a b"} {
		rig.Equal(t, "param", r.Chat(rig.Ask("Hello.").With(rig.Object{"model": "aws/" + model})).Fails(http.StatusBadRequest, "invalid_request").Param, "model")
	}
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 1)
}

func TestFallbacksExistAndEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	add := func(name, fallback string) *rig.Reply {
		return admin(r, "POST", "", rig.Object{"name": name, "provider": openAI, "base_url": r.Model.URL, "fallback": fallback})
	}
	refused := func(reply *rig.Reply, why string) {
		t.Helper()
		rig.Contains(t, "message", reply.Fails(http.StatusBadRequest, "invalid_request").Message, why)
	}
	refused(add("a", "missing"), "has a route")
	refused(add("a", "a"), "lead back")
	refused(add("w/*", "w/small"), "lead back")
	last := "/" + rig.Read[api.ModelRoute](t, add("w/*", "")).ID
	refused(add("a", "w/*"), "name of a model")
	add("a", "w/small").OK()
	add("b", "a").OK()
	refused(admin(r, "PATCH", last, rig.Object{"fallback": "b"}), "lead back")
	add("c", "b").OK()
	refused(add("d", "c"), "limit of 3")
	refused(admin(r, "DELETE", last, nil), `"a" falls back on "w/small"`)
}

func TestTheListOfModelsIsAlsoAnthropics(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	rig.Contains(t, "list", r.Do(http.MethodGet, "/v1/models?limit=20", r.App.Secret, nil).OK().Body,
		`"type":"model"`, `"display_name":"`+rig.ModelName+`"`, `"created_at":"20`, `"has_more":false`, `"last_id":"`+rig.ModelName+`"`)
}
