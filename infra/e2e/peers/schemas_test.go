package peers_test

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/mcpclient"
)

type definition struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
}

// use lists one tool and has the model call it with each of the arguments. It returns the reply's statuses.
func use(t *testing.T, r *rig.Rig, s *rig.Server, tool definition, arguments ...string) (statuses []string) {
	t.Helper()
	listTools(s, tool)
	r.Model.Script(func(p rig.Prompt) rig.Say {
		if n := len(p.Results()); n < len(arguments) && len(p.Tools) == 1 {
			return rig.Use(p.ToolNames()[0], arguments[n])
		}
		return rig.Say{Text: "Done."}
	})
	r.Advance(mcpclient.CacheTTL + time.Second)
	reply := r.Chat(ask(s, unasked)).OK()
	rig.Equal(t, tool.Name+": warnings", reply.Warnings, nil)
	rig.Equal(t, tool.Name+": first result", r.Model.Last().Results()[:min(1, len(reply.ServerCalls))], []string{tool.Name + " " + arguments[0]})
	for _, call := range reply.ServerCalls {
		statuses = append(statuses, call.Status)
	}
	return statuses
}

func TestOddSchemas(t *testing.T) {
	t.Parallel()
	type odd struct{ name, description, schema, good, bad string }
	const draft7, word = `"$schema":"http://json-schema.org/draft-07/schema#",`, `{"type":"string"}`
	with := func(a string) string { return `{"type":"object","properties":{"a":` + a + `}}` }
	var colours []string
	for i := range 600 {
		colours = append(colours, `"c`+strconv.Itoa(i)+`"`)
	}
	each(t, map[string]odd{
		"dot":                   {name: "shelf.find"},
		"slash":                 {name: "shelf/find"},
		"space":                 {name: "Find A Book"},
		"not ASCII":             {name: "查找 图书"},
		"long description":      {description: strings.Repeat("Finds a book. ", 500)},
		"draft 7":               {schema: `{` + draft7 + `"properties":{"a":` + word + `}}`},
		"oneOf at the root":     {schema: `{"oneOf":[{"properties":{"a":` + word + `},"required":["a"]},{"required":["b"]}]}`},
		"nested oneOf":          {schema: with(`{"oneOf":[` + word + `,{"type":"array"}]}`)},
		"list of types":         {schema: with(`{"type":["string","null"]}`)},
		"reference into $defs":  {schema: `{"properties":{"a":{"$ref":"#/$defs/w"}},"$defs":{"w":` + word + `}}`},
		"reference to a part":   {schema: `{` + draft7 + `"properties":{"b":` + word + `,"a":{"$ref":"#/properties/b"}}}`},
		"dangling reference":    {schema: `{"properties":{"a":` + word + `,"b":{"$ref":"#/components/B"}}}`, good: `{"b":[1]}`},
		"type any":              {schema: `{"properties":{"a":` + word + `,"b":{"type":"any"}}}`, good: `{"b":[1]}`},
		"draft 4 bound":         {schema: with(`{"minimum":1,"exclusiveMinimum":true}`), good: `{"a":2}`},
		"tuple":                 {schema: `{` + draft7 + `"properties":{"a":{"type":"array","items":[` + word + `]}}}`, good: `{"a":["x",1]}`, bad: `{"a":[1]}`},
		"array without items":   {schema: with(`{"type":"array"}`), good: `{"a":[1,"x"]}`},
		"odd property name":     {schema: `{"properties":{"a b[]":` + word + `}}`, good: `{"a b[]":"x"}`, bad: `{"a b[]":1}`},
		"undeclared required":   {schema: `{"type":"object","properties":{},"required":["a"]}`, bad: `{}`},
		"root without type":     {schema: `{}`, bad: `[]`},
		"root of no properties": {schema: `{"type":"object"}`, bad: `[]`},
		"no schema":             {schema: `null`, bad: `[]`},
		"long enum":             {schema: with(`{"enum":[` + strings.Join(colours, ",") + `]}`), good: `{"a":"c599"}`},
		"nine levels": {
			schema: strings.Repeat(`{"type":"object","properties":{"a":`, 9) + word + strings.Repeat("}}", 9),
			good:   strings.Repeat(`{"a":`, 9) + `"x"` + strings.Repeat("}", 9), bad: strings.Repeat(`{"a":`, 9) + `1` + strings.Repeat("}", 9),
		},
	}, func(t *testing.T, c odd) {
		r, desk := setUp(t)
		tool := definition{cmp.Or(c.name, "find_book"), c.description, json.RawMessage(cmp.Or(c.schema, with(word)))}
		rig.Equal(t, "statuses", use(t, r, desk, tool, cmp.Or(c.good, `{"a":"x"}`), cmp.Or(c.bad, `{"a":1}`)), []string{"ok", "denied"})
		rig.Equal(t, "description", r.Model.Last().Tools[0].Function.Description, c.description)
	})
}
