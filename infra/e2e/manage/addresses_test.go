package manage_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
)

func askServerAt(r *rig.Rig, url string) *rig.Reply {
	r.T.Helper()
	return r.Chat(rig.Ask("Hello.", rig.Object{"name": "tools", "url": url, "optional": true}))
}

func routeTo(r *rig.Rig, url string) *rig.Reply {
	r.T.Helper()
	return asAdmin(r, "POST /model-routes", string(rig.Object{"name": url, "provider": "openai", "base_url": url}.JSON()))
}

func TestRefusedURLsAreRefusedInChatAndInRoutes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	patch := "PATCH /model-routes/" + addRoute(r, "existing", "", "").ID
	urls := []string{"http://model.example.com/", "file:///etc/hosts"}
	for host := range strings.FieldsSeq(`127.0.0.1 10.0.0.1:8443 169.254.169.254 0.0.0.0 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. １２７。０。０。１
		[::1] [::ffff:a9fe:a9fe] [64:ff9b::a9fe:a9fe] [2002:7f00:1::] [fe80::1%25eth0] [fd00:ec2::254] model.example.com@127.0.0.1 a:` + marker + `@model.example.com`) {
		urls = append(urls, "https://"+host+"/v1?key="+marker)
	}
	for _, url := range urls {
		for _, c := range []struct {
			reply *rig.Reply
			param string
		}{
			{askServerAt(r, url), "mcp_servers[0].url"},
			{routeTo(r, url), "base_url"},
			{asAdmin(r, patch, string(rig.Object{"base_url": url}.JSON())), "base_url"},
		} {
			rig.Equal(t, url, c.reply.Fails(http.StatusBadRequest, "url_not_allowed").Param, c.param)
			rig.Lacks(t, "refusal", c.reply.Body, marker)
		}
	}
	rig.Equal(t, "dialled", r.Net.Dialled(), nil)
	rig.Lacks(t, "rows and logs", r.Storage.Written()+r.Logs(), marker)
}

func TestANameThatResolvesToARefusedAddressIsNotDialled(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const url = "https://inside.example.com/v1"
	r.Net.Point("inside.example.com", "93.184.215.200")
	routeTo(r, url).OK()
	for _, addrs := range []string{"127.0.0.1", "93.184.215.200 10.0.0.1", "::ffff:169.254.169.254", "64:ff9b::a00:1", "fd00:ec2::254"} {
		r.Net.Point("inside.example.com", strings.Fields(addrs)...)
		askServerAt(r, url).Fails(http.StatusBadRequest, "url_not_allowed")
		rig.Contains(t, "message", chat(r, r.App.Secret, url).Fails(http.StatusBadGateway, "model_provider_unreachable").Message, "its host is a")
	}
	askServerAt(r, "https://LocalHost./mcp").Fails(http.StatusBadRequest, "url_not_allowed")
	rig.Equal(t, "dialled", r.Net.Dialled(), nil)
}

func TestAnExemptHostMayBePrivateButNeverLinkLocal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const url = "http://inside.example.com:8080/v1"
	r.Exempt = []string{"inside.example.com:8080"}
	r.Restart()
	routeTo(r, url).OK()
	routeTo(r, "http://inside.example.com:8081/v1").Fails(http.StatusBadRequest, "url_not_allowed")

	r.Net.Point("inside.example.com", "169.254.169.254")
	askServerAt(r, url).Fails(http.StatusBadRequest, "url_not_allowed")
	chat(r, r.App.Secret, url).Fails(http.StatusBadGateway, "model_provider_unreachable")
	r.Net.Point("inside.example.com", "10.0.0.5")
	chat(r, r.App.Secret, url).Fails(http.StatusBadGateway, "model_provider_unreachable")
	rig.Equal(t, "dialled, with two retries", r.Net.Dialled(), []string{"10.0.0.5:8080", "10.0.0.5:8080", "10.0.0.5:8080"})
}

func TestNeitherAServerNorAProviderCanRedirect(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var followed atomic.Int32
	target := r.Net.Serve("target", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Add(1) }))
	for name, status := range map[string]int{"found": http.StatusFound, "temporary": http.StatusTemporaryRedirect, "permanent": http.StatusPermanentRedirect} {
		url := r.Net.Serve(name, http.RedirectHandler(target, status))
		r.Chat(rig.Ask("Hello.", rig.Object{"name": name, "url": url, "authorization_token": marker})).Fails(http.StatusFailedDependency, "mcp_server_unreachable")
		routeTo(r, url).OK()
		chat(r, r.App.Secret, url).Fails(http.StatusBadGateway, "model_provider_error")
	}
	rig.Equal(t, "requests at the target", followed.Load(), 0)
}
