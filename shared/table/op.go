package table

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/ids"
)

// An Op is one put or delete of a write. Its Version is the one that a put
// gives the row, so the writer knows it before the write.
type Op struct {
	Item
	Delete      bool
	Conditional bool
	Expected    string // The version that the row must have; "" if it must not exist.

	err error
}

// Put stores record as JSON.
func Put[T any](key Key, record T) Op {
	value, err := Encode(record)
	op := putBytes(key, value)
	op.err = err
	return op
}

// Encode returns a record's stored form. Raw JSON in it keeps its escapes and digits.
func Encode[T any](record T) ([]byte, error) { return json.Marshal(record, encoding) }

var encoding = json.JoinOptions(
	jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
)

// CopyWithTexts returns a deep copy of a record, with each string changed. Raw JSON in it stays as it is.
func CopyWithTexts[T any](record T, change func(string) string) (T, error) {
	changeText := json.MarshalToFunc(func(enc *jsontext.Encoder, text string) error {
		return enc.WriteToken(jsontext.String(change(text)))
	})
	encoded, err := json.Marshal(record, encoding, json.WithMarshalers(changeText))
	if err != nil {
		return record, err
	}
	return Decode[T](encoded)
}

// Decode reads what Encode wrote.
func Decode[T any](data []byte) (T, error) {
	var record T
	err := json.Unmarshal(data, &record, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return record, err
}

func putBytes(key Key, value []byte) Op {
	return Op{Item: Item{Key: key, Version: ids.Random(), Format: Format, Value: value}}
}

// Delete removes a row. A write with a conditional delete, repeated after its
// reply was lost, may report ErrConflict although it succeeded.
func Delete(key Key) Op { return Op{Item: Item{Key: key}, Delete: true} }

// If makes the op depend on the row's version. The version of a row that does
// not exist, or has expired, is "".
func (o Op) If(version string) Op {
	o.Conditional, o.Expected = true, version
	return o
}

// IfAbsent makes the op depend on there being no row.
func (o Op) IfAbsent() Op { return o.If("") }

// Until makes the row expire at t, rounded up to a second. The zero time is never.
func (o Op) Until(t time.Time) Op {
	if !t.IsZero() {
		o.Expires = t.Add(time.Second - 1).Unix()
	}
	return o
}
