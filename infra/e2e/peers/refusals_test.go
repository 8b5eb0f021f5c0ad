package peers_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

type handler = func(http.ResponseWriter, rig.Request)

// replies answers with a status, a body in which $ID stands for the request's id, and pairs of headers.
func replies(code int, body string, headers ...string) handler {
	return func(w http.ResponseWriter, req rig.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "$ID", string(req.ID)))
	}
}

func challenges(code int, challenge string) handler {
	return replies(code, "", "WWW-Authenticate", challenge)
}

func rpcError(status, code int, message string) handler {
	return replies(status, fmt.Sprintf(`{"jsonrpc":"2.0","id":$ID,"error":{"code":%d,"message":%q}}`, code, message))
}

// byMethod has a server answer some methods otherwise. The method "*" stands for all others.
func byMethod(s *rig.Server, handlers map[string]handler) {
	s.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		serve := handlers[req.Method]
		if serve == nil {
			serve = handlers["*"]
		}
		if serve != nil {
			serve(w, req)
		}
		return serve != nil
	})
}

// approve registers and approves a server, and returns a key for /mcp.
func approve(r *rig.Rig, s *rig.Server) string {
	r.T.Helper()
	r.Discover(r.Integrate(s))
	r.PatchServer(s.Name, rig.Object{"trust_state": api.TrustApproved})
	return r.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret
}

func discoveryError(r *rig.Rig, integration string) string {
	r.T.Helper()
	run := r.Run(integration, api.RunRequest{})
	if run.Error == nil {
		r.T.Fatalf("the run is %s", run.Status)
	}
	return *run.Error
}

// servers hands out servers under new names, so that the cases of a table can share a gateway.
type servers struct {
	*rig.Rig
	n int
}

func (s *servers) next(options rig.ServerOptions) *rig.Server {
	s.n++
	return s.NewServer(fmt.Sprint("desk", s.n), options, rig.Helpdesk()...)
}

var asDesk = rig.Object{"name": "desk"}

func TestOddServersAreUsedInChatAndDiscovery(t *testing.T) {
	t.Parallel()
	const listing = `{"jsonrpc":"2.0","id":$ID,"result":{"tools":[{"name":"get_ticket"}]%s}%s}`
	lists := func(inResult, beside string) map[string]handler {
		return map[string]handler{list: replies(200, fmt.Sprintf(listing, inResult, beside))}
	}
	only := func(revision string, refuse handler) map[string]handler {
		return map[string]handler{initialize: func(w http.ResponseWriter, req rig.Request) {
			if !strings.Contains(req.Body, revision) {
				refuse(w, req)
				return
			}
			req.Respond(w, `{"protocolVersion":"`+revision+`","capabilities":{"tools":{}}}`)
		}}
	}
	unended := func(ending string) map[string]handler {
		return map[string]handler{list: func(w http.ResponseWriter, req rig.Request) {
			replies(200, "data: "+fmt.Sprintf(listing, "", "")+ending, "Content-Type", eventStream)(w, req)
			_ = http.NewResponseController(w).Flush()
			hang(w, req)
		}}
	}
	r := &servers{Rig: rig.New(t)}
	r.Model.Plays(rig.Use(getTicket, ticket))
	for name, handlers := range map[string]map[string]handler{
		"401 for the probe":        {discover: challenges(401, `Bearer error="invalid_token"`)},
		"403 for the probe":        {discover: status(403)},
		"a redirect for the probe": {discover: replies(307, "", "Location", "/login")},
		"no session for the probe": {discover: replies(404, "Invalid session ID")},
		"a session for the probe":  {discover: replies(400, "", "Mcp-Session-Id", "stray")},
		"-32601 for the probe":     {discover: rpcError(200, -32601, "Method not found")},
		"400 for initialized":      {initialized: status(400)},
		"500 for initialized":      {initialized: status(500)},
		"204 for initialized":      {initialized: status(204)},
		"names older revisions": only("2025-03-26",
			replies(400, "Unsupported protocol version (supported versions: 2025-03-26, 2024-11-05)")),
		"names no revision": only("2024-11-05", rpcError(200, -32602, "Unsupported protocol version")),
		"has tools that it does not declare": {
			initialize: replies(200, `{"id":$ID,"result":{"protocolVersion":"2025-06-18","capabilities":{}}}`),
		},
		"a null cursor":            lists(`,"nextCursor":null`, ""),
		"an empty cursor":          lists(`,"nextCursor":""`, ""),
		"a cursor that it ignores": lists(`,"nextCursor":"1"`, ""),
		"a null error":             lists("", `,"error":null`),
		"an empty error":           lists("", `,"error":""`),
		"no blank line":            unended("\n"),
		"no end of line":           unended(""),
	} {
		t.Log(name)
		desk := r.next(rig.ServerOptions{})
		if handlers[discover] == nil {
			handlers[discover] = status(400)
		}
		byMethod(desk, handlers)
		rig.Equal(t, name, r.Chat(ask(desk, asDesk)).OK().Outcomes(), []string{"get_ticket ok"})
		r.Discover(r.Integrate(desk))
		rig.Equal(t, name+": in the inventory", r.Tool(desk.Name+".get_ticket").Name, "get_ticket")
	}
}

