package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/infra/e2e/long"
	"toolgate/shared/schema"
)

func nest(open, core, end string, depth int) string {
	return strings.Repeat(open, depth) + core + strings.Repeat(end, depth)
}

// series joins n copies of a text with commas. In each, THIS is its number and NEXT is the one after.
func series(text string, n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("THIS", fmt.Sprint(i), "NEXT", fmt.Sprint(i+1)).Replace(text)
	}
	return strings.Join(parts, ",")
}

// Without their bounds, most of these would need more time or memory than there is.
func TestCostlySchemas(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	const costly = "too many alternatives"
	const next = `{"$ref":"#/$defs/dNEXT"}`
	chain := func(link string) string {
		return `{"$ref":"#/$defs/d0","$defs":{` + series(`"dTHIS":`+link, 60) + `,"d60":{"required":["z"]}}}`
	}
	deep := nest(`{"a":`, `1`, `}`, 100)
	for name, c := range map[string]struct{ schema, arguments, problem string }{
		"doubling alternatives": {chain(`{"anyOf":[` + next + `,` + next + `]}`), `{}`, costly},
		"doubling properties":   {chain(`{"type":"object","properties":{"a":` + next + `,"b":` + next + `}}`), `{"a":{"b":1}}`, "/a/b"},
		"doubling with depth":   {`{"type":"object","anyOf":[` + series(with(`{"$ref":"#"}`), 2) + `]}`, deep, costly},
		"doubling by a dynamic anchor": {
			`{"$dynamicAnchor":"n","type":"object","anyOf":[{"$ref":"in"},{"$ref":"in"}],` +
				`"$defs":{"in":{"$id":"in","$defs":{"n":{"$dynamicAnchor":"n"}},"properties":{"a":{"$dynamicRef":"#n"}}}}}`, deep, "",
		},
		"deep nesting":          {nest(`{"items":`, `{}`, `}`, 126), `{}`, ""},
		"deep alternatives":     {nest(`{"allOf":[`, `{"required":["z"]}`, `]}`, 62), `{}`, "allOf"},
		"very many properties":  {`{"required":["p7"],"properties":{` + series(`"pTHIS":{}`, 30_000) + `}}`, `{"P8":1,"p7":1}`, "letter case"},
		"very many branches":    {`{"anyOf":[` + series(`{"properties":{"k":{"const":THIS}}}`, 6000) + `]}`, `{"k":1}`, ""},
		"a long path to many":   {`{"properties":{"` + strings.Repeat("n", 200_000) + `":{"anyOf":[` + series(`{}`, 4000) + `]}}}`, `{}`, ""},
		"long programs":         {`{"properties":{` + series(`"pTHIS":{"pattern":"`+strings.Repeat("[a-z]{1000}", 300)+`"}`, 100) + `}}`, `{"p1":"x"}`, ""},
		"names by values":       {with(`{"items":{"required":[` + series(`"pTHIS"`, 20_000) + `]}}`), `{"a":[` + series(`{}`, 20_000) + `]}`, costly},
		"a long text, repeated": {with(`{"items":{"const":"` + strings.Repeat("c", 100_000) + `"}}`), `{"a":[` + series(`1`, 20_000) + `]}`, "/a/0"},
		"large honest arguments": {
			with(`{"items":{"properties":{"k":{"enum":[` + series(`"vTHIS"`, 600) + `]}}}}`), `{"a":[` + series(`{"k":"v7"}`, 10_000) + `]}`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdict(t, schema.Compile([]byte(c.schema)), c.arguments, c.problem)
			if size := len(offer(t, c.schema)); size > len(c.schema)+512<<10 {
				t.Errorf("%d bytes are offered for a schema of %d", size, len(c.schema))
			}
		})
	}
}
