package schema

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/rawjson"
)

// An outline says where in a value a schema declares which properties. It tells them from the keys of a free-form
// object, which are data. Unlike an offered schema it follows recursion, and unlike a compiled one it never fails.
type outline struct {
	properties map[string]*outline // Nil for a name that is only required.
	others     []*outline          // For the members that it does not name.
	elements   []*outline
	also       []*outline // For the same value.
}

type outlineReader struct {
	references mender
	known      map[string]*outline // By reference.
}

func readOutline(root rawjson.Value) *outline {
	r := outlineReader{references: mender{root: root}, known: map[string]*outline{}}
	return r.referredTo("#")
}

func (r *outlineReader) referredTo(ref string) *outline {
	if r.known[ref] == nil {
		target := new(outline)
		r.known[ref] = target // Before it is read, since it may refer to itself.
		*target = *r.read(r.references.follow(ref))
	}
	return r.known[ref]
}

func (r *outlineReader) read(raw rawjson.Value) *outline {
	s := object(raw)
	o := &outline{properties: map[string]*outline{}}
	for _, name := range texts(s.Get("required")) {
		o.properties[name] = nil
	}
	for _, keyword := range s {
		switch keyword.Name {
		case "$ref":
			o.also = append(o.also, r.referredTo(s.Text("$ref")))
		case "allOf", "anyOf", "oneOf", "then", "else":
			o.also = append(o.also, r.readEach(keyword.Value)...)
		case "items", "prefixItems":
			o.elements = append(o.elements, r.readEach(keyword.Value)...)
		case "additionalProperties":
			o.others = append(o.others, r.read(keyword.Value))
		case "patternProperties":
			for _, property := range object(keyword.Value) {
				o.others = append(o.others, r.read(property.Value))
			}
		case "properties":
			for _, property := range object(keyword.Value) {
				o.properties[property.Name] = r.read(property.Value)
			}
		}
	}
	return o
}

// readEach reads a schema, or a list of them.
func (r *outlineReader) readEach(raw rawjson.Value) (outlines []*outline) {
	if raw.Kind() != '[' {
		return []*outline{r.read(raw)}
	}
	for _, element := range elements(raw) {
		outlines = append(outlines, r.read(element))
	}
	return outlines
}

// applicable returns the outlines, and those that apply to the same value through them.
func applicable(pending []*outline) (all []*outline) {
	seen := map[*outline]bool{nil: true}
	for len(pending) > 0 {
		o := pending[0]
		pending = pending[1:]
		if !seen[o] {
			seen[o] = true
			all = append(all, o)
			pending = append(pending, o.also...)
		}
	}
	return all
}

// member returns the outlines of an object's member, and whether any of the object's declares it.
func member(outlines []*outline, name string) (inner []*outline, declared bool) {
	for _, o := range outlines {
		property, has := o.properties[name]
		declared = declared || has
		if property != nil {
			inner = append(inner, property)
		} else {
			inner = append(inner, o.others...)
		}
	}
	return inner, declared
}

// A renaming returns the real name of the property that a key would stand for, and what to write in its place.
type renaming func(key string) (name, written string)

// renameKeys rewrites the keys that stand for declared properties.
// Arguments that do not have one reading come back as they are, for Check to refuse.
// With an error they come back as they are too.
func (o *outline) renameKeys(arguments string, rename renaming) (string, error) {
	if o == nil || rawjson.Check([]byte(arguments)) != nil {
		return arguments, nil
	}
	w := keyWriter{
		source: arguments, decoder: jsontext.NewDecoder(bytes.NewBufferString(arguments)),
		rename: rename, budget: budgetFor(len(arguments)),
	}
	w.value([]*outline{o})
	if w.budget < 0 {
		return arguments, errTooCostly
	}
	return w.out.String() + arguments[w.copied:], nil
}

// A keyWriter copies JSON that rawjson.Check has accepted, so its decoder cannot fail.
type keyWriter struct {
	source  string
	decoder *jsontext.Decoder
	rename  renaming
	budget  int // In the steps of a walk.
	out     strings.Builder
	copied  int // How much of the source is accounted for in out.
}

func (w *keyWriter) value(outlines []*outline) {
	kind := w.decoder.PeekKind()
	if len(outlines) == 0 || w.budget < 0 || kind != '{' && kind != '[' {
		_ = w.decoder.SkipValue()
		return
	}
	w.budget -= len(outlines)
	outlines = applicable(outlines)
	w.budget -= visitSteps * len(outlines)
	_, _ = w.decoder.ReadToken()
	if kind == '{' {
		for w.decoder.PeekKind() == '"' {
			w.value(w.key(outlines))
		}
	} else {
		var inner []*outline
		for _, o := range outlines {
			inner = append(inner, o.elements...)
		}
		w.budget -= len(inner)
		for w.decoder.PeekKind() != ']' {
			w.value(inner)
		}
	}
	_, _ = w.decoder.ReadToken()
}

// key reads the next key of an object, and returns the outlines of its value.
func (w *keyWriter) key(outlines []*outline) []*outline {
	quoted, _ := w.decoder.ReadValue()
	if w.budget < 0 {
		return nil
	}
	key, _ := rawjson.Text(quoted)
	name, written := w.rename(key)
	inner, declared := member(outlines, name)
	w.budget -= len(outlines) + len(inner)
	if declared && written != key {
		end := int(w.decoder.InputOffset())
		w.out.WriteString(w.source[w.copied : end-len(quoted)])
		w.out.Write(rawjson.String(written))
		w.copied = end
	}
	return inner
}