func TestAServerWithoutToolsIsNoFailure(t *testing.T) {
	t.Parallel()
	const capabilities = `"capabilities":{"resources":{},"prompts":{}}`
	r := &servers{Rig: rig.New(t)}
	for name, answer := range map[string]handler{
		"method not found": rpcError(200, -32601, "Method not found"),
		"404":              rpcError(404, -32601, "Method not found"),
		"in its own words": rpcError(200, -32000, "Unknown method: tools/list"),
		"501":              status(501),
		"an empty result":  replies(200, `{"id":$ID,"result":{}}`),
		"null":             replies(200, `{"id":$ID,"result":{"tools":null}}`),
	} {
		for method, result := range map[string]string{
			initialize: `"protocolVersion":"2025-06-18"`, discover: `"supportedVersions":["` + modern + `"]`,
		} {
			library := r.next(rig.ServerOptions{})
			byMethod(library, map[string]handler{
				method: replies(200, `{"id":$ID,"result":{`+result+`,`+capabilities+`}}`),
				list:   answer, initialized: status(202), "*": status(400),
			})
			what := name + " after " + method
			rig.Equal(t, what+": found", r.Discover(r.Integrate(library)).Counters,
				api.Counters{ServersAdded: 1, ContentAdded: 1})
			rig.Equal(t, what+": warnings", r.Chat(ask(library)).OK().Warnings, nil)
			rig.Equal(t, what+": tools", r.Model.Last().ToolNames(), nil)
		}
	}

	// Taking these for empty lists would mark the inventory's tools as gone.
	declared, undeclared := r.next(rig.ServerOptions{}), r.next(rig.ServerOptions{})
	declared.On(list, rpcError(200, -32601, "Method not found"))
	rig.Contains(t, "tools are declared", discoveryError(r.Rig, r.Integrate(declared)), "-32601")
	byMethod(undeclared, map[string]handler{
		initialize: replies(200, `{"id":$ID,"result":{"protocolVersion":"2025-06-18",`+capabilities+`}}`),
		list:       status(503),
	})
	rig.Contains(t, "an outage", discoveryError(r.Rig, r.Integrate(undeclared)), "503")
}

