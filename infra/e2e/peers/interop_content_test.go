package peers_test

import (
	"context"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
)

// suiteContent is what the conformance suite's server scenarios read.
func suiteContent(s *rig.Server) {
	s.AddResources(rig.Resource{URI: "test://static-text"})
	s.AddTemplates(rig.Resource{URI: "test://template/{id}/data"})
	binary := &mcp.ResourceContents{URI: "test://static-binary", MIMEType: "image/png", Blob: []byte("\x89PNG")}
	s.SDK.AddResource(&mcp.Resource{URI: binary.URI, Name: "A picture"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{binary}}, nil
		})

	s.AddPrompts(
		rig.ServerPrompt{Name: "test_simple_prompt", Description: "A sample."},
		rig.ServerPrompt{Name: "test_prompt_with_arguments", Description: "A sample.", Arguments: []string{"arg1", "arg2"}},
	)
	embedded := &mcp.ResourceContents{URI: "test://example-resource", MIMEType: "text/plain", Text: "A resource."}
	for name, content := range map[string]mcp.Content{
		"test_prompt_with_embedded_resource": &mcp.EmbeddedResource{Resource: embedded},
		"test_prompt_with_image":             &mcp.ImageContent{MIMEType: "image/png", Data: []byte("pixels")},
	} {
		s.SDK.AddPrompt(&mcp.Prompt{Name: name, Description: "A sample."},
			func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
				return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
			})
	}
}

// The scenarios for resources and prompts that are not run here are resources-subscribe, resources-unsubscribe
// and completion-complete, which /mcp does not declare, and sep-2640-*, which are of the extension for skills.
func TestConformanceOfResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	needNode(t)
	r := rig.New(t)
	suite := r.NewServer("suite", rig.ServerOptions{})
	suiteContent(suite)
	key := governed(r, suite)
	// The suite cannot send a key, and has fixed names and URIs.
	front := httptest.NewServer(rig.BodyFirst(&httputil.ReverseProxy{Rewrite: func(req *httputil.ProxyRequest) {
		req.SetURL(rig.Must(url.Parse(r.URL + "?server=suite"))(t))
		req.Out.Host = req.In.Host
		req.Out.Header.Set("Authorization", "Bearer "+key)
	}}))
	check.Cleanup(t, front.Close)
	everywhere := []string{
		"resources-list", "resources-read-text", "resources-read-binary", "resources-templates-read",
		"prompts-list", "prompts-get-simple", "prompts-get-with-args", "prompts-get-embedded-resource",
		"prompts-get-with-image",
	}
	byRevision := map[string][]string{lastHandshake: nil, modern: {"sep-2164-resource-not-found", "caching"}}
	for revision, own := range byRevision {
		for _, scenario := range slices.Concat(own, everywhere) {
			t.Run(scenario+"@"+revision, func(t *testing.T) {
				t.Parallel()
				results := t.TempDir()
				output, err := node(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js", "server",
					"--url", front.URL+"/mcp", "--scenario", scenario, "--spec-version", revision, "--output-dir", results,
				).CombinedOutput()

				checks := readChecks(t, filepath.Join(results, "*"))
				others := slices.Concat(checks["FAILURE"], checks["WARNING"], checks["SKIPPED"])
				if err != nil || others != nil || checks["SUCCESS"] == nil {
					t.Errorf("%v: checks that did not pass: %q\n%.3000s", err, others, output)
				}
			})
		}
	}
}

func TestTheContentOfServerEverythingInRealClients(t *testing.T) {
	t.Parallel()
	address := startEverything(t)
	r := rig.New(t)
	allow(r, address)
	key := governed(r, &rig.Server{Name: "everything", URL: "http://" + address + "/mcp"})
	run := func(t *testing.T, args ...string) string {
		t.Helper()
		var complaints strings.Builder
		cmd := node(t, args...)
		cmd.Env, cmd.Stderr = append(cmd.Env, "TOOLGATE_KEY="+key, "HOME="+t.TempDir()), &complaints
		cmd.Env = append(cmd.Env, "MCP_INSPECTOR_SECRET_STORE=memory")
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v\n%.3000s", err, &complaints)
		}
		return string(output)
	}

	for _, c := range []struct{ client, path, prefix string }{
		{"sdk", "/mcp", "everything__"}, {"client", "/mcp", "everything__"}, {"sdk", "/mcp?server=everything", ""},
	} {
		t.Run(c.client+" at "+c.path, func(t *testing.T) {
			out := rig.Decode[struct {
				Instructions                                 string
				Prompts, Listed, Templated, Linked, Embedded []string
			}](t, run(t, "content.js", c.client, r.URL+c.path, c.prefix))

			rig.Contains(t, "instructions", out.Instructions, `server "everything"`, "\n> # Everything Server")
			rig.Equal(t, "prompts", out.Prompts, []string{
				c.prefix + "args-prompt", c.prefix + "completable-prompt", c.prefix + "resource-prompt", c.prefix + "simple-prompt",
			})
			rig.Equal(t, "reads by list, template, link and prompt",
				[]int{len(out.Listed), len(out.Templated), len(out.Linked), len(out.Embedded)}, []int{7, 2, 2, 1})
			rig.Contains(t, "what was read", strings.Join(slices.Concat(out.Templated, out.Linked, out.Embedded), " "),
				"Resource 7", "Resource 1", "Resource 2", "Resource 5")
		})
	}

	t.Run("inspector", func(t *testing.T) {
		inspect := func(args ...string) string {
			return run(t, append([]string{
				"node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js", "--cli", r.URL + "/mcp",
				"--transport", "http", "--stored-auth-only", "--header", "Authorization: Bearer " + key, "--method",
			}, args...)...)
		}
		const uri = "toolgate://everything/demo://resource/static/document/features.md"
		rig.Contains(t, "the list", inspect("resources/list"), uri)
		rig.Contains(t, "a read", inspect("resources/read", "--uri", uri), "Features")
		rig.Contains(t, "a prompt",
			inspect("prompts/get", "--prompt-name", "everything__args-prompt", "--prompt-args", "city=Pune"), "Pune")
	})
}
