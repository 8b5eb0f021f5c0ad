package peers_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
)

// The conformance suite's client scenarios that are not run here:
//
//   - auth/*: interop_connections_test.go has those.
//   - elicitation-sep1034-client-defaults: it wants a form filled in with its defaults, and the gateway
//     fills in none: a person does.
//   - sep-2322-client-request-state: interop_asking_test.go has it.
//   - sep-2640-*: they are about skills, not tools.

// A scene is a running scenario, with the gateway as its client.
type scene struct {
	URL       string `json:"url"`
	ToolCalls []struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"toolCalls"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`

	*rig.Rig `json:"-"`
	output   *suiteOutput
}

func (s scene) chat() *rig.Reply {
	return s.Chat(rig.Ask("Go on.", rig.Object{"name": "suite", "url": s.URL, "require_approval": "never"})).OK()
}

// conform runs a scenario, and returns the names of its checks by their status.
func conform(t *testing.T, scenario, revision string, play func(*testing.T, scene)) map[string][]string {
	t.Helper()
	needNode(t)
	scenes, played := make(chan scene, 1), make(chan struct{})
	relay := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var s scene
		if err := json.NewDecoder(req.Body).Decode(&s); err != nil {
			t.Error(err)
		}
		scenes <- s
		<-played
	}))
	defer relay.Close()

	output := &suiteOutput{grew: make(chan struct{}, 1)}
	results := t.TempDir()
	cmd := node(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js", "client",
		"--command", "node relay.js", "--scenario", scenario, "--timeout", "150000", "--output-dir", results)
	if revision != "" { // An extension's scenario belongs to none.
		cmd.Args = append(cmd.Args, "--spec-version", revision)
	}
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "RELAY_URL="+relay.URL), output, output
	exited := make(chan error, 1)
	go func() { exited <- cmd.Run() }()
	select {
	case err := <-exited:
		t.Fatalf("the suite did not start its client: %v\n%s", err, output)
	case s := <-scenes:
		t.Run("gateway", func(t *testing.T) { // It ends before the suite, whose servers wait for their connections to close.
			s.Rig, s.output = rig.New(t), output
			allow(s.Rig, rig.Must(url.Parse(s.URL))(t).Host)
			play(t, s)
		})
		close(played)
	}
	err := <-exited
	checks := readChecks(t, filepath.Join(results, scenario))
	rig.Contains(t, "the suite's output", output.String(), "listening on 127.0.0.1:")
	rig.Equal(t, "the suite's verdict is a pass", err == nil, checks["FAILURE"] == nil && checks["WARNING"] == nil)
	check.Cleanup(t, func() {
		if t.Failed() {
			t.Logf("the suite's output:\n%s", output)
		}
	})
	return checks
}

// readChecks reads the results of a scenario, whose directory has the time after a prefix.
func readChecks(t *testing.T, prefix string) map[string][]string {
	t.Helper()
	byStatus := map[string][]string{}
	for _, file := range rig.Must(filepath.Glob(prefix + "-*/checks.json"))(t) {
		var checks []struct{ Name, Status string }
		if err := json.Unmarshal(rig.Must(os.ReadFile(file))(t), &checks); err != nil {
			t.Fatal(err)
		}
		for _, check := range checks {
			byStatus[check.Status] = append(byStatus[check.Status], check.Name)
		}
	}
	return byStatus
}

func listOnly(t *testing.T, s scene) { rig.Equal(t, "warnings", s.chat().Warnings, nil) }

// listTakingQuestions is listOnly for an app that can answer, since only then is the capability declared.
func listTakingQuestions(t *testing.T, s scene) {
	entry := rig.Object{"name": "suite", "url": s.URL, "elicitation": []string{"form", "url"}}
	rig.Equal(t, "warnings", s.Chat(rig.Ask("Go on.", entry)).OK().Warnings, nil)
}

func callOne(tool, arguments, result string) func(*testing.T, scene) {
	return func(t *testing.T, s scene) {
		s.Model.Plays(rig.Use("suite__"+tool, arguments))
		rig.Equal(t, "outcomes", s.chat().Outcomes(), []string{tool + " ok"})
		rig.Equal(t, "results seen", s.Model.Last().Results(), []string{result})
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	add := callOne("add_numbers", `{"a":5,"b":3}`, "The sum of 5 and 3 is 8")
	for _, tc := range []struct {
		scenario, revision string
		play               func(*testing.T, scene)
		passed             int // A check that is skipped or never reached does not fail the suite, so they are counted.
	}{
		{"initialize", "2025-06-18", listOnly, 1},
		{"initialize", lastHandshake, listOnly, 1},
		{"tools_call", "2025-06-18", add, 2},
		{"tools_call", lastHandshake, add, 2},
		{"tools_call", modern, add, 2},
		{"sse-retry", lastHandshake, callOne("test_reconnection", "{}", "Reconnection test completed successfully"), 3},
		{"request-metadata", modern, listTakingQuestions, 6},
		{"http-standard-headers", modern, callOne("my-hyphenated-tool", "{}", "Headers test completed"), 3},
		{"http-custom-headers", modern, makeTheSuitesCalls, 18},
		{"http-invalid-tool-headers", modern, callEveryTool, 12},
		{"json-schema-ref-no-deref", modern, useRemoteReference, 1},
	} {
		t.Run(tc.scenario+"@"+tc.revision, func(t *testing.T) {
			t.Parallel()
			checks := conform(t, tc.scenario, tc.revision, tc.play)

			rig.Equal(t, "failures and warnings", slices.Concat(checks["FAILURE"], checks["WARNING"]), nil)
			if len(checks["SUCCESS"]) != tc.passed {
				t.Errorf("want %d checks passed, got %q", tc.passed, checks)
			}
		})
	}
}

// The suite's second call has null for a boolean, which breaks the tool's schema
// and is denied. The model then leaves it out, which the suite accepts too.
func makeTheSuitesCalls(t *testing.T, s scene) {
	if len(s.ToolCalls) != 2 {
		t.Fatalf("want two calls, got %s", s.ToolCalls)
	}
	first, second := s.ToolCalls[0], s.ToolCalls[1]
	s.Model.Plays(
		rig.Use("suite__"+first.Name, string(first.Arguments), "suite__"+second.Name, string(second.Arguments)),
		rig.Use("suite__"+second.Name, strings.Replace(string(second.Arguments), `"verbose":null,`, "", 1)),
	)
	rig.Equal(t, "outcomes", s.chat().Outcomes(), []string{first.Name + " ok", second.Name + " denied INVALID_ARGUMENTS", second.Name + " ok"})
}

// The model calls the valid tool, and then every one that was left out.
func callEveryTool(t *testing.T, s scene) {
	warnings := s.chat().Warnings
	rig.Equal(t, "tools offered", s.Model.Last().ToolNames(), []string{"suite__valid_tool"})
	rig.Equal(t, "tools left out", len(warnings), 11)
	uses := []string{"suite__valid_tool", `{"region":"eu"}`}
	for _, warning := range warnings {
		uses = append(uses, "suite__"+warning.Tool, `{"value":"v"}`)
	}
	s.Model.Plays(rig.Use(uses...))
	rig.Equal(t, "MCP calls", s.chat().Usage.ServerToolUse["mcp_calls"], 1)
}

// The scenario's server answers no call, but checking the arguments makes the gateway compile the schema.
func useRemoteReference(t *testing.T, s scene) {
	s.Model.Plays(rig.Use("suite__lookup_user", `{"id":"ada","profile":{}}`, "suite__lookup_user", `{"id":"Not An Id"}`))
	rig.Equal(t, "outcomes", s.chat().Outcomes(), []string{"lookup_user error", "lookup_user denied INVALID_ARGUMENTS"})
}

// The scenario wants a schema echoed as the client holds it. A model is shown
// only the form that providers accept, so the script takes it from the tool cache.
func TestConformanceOfSchemaPreservation(t *testing.T) {
	t.Parallel()
	const prefix, focal = "JsonSchema2020_12Client", "json_schema_2020_12_tool"
	for _, revision := range []string{lastHandshake, modern} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			checks := conform(t, "json-schema-2020-12-preservation", revision, func(t *testing.T, s scene) {
				s.chat()
				s.Model.Plays(rig.Use(
					"suite__json_schema_echo", `{"schema":`+heldSchema(t, s.Rig)+`}`,
					"suite__"+focal, `{"email":"a@example.com","address":{"city":"Pune"}}`,
					"suite__"+focal, `{"email":"a@example.com","address":{"city":7}}`, // $defs
					"suite__"+focal, `{"name":"Ada"}`, // allOf and anyOf
					"suite__"+focal, `{"contactMethod":"phone","email":"a@example.com"}`, // if and then
					"suite__"+focal, `{"email":"a@example.com","age":36}`, // additionalProperties
				))
				rig.Equal(t, "outcomes", s.chat().Outcomes(),
					append([]string{"json_schema_echo ok", focal + " ok"}, slices.Repeat([]string{focal + " denied INVALID_ARGUMENTS"}, 4)...))
			})

			rig.Equal(t, "failed checks", checks["FAILURE"], nil)
			rig.Contains(t, "passed checks", strings.Join(checks["SUCCESS"], " "), prefix+"$SchemaPreserved", prefix+"$DefsPreserved", prefix+"AdditionalPropertiesPreserved")
		})
	}
}

// heldSchema returns the schema of the first tool in the cache.
func heldSchema(t *testing.T, r *rig.Rig) string {
	t.Helper()
	_, chunk, _ := strings.Cut(r.Storage.Written(), " 0 [")
	var tools []struct{ InputSchema json.RawMessage }
	if err := json.NewDecoder(strings.NewReader("[" + chunk)).Decode(&tools); err != nil {
		t.Fatal(err)
	}
	return string(tools[0].InputSchema)
}
