package deploy_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

const (
	functionType = "AWS::Serverless::Function"
	tableType    = "AWS::DynamoDB::Table"
)

type template struct {
	Globals   struct{ Function properties }
	Resources map[string]resource
	Outputs   map[string]struct{ Value string }
	Rules     map[string]struct {
		RuleCondition bool
		Assertions    []struct {
			Assert            bool
			AssertDescription string
		}
	}
}

type resource struct {
	Type, DeletionPolicy, UpdateReplacePolicy string

	DependsOn  patterns
	Metadata   struct{ BuildMethod string }
	Properties properties
}

type properties struct {
	FunctionName                    string
	CodeURI, Runtime, Handler, Role string
	Architectures                   []string
	Timeout, MemorySize             int
	Environment                     struct{ Variables map[string]string }
	Events                          map[string]struct{ Properties route }
	VPCConfig                       vpc
	LoggingConfig                   struct{ LogGroup string }
	EventInvokeConfig               struct {
		DestinationConfig struct{ OnFailure struct{ Destination string } }
	}

	RetentionInDays, KMSKeyID string

	MethodSettings        []map[string]string
	StageName             string
	EndpointConfiguration struct{ Type string }
	GatewayResponses      map[string]struct {
		StatusCode        int
		ResponseTemplates map[string]string
	}

	DomainName, RegionalCertificateArn, BasePath, Stage, HostedZoneID, Name string
	AliasTarget                                                             struct{ DNSName string }

	TableName                        string
	AttributeDefinitions, KeySchema  []attribute
	PointInTimeRecoverySpecification struct{ PointInTimeRecoveryEnabled bool }
	TimeToLiveSpecification          expiry
	SSESpecification                 struct{ KMSMasterKeyID string }

	PolicyDocument    policy
	Policies          []struct{ PolicyDocument policy }
	ManagedPolicyArns []string

	metric
	Metrics                         []struct{ MetricStat *struct{ Metric metric } }
	AlarmActions                    []string
	TreatMissingData, DashboardBody string
	Statistic                       string

	SubnetID, RouteTableID, GatewayID, NATGatewayID, AllocationID, DestinationCIDRBlock, AvailabilityZone string
}

// A route is a trigger: API Gateway's if it has a Path, and otherwise a schedule.
type route struct {
	Schedule, Input                    string
	Path, Method, ResponseTransferMode string
	TimeoutInMillis                    int
}

type attribute struct{ AttributeName, AttributeType, KeyType string }

type expiry struct {
	AttributeName string
	Enabled       bool
}

type vpc struct{ SubnetIDs, SecurityGroupIDs []string }

func readFile(t *testing.T, name string) string {
	t.Helper()
	return string(rig.Must(os.ReadFile(filepath.Join(root, name)))(t))
}

// readTemplate takes parameters as pairs of name and value. It goes by way of JSON, whose decoder matches the fields without tags.
func readTemplate(t *testing.T, parameters ...string) (out template) {
	t.Helper()
	if err := json.Unmarshal(evaluate(t, parameters...).JSON(), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func (tp template) all(resourceType string) map[string]resource {
	found := maps.Clone(tp.Resources)
	maps.DeleteFunc(found, func(_ string, r resource) bool { return r.Type != resourceType })
	return found
}

// match returns the function and the route that API Gateway would choose, and the greedy parameter.
func (tp template) match(method, path string) (function string, matched route, proxy string) {
	for name, f := range tp.all(functionType) {
		for _, event := range f.Properties.Events {
			r := event.Properties
			prefix, greedy := strings.CutSuffix(r.Path, "{proxy+}")
			rest, ok := strings.CutPrefix(path, prefix)
			if ok && greedy == (rest != "") && (r.Method == "ANY" || r.Method == method) && (function == "" || len(rest) < len(proxy)) {
				function, matched, proxy = name, r, rest
			}
		}
	}
	return function, matched, proxy
}

func (r route) streams() bool { return r.ResponseTransferMode == "RESPONSE_STREAM" }
