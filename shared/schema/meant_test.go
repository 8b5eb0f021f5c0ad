package schema_test

import (
	"testing"

	"toolgate/shared/schema"
)

func TestArgumentsThatASchemaMeansToAllow(t *testing.T) {
	t.Parallel()
	const (
		draft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`
		shared = `"$defs":{"user":{"type":"object","properties":{"id":{"type":"string","nullable":true}}}},`
	)
	closed := func(name string) string {
		return `{"type":"object","properties":{"` + name + `":{"type":"integer"}},"additionalProperties":false}`
	}
	for name, c := range map[string]struct{ root, a, good, bad string }{
		"nullable":               {a: `{"type":"string","nullable":true}`, good: `null`, bad: `1`},
		"not nullable":           {a: `{"type":"string","nullable":false}`, good: `"x"`, bad: `null`},
		"merely optional":        {a: `{"type":"string"}`, good: `"x"`, bad: `null`},
		"nullable in Swagger":    {a: `{"type":"string","x-nullable":true}`, good: `null`, bad: `1`},
		"nullable enum":          {a: `{"type":"string","enum":["x"],"nullable":true}`, good: `null`, bad: `"y"`},
		"null in the type alone": {a: `{"type":["string","null"],"enum":["x"]}`, good: `null`, bad: `"y"`},
		"null by default":        {a: `{"type":"string","default":null}`, good: `null`, bad: `1`},
		"nullable reference":     {root: draft7 + shared, a: `{"$ref":"#/$defs/user","nullable":true}`, good: `null`, bad: `1`},
		"nullable allOf":         {root: shared, a: `{"allOf":[{"$ref":"#/$defs/user"}],"nullable":true}`, good: `null`, bad: `1`},
		"nullable anyOf":         {a: `{"anyOf":[{"type":"string"}],"nullable":true}`, good: `null`, bad: `1`},
		"behind a reference":     {root: shared, a: `{"items":{"$ref":"#/$defs/user"}}`, good: `[{"id":null}]`, bad: `[null]`},
		"in a malformed schema":  {root: `"required":true,`, a: `{"type":"string","nullable":true}`, good: `null`, bad: `1`},
		"a property nullable":    {a: `{"type":"object","properties":{"nullable":true}}`, good: `{}`, bad: `null`},
		"a format in draft 7":    {root: draft7, a: `{"type":"string","format":"date-time"}`, good: `"2030-01-02T03:04"`, bad: `1`},
		"formats as branches":    {a: `{"oneOf":[{"type":"string","format":"date"},{"type":"string","format":"time"}]}`, good: `"2030-01-02"`, bad: `1`},
		"discriminator":          {a: `{"discriminator":{},"oneOf":[{"type":"object"},{"type":"object"}]}`, good: `{}`, bad: `1`},
		"closed intersection":    {a: `{"allOf":[` + closed("b") + `,` + closed("c") + `]}`, good: `{"b":1,"c":2}`, bad: `{"b":1,"d":2}`},
		"enum of the elements":   {a: `{"type":"array","enum":["x"]}`, good: `["x"]`, bad: `["y"]`},
		"enum of numbers":        {a: `{"type":"string","enum":[1,2]}`, good: `"2"`, bad: `"3"`},
		"enum of numerals":       {a: `{"type":"integer","enum":["1","2"]}`, good: `2`, bad: `3`},
		"empty enum":             {a: `{"type":"string","enum":[]}`, good: `"x"`, bad: `1`},
		"one address":            {root: draft7, a: `{"format":"email"}`, good: `"a@b.example"`, bad: `"c@d.example,a@b.example"`},
		"whole with a fraction":  {a: `{"type":"integer"}`, good: `5.0`, bad: `5.5`},
		"several types":          {a: `{"type":["null","string"]}`, good: `"x"`, bad: `1`},
		"a list as a text":       {a: `{"type":"array"}`, good: `["x"]`, bad: `"[\"x\"]"`},
		"a needless escape":      {a: `{"pattern":"^https\\:\\/\\/"}`, good: `"https://a"`, bad: `"ftp://a"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := schema.Compile([]byte(`{` + c.root + `"properties":{"a":` + c.a + `,"n":{"type":"integer","default":1}}}`))
			verdict(t, s, `{"a":`+c.good+`}`, "")
			verdict(t, s, `{"a":`+c.bad+`}`, "/a")
			verdict(t, s, `{"a":`+c.good+`,"n":null}`, "/n")
			verdict(t, s, `{"a":`+c.good+`,"N":1}`, "letter case")
		})
	}
}
