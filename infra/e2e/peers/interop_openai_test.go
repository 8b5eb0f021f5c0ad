package peers_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// The ways in which node/app.js uses the SDK.
const (
	create           = "create"
	rawStream        = "raw stream"
	streamHelper     = "stream helper"
	parse            = "parse"
	runTools         = "runTools"
	streamedRunTools = "streamed runTools"
)

// appReport is what the application saw.
type appReport struct {
	Replies   []appReply
	Approvals []string
	Requests  int
	Error     *appError
	Models    []string
	Retrieved string
}

type appReply struct {
	Content, Finish string
	Parsed          map[string]string
	Calls, Outcomes []string
	Tokens          int
}

type appError struct {
	Class, Code string
	Status      int
	Outcomes    []string
	Identified  bool // The SDK's requestID is the one in the error's body.
}

func runApp(t *testing.T, r *rig.Rig, input rig.Object, env ...string) appReport {
	t.Helper()
	cmd := node(t, "app.js")
	var stderr bytes.Buffer
	cmd.Env = slices.Concat(cmd.Env, []string{"OPENAI_BASE_URL=" + r.URL + "/v1", "OPENAI_API_KEY=" + r.App.Secret}, env)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input.JSON()), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("the application failed: %v\n%s", err, &stderr)
	}
	var report appReport
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return report
}

// eachWay runs a test for each way, with a gateway and a helpdesk of its own.
func eachWay(t *testing.T, ways []string, test func(t *testing.T, way string, r *rig.Rig, desk *rig.Server)) {
	t.Helper()
	needNode(t)
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t, rig.ServerOptions{})
			test(t, way, r, desk)
		})
	}
}

func strictFunction(name string) rig.Object {
	return rig.Object{"type": "function", "function": rig.Object{"name": name, "strict": true, "parameters": rig.Object{"type": "object", "properties": rig.Object{}}}}
}

func TestOpenAISDKMixesItsFunctionsWithMCPTools(t *testing.T) {
	t.Parallel()
	eachWay(t, []string{create, rawStream, streamHelper, parse, runTools, streamedRunTools}, func(t *testing.T, way string, r *rig.Rig, desk *rig.Server) {
		r.Model.Plays(rig.Use(helpdeskGet, helpdeskTicket), rig.Use("helpdesk__search_tickets", "{}", "get_weather", `{"city":"Pune"}`), rig.Say{Text: "Priya has sun."})

		got := runApp(t, r, rig.Object{"way": way, "request": askAboutTicket(desk).With(rig.Object{"tools": []rig.Object{strictFunction("get_weather")}})})

		rig.Equal(t, "report", got, appReport{Requests: 2, Replies: []appReply{
			{Finish: "tool_calls", Calls: []string{"function get_weather"}, Outcomes: []string{"get_ticket ok", "search_tickets ok"}, Tokens: 220},
			{Finish: "stop", Content: "Priya has sun.", Tokens: 110},
		}})
		rig.Equal(t, "results seen", r.Model.Last().Results(), []string{owner, "helpdesk ran search_tickets with {}", "Sunny in Pune."})
		rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + helpdeskTicket, "search_tickets {}"})
	})
}

func TestOpenAISDKAnswersApprovals(t *testing.T) {
	t.Parallel()
	for name, approve := range map[string]bool{"yes": true, "no": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachWay(t, []string{create, rawStream, streamHelper, parse, runTools, streamedRunTools}, func(t *testing.T, way string, r *rig.Rig, desk *rig.Server) {
				r.Model.Plays(rig.Use(helpdeskGet, helpdeskTicket), rig.Use(helpdeskClose, helpdeskTicket))
				request, kind := askAboutTicket(desk), "mcp_approval"
				if way == parse || way == runTools || way == streamedRunTools { // These reject other types of call.
					request["mcp_approval_type"], kind = "function", "function"
				}
				if way == runTools || way == streamedRunTools { // It runs only functions that it also sends as tools.
					request["tools"] = []rig.Object{strictFunction("mcp_approval")}
				}
				outcome, calls := "close_ticket denied", []string{"get_ticket " + helpdeskTicket}
				if approve {
					outcome, calls = "close_ticket ok", append(calls, "close_ticket "+helpdeskTicket)
				}

				got := runApp(t, r, rig.Object{"way": way, "request": request, "approve": approve})

				rig.Equal(t, "report", got, appReport{Requests: 2, Approvals: []string{"helpdesk close_ticket " + helpdeskTicket}, Replies: []appReply{
					{Finish: "tool_calls", Calls: []string{kind + " mcp_approval"}, Outcomes: []string{"get_ticket ok"}, Tokens: 220},
					{Finish: "stop", Content: "Done.", Outcomes: []string{outcome}, Tokens: 110},
				}})
				rig.Equal(t, "calls", desk.Calls(), calls)
				rig.Lacks(t, "prompt", r.Model.Last().Body, "mcp_approval")
			})
		})
	}
}

