package classify

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/rawjson"
)

// These bound the work for one input schema. Nearly all real ones are under 16 KiB, with under 100 parameters.
const (
	maxSchema        = 256 << 10
	maxParameters    = 512
	maxSchemaDepth   = 24
	maxParameterName = 64
	maxParameterHint = 120
)

// A parameter is a property of an input schema, at any depth.
type parameter struct {
	name []string
	// hint is the start of its description, which says what a "target" or a "source" is.
	hint   string
	format string
	// textless is set for a number or a flag, neither of which can hold an address.
	textless bool
}

// readParameters returns the parameters that come before the limits, or before a fault in the JSON.
func readParameters(schema rawjson.Value) []parameter {
	if schema.Kind() != '{' {
		return nil
	}
	r := schemaReader{dec: jsontext.NewDecoder(bytes.NewBuffer(schema[:min(len(schema), maxSchema)]), rawjson.Lenient)}
	r.readSchema(&parameter{})
	return r.parameters
}

// A schemaReader reads a schema in one pass. It follows no reference, and reads all definitions instead.
type schemaReader struct {
	dec        *jsontext.Decoder
	parameters []parameter
	failed     bool
}

// readSchema reads the schema, or the list of schemas, that describes the parameter.
func (r *schemaReader) readSchema(of *parameter) {
	if r.dec.PeekKind() == '[' && r.dec.StackDepth() < maxSchemaDepth {
		r.token()
		for r.more() {
			r.readSchema(of)
		}
		r.token()
		return
	}
	r.readObject(func(keyword string) {
		switch keyword {
		case "properties":
			r.readObject(r.readProperty)
		case "$defs", "definitions":
			r.readObject(func(string) { r.readSchema(&parameter{}) })
		case "items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties", "then", "else":
			r.readSchema(of)
		case "description":
			hint := r.text()
			of.hint = hint[:min(len(hint), maxParameterHint)]
		case "format":
			of.format = r.text()
		case "type":
			of.textless = slices.Contains([]string{"boolean", "integer", "number"}, r.text())
		default:
			r.skip()
		}
	})
}

func (r *schemaReader) readProperty(name string) {
	p := parameter{name: nameWords(name[:min(len(name), maxParameterName)])}
	r.readSchema(&p)
	r.parameters = append(r.parameters, p)
}

// readObject calls readValue, which must consume one value, for each member. It skips anything but an object.
func (r *schemaReader) readObject(readValue func(name string)) {
	if r.dec.PeekKind() != '{' || r.dec.StackDepth() >= maxSchemaDepth {
		r.skip()
		return
	}
	r.token()
	for r.more() {
		readValue(r.text())
	}
	r.token()
}

func (r *schemaReader) more() bool {
	next := r.dec.PeekKind()
	return !r.failed && next != '}' && next != ']' && len(r.parameters) < maxParameters
}

// text consumes a value, and returns it if it is a string.
func (r *schemaReader) text() string {
	if r.dec.PeekKind() != '"' {
		r.skip()
		return ""
	}
	return r.token().String()
}

func (r *schemaReader) token() jsontext.Token {
	token, err := r.dec.ReadToken()
	r.failed = r.failed || err != nil
	return token
}

func (r *schemaReader) skip() {
	_, err := r.dec.ReadValue()
	r.failed = r.failed || err != nil
}
