package table_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/long"
	"toolgate/shared/table"
	"toolgate/shared/table/dynamo"
)

// A model is what the tables should hold, as a map of the live rows.
type model struct {
	*fixture
	random *rand.Rand
	rows   map[table.Key]table.Item
	latest map[table.Key]string // The last version written, live or not.
	leases bool
}

func TestAStoreBehavesLikeAMap(t *testing.T) {
	t.Parallel()
	behavesLikeAMap(t, false)
}

func TestLeasesBehaveLikeOtherRows(t *testing.T) {
	t.Parallel()
	behavesLikeAMap(t, true)
}

func behavesLikeAMap(t *testing.T, leases bool) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		m := model{f, rand.New(rand.NewPCG(1, 2)), map[table.Key]table.Item{}, map[table.Key]string{}, leases}
		steps := 250
		if _, emulated := f.engine.(*dynamo.Engine); emulated {
			steps = long.Rounds(steps) // moto is slow.
		}
		for step := 0; step < steps && !t.Failed(); step++ {
			pick(m.random, m.change, m.change, m.change, m.get, m.query, m.query, m.tick)(fmt.Sprint("step ", step))
		}
	})
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (m model) key() table.Key {
	k := table.Key{
		Table:     pick(m.random, table.State, table.ToolCache),
		Partition: pick(m.random, "p", "pa"),
		Sort:      pick(m.random, "a", "aa", "ab", "aé", "b", "ba"),
	}
	if m.leases {
		k.Partition = table.Partition(table.Lease, k.Partition)
	}
	return k
}

func (m model) tick(string) {
	m.advance(time.Second)
	maps.DeleteFunc(m.rows, func(_ table.Key, i table.Item) bool { return i.Expires == m.Now().Unix() })
}

func (m model) change(step string) {
	ops := map[table.Key]table.Op{}
	for range 1 + m.random.IntN(3) {
		k := m.key()
		put := table.Put(k, step)
		op := pick(m.random, put, put.Until(m.Now().Add(time.Second)), put.Until(m.Now().Add(3*time.Second)), table.Delete(k))
		ops[k] = pick(m.random, op, op, op.IfAbsent(), op.If(m.latest[k]))
		if m.leases {
			break
		}
	}
	var want error
	for k, op := range ops {
		if op.Conditional && op.Expected != m.rows[k].Version {
			want = table.ErrConflict
		}
	}
	if is(m.t, step, m.Write(m.t.Context(), slices.Collect(maps.Values(ops))...), want); want != nil {
		return
	}
	for k, op := range ops {
		if delete(m.rows, k); !op.Delete {
			m.rows[k], m.latest[k] = op.Item, op.Version
		}
	}
}

func (m model) get(step string) {
	got, err := m.Get(m.t.Context(), slices.Collect(maps.Keys(m.latest))...)
	is(m.t, step, err, nil)
	equal(m.t, step, got, m.rows)
}

func (m model) query(step string) {
	k := m.key()
	q := table.Query{
		Table: k.Table, Partition: k.Partition, Prefix: pick(m.random, "", k.Sort[:1]), After: pick(m.random, "", k.Sort),
		Descending: pick(m.random, false, true), Limit: 1 + m.random.IntN(4),
	}
	order := func(a, b string) int {
		if q.Descending {
			a, b = b, a
		}
		return strings.Compare(a, b)
	}
	var want []string
	for row := range m.rows {
		if row.Table == q.Table && row.Partition == q.Partition && strings.HasPrefix(row.Sort, q.Prefix) && (q.After == "" || order(q.After, row.Sort) < 0) {
			want = append(want, row.Sort)
		}
	}
	slices.SortFunc(want, order)
	got, err := m.Query(m.t.Context(), q)
	is(m.t, step, err, nil)
	equal(m.t, fmt.Sprintf("%s: %+v", step, q), sortKeys(got), want[:min(len(want), q.Limit)])
}