func TestOpenAISDKParsesStructuredOutputAfterATool(t *testing.T) {
	t.Parallel()
	eachWay(t, []string{parse}, func(t *testing.T, way string, r *rig.Rig, desk *rig.Server) {
		const answer = `{"owner":"Priya"}`
		r.Model.Plays(rig.Use(helpdeskGet, helpdeskTicket), rig.Say{Text: answer})
		format := rig.Object{"type": "json_schema", "json_schema": rig.Object{"name": "ownership", "schema": rig.Object{"type": "object"}}}

		got := runApp(t, r, rig.Object{"way": way, "request": askAboutTicket(desk).With(rig.Object{"response_format": format})})

		rig.Equal(t, "replies", got.Replies, []appReply{{Finish: "stop", Content: answer, Parsed: map[string]string{"owner": "Priya"}, Outcomes: []string{"get_ticket ok"}, Tokens: 220}})
		rig.Contains(t, "prompt", r.Model.Last().Body, `"response_format":`+string(format.JSON()))
	})
}

func TestOpenAISDKListsModels(t *testing.T) {
	t.Parallel()
	eachWay(t, []string{"models"}, func(t *testing.T, way string, r *rig.Rig, _ *rig.Server) {
		const slashed = "vendor/large"
		rig.Must(r.Admin.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: slashed, Provider: api.ProviderOpenAI, BaseURL: r.Model.URL}))(t)

		got := runApp(t, r, rig.Object{"way": way, "request": rig.Object{"model": slashed}})

		rig.Equal(t, "report", got, appReport{Requests: 2, Models: []string{rig.ModelName, slashed}, Retrieved: slashed})
	})
}

func TestOpenAISDKRaisesItsOwnErrors(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		way    string
		change rig.Object
		env    []string
		want   appError
	}{
		{create, nil, []string{"OPENAI_API_KEY=sk_live_wrong"}, appError{Class: "AuthenticationError", Status: 401, Code: "invalid_api_key"}},
		{streamHelper, rig.Object{"model": "other"}, nil, appError{Class: "NotFoundError", Status: 404, Code: "model_not_found"}},
		{create, rig.Object{"mcp_servers": []rig.Object{{"name": "plain", "url": "http://helpdesk.example.com/mcp"}}}, nil, appError{Class: "BadRequestError", Status: 400, Code: "url_not_allowed"}},
		{rawStream, rig.Object{"mcp_servers": []rig.Object{{"name": "gone", "url": "https://gone.example.com/mcp"}}}, nil, appError{Class: "APIError", Status: 424, Code: "mcp_server_unreachable"}},
	} {
		t.Run(tc.want.Code, func(t *testing.T) {
			t.Parallel()
			eachWay(t, []string{tc.way}, func(t *testing.T, way string, r *rig.Rig, desk *rig.Server) {
				tc.want.Identified = true
				rig.Equal(t, "report", runApp(t, r, rig.Object{"way": way, "request": askAboutTicket(desk).With(tc.change)}, tc.env...), appReport{Requests: 1, Error: &tc.want})
			})
		})
	}
}

func TestOpenAISDKDoesNotRetryAfterAToolHasRun(t *testing.T) {
	t.Parallel()
	eachWay(t, []string{create, rawStream, streamHelper}, func(t *testing.T, way string, r *rig.Rig, desk *rig.Server) {
		failAfterOneCall(r)
		want := appError{Class: "APIError", Code: "model_provider_error", Outcomes: []string{"get_ticket ok"}, Identified: true} // In mid-stream, so without a status.
		if way == create {
			want.Class, want.Status = "InternalServerError", http.StatusBadGateway
		}

		rig.Equal(t, "report", runApp(t, r, rig.Object{"way": way, "request": askAboutTicket(desk)}), appReport{Requests: 1, Error: &want})
		rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + helpdeskTicket})
	})
}

func TestOpenAISDKRetriesWhileNoToolHasRun(t *testing.T) {
	t.Parallel()
	eachWay(t, []string{create, rawStream}, func(t *testing.T, way string, r *rig.Rig, desk *rig.Server) {
		r.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) {
			if len(r.Model.Prompts()) == 3 { // The gateway's own tries are used up.
				r.Model.Plays(rig.Use(helpdeskGet, helpdeskTicket))
			}
			http.Error(w, "down", http.StatusInternalServerError)
		})

		got := runApp(t, r, rig.Object{"way": way, "request": askAboutTicket(desk)})

		rig.Equal(t, "report", got, appReport{Requests: 2, Replies: []appReply{{Finish: "stop", Content: "Done.", Outcomes: []string{"get_ticket ok"}, Tokens: 220}}})
		rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + helpdeskTicket})
	})
}

func TestOpenAISDKReadsPastKeepAlives(t *testing.T) {
	t.Parallel()
	eachWay(t, []string{rawStream, streamHelper}, func(t *testing.T, way string, r *rig.Rig, desk *rig.Server) {
		r.Timing.KeepAlive = 5 * time.Millisecond
		r.Restart()
		// The second tool returns only once the application has seen a keep-alive in mid-stream.
		seen := make(chan struct{})
		release := sync.OnceFunc(func() { close(seen) })
		defer release()
		signal := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { release() }))
		defer signal.Close()
		desk.Add(rig.Tool{Name: "get_report", Run: func(string) string { <-seen; return "Ready." }})
		r.Model.Plays(rig.Use(helpdeskGet, helpdeskTicket), rig.Use("helpdesk__get_report", "{}"))

		got := runApp(t, r, rig.Object{"way": way, "request": askAboutTicket(desk)}, "ON_KEEP_ALIVE="+signal.URL)

		rig.Equal(t, "report", got, appReport{Requests: 1, Replies: []appReply{{Finish: "stop", Content: "Done.", Outcomes: []string{"get_ticket ok", "get_report ok"}, Tokens: 330}}})
	})
}
