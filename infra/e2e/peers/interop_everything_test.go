package peers_test

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
)

const longOperation = "trigger-long-running-operation"

// startEverything runs @modelcontextprotocol/server-everything, and returns its HOST:PORT.
func startEverything(t *testing.T) string {
	t.Helper()
	return startNode(t, "node_modules/@modelcontextprotocol/server-everything/dist/index.js", "streamableHttp")
}

// startNode runs a script that serves HTTP, and returns its HOST:PORT.
func startNode(t *testing.T, args ...string) string {
	t.Helper()
	needNode(t)
	cmd := node(t, args...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(cmd.Env, "PORT=0"), &stderr
	stdout := rig.Must(cmd.StdoutPipe())(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, found := strings.CutPrefix(lines.Text(), "listening on 127.0.0.1:"); found {
			go func() { _, _ = io.Copy(io.Discard, stdout) }()
			check.Cleanup(t, func() { _ = cmd.Wait() }) // The end of the test's context has killed it.
			return "127.0.0.1:" + port
		}
	}
	t.Fatalf("the server did not listen on loopback: %v\n%s", cmd.Wait(), &stderr)
	return ""
}

// behindGateway returns a gateway that may reach a server, and a request that names it.
func behindGateway(t *testing.T, hostPort string, entry rig.Object) (*rig.Rig, rig.Object) {
	t.Helper()
	r := rig.New(t)
	allow(r, hostPort)
	return r, rig.Ask("Try it.", rig.Object{"name": "everything", "url": "http://" + hostPort + "/mcp", "require_approval": "never"}.With(entry))
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	address := startEverything(t)
	for name, test := range map[string]func(*testing.T, string){
		"listing":           everythingIsOffered,
		"results":           everyKindOfResult,
		"approval":          approvalAcrossARestart,
		"progress":          progressIsPassedOver,
		"forgotten session": forgottenSessionIsReplaced,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, address)
		})
	}
}

func everythingIsOffered(t *testing.T, address string) {
	r, request := behindGateway(t, address, nil)

	rig.Equal(t, "warnings", r.Chat(request).OK().Warnings, nil)

	offered := strings.Join(r.Model.Last().ToolNames(), " ")
	rig.Contains(t, "tools offered", offered, "everything__echo", "everything__get-sum", "everything__"+longOperation)
	rig.Lacks(t, "tools offered to a client without those capabilities", offered, "sampling", "roots", "elicitation")
}

func everyKindOfResult(t *testing.T, address string) {
	calls := []struct{ tool, arguments, result string }{
		{"echo", `{"message":"héllo\n世界"}`, "Echo: héllo\n世界"},
		{"get-sum", `{"a":2,"b":40.5}`, "The sum of 2 and 40.5 is 42.5."},
		{"get-tiny-image", `{}`, "Here's the image you requested:\n[The tool returned an image (image/png).]\nThe image above is the MCP logo.\n[An image was left out.]"},
		{"get-structured-content", `{"location":"New York"}`, `{"temperature":33,"conditions":"Cloudy","humidity":82}`},
		{"get-resource-links", `{"count":1}`, "Here are 1 resource links to resources available in this server:\n" +
			`{"name":"Blob Resource 1","uri":"demo://resource/dynamic/blob/1","description":"Resource 1: plaintext resource","mimeType":"text/plain","type":"resource_link"}`},
		{"get-resource-reference", `{"resourceType":"Blob","resourceId":2}`, "Returning resource reference for Resource 2:\n" +
			"[The tool returned the binary resource demo://resource/dynamic/blob/2 (text/plain), which was left out.]\n" +
			"You can access this resource using the URI: demo://resource/dynamic/blob/2"},
		{longOperation, `{"duration":0.1,"steps":2}`, "Long running operation completed. Duration: 0.1 seconds, Steps: 2."},
	}
	var uses, results, outcomes []string
	for _, c := range calls {
		uses, results, outcomes = append(uses, "everything__"+c.tool, c.arguments), append(results, c.result), append(outcomes, c.tool+" ok")
	}
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, request := behindGateway(t, address, nil)
		r.Model.Plays(rig.Use(uses...), rig.Use("everything__get-resource-reference", `{"resourceId":0}`, "everything__get-sum", `{"a":"2"}`))

		reply := r.Chat(request.With(mode)).OK()

		rig.Equal(t, "outcomes", reply.Outcomes(), slices.Concat(outcomes, []string{"get-resource-reference error", "get-sum denied INVALID_ARGUMENTS"}))
		rig.Equal(t, "results of the first round", r.Model.Prompts()[1].Results(), results)
		rig.Contains(t, "the tool's own error", r.Model.Last().Results()[len(calls)], "Invalid resourceId: 0")
	})
}

