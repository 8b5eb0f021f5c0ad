package wire

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/rawjson"
)

// maxDepth is how far down objects merge. Each level reads all that is below it again.
const maxDepth = 16

// A Merger joins streamed fragments of an object as OpenAI's clients do: texts
// and lists grow, objects merge, and anything else is replaced.
type Merger struct {
	order  []string
	fields map[string]*field
	depth  int
}

type field struct {
	kind   jsontext.Kind
	data   []byte // The value; for a text or a list, without its delimiters.
	object Merger
}

// Add merges in a fragment.
func (m *Merger) Add(fragment rawjson.Object) {
	for _, member := range fragment {
		if rawjson.Absent(member.Value) {
			continue
		}
		f := m.fields[member.Name]
		if f == nil {
			if m.fields == nil {
				m.fields = map[string]*field{}
			}
			f = new(field)
			m.order, m.fields[member.Name] = append(m.order, member.Name), f
		}
		if f.isReplacedBy(member) {
			*f = field{kind: member.Value.Kind(), object: Merger{depth: m.depth + 1}}
		}
		if m.depth == maxDepth && f.kind == '{' {
			f.kind = 0
		}
		f.add(member.Value)
	}
}

// isReplacedBy reports whether a member takes the place of the field, and is not more of it.
func (f *field) isReplacedBy(m rawjson.Member) bool {
	if f.kind != m.Value.Kind() {
		return true
	}
	if f.kind != '"' || string(m.Value) == `""` {
		return false
	}
	switch m.Name {
	case "id", "type", "format": // These name a thing, and some providers repeat them in every fragment.
		return true
	case "thought_signature", "thoughtSignature": // Gemini's. It may be repeated, or come in pieces.
		return bytes.HasPrefix(m.Value[1:], f.data) || IsPadded(f.data)
	}
	return false
}

// IsPadded reports whether base64 has the padding that can only come at its end.
func IsPadded(base64 []byte) bool { return bytes.HasSuffix(base64, []byte("=")) }

func (f *field) add(value rawjson.Value) {
	switch f.kind {
	case '"':
		f.data = append(f.data, value[1:len(value)-1]...)
	case '[':
		more := bytes.TrimSpace(value[1 : len(value)-1])
		if len(more) > 0 && len(f.data) > 0 {
			f.data = append(f.data, ',')
		}
		f.data = append(f.data, more...)
	case '{':
		members, _ := rawjson.Members(value)
		f.object.Add(members)
	default:
		f.data = value
	}
}

// Object returns the whole.
func (m *Merger) Object() rawjson.Object {
	var out rawjson.Object
	for _, name := range m.order {
		f := m.fields[name]
		value := rawjson.Value(f.data)
		switch f.kind {
		case '"':
			value = slices.Concat([]byte(`"`), f.data, []byte(`"`))
		case '[':
			value = slices.Concat([]byte("["), f.data, []byte("]"))
		case '{':
			value = f.object.Object().JSON()
		}
		out = append(out, rawjson.Member{Name: name, Value: value})
	}
	return out
}
