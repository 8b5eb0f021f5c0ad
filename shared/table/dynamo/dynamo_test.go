package dynamo_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"toolgate/infra/e2e/long"
	"toolgate/shared/table"
	"toolgate/shared/table/dynamo"
)

// standIn is a DynamoDB that gives the answers that an emulator never does.
// An answer with a __type is an error. It also returns the count of requests.
func standIn(t *testing.T, answer func(n int, request []byte) string) (*table.Store, *atomic.Int32) {
	t.Helper()
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		body := answer(int(requests.Add(1)), request)
		if strings.Contains(body, "__type") {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	config := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", "")}
	return table.New(dynamo.New(config, "s"), time.Now), requests
}

func keys(n int) (list []table.Key) {
	for i := range n {
		list = append(list, table.Key{Table: table.State, Partition: "p", Sort: strconv.Itoa(i)})
	}
	return list
}

// reading answers a batch with its first n rows, and leaves the rest unprocessed.
func reading(t *testing.T, n int) func(int, []byte) string {
	type batch struct {
		ConsistentRead bool
		Keys           []map[string]map[string]string
	}
	return func(_ int, request []byte) string {
		var in struct{ RequestItems map[string]batch }
		err := json.Unmarshal(request, &in)
		asked := in.RequestItems["s-state"]
		if err != nil || !asked.ConsistentRead || len(asked.Keys) > 100 {
			t.Errorf("not a consistent read of up to 100 keys: %s", request)
		}
		read := asked.Keys[:min(n, len(asked.Keys))]
		for _, row := range read {
			row["ver"] = map[string]string{"S": "v" + row["sk"]["S"]}
		}
		left := map[string]batch{}
		if asked.Keys = asked.Keys[len(read):]; len(asked.Keys) > 0 {
			left["s-state"] = asked
		}
		out, _ := json.Marshal(map[string]any{"Responses": map[string]any{"s-state": read}, "UnprocessedKeys": left})
		return string(out)
	}
}

func TestUnprocessedKeysAreAskedForWhileSomeArrive(t *testing.T) {
	t.Parallel()
	store, requests := standIn(t, reading(t, 8))
	got, err := store.Get(t.Context(), keys(101)...)
	if err != nil || requests.Load() != 14 {
		t.Fatalf("got %v after %d requests, want success after 14", err, requests.Load())
	}
	for _, key := range keys(101) {
		if got[key].Version != "v"+key.Sort {
			t.Errorf("row %s is %+v", key.Sort, got[key])
		}
	}
}

func TestKeysThatStayUnprocessedAreAnErrorAndNotMissingRows(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	store, requests := standIn(t, reading(t, 0))
	_, err := store.Get(t.Context(), keys(2)...)
	if fmt.Sprint(err) != "table: get: DynamoDB keeps leaving keys unread" || requests.Load() != 10 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestAQueryGoesOnPastAShortPage(t *testing.T) {
	t.Parallel()
	store, _ := standIn(t, func(n int, request []byte) string {
		var in struct {
			ConsistentRead    bool
			Limit             int
			ExclusiveStartKey struct{ SK struct{ S string } }
		}
		if err := json.Unmarshal(request, &in); err != nil || !in.ConsistentRead || in.Limit != 4-n {
			t.Errorf("request %d: %s", n, request)
		}
		key := fmt.Sprintf(`"pk":{"S":"p"},"sk":{"S":"%sx"}`, in.ExclusiveStartKey.SK.S)
		return `{"Items":[{` + key + `,"ver":{"S":"v"}}],"LastEvaluatedKey":{` + key + `}}`
	})
	items, err := store.Query(t.Context(), table.Query{Table: table.State, Partition: "p", Limit: 3})
	if err != nil || len(items) != 3 || items[2].Sort != "xxx" {
		t.Errorf("got %+v, %v", items, err)
	}
}

func TestClashesAreRetriedAndFailedConditionsAreNot(t *testing.T) {
	t.Parallel()
	cancelled := func(first, second string) string {
		return fmt.Sprintf(`{"__type":"TransactionCanceledException","CancellationReasons":[{"Code":%q},{"Code":%q}]}`, first, second)
	}
	for name, c := range map[string]struct {
		rows            int
		refusal         string
		times, requests int
		want            string
	}{
		"a clash of transactions":        {2, cancelled("None", "TransactionConflict"), 2, 3, "written"},
		"throttling in a transaction":    {2, cancelled("ThrottlingError", "None"), 1, 2, "written"},
		"a lone put meets a transaction": {1, `{"__type":"TransactionConflictException"}`, 2, 3, "written"},
		"endless clashes":                {2, cancelled("None", "TransactionConflict"), 99, 10, "fault"},
		"a failed condition":             {1, `{"__type":"ConditionalCheckFailedException"}`, 1, 1, "conflict"},
		"a failed condition and a clash": {2, cancelled("TransactionConflict", "ConditionalCheckFailed"), 1, 1, "conflict"},
		"an invalid item":                {2, cancelled("ValidationError", "None"), 1, 1, "fault"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, requests := standIn(t, func(n int, _ []byte) string {
				if n <= c.times {
					return c.refusal
				}
				return "{}"
			})
			var ops []table.Op
			for _, key := range keys(c.rows) {
				ops = append(ops, table.Put(key, "x").IfAbsent())
			}
			got, err := "written", store.Write(t.Context(), ops...)
			if errors.Is(err, table.ErrConflict) {
				got = "conflict"
			} else if err != nil {
				got = "fault"
			}
			if got != c.want || int(requests.Load()) != c.requests {
				t.Errorf("%s (%v) after %d requests, want %s after %d", got, err, requests.Load(), c.want, c.requests)
			}
		})
	}
}
