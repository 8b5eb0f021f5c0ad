package peers_test

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// governed registers and approves a server, and returns a key for /mcp.
func governed(r *rig.Rig, s *rig.Server) string {
	r.Discover(r.Integrate(s))
	r.PatchServer(s.Name, rig.Object{"trust_state": "approved"})
	return r.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret
}

func TestTheTypeScriptClientAtMCP(t *testing.T) {
	t.Parallel()
	needNode(t)
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{}, append(rig.Helpdesk(), rig.Tool{Name: "delete_ticket"})...)
	key := governed(r, desk)
	run := func(calls string) (out struct{ Tools, Results []string }) {
		cmd := node(t, "mcp.js", r.URL+"/mcp", calls)
		cmd.Env = append(cmd.Env, "TOOLGATE_KEY="+key)
		rig.Equal(t, "the client's output", json.Unmarshal(rig.Must(cmd.Output())(t), &out), nil)
		return out
	}

	first := run(`[{"name":"desk__get_ticket","arguments":{"id":"1"}},{"name":"desk__get_ticket"},{"name":"desk__delete_ticket"}]`)
	r.Decide(rig.All[api.Approval](r, "/approvals")[0].ID, true)
	second := run(`[{"name":"desk.delete_ticket"}]`)

	rig.Equal(t, "tools", first.Tools, []string{"desk__close_ticket", "desk__delete_ticket", "desk__get_ticket", "desk__search_tickets"})
	rig.Contains(t, "a read", first.Results[0], "ok: Priya")
	rig.Contains(t, "a denial", first.Results[1], "error: ", "INVALID_ARGUMENTS")
	rig.Contains(t, "a call that waits", first.Results[2], "error: ", "reviewer")
	rig.Equal(t, "the call, approved", second.Results, []string{"ok: desk ran delete_ticket with {}"})
}

// suiteTools are those that the conformance suite's server scenarios call.
func suiteTools(s *rig.Server) {
	text, image := &mcp.TextContent{Text: "Some text."}, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("pixels")}
	resource := &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "test://resource", MIMEType: "text/plain", Text: "A resource."}}
	for name, content := range map[string][]mcp.Content{
		"test_simple_text": {text}, "test_image_content": {image}, "test_audio_content": {&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("sound")}},
		"test_embedded_resource": {resource}, "test_multiple_content_types": {text, image, resource}, "test_error_handling": {text}, "test_tool_with_progress": {text},
		"test_streaming_elicitation": {text}, "test_logging_tool": {text},
	} {
		s.SDK.AddTool(&mcp.Tool{Name: name, Description: "Get a sample.", InputSchema: rig.Object{"type": "object"}},
			func(ctx context.Context, call *mcp.CallToolRequest) (_ *mcp.CallToolResult, err error) {
				for done := 0.0; done <= 100 && call.Params.GetProgressToken() != nil && err == nil; done += 50 {
					err = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: done, Total: 100})
				}
				return &mcp.CallToolResult{Content: content, IsError: name == "test_error_handling"}, err
			})
	}
	s.Add(rig.Tool{Name: "json_schema_2020_12_tool", Description: "Get a sample.", Schema: `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object",
		"$defs":{"address":{"$anchor":"addressDef","type":"object"}},"properties":{"name":{"type":"string"},"address":{"$ref":"#/$defs/address"}},
		"allOf":[{"anyOf":[{"required":["name"]},{"required":["address"]}]}],"if":{"required":["name"]},"then":{},"else":{},"additionalProperties":false}`})
}

// The scenarios for tools that are not run here are those of logging, sampling and tasks, none of which /mcp declares.
// That of sessions checks nothing of a stateless server. See also interop_asking_test.go and interop_content_test.go.
func TestConformanceAsAServer(t *testing.T) {
	t.Parallel()
	needNode(t)
	r := rig.New(t)
	suite := r.NewServer("suite", rig.ServerOptions{})
	suiteTools(suite)
	key := governed(r, suite)
	// The suite cannot send a key, and calls tools by their bare names.
	proxy := &httputil.ReverseProxy{Rewrite: func(req *httputil.ProxyRequest) {
		req.SetURL(rig.Must(url.Parse(r.URL + "?server=suite"))(t))
		req.Out.Host = req.In.Host
		req.Out.Header.Set("Authorization", "Bearer "+key)
	}}
	front := httptest.NewServer(rig.BodyFirst(proxy))
	check.Cleanup(t, front.Close)
	everywhere := []string{
		"tools-list", "tools-call-simple-text", "tools-call-image", "tools-call-audio", "tools-call-embedded-resource", "tools-call-mixed-content",
		"tools-call-error", "tools-call-with-progress", "json-schema-2020-12", "dns-rebinding-protection",
	}
	for revision, own := range map[string][]string{
		lastHandshake: {"server-initialize", "ping"},
		modern:        {"server-stateless", "http-header-validation"},
	} {
		for _, scenario := range slices.Concat(own, everywhere) {
			t.Run(scenario+"@"+revision, func(t *testing.T) {
				t.Parallel()
				results := t.TempDir()
				output, err := node(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js", "server",
					"--url", front.URL+"/mcp", "--scenario", scenario, "--spec-version", revision, "--output-dir", results).CombinedOutput()
				var untestable []string
				if scenario == "server-stateless" { // They need a tool that asks the client for sampling, which /mcp never does.
					untestable = []string{"ServerRejectsUndeclaredCapability", "MissingCapabilityHttp400"}
				}
				if checks := readChecks(t, filepath.Join(results, "*")); (err != nil) != (untestable != nil) || !slices.Equal(checks["FAILURE"], untestable) || checks["SUCCESS"] == nil {
					t.Errorf("%v: failed checks: %q\n%.3000s", err, checks["FAILURE"], output)
				}
			})
		}
	}
}
