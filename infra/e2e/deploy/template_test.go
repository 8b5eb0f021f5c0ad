package deploy_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"toolgate/functions/chat"
	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/lambdahttp"
	"toolgate/shared/lease"
	"toolgate/shared/registry"
	"toolgate/shared/stack/awsstack"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

func TestEveryFunctionIsDeployedFromItsOwnFolder(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	var deployed []string
	for name, f := range tp.all(functionType) {
		rig.Equal(t, name+"'s code", f.Properties.CodeURI, "functions/"+strings.ToLower(name)+"/bootstrap")
		rig.Equal(t, name+"'s name", f.Properties.FunctionName, stackName+"-"+strings.ToLower(name))
		rig.Equal(t, name+"'s role", f.Properties.Role, name+"Role.Arn")
		rig.Equal(t, name+"'s build", f.Metadata.BuildMethod, "go1.x")
		deployed = append(deployed, filepath.Join(root, f.Properties.CodeURI))
	}
	rig.Equal(t, "functions", slices.Sorted(slices.Values(deployed)), rig.Must(filepath.Glob(root+"/functions/*/bootstrap"))(t))

	every := tp.Globals.Function
	rig.Equal(t, "runtime", append(every.Architectures, every.Runtime, every.Handler), []string{"arm64", "provided.al2023", "bootstrap"})
	rig.Equal(t, "environment", every.Environment.Variables, map[string]string{
		awsstack.EnvStack: stackName, awsstack.EnvExemptHosts: "", awsstack.EnvPrivateCAs: "", awsstack.EnvEgressAddresses: "", awsstack.EnvKMSKey: "",
		lambdahttp.EnvDomain: "", "AWS_ENDPOINT_URL": "", "AWS_ENDPOINT_URL_LAMBDA": "",
	})
}

func TestNoFunctionLinksEmbeddedStorageOrAProvidersSDK(t *testing.T) {
	t.Parallel()
	list := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-deps", "toolgate/functions/...")
	linked := string(rig.Must(list.Output())(t))
	rig.Contains(t, "packages", linked, "toolgate/shared/table/dynamo")
	rig.Lacks(t, "packages", linked, "bbolt", "github.com/openai/", "github.com/anthropics/", "toolgate/infra")
}

func TestEveryRouteReachesItsFunction(t *testing.T) {
	t.Parallel()
	tp, r := readTemplate(t), rig.New(t)
	rig.Equal(t, "endpoint", tp.Resources["Api"].Properties.EndpointConfiguration.Type, "REGIONAL")

	var described struct {
		Paths map[string]map[string]json.RawMessage
	}
	rig.Equal(t, "OpenAPI", json.Unmarshal([]byte(r.Do(http.MethodGet, "/api/v1/openapi.json", "", nil).OK().Body), &described), nil)
	want := map[string]string{"POST /mcp": "Mcp", "GET /v1/models": "Chat", "GET /v1/models/a/b": "Chat"}
	for _, path := range []string{"chat/completions", "messages", "messages/count_tokens", "responses"} {
		want["POST /v1/"+path] = "Chat"
	}
	for _, path := range []string{tunnel.PollPath, tunnel.FetchPath, tunnel.ClaimPath, tunnel.ReplyPath, tunnel.LeavePath} {
		want["POST "+path] = "Tunnel"
	}
	elsewhere := map[string]string{
		"actions": "Actions", "conversations": "Actions", "approvals": "Approvals", "callbacks": "Approvals",
		"audit": "Sealer", "evidence": "Sealer", "usage": "Sealer",
		"identity-providers": "Identity", "connections": "Identity",
	}
	for path, methods := range described.Paths {
		for method := range methods {
			want[strings.ToUpper(method)+" "+path] = cmp.Or(elsewhere[strings.Split(path, "/")[3]], "Admin")
		}
	}
	rig.Equal(t, "a route of the OpenAPI document", want["POST /api/v1/keys"], "Admin")

	for request, function := range want {
		method, path, _ := strings.Cut(request, " ")
		got, matched, _ := tp.match(method, path)
		rig.Equal(t, request, got, function)
		rig.Equal(t, request+" streams", matched.streams(), function == "Chat" || function == "Mcp")
		body := rig.Object{"approve": true, "reviewer": "a"}
		if path == "/api/v1/sessions" {
			body = rig.Object{"code": "never made"}
		}
		switch status := r.Do(method, path, "", body.JSON()).Status; {
		case strings.Contains(path, "/callbacks/approvals/"):
			rig.Equal(t, request+" with a token that was never sent", status, http.StatusNotFound)
		case path == api.Prefix+api.GetSignInOptions.Path:
			rig.Equal(t, request+", which is for those who have not signed in", status, http.StatusOK)
		default:
			rig.Equal(t, request+" without a key or a signature", status, http.StatusUnauthorized)
		}
	}
}