func TestAnUnusableServerIsToldWhatToChange(t *testing.T) {
	t.Parallel()
	const page = "<!DOCTYPE html><title>Marker</title>"
	announces := func(w http.ResponseWriter, req rig.Request) {
		replies(200, "event: endpoint\ndata: /messages?session=Marker\n\n", "Content-Type", eventStream)(w, req)
		_ = http.NewResponseController(w).Flush()
		hang(w, req)
	}
	always := func(h handler) map[string]handler { return map[string]handler{"*": h} }
	redirects := func(code int, to string) map[string]handler { return always(replies(code, "", "Location", to)) }
	const oauth = `Bearer realm="a, b", scope="desk:read", resource_metadata="https://login.example.com/Marker"`

	r := rig.New(t)
	r.Model.Plays(rig.Use(getTicket, ticket))
	desk := r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	login := r.NewServer("login", rig.ServerOptions{})
	key := approve(r, desk)
	integration := r.Registered("desk").IntegrationID
	for name, c := range map[string]struct {
		handlers map[string]handler
		says     []string
	}{
		"a slash":          {redirects(307, "/mcp/?key=Marker#Marker"), []string{desk.URL + `/"`}},
		"behind a proxy":   {redirects(308, "http://desk.example.com/mcp/"), []string{desk.URL + `/"`}},
		"a sign-in page":   {redirects(302, "https://a:Marker@login.example.com/in"), []string{`com/in"`, "sign-in"}},
		"HTTP+SSE":         {map[string]handler{"GET": announces, "*": status(405)}, []string{"HTTP+SSE", "/mcp"}},
		"HTTP+SSE at POST": {always(announces), []string{"HTTP+SSE"}},
		"a web page":       {always(replies(200, page)), []string{"web page", "check that the URL"}},
		"a wrong path":     {always(replies(404, page)), []string{"HTTP 404", "check that the URL"}},
		"another API":      {always(replies(200, `{"ok":true}`)), []string{"not an MCP response", "check that the URL"}},
		"a firewall":       {always(replies(403, page)), []string{"HTTP 403", "firewall"}},
		"a check of Host":  {always(replies(421, "Invalid Host header")), []string{"hosts that the server allows"}},
		"a 403 that tells": {always(rpcError(403, -32000, "Invalid Host: desk")), []string{"Invalid Host: desk"}},
		"a rate limit":     {always(replies(429, "", "Retry-After", "90")), []string{"HTTP 429", "1m30s"}},
		"a later revision": {
			map[string]handler{
				discover: replies(400,
					`{"id":$ID,"error":{"code":-32022,"message":"No.","data":{"supported":["2031-01-01"]}}}`),
				"*": rpcError(404, -32601, "Method not found"),
			},
			[]string{"2031-01-01", modern},
		},
		"OAuth": {
			always(challenges(401, oauth)),
			[]string{"no credential", `OAuth with the scope "desk:read"`, "oauth.token_url"},
		},
		"OAuth behind API Gateway": {
			always(replies(401, "", "X-Amzn-Remapped-WWW-Authenticate", oauth)), []string{"wants OAuth"},
		},
		"OAuth in the modern revision alone": {
			map[string]handler{discover: challenges(401, oauth), "*": rpcError(400, -32601, "Method not found")},
			[]string{"wants OAuth"},
		},
		"Basic": {always(challenges(401, `Basic realm="bearer"`)), []string{"HTTP Basic"}},
	} {
		byMethod(desk, c.handlers)
		refusal := r.Chat(ask(desk))
		rig.Equal(t, name+": status", refusal.Status, http.StatusFailedDependency)
		for door, message := range map[string]string{
			"chat":      refusal.Error.Message,
			"/mcp":      r.CallMCP(key, getTicket, ticket).Text(),
			"discovery": discoveryError(r, integration),
		} {
			rig.Contains(t, name+", "+door, message, c.says...)
			rig.Lacks(t, name+", "+door, message, "Marker")
		}
	}
	rig.Equal(t, "requests to where the server pointed", login.Methods(), nil)

	byMethod(desk, always(challenges(401, oauth)))
	rig.Contains(t, "chat's fields", r.Chat(ask(desk)).Fails(424, "mcp_server_unauthorized").Message,
		"authorization_token", "vault_secret")
	rig.Contains(t, "/mcp's field", r.CallMCP(key, getTicket, ticket).Text(), "must set the server's vault_secret")
	rig.Contains(t, "discovery's field", discoveryError(r, integration), "credential_ref", "oauth.client_secret")
}

