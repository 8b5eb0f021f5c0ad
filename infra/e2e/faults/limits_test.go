//go:build linux && !race

// Only Linux holds a process to RLIMIT_DATA, and the race detector's own memory would be past it.

package faults_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// memoryCap is what the smallest function has on Lambda.
const memoryCap = 256 << 20

func newCappedFleet(t *testing.T) *fleet {
	t.Parallel()
	f := newFleet(t)
	f.memory = memoryCap
	return f
}

// endless is a text, and then spaces for ever.
func endless(start string) io.Reader { return io.MultiReader(strings.NewReader(start), spaces{}) }

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

// crammed returns a list of nearly as many copies of an element as a body may hold.
func crammed(element string) json.RawMessage {
	return json.RawMessage("[" + strings.Repeat(element+",", rawjson.MaxItems-100) + element + "]")
}

// refused checks a reply, and that its process is still there.
func (f *fleet) refused(what string, req request, got reply, status int, words ...string) {
	f.T.Helper()
	if got.status == 0 {
		p := f.instance(req.to)
		p.kill()
		f.T.Errorf("%s, %s: no reply: %.300s", req.route, what, &p.stderr)
		return
	}
	rig.Equal(f.T, req.route+", "+what+": the status", got.status, status)
	rig.Contains(f.T, req.route+", "+what+": the reply", got.body, words...)
	rig.Equal(f.T, req.route+", "+what+": the reply is short", len(got.body) < 10_000, true)
}

func TestTheMemoryCapIsReal(t *testing.T) {
	f := newCappedFleet(t)
	p := f.instance("glutton")
	rig.Equal(t, "the status", f.stream(request{to: "glutton", route: "POST /"}, io.LimitReader(spaces{}, 2*memoryCap)).status, 0)
	p.kill()
	// The kernel refuses whichever comes first: more heap, or the stack of a new thread.
	if words := p.stderr.String(); !strings.Contains(words, "memory") && !strings.Contains(words, "pthread_create failed") {
		t.Errorf("it did not die of the cap: %.300s", words)
	}
}

func TestEveryDoorRefusesABodyPastALimit(t *testing.T) {
	f := newCappedFleet(t)
	for _, door := range []request{
		{to: "chat", route: "POST /v1/chat/completions"},
		{to: "chat", route: "POST /v1/messages"},
		{to: "chat", route: "POST /v1/messages/count_tokens"},
		{to: "chat", route: "POST /v1/responses"},
		{to: "mcp", route: "POST /mcp"},
		{to: "actions", route: "POST /api/v1/actions"},
		{to: "admin", route: "POST /api/v1/agents"},
		{to: "approvals", route: "POST /api/v1/approvals/apr_1/decision"},
		{to: "approvals", route: "POST /api/v1/callbacks/approvals/token"},
		{to: "sealer", route: "POST /api/v1/evidence/seal"},
	} {
		door.key = f.Admin.Key
		f.refused("a body without end", door, f.stream(door, endless("{")), http.StatusRequestEntityTooLarge, "4 MB")
		for _, c := range []struct{ what, body, words string }{
			{"nesting", strings.Repeat("[", 129) + strings.Repeat("]", 129), "limit of 128"},
			{"nothing but nesting", strings.Repeat("[", web.MaxBodyBytes), "limit of 128"},
			{"two million values", "[" + strings.Repeat("0,", web.MaxBodyBytes/2-2) + "0]", "limit of 400000"},
			{"a long number", `{"n":` + strings.Repeat("9", 401) + "}", "limit of 400"},
			{"nothing but a number", strings.Repeat("9", web.MaxBodyBytes), "limit of 400"},
			{"an exponent", `{"n":1e999999999}`, "limit of 400"},
			{"a repeated name", `{"n":1,"n":2}`, "twice"},
		} {
			door.body = []byte(c.body)
			f.refused(c.what, door, f.send(door), http.StatusBadRequest, c.words)
		}
	}
	slack := request{to: "approvals", route: "POST /api/v1/callbacks/slack/ntf_1"}
	f.refused("a body without end", slack, f.stream(slack, endless("payload=")), http.StatusRequestEntityTooLarge)
}

func TestEveryDialectRefusesServersPastALimit(t *testing.T) {
	f := newCappedFleet(t)
	desk := f.server("desk", false)
	for route, ask := range map[string]func(name, url, token string) (request, entry rig.Object, list string){
		"POST /v1/chat/completions": func(name, url, token string) (rig.Object, rig.Object, string) {
			return rig.Ask("Hi."), rig.Object{"name": name, "url": url, "authorization_token": token}, "mcp_servers"
		},
		"POST /v1/messages": func(name, url, token string) (rig.Object, rig.Object, string) {
			return rig.Ask("Hi.").With(rig.Object{"max_tokens": 10}), rig.Object{"type": "url", "name": name, "url": url, "authorization_token": token}, "mcp_servers"
		},
		"POST /v1/responses": func(name, url, token string) (rig.Object, rig.Object, string) {
			return rig.Object{"input": "Hi."}, rig.Object{"type": "mcp", "server_label": name, "server_url": url, "authorization": token}, "tools"
		},
	} {
		entry := func(name, url, token string) rig.Object {
			_, made, _ := ask(name, url, token)
			return made
		}
		base, _, list := ask("", "", "")
		var eleven []rig.Object
		for i := range 11 {
			eleven = append(eleven, entry(fmt.Sprint("desk", i), desk.URL, "token"))
		}
		long := strings.Repeat("a", 513)
		user := map[bool]rig.Object{false: {"user": long}, true: {"metadata": rig.Object{"user_id": long}}}[route == "POST /v1/messages"]
		for _, c := range []struct {
			what   string
			change rig.Object
			words  []string
		}{
			{"eleven servers", rig.Object{list: eleven}, []string{"10"}},
			{"nothing but servers", rig.Object{list: crammed(`{}`)}, []string{list}},
			{"nothing but numbers for servers", rig.Object{list: crammed(`0`)}, []string{list}},
			{"a long name", rig.Object{list: []rig.Object{entry(long[:129], desk.URL, "token")}}, []string{"128"}},
			{"a long token", rig.Object{list: []rig.Object{entry("desk", desk.URL, strings.Repeat("t", 33<<10))}}, []string{"32"}},
			{"a long URL", rig.Object{list: []rig.Object{entry("desk", desk.URL+strings.Repeat("/a", 2048), "token")}}, []string{"4096"}},
			{"a long end user", user, []string{"512"}},
		} {
			req := request{to: "chat", route: route, key: f.App.Secret, body: base.With(rig.Object{"model": "scripted"}, c.change).JSON()}
			f.refused(c.what, req, f.send(req), http.StatusBadRequest, c.words...)
		}
	}
	rig.Equal(t, "prompts", len(f.Model.Prompts()), 0)
}

