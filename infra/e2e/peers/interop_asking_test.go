package peers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/check"
	"toolgate/infra/connector/bridge"
	"toolgate/infra/e2e/rig"
)

// answerWithTypeScript makes calls with an official TypeScript client, whose user does with a form what its call says.
func answerWithTypeScript(
	t *testing.T, r *rig.Rig, key, revision string, calls ...rig.Object,
) (forms, results []string) {
	t.Helper()
	cmd := node(t, "elicitation.js", r.URL+"/mcp", revision, string(rig.Must(json.Marshal(calls))(t)))
	cmd.Env, cmd.Stderr = append(cmd.Env, "TOOLGATE_KEY="+key), t.Output()
	out := rig.Decode[struct{ Forms, Results []string }](t, string(rig.Must(cmd.Output())(t)))
	return out.Forms, out.Results
}

// governedAt is governed for a server that runs outside the rig.
func governedAt(r *rig.Rig, name, serverURL string) string {
	allow(r, rig.Must(url.Parse(serverURL))(r.T).Host)
	return governed(r, &rig.Server{Name: name, URL: serverURL})
}

func TestServerEverythingAsksTheTypeScriptClients(t *testing.T) {
	t.Parallel()
	address := startEverything(t)
	r := rig.New(t)
	key := governedAt(r, "everything", "http://"+address+"/mcp")
	form := rig.Object{
		"name": "everything.trigger-elicitation-request", "action": "accept", "content": rig.Object{"name": "Ada"},
	}
	link := rig.Object{
		"name": "everything.trigger-url-elicitation", "action": "accept",
		"arguments": rig.Object{"url": "https://pay.example.com/1"},
	}

	declined := form.With(rig.Object{"action": "decline"})
	forms, results := answerWithTypeScript(t, r, key, lastHandshake, form, declined, link)
	rig.Equal(t, "forms", len(forms), 3)
	rig.Contains(t, "the first", forms[0], `The server "everything" asks`, "> Please provide inputs")
	rig.Contains(t, "accepted", results[0], "Name: Ada")
	rig.Contains(t, "declined", results[1], "declined")
	rig.Contains(t, "the link", results[2], `"action": "accept"`)
	rig.Lacks(t, "the results", fmt.Sprint(results), "went unanswered")

	forms, results = answerWithTypeScript(t, r, key, modern, form)
	rig.Equal(t, "a modern client's forms", len(forms), 0)
	rig.Contains(t, "its result", results[0], "cannot answer in the middle of a call", "The call was not made.")
}

func TestAQuestionOnTheStandingStreamReachesTheClient(t *testing.T) {
	t.Parallel()
	address := startNode(t, "asking.js")
	r := rig.New(t)
	key := governedAt(r, "trains", "http://"+address+"/mcp")
	call := rig.Object{"name": "trains.get_seat", "action": "accept", "content": rig.Object{"seat": "12A"}}
	_, results := answerWithTypeScript(t, r, key, lastHandshake, call, call)
	rig.Equal(t, "results", results, []string{"accept 12A", "accept 12A"})
}

func TestAQuestionOnTheStandingStreamComesThroughATunnel(t *testing.T) {
	t.Parallel()
	spec := bridge.Spec{Name: "trains", Transport: bridge.Auto, URL: "http://" + startNode(t, "asking.js") + "/mcp"}
	servers := bridge.Open([]bridge.Spec{spec}, bridge.Options{})
	check.Cleanup(t, servers.Close)
	r := rig.New(t)
	office := r.NewTunnel("office")
	office.Connect(servers.ByName())
	key := governed(r, &rig.Server{Name: "trains", URL: office.URL("trains")})
	call := rig.Object{"name": "trains.get_seat", "action": "accept", "content": rig.Object{"seat": "12A"}}
	_, results := answerWithTypeScript(t, r, key, lastHandshake, call, call)
	rig.Equal(t, "results", results, []string{"accept 12A", "accept 12A"})
}

func formOf(properties string) *mcp.ElicitParams {
	schema := json.RawMessage(`{"type":"object","properties":` + properties + `}`)
	return &mcp.ElicitParams{Message: "Please say.", RequestedSchema: schema}
}

