package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/shared/table"
	"toolgate/shared/vault"
)

const stackName = "bench"

// standIn answers the calls that the chat binary makes to DynamoDB and Secrets
// Manager, from a local gateway's files. It takes microseconds where an
// emulator takes tens of milliseconds, so the time measured is the binary's.
type standIn struct {
	engine  table.Engine
	secrets vault.Backend
	meter   atomic.Pointer[meter]

	tripTime time.Duration // Added to each call.
}

type (
	attribute struct {
		S string `json:",omitzero"`
		N int64  `json:",omitzero,string"`
		B []byte `json:",omitzero"`
	}
	row map[string]attribute
	// A change is a put if it has an Item, and otherwise a delete.
	change struct {
		TableName string
		Item, Key row
		Condition string `json:"ConditionExpression"`
		Values    row    `json:"ExpressionAttributeValues"`
	}
	awsRequest struct {
		change
		RequestItems  map[string]struct{ Keys []row }
		TransactItems []map[string]change
		Limit         int
		Forward       *bool  `json:"ScanIndexForward"`
		Start         row    `json:"ExclusiveStartKey"`
		SecretID      string `json:"SecretId"`
		VersionID     string `json:"VersionId"`
	}
	awsReply struct {
		Responses    map[string][]row `json:",omitempty"`
		Items        []row            `json:",omitempty"`
		LastKey      row              `json:"LastEvaluatedKey,omitempty"`
		SecretString string           `json:",omitempty"`
		Failure      string           `json:"__type,omitempty"`
		Message      string           `json:",omitempty"`
	}
)

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	var in awsRequest
	var out awsReply
	err := json.UnmarshalRead(r.Body, &in)
	if err == nil {
		t := trip{operation: operation}
		done := s.meter.Load().begin()
		time.Sleep(s.tripTime)
		out, err = s.perform(r.Context(), &t, in)
		done(t)
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.0")
	if err != nil {
		if out = (awsReply{Failure: "ValidationException", Message: err.Error()}); errors.Is(err, table.ErrConflict) {
			out.Failure = "ConditionalCheckFailedException"
		}
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.MarshalWrite(w, out) // The binary reports a reply that does not arrive.
}

func (s *standIn) perform(ctx context.Context, t *trip, in awsRequest) (out awsReply, err error) {
	switch t.operation {
	case "GetSecretValue":
		value, err := s.secrets.Get(ctx, strings.TrimPrefix(in.SecretID, stackName+"/"), in.VersionID)
		return awsReply{SecretString: value.Reveal()}, err
	case "BatchGetItem":
		for name, wanted := range in.RequestItems {
			for _, key := range wanted.Keys {
				t.wanted = append(t.wanted, key.item(name).Key)
			}
		}
		t.read, err = s.engine.Get(ctx, t.wanted)
		out.Responses = map[string][]row{}
		for _, item := range t.read {
			name := stackName + "-" + string(item.Table)
			out.Responses[name] = append(out.Responses[name], rowOf(item))
		}
		return out, err
	case "Query":
		t.read, err = s.engine.Query(ctx, table.Query{
			Table: tableOf(in.TableName), Partition: in.Values[":pk"].S, Prefix: in.Values[":prefix"].S, After: in.Start["sk"].S, Limit: in.Limit,
			Descending: in.Forward != nil && !*in.Forward,
		})
		t.read, out.LastKey = firstPage(t.read)
		for _, item := range t.read {
			out.Items = append(out.Items, rowOf(item))
		}
		return out, err
	case "PutItem", "DeleteItem":
		t.written = []table.Op{in.op()}
	case "TransactWriteItems":
		for _, item := range in.TransactItems {
			for _, c := range item {
				t.written = append(t.written, c.op())
			}
		}
	default:
		return out, fmt.Errorf("the stand-in for AWS has no operation %q", t.operation)
	}
	return out, s.engine.Write(ctx, t.written, time.Now())
}

// pageBytes is where DynamoDB ends a query's reply. The rest takes another round trip.
const pageBytes = 1 << 20

// firstPage returns the rows of a query's first reply, and the key to go on from if there are more.
func firstPage(items []table.Item) (page []table.Item, lastKey row) {
	bytes := 0
	for i, item := range items {
		bytes += size(item)
		if bytes >= pageBytes && i+1 < len(items) {
			return items[:i+1], row{"pk": {S: item.Partition}, "sk": {S: item.Sort}}
		}
	}
	return items, nil
}

func (c change) op() table.Op {
	op := table.Op{Item: c.Item.item(c.TableName), Conditional: c.Condition != "", Expected: c.Values[":expected"].S}
	if c.Item == nil {
		op.Item, op.Delete = c.Key.item(c.TableName), true
	}
	return op
}

func tableOf(name string) table.Name { return table.Name(strings.TrimPrefix(name, stackName+"-")) }

func (r row) item(tableName string) table.Item {
	return table.Item{
		Key:     table.Key{Table: tableOf(tableName), Partition: r["pk"].S, Sort: r["sk"].S},
		Version: r["ver"].S, Format: int(r["fmt"].N), Value: r["val"].B, Expires: r["exp"].N,
	}
}

func rowOf(item table.Item) row {
	r := row{"pk": {S: item.Partition}, "sk": {S: item.Sort}, "ver": {S: item.Version}, "fmt": {N: int64(item.Format)}, "val": {B: item.Value}}
	if item.Expires != 0 {
		r["exp"] = attribute{N: item.Expires}
	}
	return r
}
