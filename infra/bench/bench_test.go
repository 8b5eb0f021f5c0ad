package main

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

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
		Parts:  []string{"latency", "throughput", "stream", "growth", "lambda", "store", "people", "flow", "tunnel", "conversations", "memory"},
		Rounds: 10, Load: time.Millisecond, Requests: 10 * clients, Turns: 2, Disk: dir, Tmpfs: dir,
	}, &out)
	if err != nil {
		t.Fatal(err)
	}
	text := out.String()
	if verdicts := strings.Count(text, "| met |") + strings.Count(text, "| missed |"); verdicts != 38 {
		t.Errorf("%d figures have a verdict, want 38:\n%s", verdicts, text)
	}
	for _, want := range []string{
		"| 0 in 3 requests | none | met |", "| 0 in 12 requests of 6 conversations | none | met |",
		"| Secrets Manager reads | 1 | 5.00 |", "| In all |", "authorization server meanwhile | 0 | none | met |",
	} {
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

// writes returns the meter of a request that writes one row in each partition.
func writes(partitions ...string) *meter {
	var m meter
	for _, p := range partitions {
		m.trips = append(m.trips, trip{written: []table.Op{table.Delete(table.Key{Partition: p})}})
	}
	return &m
}

func TestARowIsSharedOnlyBetweenRequests(t *testing.T) {
	if shared := sharedRows([]*meter{writes("own#o", "own#o", "lease#o", "counter#o"), writes("lease#o", "counter#o")}); shared != 1 {
		t.Errorf("%d rows are shared, want 1", shared)
	}
}

func TestARowIsWrittenByAllOnlyIfEachRequestWritesIt(t *testing.T) {
	requests := []*meter{writes("all#o", "most#o", "most#o"), writes("all#o", "most#o"), writes("all#o")}
	if rows := rowsWrittenByAll(requests); rows != 1 {
		t.Errorf("%d rows are written by every request, want 1", rows)
	}
}

func TestAQueryIsAnsweredAMegabyteAtATime(t *testing.T) {
	var items []table.Item
	for _, sort := range []string{"a", "b", "c", "d"} {
		items = append(items, table.Item{Key: table.Key{Partition: "p", Sort: sort}, Value: make([]byte, 390<<10)})
	}
	if page, last := firstPage(items); len(page) != 3 || last["sk"].S != "c" {
		t.Errorf("the first page has %d rows and ends at %v, want 3 and c", len(page), last)
	}
	if page, last := firstPage(items[3:]); len(page) != 1 || last != nil {
		t.Errorf("the last page has %d rows and ends at %v, want 1 and no key", len(page), last)
	}
}

// English shrinks to about two fifths. A text that repeated another would shrink to nothing.
func TestRandomWordsCompressLessWellThanProse(t *testing.T) {
	text := randomWords("one", articleBytes) + randomWords("two", articleBytes)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression))
	if err != nil {
		t.Fatal(err)
	}
	if packed := len(encoder.EncodeAll([]byte(text), nil)); len(text) != 2*articleBytes || packed < len(text)/2 {
		t.Errorf("%d bytes compress to %d", len(text), packed)
	}
}