func TestAChallengeIsMaskedAndBounded(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	long := strings.Repeat("x", 5000)
	for _, answer := range []handler{
		challenges(401, fmt.Sprintf(`Bearer error=%q, scope="%[1]s %s", error_description="%[1]s %s"`, token, long)),
		challenges(403, `Bearer error="insufficient_scope", scope="`+token[:4]+`\`+token[4:]+`"`),
		replies(401, `{"error":"invalid_token","error_description":"`+long[:190]+token+`"}`),
		replies(307, "", "Location", "/"+token+"/"+long),
	} {
		byMethod(desk, map[string]handler{"*": answer})
		message := r.Chat(ask(desk, rig.Object{"authorization_token": token})).Error.Message
		rig.Contains(t, "message", message, "[redacted]")
		rig.Lacks(t, "message", message, token[:8], long[:250])
	}
}

func TestAMissingScopeFailsOnlyItsTool(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Plays(rig.Use(closeTicket, ticket, getTicket, ticket))
	desk := r.NewServer("desk", stateful, rig.Helpdesk()...)
	key := approve(r, desk)
	r.Chat(ask(desk, unasked)).OK()
	for name, answer := range map[string]handler{
		"in the header": challenges(403, `Bearer error="insufficient_scope", scope="tickets:write"`),
		"unquoted":      challenges(403, `Basic realm="x", Bearer scope=tickets:write,error=insufficient_scope`),
		"with a 401":    challenges(401, `Bearer error="insufficient_scope", scope="tickets:write"`),
		"in the body":   replies(403, `{"error":"insufficient_scope","error_description":"Needs tickets:write"}`),
	} {
		desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
			if req.Params.Name == "close_ticket" {
				answer(w, req)
			}
			return req.Params.Name == "close_ticket"
		})
		requests := during(desk, func() {
			outcomes := r.Chat(ask(desk, unasked)).OK().Outcomes()
			rig.Equal(t, name, outcomes, []string{"close_ticket error", "get_ticket ok"})
		})
		rig.Equal(t, name+": requests", requests, []string{initialize, initialized, call, call})
		for _, text := range []string{r.Model.Last().Results()[0], r.CallMCP(key, closeTicket, ticket).Text()} {
			rig.Contains(t, name, text, "insufficient_scope", `"close_ticket"`, "tickets:write")
		}
	}
}

func TestAnErrorInAnotherFormIsStillTheAnswer(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	for body, want := range map[string]string{
		`{"id":$ID,"error":"No such queue."}`:                          "error",
		`{"id":$ID,"error":{"code":"E42","message":"No such queue."}}`: "error",
		`{"id":null,"error":{"code":-1,"message":"No such queue."}}`:   "error",
		`{"error":"The upstream timed out."}`:                          "unknown",
	} {
		desk.On(call, replies(200, body))
		rig.Equal(t, body, r.Chat(ask(desk)).OK().Outcomes(), []string{"get_ticket " + want})
		if want == "error" {
			rig.Contains(t, body, lastResult(r), "No such queue.")
		}
	}
}

func TestASessionThatIsDeniedWithA200IsReplaced(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Plays(rig.Use(getTicket, ticket), rig.Use(getTicket, ticket))
	desk := r.NewServer("desk", stateful, rig.Helpdesk()...)
	var forgotten atomic.Value
	desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		session := req.HTTP.Header.Get("Mcp-Session-Id")
		if req.Method == call {
			forgotten.CompareAndSwap(nil, session)
		}
		if session == forgotten.Load() {
			rpcError(200, -32001, "Session not found")(w, req)
		}
		return session == forgotten.Load()
	})

	rig.Equal(t, "outcomes", r.Chat(ask(desk)).OK().Outcomes(), []string{"get_ticket error", "get_ticket ok"})
	rig.Equal(t, "calls, none of them sent twice", len(desk.Calls()), 2)
}

func TestAServerThatHasForgottenItsHandshakeGetsAnother(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Revision: lastHandshake}, rig.Helpdesk()...)
	r.Chat(ask(desk)).OK()
	desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		if req.Method == initialize {
			desk.Intercept(nil)
			return false
		}
		rpcError(400, -32000, "Bad Request: Server not initialized")(w, req)
		return true
	})
	r.Model.Plays(rig.Use(getTicket, ticket), rig.Use(getTicket, ticket))

	rig.Equal(t, "outcomes", r.Chat(ask(desk)).OK().Outcomes(), []string{"get_ticket error", "get_ticket ok"})
}
