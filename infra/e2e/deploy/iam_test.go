package deploy_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

type policy struct{ Statement []statement }

type statement struct {
	Effect           string
	Action, Resource patterns
	Condition        map[string]map[string]patterns
}

// patterns is one pattern or a list of them.
type patterns []string

func (p *patterns) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(p))
}

func (p patterns) match(text string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
	})
}

// An attempt is what IAM is asked. Its context has the condition keys.
type attempt struct {
	action, resource string
	context          map[string][]string
}

func onRow(operation, table, partition string) attempt {
	return attempt{"dynamodb:" + operation, table + "Table.Arn", map[string][]string{"dynamodb:LeadingKeys": {partition}}}
}

func onSecret(operation, name string) attempt {
	return attempt{"secretsmanager:" + operation, "arn:aws:secretsmanager:" + account + ":secret:" + name + "-AbCdEf", map[string][]string{}}
}

func (s statement) covers(a attempt) bool {
	for operator, keys := range s.Condition {
		for key, wanted := range keys {
			met := slices.ContainsFunc(a.context[key], wanted.match)
			if strings.HasPrefix(operator, "ForAllValues:") {
				met = !slices.ContainsFunc(a.context[key], func(value string) bool { return !wanted.match(value) })
			}
			if operator == "Null" {
				met = wanted.match(strconv.FormatBool(len(a.context[key]) == 0))
			}
			if !met {
				return false
			}
		}
	}
	return s.Action.match(a.action) && s.Resource.match(a.resource)
}

// statements returns those of a function's role. Each names a function or a table as a reference does.
func (tp template) statements(function string) (all []statement) {
	role := tp.Resources[strings.TrimSuffix(tp.Resources[function].Properties.Role, ".Arn")].Properties
	for _, p := range role.Policies {
		all = append(all, p.PolicyDocument.Statement...)
	}
	for _, name := range role.ManagedPolicyArns {
		all = append(all, tp.Resources[name].Properties.PolicyDocument.Statement...)
	}
	references := map[string]string{}
	for name, r := range tp.Resources {
		switch r.Type {
		case functionType:
			references["arn:aws:lambda:"+account+":function:"+r.Properties.FunctionName] = name + ".Arn"
		case tableType:
			references["arn:aws:dynamodb:"+account+":table/"+r.Properties.TableName] = name + ".Arn"
		}
	}
	for i, s := range all {
		if reference, ok := references[s.Resource[0]]; ok && len(s.Resource) == 1 {
			all[i].Resource = patterns{reference}
		}
	}
	return all
}

// A grant is one action of one statement.
type grant struct{ function, action, resource string }

// grantFor returns the grant by which a function's role allows an attempt, if it does.
func (tp template) grantFor(function string, a attempt) (g grant, allowed bool) {
	for _, s := range tp.statements(function) {
		if !s.covers(a) {
			continue
		}
		if s.Effect != "Allow" {
			return g, false
		}
		g, allowed = grant{function, a.action, s.Resource[0]}, true
	}
	return g, allowed
}

// expect checks that, of the functions in the template, exactly those named may make an attempt.
func (tp template) expect(t *testing.T, a attempt, names string) {
	t.Helper()
	for function := range tp.all(functionType) {
		if _, allowed := tp.grantFor(function, a); allowed != slices.Contains(strings.Fields(names), function) {
			t.Errorf("%s: allowed is %v for %+v", function, allowed, a)
		}
	}
}

func TestWhoMayChangeTheRegistry(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	for _, operation := range []string{"PutItem", "DeleteItem"} {
		for _, partition := range strings.Fields("system org#org_a key#org_a secret#org_a routes#org_a policy#org_a notification#org_a session#org_a tunnel#org_a new#org_a") {
			tp.expect(t, onRow(operation, "Registry", partition), "Admin")
		}
		for _, partition := range []string{"server#org_a", "chunk#org_a#1"} {
			tp.expect(t, onRow(operation, "Registry", partition), "Admin Discovery")
		}
		for _, partition := range strings.Fields("directory audience person persongrant login authcode wrapping") {
			tp.expect(t, onRow(operation, "Registry", partition+"#org_a"), "Admin Identity")
		}
	}
	tp.expect(t, onRow("BatchGetItem", "Registry", "key#org_a"), "Actions Admin Approvals Chat Discovery Identity Mcp Sealer")
}

func TestTheTunnelFunctionReachesOnlyTheRowsOfTunnels(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	var allowed []string
	for _, name := range []string{"Evidence", "Registry", "State", "ToolCache"} {
		for _, kind := range strings.Fields("action chunk conversation key pending presence relay secret server tunnel") {
			for _, operation := range []string{"BatchGetItem", "Query", "Scan", "PutItem", "DeleteItem"} {
				if _, ok := tp.grantFor("Tunnel", onRow(operation, name, kind+"#org_a")); ok {
					allowed = append(allowed, name+" "+kind+" "+operation)
				}
			}
		}
	}
	rig.Equal(t, "what it may do", allowed, []string{
		"Registry tunnel BatchGetItem",
		"State chunk BatchGetItem",
		"State presence BatchGetItem", "State presence PutItem",
		"State relay BatchGetItem", "State relay Query", "State relay PutItem", "State relay DeleteItem",
	})
}