func TestEveryOtherPathReachesThePortalAsAStream(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	for _, path := range []string{"/", "/sign-in", "/approvals/apr_1", "/mcp-servers", "/tunnels", "/static/portal.css", "/playground"} {
		function, matched, _ := tp.match(http.MethodPost, path)
		rig.Equal(t, path, []any{function, matched.streams()}, []any{"Portal", true})
	}
	rig.Equal(t, "what the portal's role allows", tp.statements("Portal"),
		[]statement{{Effect: "Allow", Action: patterns{"logs:CreateLogStream", "logs:PutLogEvents"}, Resource: patterns{"PortalLogs.Arn"}}})
}

func TestTimeoutsNest(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	for name, f := range tp.all(functionType) {
		for _, event := range f.Properties.Events {
			r := event.Properties
			if r.Schedule != "" {
				continue
			}
			longest := f.Properties.Timeout
			if _, works := f.Properties.Events["Sweep"]; works {
				longest = min(longest, 29) // Its timeout is for its jobs.
			}
			rig.Equal(t, name+"'s integration timeout", r.TimeoutInMillis, 1000*longest)
			if !r.streams() && (r.ResponseTransferMode != "" || r.TimeoutInMillis > 29_000) {
				t.Errorf("%s is buffered, which ends at 29 s: %+v", name, r)
			}
		}
	}
	for _, name := range []string{"Chat", "Mcp"} {
		request, function := chat.DefaultTiming().Request, time.Duration(tp.Resources[name].Properties.Timeout)*time.Second
		if request >= function || function >= lease.Duration {
			t.Errorf("a request (%v) must end before %s (%v), and that before its lease (%v)", request, name, function, lease.Duration)
		}
	}
}

func TestAPollEndsBeforeItsFunction(t *testing.T) {
	t.Parallel()
	timeout := time.Duration(readTemplate(t).Resources["Tunnel"].Properties.Timeout) * time.Second
	rig.Equal(t, "there is time to answer after the wait", timeout-tunnel.PollTime >= 3*time.Second, true)
}

func TestDiscoveryEndsWithinItsLease(t *testing.T) {
	t.Parallel()
	f := readTemplate(t).Resources["Discovery"].Properties
	rig.Equal(t, "timeout", f.Timeout, 900)
	rig.Equal(t, "a run's lease outlasts it", registry.RunLease > time.Duration(f.Timeout)*time.Second, true)
}

func TestTablesAreNamedKeptAndExpired(t *testing.T) {
	t.Parallel()
	got, want := map[string]expiry{}, map[string]expiry{}
	for _, name := range table.Names() {
		want[stackName+"-"+string(name)] = expiry{"exp", true}
	}
	want[stackName+"-"+string(table.Evidence)] = expiry{}
	for name, r := range readTemplate(t).all(tableType) {
		got[r.Properties.TableName] = r.Properties.TimeToLiveSpecification
		rig.Equal(t, name+" is kept", []string{r.DeletionPolicy, r.UpdateReplacePolicy}, []string{"RetainExceptOnCreate", "Retain"})
		rig.Equal(t, name+" can be recovered", r.Properties.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled, true)
	}
	rig.Equal(t, "tables", got, want)
}

func TestTablesHaveTheKeysThatTheEngineUses(t *testing.T) {
	long.Only(t)
	t.Parallel()
	emulator := outside.Moto(t)
	emulator.Tables(t)
	for name, r := range readTemplate(t).all(tableType) {
		in := &dynamodb.DescribeTableInput{TableName: new(strings.Replace(r.Properties.TableName, stackName, emulator.Stack, 1))}
		described := rig.Must(dynamodb.NewFromConfig(emulator.Config).DescribeTable(t.Context(), in))(t)
		var created properties
		rig.Equal(t, "error", json.Unmarshal(rig.Must(json.Marshal(described.Table))(t), &created), nil)
		rig.Equal(t, name+"'s keys", r.Properties.KeySchema, created.KeySchema)
		rig.Equal(t, name+"'s attributes", r.Properties.AttributeDefinitions, created.AttributeDefinitions)
	}
}

func TestAPIGatewaysOwnErrorsHaveTheEnvelope(t *testing.T) {
	t.Parallel()
	responses := readTemplate(t).Resources["Api"].Properties.GatewayResponses
	rig.Contains(t, "responses", strings.Join(slices.Collect(maps.Keys(responses)), " "), "DEFAULT_4XX", "DEFAULT_5XX", "MISSING_AUTHENTICATION_TOKEN")
	fill := strings.NewReplacer("$context.error.messageString", `"No."`, "$context.requestId", "id-1")
	for name, response := range responses {
		status := response.StatusCode
		if status == 0 {
			status = map[string]int{"DEFAULT_4XX": http.StatusBadRequest, "DEFAULT_5XX": http.StatusBadGateway}[name]
		}
		var reply api.ErrorReply
		if err := json.Unmarshal([]byte(fill.Replace(response.ResponseTemplates["application/json"])), &reply); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		e := reply.Error
		if e.Type != api.Errorf(status, "", "").Type || e.RequestID != "id-1" || e.Message == "" || !regexp.MustCompile(`^[a-z_]+$`).MatchString(e.Code) {
			t.Errorf("%s: %+v", name, *e)
		}
	}
}
