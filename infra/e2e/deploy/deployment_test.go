package deploy_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"toolgate/infra/check"
	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/lease"
	"toolgate/shared/table"
	"toolgate/shared/table/dynamo"
	"toolgate/shared/vault"
)

const modelKey = "mk-90d2c6a1e47b58f3"

var fromVault = rig.Object{"vault_secret": "helpdesk-token"}

// A deployment is the template's functions on the emulator, set up as an operator would.
type deployment struct {
	*rig.Rig

	emulator outside.AWS
	desk     *helpdesk
	hook     *webhook
	fleets   map[string]*fleet
	lambda   *lambdaService
}

// A site is how a stack is deployed.
type site struct {
	parameters []string // Pairs of name and value.
	samLocal   bool
	used       *sync.Map
	storm      *storm // By default there is none.
}

// TestOnLambda runs each flow on a stack of its own, in which every call to AWS is held to
// the caller's role. Between them the flows must need all that the roles grant.
func TestOnLambda(t *testing.T) {
	t.Parallel()
	flows := map[string]func(*testing.T, site){
		"events arrive as they are written":       eventsArriveAsTheyAreWritten,
		"an approval runs its call once":          anApprovalRunsItsCallOnce,
		"only configured URLs are exempt":         onlyAnAdministratorsURLsAreExempt,
		"the rest of chat and of the API":         theRestOfTheAPI,
		"discovery finishes what admin starts":    discoveryFinishesWhatAdminStarts,
		"a reviewer decides an agent's action":    aReviewerDecidesAnAgentsAction,
		"the parameters reach the functions":      theParametersReachTheFunctions,
		"the sealer seals what the others write":  theSealerSealsWhatTheOthersWrite,
		"chat calls Bedrock as its role":          chatCallsBedrockAsItsRole,
		"an MCP client calls registered tools":    anMCPClientCallsRegisteredTools,
		"an MCP client reads, and is asked":       anMCPClientReadsAndIsAsked,
		"discovery writes every source's rows":    discoveryMayWriteWhatEverySourceReports,
		"the portal keeps the stage in its links": thePortalKeepsTheStageInItsLinks,
		"sweeps delete what nothing uses":         sweepsDeleteWhatNothingUses,
		"the sweep ends idle sessions":            theSweepEndsIdleSessions,
		"people sign in below the stage":          peopleSignInBelowTheStage,
		"a person's journey on the domain":        aPersonsJourneyOnTheDomain,
		"every function takes a JWT":              everyFunctionTakesAJWT,
		"every door reaches through a tunnel":     everyDoorReachesThroughATunnel,
		"under sam local":                         underSAMLocal,
	}
	used, passed := new(sync.Map), new(atomic.Int32)
	check.Cleanup(t, func() {
		if int(passed.Load()) == len(flows) {
			rig.Equal(t, "grants that no flow needed", readTemplate(t).unused(used), nil)
		}
	})
	for name, flow := range flows {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flow(t, site{used: used})
			passed.Add(1)
		})
	}
}

func (s site) deploy(t *testing.T) deployment {
	t.Helper()
	long.Only(t)
	d, model := deployment{emulator: outside.Moto(t), desk: newHelpdesk(t), hook: newWebhook(), fleets: map[string]*fleet{}}, newModel(t)
	org, adminKey := initialised(t, toolgate(t, d.emulator.Env(), "init", "--stack", d.emulator.Stack, "--create-tables"))
	d.hook.url = serve(t, d.hook).URL + "/hook"
	hookHost, modelHost := rig.Must(url.Parse(d.hook.url))(t).Host, rig.Must(url.Parse(model.URL))(t).Host

	values := []string{"AWS::StackName", d.emulator.Stack}
	if !s.samLocal {
		values = append(values, "ExemptHosts", d.desk.host+", "+hookHost+","+modelHost)
	}
	tp := readTemplate(t, append(values, s.parameters...)...)
	roles := iam{t, tp, d.emulator, s.used, cmp.Or(s.storm, new(storm))}
	d.lambda = &lambdaService{iam: roles, fleets: d.fleets}
	for name, f := range tp.all(functionType) {
		env := append(d.emulator.Env(), "AWS_LAMBDA_FUNCTION_NAME="+f.Properties.FunctionName,
			"AWS_ACCESS_KEY_ID="+rig.Role.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+rig.Role.SecretAccessKey, "AWS_SESSION_TOKEN="+rig.Role.SessionToken)
		for variable, value := range tp.Globals.Function.Environment.Variables {
			env = append(env, variable+"="+value)
		}
		storage, lambda := roles.endpoint(name), d.lambda.endpoint(name)
		if s.samLocal {
			const host = "host.docker.internal"
			env = append(env, samEnvironment(t, tp, "http://"+host+":4566", storage, "http://"+host+":3001", lambda, host+":8000", d.desk.host, host+":11434", modelHost)...)
		} else { // AWS_ENDPOINT_URL stays as the template has it.
			env = append(env, "AWS_ENDPOINT_URL_DYNAMODB="+storage, "AWS_ENDPOINT_URL_SECRETS_MANAGER="+storage, "AWS_ENDPOINT_URL_LAMBDA="+lambda)
		}
		d.fleets[name] = startFleet(t, f, env)
	}
	check.Cleanup(t, d.lambda.running.Wait)

	stage := "/" + tp.Resources["Api"].Properties.StageName
	d.Rig = client(t, serve(t, apiGateway(t, tp, d.fleets, stage, !s.samLocal)).URL+stage, adminKey, "")
	d.Org, d.Model = org, model
	d.App = d.NewKey(api.KeySpec{Name: "app", Permissions: []api.Permission{api.ChatInvoke}})
	d.PutSecret("helpdesk-token", deskToken, d.desk.url)
	d.PutSecret("model-key", modelKey, model.URL)
	rig.Must(d.Admin.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: rig.ModelName, Provider: api.ProviderOpenAI, BaseURL: model.URL, VaultSecret: "model-key"}))(t)
	return d
}

