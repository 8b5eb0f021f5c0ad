package bolt

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"toolgate/shared/table"
)

// sweepInterval is how often a write also drops the transient rows that have expired.
const sweepInterval = 5 * time.Second

// transientRows are kept in memory. Only one process can open the file, so when that
// process ends, so has every request that they meant something to.
type transientRows struct {
	mu         sync.Mutex
	partitions map[table.Key]map[string]table.Item // By a key without a Sort, and then by Sort.
	sweptAt    time.Time
}

func partitionOf(key table.Key) table.Key {
	return table.Key{Table: key.Table, Partition: key.Partition}
}

func (t *transientRows) get(key table.Key) []table.Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	if item, ok := t.partitions[partitionOf(key)][key.Sort]; ok {
		return []table.Item{item}
	}
	return nil
}

func (t *transientRows) query(q table.Query) (items []table.Item) {
	direction := 1
	if q.Descending {
		direction = -1
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for sort, item := range t.partitions[table.Key{Table: q.Table, Partition: q.Partition}] {
		past := q.After == "" || strings.Compare(sort, q.After) == direction
		if past && strings.HasPrefix(sort, q.Prefix) {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b table.Item) int { return direction * strings.Compare(a.Sort, b.Sort) })
	return items[:min(len(items), q.Limit)]
}

func (t *transientRows) write(op table.Op, now time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.sweptAt) >= sweepInterval {
		t.sweep(now)
	}
	partition := partitionOf(op.Key)
	rows := t.partitions[partition]
	switch {
	case op.Conditional && !holds(op, rows[op.Sort], now):
		return table.ErrConflict
	case op.Delete:
		delete(rows, op.Sort)
	case rows == nil:
		t.partitions[partition] = map[string]table.Item{op.Sort: op.Item}
	default:
		rows[op.Sort] = op.Item
	}
	return nil
}

func (t *transientRows) sweep(now time.Time) {
	t.sweptAt = now
	for partition, rows := range t.partitions {
		maps.DeleteFunc(rows, func(_ string, item table.Item) bool { return !item.Live(now) })
		if len(rows) == 0 {
			delete(t.partitions, partition)
		}
	}
}
