// Package bolt is the embedded table engine: every table in one bbolt file.
package bolt

import (
	"bytes"
	"context"
	"encoding/binary"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"toolgate/shared/table"
)

// An Engine holds the file open, and locked against other processes.
type Engine struct {
	file      *file
	transient transientRows
	storing   sync.Mutex // Held from the check of a write's conditions until it is stored.

	mu         sync.Mutex
	queue      []*write
	committing bool
}

// Open opens the file, or creates it. Until Close, it has a journal beside it.
func Open(path string) (*Engine, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, err
	}
	return &Engine{file: f, transient: transientRows{partitions: map[table.Key]map[string]table.Item{}}}, nil
}

// Close releases the file.
func (e *Engine) Close() error {
	e.storing.Lock()
	defer e.storing.Unlock()
	return e.file.close()
}

// Get implements table.Engine.
func (e *Engine) Get(ctx context.Context, keys []table.Key) (items []table.Item, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	items = make([]table.Item, 0, len(keys))
	err = e.file.read(func(tx *bbolt.Tx) {
		for _, key := range keys {
			if table.IsTransient(key.Partition) {
				items = append(items, e.transient.get(key)...)
			} else if stored := tx.Bucket([]byte(key.Table)).Get(encodeKey(key.Partition, key.Sort)); stored != nil {
				items = append(items, decodeItem(key, stored))
			}
		}
	})
	return items, err
}

// Query implements table.Engine.
func (e *Engine) Query(ctx context.Context, q table.Query) (items []table.Item, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if table.IsTransient(q.Partition) {
		return e.transient.query(q), nil
	}
	prefix, sortAt := encodeKey(q.Partition, q.Prefix), len(encodeKey(q.Partition, ""))
	err = e.file.read(func(tx *bbolt.Tx) {
		cursor := tx.Bucket([]byte(q.Table)).Cursor()
		step := cursor.Next
		if q.Descending {
			step = cursor.Prev
		}
		for k, v := first(cursor, q); bytes.HasPrefix(k, prefix) && len(items) < q.Limit; k, v = step() {
			items = append(items, decodeItem(table.Key{Table: q.Table, Partition: q.Partition, Sort: string(k[sortAt:])}, v))
		}
	})
	return items, err
}

// first moves the cursor to the query's first row. Keys are UTF-8, so 0xff
// sorts past every key that has a prefix.
func first(cursor *bbolt.Cursor, q table.Query) (key, value []byte) {
	if !q.Descending {
		if q.After == "" {
			return cursor.Seek(encodeKey(q.Partition, q.Prefix))
		}
		return cursor.Seek(encodeKey(q.Partition, q.After+"\x00"))
	}
	bound := q.After
	if bound == "" {
		bound = q.Prefix + "\xff"
	}
	if past, _ := cursor.Seek(encodeKey(q.Partition, bound)); past == nil {
		return cursor.Last()
	}
	return cursor.Prev()
}

// sweepRows is how many rows Sweep looks at while every read and write waits.
const sweepRows = 2000

// Sweep deletes the rows that have expired, as DynamoDB's TTL does.
func (e *Engine) Sweep(now time.Time) (err error) {
	for _, name := range []table.Name{table.Registry, table.ToolCache, table.State} {
		for from := []byte{}; from != nil && err == nil; {
			from, err = e.sweep(name, from, now)
		}
	}
	return err
}

// sweep returns the key to go on from, or nil at the end.
func (e *Engine) sweep(name table.Name, from []byte, now time.Time) (next []byte, err error) {
	e.storing.Lock()
	defer e.storing.Unlock()
	var expired []change
	err = e.file.read(func(tx *bbolt.Tx) {
		cursor := tx.Bucket([]byte(name)).Cursor()
		k, v := cursor.Seek(from)
		for n := 0; k != nil && n < sweepRows; n++ {
			if !decodeHeader(v).Live(now) {
				expired = append(expired, change{table: name, key: bytes.Clone(k)})
			}
			k, v = cursor.Next()
		}
		next = bytes.Clone(k)
	})
	if err == nil && len(expired) > 0 {
		err = e.file.store(expired)
	}
	return next, err
}

// A key is the partition's length, the partition and the sort key.
func encodeKey(partition, sort string) []byte {
	key := make([]byte, 0, 2+len(partition)+len(sort))
	return append(append(binary.BigEndian.AppendUint16(key, uint16(len(partition))), partition...), sort...)
}

// A value is the expiry, the format, the version's length, the version and the record.
const versionAt = 8 + 2 + 1

func encodeItem(item table.Item) []byte {
	out := make([]byte, 0, versionAt+len(item.Version)+len(item.Value))
	out = binary.BigEndian.AppendUint64(out, uint64(item.Expires))
	out = binary.BigEndian.AppendUint16(out, uint16(item.Format))
	out = append(append(out, byte(len(item.Version))), item.Version...)
	return append(out, item.Value...)
}

func decodeHeader(stored []byte) table.Item {
	if stored == nil {
		return table.Item{}
	}
	return table.Item{
		Expires: int64(binary.BigEndian.Uint64(stored)),
		Format:  int(binary.BigEndian.Uint16(stored[8:])),
		Version: string(stored[versionAt:][:stored[versionAt-1]]),
	}
}

func decodeItem(key table.Key, stored []byte) table.Item {
	item := decodeHeader(stored)
	item.Key, item.Value = key, bytes.Clone(stored[versionAt+len(item.Version):])
	return item
}
