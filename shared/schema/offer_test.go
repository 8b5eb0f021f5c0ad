package schema_test

import (
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/check/strict"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

// offer returns Offer's result, once a strict provider has accepted it.
func offer(t *testing.T, raw string) string {
	t.Helper()
	offered := string(schema.Offer([]byte(raw)))
	if err := strict.Parameters([]byte(offered)); err != nil || !rawjson.Value(offered).IsValid() {
		t.Fatalf("Offer(%.2000s) = %.2000s, which is refused: %v", raw, offered, err)
	}
	return offered
}

func TestOffer(t *testing.T) {
	t.Parallel()
	const ordered = `{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{"default":1.10}},"required":["z"],"additionalProperties":false}`
	for name, c := range map[string]struct{ raw, want string }{
		"order and digits stay": {ordered, ordered},
		"empty":                 {`{}`, `{"properties":{},"type":"object"}`},
		"bare properties":       {`{"a":{"type":"string"}}`, `{"properties":{"a":{"type":"string"}},"type":"object"}`},
		"no items":              {with(`{"type":["array","null"]}`), with(`{"type":["array","null"],"items":{}}`)},
		"no properties":         {with(`{"type":"object"}`), with(`{"type":"object","properties":{}}`)},
		"unknown type":          {with(`{"type":"any","title":"A"}`), with(`{"title":"A"}`)},
		"impossible counts":     {with(`{"minLength":-1,"maxLength":3,"multipleOf":0}`), with(`{"maxLength":3}`)},
		"draft 4 bounds":        {with(`{"minimum":0,"exclusiveMinimum":true,"maximum":9,"exclusiveMaximum":false}`), with(`{"exclusiveMinimum":0,"maximum":9}`)},
		"tuple":                 {with(`{"type":"array","items":[{"type":"string"}]}`), with(`{"type":"array","prefixItems":[{"type":"string"}],"items":{}}`)},
		"dangling reference":    {with(`{"$ref":"#/gone","title":"A"}`), with(`{"title":"A"}`)},
		"recursion":             {with(`{"$ref":"#"}`), with(with(`{"type":"object","properties":{}}`))},
		"undeclared required":   {`{"type":"object","required":["a"]}`, `{"type":"object","required":["a"],"properties":{"a":{}}}`},
		"escaped reference": {
			`{"type":"object","properties":{"a":{"$ref":"#/$defs/x~1y%20z"}},"$defs":{"x/y z":{"type":"string"}}}`, with(`{"type":"string"}`),
		},
		"properties beside a reference": {
			`{"$ref":"#/$defs/base","properties":{"b":{}},"required":["b"],"$defs":{"base":{"properties":{"a":{"type":"string"}},"required":["a"]}}}`,
			`{"properties":{"b":{},"a":{"type":"string"}},"required":["a","b"],"type":"object"}`,
		},
		"alternatives at the root": {
			`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["a"]},{"properties":{"k":{"const":2},"b":{}},"required":["b","k"]}]}`,
			`{"description":"Give one of these: a; b and k.","properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{},"b":{}},"type":"object"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check.Equal(t, "offered", offer(t, c.raw), c.want)
		})
	}
}