// addAskingSuite adds the tools and the prompt that the conformance suite's scenarios of elicitation call.
// The SDK asks in the way that its revision has.
func addAskingSuite(s *rig.Server) {
	name := formOf(`{"name":{"type":"string"}}`)
	type step struct {
		key  string
		form *mcp.ElicitParams
	}
	for tool, steps := range map[string][]step{
		"test_elicitation": {{"q", formOf(`{"username":{"type":"string"},"email":{"type":"string"}}`)}},
		"test_elicitation_sep1034_defaults": {{"q", formOf(`{"name":{"type":"string","default":"John Doe"},
			"age":{"type":"integer","default":30},"score":{"type":"number","default":95.5},
			"status":{"type":"string","enum":["active","inactive","pending"],"default":"active"},
			"verified":{"type":"boolean","default":true}}`)}},
		"test_elicitation_sep1330_enums": {{"q", formOf(`{
			"untitledSingle":{"type":"string","enum":["option1","option2"]},
			"titledSingle":{"type":"string","oneOf":[
				{"const":"value1","title":"One"},{"const":"value2","title":"Two"}]},
			"legacyEnum":{"type":"string","enum":["opt1","opt2"],"enumNames":["One","Two"]},
			"untitledMulti":{"type":"array","items":{"type":"string","enum":["option1","option2"]}},
			"titledMulti":{"type":"array","items":{"anyOf":[
				{"const":"value1","title":"One"},{"const":"value2","title":"Two"}]}}
		}`)}},
		"test_input_required_result_elicitation":    {{"user_name", name}},
		"test_input_required_result_request_state":  {{"confirm", name}},
		"test_input_required_result_tampered_state": {{"confirm", name}},
		"test_input_required_result_multi_round":    {{"step1", name}, {"step2", name}},
	} {
		definition := &mcp.Tool{Name: tool, Description: "Get a sample.", InputSchema: rig.Object{"type": "object"}}
		s.SDK.AddTool(definition, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			next := slices.IndexFunc(steps, func(s step) bool { return s.key == call.Params.RequestState })
			if next < 0 || call.Params.InputResponses[steps[next].key] != nil {
				next++
			}
			if next == len(steps) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "state-ok"}}}, nil
			}
			asked := steps[next]
			requests := mcp.InputRequestMap{asked.key: asked.form}
			return &mcp.CallToolResult{InputRequests: requests, RequestState: asked.key}, nil
		})
	}
	prompt := &mcp.Prompt{Name: "test_input_required_result_prompt", Description: "A sample."}
	s.SDK.AddPrompt(prompt, func(_ context.Context, get *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		if get.Params.InputResponses["user_context"] == nil {
			return &mcp.GetPromptResult{InputRequests: mcp.InputRequestMap{"user_context": name}}, nil
		}
		message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: "Go."}}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{message}}, nil
	})
}

// Four scenarios of input_required are not run, because they need the gateway to pass on a request for sampling or
// roots: basic-sampling, basic-list-roots, multiple-input-requests and capability-check.
func TestConformanceOfElicitation(t *testing.T) {
	t.Parallel()
	needNode(t)
	// The suite cannot send a key, and calls tools by their bare names.
	front := func(options rig.ServerOptions) string {
		r := rig.New(t)
		suite := r.NewServer("suite", options)
		addAskingSuite(suite)
		key := governed(r, suite)
		proxy := httptest.NewServer(rig.BodyFirst(&httputil.ReverseProxy{Rewrite: func(req *httputil.ProxyRequest) {
			req.SetURL(rig.Must(url.Parse(r.URL + "?server=suite"))(t))
			req.Out.Header.Set("Authorization", "Bearer "+key)
		}}))
		check.Cleanup(t, proxy.Close)
		return proxy.URL + "/mcp"
	}
	older := front(rig.ServerOptions{Revision: lastHandshake, Stateful: true})
	newer := front(rig.ServerOptions{Revision: modern})
	const input = "input-required-result-"
	for _, c := range []struct {
		scenario, revision, url string
		warnings                int
	}{
		{"tools-call-elicitation", "2025-06-18", older, 0},
		{"tools-call-elicitation", lastHandshake, older, 0},
		{"tools-call-elicitation", lastHandshake, newer, 0},
		{"elicitation-sep1034-defaults", lastHandshake, older, 0},
		{"elicitation-sep1330-enums", lastHandshake, older, 0},
		{input + "basic-elicitation", modern, newer, 0},
		{input + "request-state", modern, newer, 0},
		{input + "multi-round", modern, newer, 0},
		{input + "missing-input-response", modern, newer, 0},
		{input + "non-tool-request", modern, newer, 0},
		{input + "result-type", modern, newer, 0},
		{input + "unsupported-methods", modern, newer, 0},
		{input + "tampered-state", modern, newer, 0},
		{input + "validate-input", modern, newer, 0},
		{input + "ignore-extra-params", modern, newer, 1}, // It answers before it is asked, and is then asked.
	} {
		t.Run(c.scenario+"@"+c.revision, func(t *testing.T) {
			t.Parallel()
			results := t.TempDir()
			output, _ := node(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js", "server",
				"--url", c.url, "--scenario", c.scenario, "--spec-version", c.revision,
				"--output-dir", results).CombinedOutput()
			checks := readChecks(t, filepath.Join(results, "*"))
			if checks["FAILURE"] != nil || len(checks["WARNING"]) != c.warnings || checks["SUCCESS"] == nil {
				t.Errorf("checks: %q\n%.3000s", checks, output)
			}
		})
	}
}

func TestConformanceOfContinuingACall(t *testing.T) {
	t.Parallel()
	checks := conform(t, "sep-2322-client-request-state", modern, func(t *testing.T, s scene) {
		key := governedAt(s.Rig, "suite", s.URL)
		var calls []rig.Object
		for _, tool := range []string{"echo_state", "no_state", "unrelated", "no_result_type"} {
			calls = append(calls, rig.Object{"name": "suite.test_mrtr_" + tool, "action": "accept"})
		}
		forms, _ := answerWithTypeScript(t, s.Rig, key, modern, calls...)
		rig.Equal(t, "forms", len(forms), 2)
	})
	rig.Equal(t, "failures and warnings", slices.Concat(checks["FAILURE"], checks["WARNING"]), nil)
	rig.Equal(t, "checks passed", len(checks["SUCCESS"]), 5)
}
