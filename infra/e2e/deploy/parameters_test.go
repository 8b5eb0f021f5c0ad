package deploy_test

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local/demo"
	"toolgate/shared/api"
	"toolgate/shared/stack/awsstack"
)

const (
	keyARN = "arn:aws:kms:" + account + ":key/0b5a8c1e-7d24-4f63-9e10-3c8f2a6d4b97"

	// outward are the functions that connect to what users name.
	outward = "Approvals Chat Discovery Identity Mcp"
)

func theParametersReachTheFunctions(t *testing.T, s site) {
	inside := httptest.NewUnstartedServer(demo.Helpdesk(deskToken))
	inside.Config.ErrorLog = log.New(io.Discard, "", 0)
	inside.StartTLS()
	check.Cleanup(t, inside.Close)
	s.parameters = []string{
		"KmsKeyArn", keyARN, "FixedEgress", "true", "AddressA", "203.0.113.7", "AddressB", "203.0.113.8",
		"ExemptHosts", "*.corp.internal:443, 127.0.0.0/24:*", "PrivateCaCertificates", base64.StdEncoding.EncodeToString(inside.Certificate().Raw),
	}
	d := s.deploy(t)

	rig.Equal(t, "addresses", send[api.EgressAddresses](d.Rig, http.MethodGet, "/egress-addresses", nil),
		api.EgressAddresses{Fixed: true, Addresses: []string{"203.0.113.7", "203.0.113.8"}})

	d.PutSecret("inside", deskToken, inside.URL)
	d.Model.Plays(rig.Use("inside__get_ticket", ticket))
	entry := rig.Object{"name": "inside", "url": inside.URL + "/mcp"}
	rig.Equal(t, "outcomes", d.Chat(rig.Ask("Hello.", entry.With(rig.Object{"vault_secret": "inside"}))).OK().Outcomes(), []string{"get_ticket ok"})
	d.Chat(rig.Ask("Hello.", entry)).Fails(http.StatusBadRequest, "url_not_allowed")

	var keys []string
	for _, secret := range rig.Must(secretsmanager.NewFromConfig(d.emulator.Config).ListSecrets(t.Context(), &secretsmanager.ListSecretsInput{
		Filters: []types.Filter{{Key: types.FilterNameStringTypeName, Values: []string{d.emulator.Stack + "/"}}},
	}))(t).SecretList {
		keys = append(keys, *secret.KmsKeyId)
	}
	rig.Equal(t, "the secrets' keys", keys, []string{keyARN, keyARN, keyARN})
}

func TestACustomersKeyEncryptsEveryStoreAndOpensOnlyThroughThem(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t, "KmsKeyArn", keyARN)
	for name, r := range tp.all(tableType) {
		rig.Equal(t, name+"'s key", r.Properties.SSESpecification.KMSMasterKeyID, keyARN)
	}
	for name, r := range tp.all("AWS::Logs::LogGroup") {
		rig.Equal(t, name+"'s key", r.Properties.KMSKeyID, keyARN)
	}
	tp.expect(t, attempt{action: "kms:Decrypt", resource: keyARN}, "")
	for _, service := range []string{"dynamodb", "secretsmanager"} {
		via := map[string][]string{"kms:ViaService": {service + ".us-east-1.amazonaws.com"}}
		tp.expect(t, attempt{"kms:Decrypt", keyARN, via}, "Actions Admin Approvals Chat Discovery Identity Mcp Sealer Tunnel")
	}
}

