package main

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/long"
	"toolgate/shared/table"
)

func TestMain(m *testing.M) {
	if !playRole() {
		os.Exit(m.Run())
	}
}

// Every conversation checks its answer, so a run that ends has run the whole loop each time.
func TestEveryPartRunsAndLeavesNothing(t *testing.T) {
	long.Only(t)
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark reads /proc")
	}
	dir := t.TempDir()
	var out strings.Builder
	err := run(t.Context(), options{
		Parts:  []string{"latency", "throughput", "stream", "growth", "lambda", "store", "memory"},
		Rounds: 10, Load: time.Millisecond, Requests: 10 * clients, Disk: dir, Tmpfs: dir,
	}, &out)
	if err != nil {
		t.Fatal(err)
	}
	text := out.String()
	if verdicts := strings.Count(text, "| met |") + strings.Count(text, "| missed |"); verdicts != 13 {
		t.Errorf("%d figures have a verdict, want 13:\n%s", verdicts, text)
	}
	for _, want := range []string{"| 0 in 3 requests | none | met |", "| Secrets Manager reads | 1 | 5.00 |", "| In all |"} {
		if !strings.Contains(text, want) {
			t.Errorf("the report lacks %q:\n%s", want, text)
		}
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestTheBillFollowsDynamoDBsUnits(t *testing.T) {
	item := func(partition string, bytes int) table.Item {
		return table.Item{Key: table.Key{Partition: partition, Sort: "s"}, Value: make([]byte, bytes)}
	}
	var b bench
	b.bill([]trip{
		{operation: "BatchGetItem", wanted: make([]table.Key, 3), read: []table.Item{item("a", 10), item("a", 5000)}}, // 1, 2, and 1 for the absent key.
		{operation: "Query", read: []table.Item{item("a", 1000), item("a", 1000)}},
		{operation: "TransactWriteItems", written: []table.Op{{Item: item("a#o", 1500)}, {Item: item("b#o", 10)}}}, // Twice 2 and 1.
		{operation: "DeleteItem", written: []table.Op{{Item: item("b#o", 0), Delete: true}}},
	})
	for _, want := range []string{"reads | 5 units: 3 keys and 1 queries", "writes | 7 units", "| In all | | 8.70 |"} {
		if !strings.Contains(b.costs.String(), want) {
			t.Errorf("the bill lacks %q:\n%s", want, &b.costs)
		}
	}
}

func TestARowIsSharedOnlyBetweenRequests(t *testing.T) {
	writes := func(partitions ...string) *meter {
		var m meter
		for _, p := range partitions {
			m.trips = append(m.trips, trip{written: []table.Op{table.Delete(table.Key{Partition: p})}})
		}
		return &m
	}
	if shared := sharedRows([]*meter{writes("own#o", "own#o", "lease#o", "counter#o"), writes("lease#o", "counter#o")}); shared != 1 {
		t.Errorf("%d rows are shared, want 1", shared)
	}
}
