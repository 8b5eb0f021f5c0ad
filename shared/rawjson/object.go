package rawjson

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A Member is a name and value of an object.
type Member struct {
	Name  string `json:"name"`
	Value Value  `json:"value"`
}

// An Object is a JSON object's members, in order.
type Object []Member

// Members returns the members of a JSON object, and whether v is one.
func Members(v Value) (object Object, ok bool) {
	if ok = walk(v, func(name, value Value) { object = append(object, Member{unquote(name), value.Clone()}) }); !ok {
		return nil, false
	}
	return object, true
}

// MembersInPlace is Members without the copies, for a large value. The members are parts of v, and keep all of it alive.
func MembersInPlace(v Value) (Object, bool) {
	var object Object
	if !walk(v, func(name, value Value) { object = append(object, Member{unquote(name), value}) }) {
		return nil, false
	}
	return object, true
}

// Has reports whether v is a JSON object with the named member.
func Has(v Value, name string) (has bool) {
	return walk(v, func(quoted, _ Value) { has = has || unquote(quoted) == name }) && has
}

// A reader is a decoder that reads a value in place. Making one costs more than reading a small object.
type reader struct {
	jsontext.Decoder
	source bytes.Buffer
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (r *reader) open(v Value) {
	r.source = *bytes.NewBuffer(v)
	r.Reset(&r.source, Lenient)
}

// walk shows visit each name and value, as parts of v, and reports whether v is an object.
func walk(v Value, visit func(name, value Value)) bool {
	if v.Kind() != '{' {
		return false
	}
	r := readers.Get().(*reader)
	defer readers.Put(r)
	defer r.open(nil) // The pool must not keep v, which may hold a credential.
	r.open(v)
	if _, err := r.ReadToken(); err != nil {
		return false
	}
	for r.PeekKind() != '}' {
		name, err := r.ReadValue()
		if err != nil {
			return false
		}
		end := int(r.InputOffset())
		name = v[end-len(name) : end] // What the decoder returns lasts only until its next read.
		value, err := r.ReadValue()
		if err != nil {
			return false
		}
		end = int(r.InputOffset())
		visit(name, v[end-len(value):end:end])
	}
	return true
}

// unquote returns the text of a string that a decoder has accepted.
func unquote(quoted Value) string {
	if text := quoted[1 : len(quoted)-1]; bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text) {
		return string(text)
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // The one error left is broken Unicode, which it replaces.
	return string(text)
}

// Get returns the named member's value, or nil.
func (o Object) Get(name string) Value {
	for _, m := range o {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// Text returns the named member's text, or "" if it is not a string.
func (o Object) Text(name string) string {
	text, _ := Text(o.Get(name))
	return text
}

// Set replaces the named member's value in place, or adds the member.
func (o *Object) Set(name string, value Value) {
	for i, m := range *o {
		if m.Name == name {
			(*o)[i].Value = value
			return
		}
	}
	*o = append(*o, Member{name, value})
}

// Without returns a copy that lacks the named members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// JSON returns the object's text. Each value keeps its exact bytes.
func (o Object) JSON() Value {
	size := len("{}")
	for _, m := range o {
		size += len(m.Name) + len(`"":,`) + len(m.Value)
	}
	out := append(make(Value, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(AppendString(out, m.Name), ':'), m.Value...)
	}
	return append(out, '}')
}