func TestTheRolesKeepAPreviousKeyAndNothingIsEncryptedWithIt(t *testing.T) {
	t.Parallel()
	const previous = "arn:aws:kms:" + account + ":key/5d1e7f30-2c4b-4a89-b6f1-90e3a7c58d24"
	for _, key := range []string{keyARN, ""} {
		tp := readTemplate(t, "KmsKeyArn", key, "SecondKmsKeyArn", previous)
		for action, service := range map[string]string{"kms:Decrypt": "dynamodb", "kms:GenerateDataKey": "secretsmanager"} {
			via := map[string][]string{"kms:ViaService": {service + ".us-east-1.amazonaws.com"}}
			for _, usable := range strings.Fields(key + " " + previous) {
				tp.expect(t, attempt{action, usable, via}, "Actions Admin Approvals Chat Discovery Identity Mcp Sealer Tunnel")
			}
			tp.expect(t, attempt{action: action, resource: previous}, "")
		}
		rig.Equal(t, "the key of new secrets", tp.Globals.Function.Environment.Variables[awsstack.EnvKMSKey], key)
		for name, r := range tp.all(tableType) {
			rig.Equal(t, name+"'s key", r.Properties.SSESpecification.KMSMasterKeyID, key)
		}
	}
}

// cfn-lint shows that this order has no cycle.
func TestRolesComeBeforeTablesAndTablesBeforeSweeps(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t, "KmsKeyArn", keyARN)
	for role, r := range tp.all("AWS::IAM::Role") {
		for name, table := range tp.all(tableType) {
			rig.Equal(t, name+" waits for "+role, table.DependsOn.match(role), slices.Contains(r.Properties.ManagedPolicyArns, "KeyPolicy"))
		}
	}
	for function, f := range tp.all(functionType) {
		if _, sweeps := f.Properties.Events["Sweep"]; sweeps {
			for _, s := range tp.statements(function) {
				if name := strings.TrimSuffix(s.Resource[0], ".Arn"); tp.Resources[name].Type == tableType {
					rig.Equal(t, function+" waits for "+name, f.DependsOn.match(name), true)
				}
			}
		}
	}
}

func TestTheDocumentedRoomForCertificatesAndExemptionsFitsLambda(t *testing.T) {
	t.Parallel()
	rig.Contains(t, "the docs", readFile(t, "docs/deployment.md"), "3,500 characters", "3,700")
	variables := readTemplate(t, "AWS::StackName", strings.Repeat("s", 54), "KmsKeyArn", strings.Replace(keyARN, "us-east-1", "ap-southeast-1", 1),
		"FixedEgress", "true", "AddressA", "203.100.113.107", "AddressB", "203.100.113.108",
		"PrivateCaCertificates", strings.Repeat("A", 3500), "ExemptHosts", strings.Repeat("h", 196)+":443").Globals.Function.Environment.Variables
	rig.Equal(t, "the environment is within 4 KB", len(rig.Must(json.Marshal(variables))(t)) <= 4096, true)
}

func TestTheFunctionsThatConnectOutwardsAreInTheVPC(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		parameters []string
		want       vpc
		addresses  string
	}{
		{},
		{[]string{"SubnetIds", "subnet-0a,subnet-0b", "SecurityGroupIds", "sg-0c"}, vpc{[]string{"subnet-0a", "subnet-0b"}, []string{"sg-0c"}}, ""},
		{[]string{"SubnetIds", "subnet-0a", "SecurityGroupIds", "sg-0c", "SubnetEgressAddresses", "203.0.113.7"}, vpc{[]string{"subnet-0a"}, []string{"sg-0c"}}, "203.0.113.7"},
		{[]string{"FixedEgress", "true"}, vpc{[]string{"PrivateSubnetA", "PrivateSubnetB"}, []string{"OutboundOnly"}}, "AddressA,AddressB"},
	} {
		tp := readTemplate(t, c.parameters...)
		for name, f := range tp.all(functionType) {
			var want vpc
			if slices.Contains(strings.Fields(outward), name) {
				want = c.want
			}
			rig.Equal(t, name+"'s network", f.Properties.VPCConfig, want)
		}
		tp.expect(t, attempt{action: "ec2:CreateNetworkInterface", resource: "any"}, outward)
		rig.Equal(t, "the output and the setting",
			[]string{tp.Outputs["EgressAddresses"].Value, tp.Globals.Function.Environment.Variables[awsstack.EnvEgressAddresses]}, []string{c.addresses, c.addresses})
		rig.Equal(t, "it pays for NAT gateways", len(tp.all("AWS::EC2::NatGateway")) > 0, slices.Contains(c.parameters, "FixedEgress"))
		rig.Equal(t, "broken rules", tp.brokenRules(), nil)
	}
}

