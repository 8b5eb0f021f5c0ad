package chat

import (
	"testing"

	"toolgate/shared/rawjson"
)

const sampleForm = `{"type":"object","required":["name","seats","extras"],"properties":{
	"name":   {"type":"string"},
	"note":   {"type":"string"},
	"seats":  {"type":"integer"},
	"window": {"type":"boolean","default":true},
	"class":  {"type":"string","oneOf":[{"const":"y","title":"Economy"},{"const":"j","title":"Business"}]},
	"extras": {"type":"array","items":{"enum":["meal","bag"]}}}}`

func TestAFieldReadsWhatIsTyped(t *testing.T) {
	fields := map[string]field{}
	for _, f := range readForm(rawjson.Value(sampleForm)) {
		fields[f.name] = f
	}
	const refused = "refused"
	for _, c := range []struct{ field, line, want string }{
		{"name", `Ann "A"`, `"Ann \"A\""`},
		{"name", "", refused},
		{"note", "", ""},
		{"seats", "12345678901234567890", "12345678901234567890"},
		{"seats", "2,\"x\":1", refused},
		{"seats", "two", refused},
		{"window", "", "true"},
		{"window", "No", "false"},
		{"window", "perhaps", refused},
		{"class", "2", `"j"`},
		{"class", "3", refused},
		{"extras", "2, 1", `["bag","meal"]`},
		{"extras", "", "[]"},
		{"extras", "1,0", refused},
	} {
		value, ok := fields[c.field].read(c.line)
		got := string(value)
		if !ok {
			got = refused
		}
		if got != c.want {
			t.Errorf("%s, given %q: got %s, want %s", c.field, c.line, got, c.want)
		}
	}
}

func FuzzForm(f *testing.F) {
	f.Add(sampleForm, "1")
	f.Fuzz(func(t *testing.T, schema, line string) {
		if !rawjson.Value(schema).IsValid() {
			return
		}
		for _, field := range readForm(rawjson.Value(schema)) {
			if value, ok := field.read(line); ok && value != nil && !value.IsValid(rawjson.Lenient) {
				t.Errorf("%s, given %q, is not JSON: %s", field.name, line, value)
			}
		}
	})
}
