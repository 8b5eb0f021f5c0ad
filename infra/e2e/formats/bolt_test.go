package formats_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
)

// The fixtures are rows. This is how format 1 lays a row out in the file of `toolgate dev`, and in its journal.
func TestARowInAFileOfFormat1Opens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tables.db")
	db := rig.Must(bbolt.Open(path, 0o600, nil))(t)
	const row = "\x00\x00\x00\x00\x70\x00\x00\x01\x00\x01\x07version{}"
	const id, mark = "0123456789abcdef", "0123456789abcdef\x00\x00\x00\x00\x00\x00\x00\x07"
	const journal = id + mark + "\x00\x00\x00\x33" + "\x97\x1a\x16\x19" + "\x00\x00\x00\x05state" + "\x00\x00\x00\x0e\x00\x08kind#orglate" + "\x00\x00\x00\x14" + row
	err := db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(
			rig.Must(tx.CreateBucket([]byte("state")))(t).Put([]byte("\x00\x08kind#orgsort"), []byte(row)),
			rig.Must(tx.CreateBucket([]byte("journal")))(t).Put([]byte("mark"), []byte(mark)))
	})
	if err := errors.Join(err, db.Close(), os.WriteFile(path+".journal", []byte(journal), 0o600)); err != nil {
		t.Fatal(err)
	}
	engine := rig.Must(bolt.Open(path))(t)
	check.Cleanup(t, func() { _ = engine.Close() })
	for _, sort := range []string{"sort", "late"} {
		key := table.Key{Table: table.State, Partition: "kind#org", Sort: sort}
		rig.Equal(t, sort, rig.Must(engine.Get(t.Context(), []table.Key{key}))(t), []table.Item{{Key: key, Version: "version", Format: 1, Value: []byte("{}"), Expires: 0x70000001}})
	}
}