func TestListsPastALimitAreRefused(t *testing.T) {
	f := newCappedFleet(t)
	ping := json.RawMessage(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	for _, c := range []struct {
		request
		words string
	}{
		{request{to: "mcp", route: "POST /mcp", body: rig.Must(json.Marshal(slices.Repeat([]json.RawMessage{ping}, 21)))(t)}, "limit of 20"},
		{request{to: "mcp", route: "POST /mcp", body: crammed(`0`)}, "limit of 20"},
		{request{to: "admin", route: "GET /api/v1/tools?limit=1001"}, "1000"},
		{request{to: "admin", route: "POST /api/v1/agents", body: rig.Object{"name": "a", "tools": crammed(`0`)}.JSON()}, "tools"},
		{request{to: "admin", route: "POST /api/v1/agents", body: rig.Object{"name": "a", "tools": crammed(`"a"`)}.JSON()}, "tools"},
		{request{to: "approvals", route: "POST /api/v1/callbacks/approvals/token", body: rig.Object{"approve": crammed(`{}`)}.JSON()}, "approve"},
	} {
		c.key = f.Admin.Key
		f.refused("a long list", c.request, f.send(c.request), http.StatusBadRequest, c.words)
	}
}

func TestAPeerPastALimitIsCutOff(t *testing.T) {
	f := newCappedFleet(t)
	pour := func(w http.ResponseWriter, kind, start string) {
		w.Header().Set("Content-Type", kind)
		_, _ = io.Copy(w, endless(start))
	}
	page := func(w http.ResponseWriter, req rig.Request, tools int, description string) {
		var list []rig.Object
		for i := range tools {
			list = append(list, rig.Object{"name": fmt.Sprintf("get_%s_%d", req.ID, i), "description": description})
		}
		req.Respond(w, string(rig.Object{"tools": list, "nextCursor": string(req.ID)}.JSON()))
	}
	listings := map[string]struct {
		list  func(http.ResponseWriter, rig.Request)
		words string
	}{
		"body":   {func(w http.ResponseWriter, _ rig.Request) { pour(w, "application/json", "{") }, "2 MB"},
		"stream": {func(w http.ResponseWriter, _ rig.Request) { pour(w, "text/event-stream", "data: ") }, "2 MB"},
		"tools":  {func(w http.ResponseWriter, req rig.Request) { page(w, req, 2001, "Get.") }, "2000"},
		"zeros": {func(w http.ResponseWriter, req rig.Request) {
			req.Respond(w, `{"tools":[`+strings.Repeat("0,", 1_000_000)+`0]}`)
		}, "2000"},
		"pages": {func(w http.ResponseWriter, req rig.Request) { page(w, req, 1, "Get.") }, "200"},
		"bytes": {func(w http.ResponseWriter, req rig.Request) { page(w, req, 1, strings.Repeat("a", 1<<20)) }, "16 MB"},
	}
	server := f.peer("server", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req rig.Request
		switch _ = json.NewDecoder(r.Body).Decode(&req); req.Method {
		case "initialize":
			req.Respond(w, `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`)
		case "notifications/initialized":
			w.WriteHeader(http.StatusAccepted)
		case "tools/list":
			listings[r.URL.Path[1:]].list(w, req)
		default:
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	ask := func(more rig.Object, servers ...rig.Object) request {
		return request{to: "chat", route: "POST /v1/chat/completions", key: f.App.Secret, body: rig.Ask("Hi.", servers...).With(rig.Object{"model": "scripted"}, more).JSON()}
	}
	for name, c := range listings {
		req := ask(nil, rig.Object{"name": "desk", "url": server + "/" + name})
		f.refused("a listing's "+name, req, f.send(req), http.StatusFailedDependency, c.words)
	}

	f.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) { pour(w, "application/json", "{") })
	f.refused("an answer without end", ask(nil), f.send(ask(nil)), http.StatusBadGateway, "8 MB")
	f.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) { pour(w, "text/event-stream", "data: ") })
	streamed := ask(rig.Object{"stream": true})
	f.refused("an event without end", streamed, f.send(streamed), http.StatusBadGateway, "8 MB")
	f.Model.Plays(rig.Use(slices.Repeat([]string{"get_weather", "{}"}, 257)...))
	f.refused("257 calls", ask(nil), f.send(ask(nil)), http.StatusBadGateway, "256")
	rig.Equal(t, "actions", len(rig.All[api.Action](f.Rig, "/actions")), 0)
}
