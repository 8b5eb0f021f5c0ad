package conversation

import (
	"crypto/sha256"
	"fmt"
	"time"

	"toolgate/shared/auth"
	"toolgate/shared/ids"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// A Pointer is a row by which a later request finds a part. It is written, renewed and erased with that part.
// Its hash covers the owner, so somebody else who brings the same id or text finds nothing.
type Pointer struct {
	Hash  string        `json:"hash"`
	Sort  string        `json:"sort"`
	Value rawjson.Value `json:"value"` // Chat's: what it needs in order to choose, before it reads the conversation.
	// Remains, if set, takes the place of Value when the part is erased.
	Remains rawjson.Value `json:"remains,omitzero"`
}

// onlyPointer is the sort key of a pointer whose id no other part has.
const onlyPointer = "only"

func idHash(owner auth.Owner, id string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", owner.Principal, owner.EndUser, id)))
}

func pointerKey(org, hash, sort string) table.Key {
	return table.Key{Table: table.State, Partition: table.Partition("conversationindex", org, hash), Sort: sort}
}

// PointerByID returns a pointer from an id that the gateway has minted.
func PointerByID(owner auth.Owner, id string, value rawjson.Value) Pointer {
	return Pointer{Hash: idHash(owner, id), Sort: onlyPointer, Value: value}
}

// WantByID adds the read of a PointerByID to a batch.
func WantByID[T any](b *table.Batch, owner auth.Owner, id string) *table.Wanted[T] {
	return table.Want[T](b, pointerKey(owner.Org, idHash(owner, id), onlyPointer))
}

// PointerByHash returns a pointer from a keyed hash of text, which must cover the owner.
// Several parts can have the same hash. Each has a row of its own, so that none hides another.
// Something remains of it after an erasure, or its owner would be given another part with that hash.
func PointerByHash(hash string, now time.Time, value, remains rawjson.Value) Pointer {
	return Pointer{Hash: hash, Sort: ids.Ordered("at", now), Value: value, Remains: remains}
}

// WantByHash adds to a batch the read of the latest pointers with a hash, up to a limit.
// Their sort keys are in order of time.
func WantByHash[T any](b *table.Batch, org, hash string, limit int) *table.WantedRows[T] {
	partition := pointerKey(org, hash, "").Partition
	return table.WantFirst[T](b, table.Query{Table: table.State, Partition: partition, Descending: true, Limit: limit})
}

func (r *partRow) putPointers(org string) []table.Op {
	ops := make([]table.Op, len(r.Pointers))
	for i, p := range r.Pointers {
		ops[i] = table.Put(pointerKey(org, p.Hash, p.Sort), p.Value).Until(r.ExpiresAt)
	}
	return ops
}

func (r *partRow) deletePointers(org string) []table.Op {
	ops := make([]table.Op, len(r.Pointers))
	for i, p := range r.Pointers {
		ops[i] = table.Delete(pointerKey(org, p.Hash, p.Sort))
		if p.Remains != nil {
			ops[i] = table.Put(pointerKey(org, p.Hash, p.Sort), p.Remains).Until(r.ExpiresAt)
		}
	}
	return ops
}