// The server keeps its logging switch in the session, so the second call shows whether that survived.
func approvalAcrossARestart(t *testing.T, address string) {
	const toggle = "toggle-simulated-logging"
	r, request := behindGateway(t, address, rig.Object{"require_approval": []string{toggle}})
	r.Model.Plays(rig.Use("everything__"+toggle, "{}"), rig.Use("everything__"+toggle, "{}"))

	reply := r.Chat(request)
	for range 2 {
		request = request.Then(reply.Message(), rig.Approve(reply.Paused(1)[0].ID, true))
		r.Restart()
		reply = r.Chat(request).OK()
		rig.Equal(t, "outcomes", reply.Outcomes(), []string{toggle + " ok"})
	}

	results := r.Model.Last().Results()
	rig.Contains(t, "first result", results[0], "Started")
	rig.Contains(t, "second result", results[1], "Stopped")
}

// proxy stands before a server, lets edit change each request's body and
// headers, and returns its own HOST:PORT.
func proxy(t *testing.T, address string, edit func(string, http.Header) string, watch func(string)) string {
	t.Helper()
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(&url.URL{Scheme: "http", Host: address})
			body, _ := io.ReadAll(p.In.Body)
			edited := edit(string(body), p.Out.Header)
			p.Out.Body, p.Out.ContentLength = io.NopCloser(strings.NewReader(edited)), int64(len(edited))
		},
		ModifyResponse: func(resp *http.Response) error {
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			watch(string(body))
			resp.Body = io.NopCloser(bytes.NewReader(body))
			return err
		},
	})
	check.Cleanup(t, server.Close)
	return server.Listener.Addr().String()
}

// The gateway does not ask for progress, so a proxy asks in its place.
func progressIsPassedOver(t *testing.T, address string) {
	var notifications atomic.Int64
	front := proxy(t, address, func(body string, _ http.Header) string {
		return strings.Replace(body, `"arguments":`, `"_meta":{"progressToken":1},"arguments":`, 1)
	}, func(reply string) { notifications.Add(int64(strings.Count(reply, "notifications/progress"))) })
	r, request := behindGateway(t, front, nil)
	r.Model.Plays(rig.Use("everything__"+longOperation, `{"duration":0.1,"steps":4}`))

	r.Chat(request).OK()

	rig.Equal(t, "notifications", notifications.Load(), 4)
	rig.Equal(t, "results seen", r.Model.Last().Results(), []string{"Long running operation completed. Duration: 0.1 seconds, Steps: 4."})
}

// This server answers 400, not 404, for a session that it does not know.
func forgottenSessionIsReplaced(t *testing.T, address string) {
	var session atomic.Value
	front := proxy(t, address, func(body string, header http.Header) string {
		session.Store(header.Get("Mcp-Session-Id"))
		return body
	}, func(string) {})
	r, request := behindGateway(t, front, rig.Object{"require_approval": "always"})
	r.Model.Plays(rig.Use("everything__echo", `{"message":"once"}`), rig.Use("everything__echo", `{"message":"again"}`))
	pause := r.Chat(request)
	request = request.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))
	pause = r.Chat(request)
	paused, _ := session.Load().(string)
	forget := rig.Must(http.NewRequestWithContext(t.Context(), http.MethodDelete, "http://"+address+"/mcp", nil))(t)
	forget.Header.Set("Mcp-Session-Id", paused)
	resp, err := http.DefaultClient.Do(forget)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	rig.Equal(t, "status of ending the session", resp.StatusCode, http.StatusOK)

	r.Chat(request.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))).OK()

	rig.Contains(t, "the result", r.Model.Last().Results()[1], "Echo: again", "has lost a session")
	rig.Equal(t, "the session is the paused one", session.Load() == paused, false)
}