// It follows each private subnet's default route to the address by which it leaves.
func TestFixedEgressLeavesByThePublishedAddresses(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t, "FixedEgress", "true")
	wayOut := func(subnet string) (route properties) {
		for _, association := range tp.all("AWS::EC2::SubnetRouteTableAssociation") {
			for _, r := range tp.all("AWS::EC2::Route") {
				if p := association.Properties; p.SubnetID == subnet && p.RouteTableID == r.Properties.RouteTableID && r.Properties.DestinationCIDRBlock == "0.0.0.0/0" {
					route = r.Properties
				}
			}
		}
		return route
	}
	var addresses []string
	zones := map[string]bool{}
	for _, subnet := range tp.Resources["Chat"].Properties.VPCConfig.SubnetIDs {
		nat, zone := tp.Resources[wayOut(subnet).NATGatewayID].Properties, tp.Resources[subnet].Properties.AvailabilityZone
		rig.Equal(t, subnet+"'s NAT gateway leaves by", tp.Resources[wayOut(nat.SubnetID).GatewayID].Type, "AWS::EC2::InternetGateway")
		rig.Equal(t, subnet+"'s NAT gateway's zone", tp.Resources[nat.SubnetID].Properties.AvailabilityZone, zone)
		addresses, zones[zone] = append(addresses, strings.TrimSuffix(nat.AllocationID, ".AllocationId")), true
	}
	rig.Equal(t, "addresses", strings.Join(addresses, ","), tp.Outputs["EgressAddresses"].Value)
	rig.Equal(t, "zones", len(zones), 2)
}

func (tp template) brokenRules() (descriptions []string) {
	for _, rule := range tp.Rules {
		for _, assertion := range rule.Assertions {
			if rule.RuleCondition && !assertion.Assert {
				descriptions = append(descriptions, assertion.AssertDescription)
			}
		}
	}
	return descriptions
}

func TestNetworkParametersThatWouldBeIgnoredAreRefused(t *testing.T) {
	t.Parallel()
	for want, parameters := range map[string][]string{
		"SubnetIds needs SecurityGroupIds":     {"SubnetIds", "subnet-0a"},
		"a VPC of its own":                     {"SubnetIds", "subnet-0a", "SecurityGroupIds", "sg-0c", "FixedEgress", "true"},
		"SecurityGroupIds and":                 {"SecurityGroupIds", "sg-0c"},
		"SubnetEgressAddresses need SubnetIds": {"SubnetEgressAddresses", "203.0.113.7"},
	} {
		rig.Contains(t, "broken rules", strings.Join(readTemplate(t, parameters...).brokenRules(), " "), want)
	}
}

func TestTheDocsNameEveryParameterAlarmAndOutput(t *testing.T) {
	t.Parallel()
	tp, docs := readTemplate(t, "FixedEgress", "true"), readFile(t, "docs/deployment.md")+readFile(t, "docs/operations.md")
	parameters, _, _ := strings.Cut(strings.SplitN(readFile(t, "template.yaml"), "\nParameters:\n", 2)[1], "\nRules:\n")
	names := slices.AppendSeq(slices.Collect(maps.Keys(tp.Outputs)), maps.Keys(tp.all(functionType)))
	for _, found := range regexp.MustCompile(`(?m)^  (\w+):$`).FindAllStringSubmatch(parameters, -1) {
		names = append(names, found[1])
	}
	for _, name := range slices.AppendSeq(names, maps.Keys(tp.all(alarmType))) {
		rig.Equal(t, "the docs name "+name, strings.Contains(docs, "`"+name+"`"), true)
	}
}
