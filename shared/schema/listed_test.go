package schema_test

import (
	"strconv"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/schema"
)

// withProperty returns the schema of an object whose one property is a.
func withProperty(a string) string { return `{"type":"object","properties":{"a":` + a + `}}` }

func TestASchemaThatClientsTakeIsListedByteForByte(t *testing.T) {
	t.Parallel()
	for _, raw := range []string{
		withProperty(`{ "maximum": 9007199254740993, "x-order": 1.0 }`),
		withProperty(`{"type":"object","properties":{"id":{},"nullable":{}},"default":{"id":1,"$ref":"x"}}`),
		withProperty(`{"oneOf":[{"type":"string"},{"type":"array","items":{"$ref":"#"}}]}`),
		`{"type":"object","$defs":{"b":{"type":"object"}},"properties":{"a":{"$ref":"#/$defs/b"}}}`,
	} {
		check.Equal(t, "the input schema", string(schema.WithoutRootLogic(schema.ListedInput([]byte(raw)))), raw)
		check.Equal(t, "the output schema", string(schema.ListedOutput([]byte(raw))), raw)
	}
}

func TestAListedSchemaLosesWhatClientsRefuse(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ property, input, output string }{
		{`{"$ref":"#/$defs/gone","title":"A"}`, `{"title":"A"}`, `{"title":"A"}`},
		{`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`, `{}`, `{}`},
		{`{"$ref":"#/properties/a"}`, `{}`, `{}`},
		{`{"type":"unknown"}`, `{}`, `{}`},
		{`true`, `{}`, `{}`},
		{`{"properties":{"b":true,"c":false}}`, `{"properties":{"b":{},"c":{"not":{}}}}`,
			`{"properties":{"b":{},"c":{"not":{}}}}`},
		{`{"x-a":{"\u0024id":"urn:a"},"x-b":{"id":1}}`, `{"x-b":{"id":1}}`, `{"x-b":{"id":1}}`},
		{`{"type":"string","required":true}`, `{"type":"string"}`, `{"type":"string"}`},
		{`{"$id":"urn:a","id":"a"}`, `{}`, `{}`},
		{`{"type":"array"}`, `{"type":"array","items":{}}`, `{"type":"array"}`},
		{`{"type":"string","nullable":true}`, `{"type":["string","null"]}`, `{"type":["string","null"]}`},
		{`{"nullable":true,"enum":[]}`, `{}`, `{}`},
		{`{"x-mcp-header":"A B"}`, `{}`, `{}`},
		{`{"format":"date"}`, `{"format":"date"}`, `{}`},
		{`{"pattern":"(?i)a"}`, `{"description":"(pattern: (?i)a)"}`, `{}`},
		{`{"patternProperties":{"(?i)a":{}},"additionalProperties":false}`, `{}`, `{}`},
		{`{"oneOf":[{"format":"date"},{"format":"email"}]}`, `{"oneOf":[{"format":"date"},{"format":"email"}]}`,
			`{"anyOf":[{},{}]}`},
	} {
		raw := []byte(withProperty(c.property))
		check.Equal(t, "as input, "+c.property, string(schema.ListedInput(raw)), withProperty(c.input))
		check.Equal(t, "as output, "+c.property, string(schema.ListedOutput(raw)), withProperty(c.output))
	}
}

func TestTheRootOfAListedSchema(t *testing.T) {
	t.Parallel()
	const draft7 = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object"}`
	check.Equal(t, "an output schema of draft 7", string(schema.ListedOutput([]byte(draft7))), `{"type":"object"}`)
	check.Equal(t, "an output schema of no object", string(schema.ListedOutput([]byte(`{"type":"array"}`))), "")
	for raw, want := range map[string]string{
		`{"type":"object"}`:                  `{"type":"object","properties":{}}`,
		`{"type":"object","required":["a"]}`: `{"type":"object","required":["a"],"properties":{"a":{}}}`,

		`{"type":"object","anyOf":[{"properties":{"a":true}}]}`: withProperty(`{}`),
		`{"type":"object","allOf":[{"required":["a"]}]}`:        `{"type":"object","properties":{"a":{}},"required":["a"]}`,

		`{"type":"object","allOf":[{"properties":{"a":{}}}],"if":{},"then":{}}`: withProperty(`{}`),

		`{"type":"object","anyOf":[{"$ref":"#/$defs/b"}],"$defs":{"b":{"properties":{"a":{}}}}}`: withProperty(`{}`),
	} {
		check.Equal(t, raw, string(schema.WithoutRootLogic(schema.ListedInput([]byte(raw)))), want)
	}
}

func TestANameThatIsOnlyRequiredIsRefusedToo(t *testing.T) {
	t.Parallel()
	check.Equal(t, "refused", schema.HasRefusedName([]byte(`{"type":"object","required":["$top"]}`)), true)
}

func TestAListedSchemaAllowsTheNullThatItsAuthorDoes(t *testing.T) {
	t.Parallel()
	for _, rules := range []string{
		`"type":"string","enum":["x"]`, `"const":"x"`, `"allOf":[{"type":"string"}]`, `"$ref":"#/$defs/b"`,
		`"$ref":"#/properties/a/$defs/b","$defs":{"b":{"const":"x"}}`,
	} {
		raw := []byte(`{"type":"object","$defs":{"b":{"const":"x"}},"properties":{"a":{"nullable":true,` + rules + `}}}`)
		output := schema.CompileOutput(schema.ListedOutput(raw))
		verdict(t, output, `{"a":null}`, "")
		verdict(t, output, `{"a":"x","A":1}`, "")
		input := schema.CompileOutput(schema.ListedInput(raw)) // As a client reads it.
		verdict(t, input, `{"a":"x"}`, "")
		verdict(t, input, `{"a":1}`, "/a")
	}
}

func TestAnOpenOutputSchemaDemandsNothingOfItsRoot(t *testing.T) {
	t.Parallel()
	closed := `{"type":"object","properties":{"a":{"required":["b"]}},"required":["a"],"additionalProperties":false,` +
		`"minProperties":2,"anyOf":[{"required":["c"]}]}`
	check.Equal(t, "a closed one", string(schema.OpenOutput([]byte(closed))), withProperty(`{"required":["b"]}`))
	check.Equal(t, "an open one", string(schema.OpenOutput([]byte(`{ "type": "object" }`))), `{ "type": "object" }`)
}

func TestOnlyPatternsThatEveryClientCompilesAreListed(t *testing.T) {
	t.Parallel()
	listed := func(pattern string) bool {
		raw := withProperty(`{"pattern":` + strconv.Quote(pattern) + `}`)
		return strings.Contains(string(schema.ListedInput([]byte(raw))), `"pattern"`)
	}
	for _, pattern := range []string{
		`^[a-zA-Z0-9_-]{1,64}$`, `^\d{4}-\d\d(?:T.*?)?$`, `^(a|b)+\.[^\s/]*\b`, `[\w.\-]`,
	} {
		check.Equal(t, pattern+" is listed", listed(pattern), true)
	}
	for _, pattern := range []string{
		`(?P<id>\d+)`, `\Aa\z`, `[[:alpha:]]`, `[\w-.]`, `a\-b`, `\_`, `{a}`, `a]`, `^*`,
		`a++`, `(a`, `[z-a]`, `\p{Han}`,
	} {
		check.Equal(t, pattern+" is listed", listed(pattern), false)
	}
}
