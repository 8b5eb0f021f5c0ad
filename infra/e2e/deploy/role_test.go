package deploy_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

// An awsRow is a put's Item, or the Key of a read or a delete, of which only the partition matters here.
type awsRow struct{ PK struct{ S string } }

// An awsCall is the part of a request to DynamoDB or Secrets Manager that names resources.
type awsCall struct {
	TableName, SecretID, Name string
	Item, Key                 awsRow

	RequestItems  map[string]struct{ Keys []awsRow }
	TransactItems []map[string]awsCall

	ExpressionAttributeValues struct {
		Partition struct{ S string } `json:":pk"` // A query's.
	}
}

// An iam stands in for IAM, since the emulator checks no permissions.
type iam struct {
	t        *testing.T
	tp       template
	emulator outside.AWS
	used     *sync.Map // Of grants, whose resources name the stack as stackName.
	storm    *storm
}

// check fails the test unless the function's role in the template allows the attempt.
func (i iam) check(function string, a attempt) {
	g, allowed := i.tp.grantFor(function, a)
	if !allowed {
		i.t.Errorf("%s's role does not allow %+v", function, a)
	}
	g.resource = strings.Replace(g.resource, i.emulator.Stack, stackName, 1)
	i.used.Store(g, true)
}

func (i iam) checkRow(function, operation, table string, call awsCall) {
	for id, r := range i.tp.all(tableType) {
		if r.Properties.TableName == table {
			table = strings.TrimSuffix(id, "Table")
		}
	}
	partition := cmp.Or(call.Item.PK.S, call.Key.PK.S, call.ExpressionAttributeValues.Partition.S)
	i.check(function, onRow(operation, table, partition))
}

func (i iam) checkSecret(ctx context.Context, function, operation, id string) {
	a := onSecret(operation, id)
	if strings.HasPrefix(id, "arn:") {
		about, err := secretsmanager.NewFromConfig(i.emulator.Config).DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &id})
		if a.resource = id; err == nil {
			for _, tag := range about.Tags {
				a.context["aws:ResourceTag/"+*tag.Key] = []string{*tag.Value}
			}
		}
	}
	i.check(function, a)
}

// endpoint returns the emulator as one function reaches it, under that function's role.
func (i iam) endpoint(function string) string {
	proxy := httputil.NewSingleHostReverseProxy(rig.Must(url.Parse(*i.emulator.Config.BaseEndpoint))(i.t))
	proxy.Transport = &http.Transport{DisableKeepAlives: true}

	return serve(i.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var call awsCall
		rig.Equal(i.t, "reading a call to AWS", json.Unmarshal(body, &call), nil)
		switch service, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), "."); {
		case service == "secretsmanager":
			i.checkSecret(r.Context(), function, operation, cmp.Or(call.SecretID, call.Name))
		case call.RequestItems != nil:
			for name, wanted := range call.RequestItems {
				for _, key := range wanted.Keys {
					i.checkRow(function, operation, name, awsCall{Key: key})
				}
			}
		case call.TransactItems != nil: // IAM judges each item by itself.
			for _, item := range call.TransactItems {
				for kind, op := range item {
					i.checkRow(function, kind+"Item", op.TableName, op)
				}
			}
		default:
			i.checkRow(function, operation, call.TableName, call)
		}
		if befall := i.storm.intercept(function, call, body); befall != nil {
			befall(w, r, call, proxy)
			return
		}
		proxy.ServeHTTP(w, r)
	})).URL
}

// unused returns the grants that no call has needed. Lambda itself uses those for logs, failed jobs and network interfaces.
func (tp template) unused(used *sync.Map) (grants []string) {
	for function := range tp.all(functionType) {
		for _, s := range tp.statements(function) {
			for _, action := range s.Action {
				if _, ok := used.Load(grant{function, action, s.Resource[0]}); !ok && !(patterns{"logs:*", "sqs:*", "ec2:*"}).match(action) && s.Effect == "Allow" {
					grants = append(grants, function+" "+action+" "+s.Resource[0])
				}
			}
		}
	}
	return grants
}
