package chat

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"toolgate/shared/rawjson"
)

// A field is one property of a server's form. It reads only a value's type: the gateway checks the rest.
type field struct {
	name, title, description string

	kind, format string // As in JSON Schema.
	choices      []choice
	required     bool
	fallback     rawjson.Value // The default, or nil.
}

type choice struct {
	value rawjson.Value
	label string
}

// readForm returns the fields of a requested schema, in its order.
func readForm(schema rawjson.Value) []field {
	form, _ := rawjson.Members(schema)
	properties, _ := rawjson.Members(form.Get("properties"))
	names, _ := rawjson.Elements(form.Get("required"))
	var required []string
	for _, name := range names {
		required = append(required, plain(name))
	}
	var fields []field
	for _, property := range properties {
		in, _ := rawjson.Members(property.Value)
		f := field{
			name: property.Name, title: in.Text("title"), description: in.Text("description"),
			kind: in.Text("type"), format: in.Text("format"), required: slices.Contains(required, property.Name),
		}
		if !rawjson.Absent(in.Get("default")) {
			f.fallback = in.Get("default")
		}
		if f.kind == "array" {
			in, _ = rawjson.Members(in.Get("items"))
		}
		f.choices = readChoices(in)
		fields = append(fields, f)
	}
	return fields
}

// readChoices reads each of the ways in which MCP lists a property's values.
func readChoices(in rawjson.Object) []choice {
	var choices []choice
	values, _ := rawjson.Elements(in.Get("enum"))
	labels, _ := rawjson.Elements(in.Get("enumNames"))
	if len(labels) != len(values) {
		labels = values
	}
	for i, value := range values {
		choices = append(choices, choice{value, plain(labels[i])})
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		titled, _ := rawjson.Elements(in.Get(keyword))
		for _, raw := range titled {
			option, _ := rawjson.Members(raw)
			if value := option.Get("const"); value != nil {
				choices = append(choices, choice{value, cmp.Or(option.Text("title"), plain(value))})
			}
		}
	}
	return choices
}

// plain returns a string's text, and any other value's JSON.
func plain(value rawjson.Value) string {
	if text, isText := rawjson.Text(value); isText {
		return text
	}
	return string(value)
}

// hint says what to type.
func (f field) hint() string {
	var what string
	switch {
	case f.kind == "array":
		what = "numbers from the list, with commas"
	case len(f.choices) > 0:
		what = "a number from the list"
	case f.kind == "boolean":
		what = "y or n"
	default:
		what = cmp.Or(f.format, f.kind, "string")
	}
	switch {
	case f.fallback != nil:
		return what + ", by default " + plain(f.fallback)
	case !f.required:
		return what + ", optional"
	}
	return what
}

// read returns the value of a typed line, which is nil if the field is left out.
func (f field) read(line string) (value rawjson.Value, ok bool) {
	switch {
	case line == "" && f.kind == "array" && f.required && f.fallback == nil:
		return rawjson.Array(nil), true
	case line == "":
		return f.fallback, f.fallback != nil || !f.required
	case f.kind == "array":
		var values []rawjson.Value
		for number := range strings.SplitSeq(line, ",") {
			chosen, ok := f.choose(strings.TrimSpace(number))
			if !ok {
				return nil, false
			}
			values = append(values, chosen)
		}
		return rawjson.Array(values), true
	case len(f.choices) > 0:
		return f.choose(line)
	case f.kind == "boolean":
		yes, known := yesOrNo[strings.ToLower(line)]
		return rawjson.Value(strconv.FormatBool(yes)), known
	case f.kind == "number", f.kind == "integer": // It stays text, so that every digit survives.
		value = rawjson.Value(line)
		return value, value.Kind() == '0' && value.IsValid()
	}
	return rawjson.String(line), true
}

var yesOrNo = map[string]bool{"y": true, "yes": true, "n": false, "no": false}

func (f field) choose(number string) (rawjson.Value, bool) {
	n, err := strconv.Atoi(number)
	if err != nil || n < 1 || n > len(f.choices) {
		return nil, false
	}
	return f.choices[n-1].value, true
}