func TestOnlyAdminMayChangeAnyRowOfALargePolicy(t *testing.T) {
	t.Parallel()
	tp, r := readTemplate(t), rig.NewLarge(t)
	var keys []table.Key
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		for _, op := range trip.Ops {
			if op.Table == table.Registry {
				keys = append(keys, op.Key)
			}
		}
		return do()
	})
	text := "// " + strings.Repeat("x", 400<<10) + "\n" + reviewEverything
	rig.Must(registry.ChangePolicies(t.Context(), r.Stack.Store, evidence.Actor{Org: r.Org}, evidence.PolicyStored, "", func(next *api.PolicyVersion) (string, string, error) {
		next.Policies = append(next.Policies, api.Policy{Cedar: text})
		return "large", "", nil
	}))(t)
	rig.Equal(t, "rows: two chunks, the version and the pointer", len(keys), 4)
	for _, key := range keys {
		tp.expect(t, onRow("PutItem", "Registry", key.Partition), "Admin")
		tp.expect(t, onRow("DeleteItem", "Registry", key.Partition), "Admin")
	}
	rig.Equal(t, "it reads back", rig.Must(registry.CurrentPolicies(t.Context(), r.Stack.Store, r.Org))(t).Policies[0].Cedar == text, true)
}

func TestOnlyTheSealerWritesSealedEvidence(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	tp.expect(t, onRow("PutItem", "Evidence", "pending#org_a#3"), "Actions Admin Approvals Chat Discovery Identity Mcp Sealer")
	tp.expect(t, onRow("DeleteItem", "Evidence", "pending#org_a#3"), "Sealer")
	tp.expect(t, onRow("Query", "Evidence", "pending#org_a#3"), "Sealer")
	for _, partition := range strings.Fields("segment#org_a head#org_a usage#org_a") {
		tp.expect(t, onRow("PutItem", "Evidence", partition), "Sealer")
		tp.expect(t, onRow("DeleteItem", "Evidence", partition), "")
	}
	tp.expect(t, onRow("PutItem", "Evidence", "chunk#org_a#1"), "Sealer")
	tp.expect(t, onRow("DeleteItem", "Evidence", "chunk#org_a#1"), "Sealer")
	for _, operation := range strings.Fields("GetSecretValue CreateSecret PutSecretValue DeleteSecret") {
		tp.expect(t, onSecret(operation, stackName+"-signing/org_a/key"), "Sealer")
	}
}

func TestAGrantForSomePartitionsFailsClosedWithoutOne(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	for function := range tp.all(functionType) {
		for _, s := range tp.statements(function) {
			for _, action := range s.Action {
				if s.Effect == "Allow" && s.Condition != nil && s.covers(attempt{action: action, resource: s.Resource[0]}) {
					t.Errorf("%s may %s on %s when the request has no condition key", function, action, s.Resource[0])
				}
			}
		}
	}
}

func TestWhoMayUseSecrets(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	tp.expect(t, onSecret("GetSecretValue", stackName+"/org_a/token"), "Approvals Chat Discovery Identity Mcp")
	tp.expect(t, onSecret("PutSecretValue", stackName+"/org_a/token"), "Admin")
	tp.expect(t, onSecret("CreateSecret", stackName+"/org_a/token/1"), "Admin")
	tp.expect(t, onSecret("CreateSecret", stackName+"/org_a/_wrapping/1"), "Admin Identity")
	tp.expect(t, onSecret("DeleteSecret", stackName+"/org_a/_wrapping/1"), "Admin")
	tp.expect(t, onSecret("TagResource", stackName+"/org_a/token"), "")
	other := onSecret("GetSecretValue", stackName+"2/org_a/token")
	tp.expect(t, other, "")
	other.context["aws:ResourceTag/"+vault.OrgTag] = []string{rig.New(t).Org}
	tp.expect(t, other, "")
	other.context["aws:ResourceTag/"+vault.StackTag] = []string{stackName + "2"}
	tp.expect(t, other, "")
	other.context["aws:ResourceTag/"+vault.StackTag] = []string{stackName}
	tp.expect(t, other, "Admin Approvals Chat Discovery Identity Mcp")
	delete(other.context, "aws:ResourceTag/"+vault.OrgTag)
	tp.expect(t, other, "")
}

func TestNoRoleHasAWildcardThatItsCodeCanUse(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t, "KmsKeyArn", keyARN, "FixedEgress", "true")
	fromCode := map[string][]string{"lambda:SourceFunctionArn": {"arn:aws:lambda:" + account + ":function:" + stackName + "-chat"}}
	for name := range tp.all(functionType) {
		for _, s := range tp.statements(name) {
			for _, action := range s.Action {
				if s.Effect == "Allow" {
					rig.Lacks(t, name+"'s action", action, "*")
					tp.expect(t, attempt{action, "anything", fromCode}, "")
				}
			}
		}
	}
}

func TestBedrockIsForChatAndTheOperatorsModels(t *testing.T) {
	t.Parallel()
	model := func(id string) attempt {
		return attempt{action: "bedrock:InvokeModelWithResponseStream", resource: "arn:aws:bedrock:us-west-2::foundation-model/" + id}
	}
	readTemplate(t).expect(t, model("amazon.nova-pro-v1:0"), "Chat")
	readTemplate(t, "BedrockModels", "").expect(t, model("amazon.nova-pro-v1:0"), "")
	narrowed := readTemplate(t, "BedrockModels", "amazon.nova-*")
	narrowed.expect(t, model("amazon.nova-pro-v1:0"), "Chat")
	narrowed.expect(t, model("meta.llama3-8b-instruct-v1:0"), "")
}