// samEnvironment returns what `sam local` adds, with stand-ins for the addresses on the Docker host.
func samEnvironment(t *testing.T, tp template, standIns ...string) []string {
	t.Helper()
	const name = "infra/sam/env.json"
	config := readFile(t, "samconfig.toml")
	rig.Equal(t, "commands that read "+name, strings.Count(config, `env_vars = "`+name+`"`), 3)
	var file struct{ Parameters map[string]string }
	rig.Equal(t, "reading "+name, json.Unmarshal([]byte(readFile(t, name)), &file), nil)
	env := []string{"AWS_SAM_LOCAL=true"}
	for variable, value := range file.Parameters {
		value = strings.NewReplacer(standIns...).Replace(value)
		if _, named := tp.Globals.Function.Environment.Variables[variable]; !named || strings.Contains(value, "docker") {
			t.Fatalf("SAM would ignore %s, or this test has no stand-in for %s", variable, value)
		}
		env = append(env, variable+"="+value)
	}
	return env
}

// offer stores a secret that points to an existing one, which its owner has tagged for the organisation.
func (d deployment) offer(name, value string, urls ...string) {
	d.T.Helper()
	existing := rig.Must(secretsmanager.NewFromConfig(d.emulator.Config).CreateSecret(d.T.Context(), &secretsmanager.CreateSecretInput{
		Name: new("support/" + ids.Random()), SecretString: &value,
		Tags: []types.Tag{{Key: new(vault.OrgTag), Value: &d.Org}, {Key: new(vault.StackTag), Value: &d.emulator.Stack}},
	}))(d.T)
	send[api.Secret](d.Rig, http.MethodPut, "/vault/secrets/"+name, api.SecretSpec{Source: &api.SecretSource{ARN: *existing.ARN}, AllowedURLs: urls, AllowedPrincipals: []string{"*"}})
}

// atTheCap runs f while another request holds the organisation's only lease.
func (d deployment) atTheCap(f func()) {
	d.T.Helper()
	d.Set(api.SettingsPatch{MaxConcurrentRequests: new(1)})
	held := rig.Must(lease.Acquire(d.T.Context(), table.New(dynamo.New(d.emulator.Config, d.emulator.Stack), time.Now), d.Org, 1))(d.T)
	f()
	rig.Equal(d.T, "releasing the lease", held.Release(d.T.Context()), nil)
}

// logs ends the functions, and returns what each wrote. Every line must be JSON that names its
// invocation, and none may be an error or hold a secret.
func (d deployment) logs(secrets ...string) map[string]string {
	d.T.Helper()
	d.lambda.running.Wait()
	logs := map[string]string{}
	for name, f := range d.fleets {
		logs[name] = f.stop()
		rig.Lacks(d.T, name+"'s log", logs[name], append(secrets, deskToken, modelKey, hookSecret, d.App.Secret, d.Admin.Key, `"level":"ERROR"`)...)
		d.checkLines(name, logs[name])
	}
	return logs
}

// checkLines requires that every line of a function's log is JSON that names its invocation.
func (d deployment) checkLines(function, log string) {
	d.T.Helper()
	name := d.emulator.Stack + "-" + strings.ToLower(function)
	for line := range strings.Lines(log) {
		rig.Equal(d.T, "JSON: "+line, json.Valid([]byte(line)), true)
		rig.Contains(d.T, "a line", line, `"lambda_request_id":"`, `"function":"`+name+`"`)
	}
}
