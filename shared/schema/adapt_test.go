package schema_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/check/strict"
	"toolgate/infra/e2e/long"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
	"toolgate/shared/schema"
)

// adapt returns Adapt's result, once the providers that need no plainer form have accepted it, and all that form.
func adapt(t *testing.T, raw string) *schema.Adapted {
	t.Helper()
	adapted, err := schema.Adapt([]byte(raw), schema.Offer([]byte(raw)))
	if err != nil {
		t.Fatalf("Adapt(%.2000s): %v", raw, err)
	}
	accepted := func(form []byte, err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%.2000s becomes %.2000s, which is refused: %v", raw, form, err)
		}
	}
	plain := schema.Plain(adapted.Schema)
	for _, profile := range strict.Profiles {
		if profile != strict.Gemini && profile != strict.VLLM && profile != strict.Ollama {
			accepted(adapted.Schema, profile.CheckToolAt(0, "f", "", adapted.Schema))
		}
		accepted(plain, profile.CheckToolAt(0, "f", "", plain))
	}
	accepted(adapted.Schema, strict.BedrockToolAt(0, "anthropic.claude", "f", adapted.Schema))
	accepted(plain, strict.BedrockToolAt(0, "amazon.nova", "f", plain))
	return adapted
}

func TestAdapt(t *testing.T) {
	t.Parallel()
	const (
		word     = `{"type":"string"}`
		null     = `{"type":"null"}`
		ordinary = `{"type":"string","title":"A","pattern":"^[A-Z]{2}-[0-9]+$","format":"uri","maxLength":255,"default":"x"}`
	)
	told := func(words string) string { return `{"type":"string","description":"(` + words + `)"}` }
	pattern := func(quoted string) string { return `{"type":"string","pattern":"` + quoted + `"}` }
	// The last is a provider that refuses the schema as it is listed.
	for name, c := range map[string]struct {
		a, want   string
		refusedBy strict.Profile
	}{
		"ordinary":           {a: ordinary, want: ordinary},
		"lookahead":          {pattern(`^(?!x).+$`), told(`pattern: ^(?!x).+$`), strict.Azure},
		"Unicode class":      {pattern(`^\\p{L}+$`), told(`pattern: ^\\p{L}+$`), strict.Azure},
		"bracket in a class": {pattern(`^[a-z[\\]]+$`), told(`pattern: ^[a-z[\\]]+$`), strict.DeepSeek},
		"no anchors":         {pattern(`[a-z]`), told(`pattern: [a-z]`), strict.LlamaCPP},
		"digit escape":       {pattern(`^\\d+$`), told(`pattern: ^\\d+$`), strict.LlamaCPP},
		"long text":          {`{"type":"string","maxLength":10000}`, told(`maxLength: 10000`), strict.LlamaCPP},
		"may be absent":      {`{"anyOf":[{"not":{}},` + word + `]}`, word, strict.LlamaCPP},
		"empty enum":         {`{"type":"string","enum":[]}`, told(`enum: []`), strict.Moonshot},
		"enum of no type":    {`{"enum":["x"]}`, `{"enum":["x"],"type":"string"}`, strict.Moonshot},
		"constant":           {`{"const":"x"}`, `{"enum":["x"],"type":"string"}`, strict.Gemini},
		"oneOf":              {`{"oneOf":[` + word + `,` + null + `]}`, `{"anyOf":[` + word + `,` + null + `]}`, strict.Gemini},
		"allOf":              {`{"title":"A","allOf":[` + word + `]}`, `{"title":"A","type":"string"}`, strict.Gemini},
		"nullable":           {a: `{"type":"string","nullable":true}`, want: `{"anyOf":[` + word + `,` + null + `]}`},
		"free-form object":   {a: `{"type":"object"}`, want: `{"type":"object","properties":{},"additionalProperties":true}`},
		"bound past 64 bits": {a: `{"type":"integer","maximum":1e30}`, want: `{"type":"integer","description":"(maximum: 1e30)"}`},
		"list of types": {
			`{"title":"A","type":["string","integer"],"minimum":1}`,
			`{"title":"A","anyOf":[` + word + `,{"type":"integer","minimum":1}]}`, strict.Ollama,
		},
		"type beside anyOf": {
			`{"type":"string","anyOf":[{"maxLength":1},{"minLength":5}]}`,
			`{"anyOf":[{"maxLength":1,"type":"string"},{"minLength":5,"type":"string"}]}`, strict.Moonshot,
		},
		"one of two members": {
			`{"type":"object","properties":{"b":{},"c":{}},"anyOf":[{"required":["b"]},{"required":["c"]}]}`,
			`{"type":"object","properties":{"b":{},"c":{}},"description":"Give one of these: b; c."}`, strict.Moonshot,
		},
		"undeclared required": {
			`{"type":"object","required":["b"]}`, `{"type":"object","required":["b"],"properties":{"b":{}}}`, strict.Moonshot,
		},
	} {
		check.Equal(t, name, string(adapt(t, with(c.a)).Schema), with(c.want))
		if c.refusedBy != "" && c.refusedBy.CheckToolAt(0, "f", "", []byte(with(c.a))) == nil {
			t.Errorf("%s: %s takes it as it is", name, c.refusedBy)
		}
	}
}

func TestPlain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ raw, want string }{
		"constraints": {
			with(`{"type":"integer","description":"Stars.","enum":[1,2],"default":1}`),
			with(`{"type":"integer","description":"Stars. (enum: [1,2]) (default: 1)"}`),
		},
		"words": {with(`{"type":"string","enum":["x"]}`), with(`{"type":"string","enum":["x"]}`)},
		"an empty word": {
			with(`{"type":"string","enum":["","x"]}`), with(`{"type":"string","description":"(enum: [\"\",\"x\"])"}`),
		},
		"optional": {
			with(`{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"A"}`),
			with(`{"type":"string","description":"A (may be null)"}`),
		},
		"alternatives": {
			with(`{"description":"Id.","type":["string","number"]}`),
			with(`{"anyOf":[{"type":"string","description":"Id."},{"type":"number"}]}`),
		},
		"the root": {
			`{"type":"object","title":"T","additionalProperties":false,"properties":{"a":{"type":"string"}},"minProperties":1}`,
			with(`{"type":"string","description":"About all the arguments: (minProperties: 1)"}`),
		},
		"null at the root":  {`{"type":"null"}`, `{"type":"object","properties":{}}`},
		"malformed members": {`{"type":"object","properties":{"":""},"required":null}`, `{"type":"object","properties":{}}`},
		"no arguments":      {`{"type":"object"}`, `{"type":"object","properties":{}}`},
	} {
		adapt(t, c.raw)
		check.Equal(t, name, string(schema.Plain([]byte(c.raw))), c.want)
	}
}

func TestEveryAdaptedSchemaIsAccepted(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(9, 10))
	for range long.Rounds(1500) {
		adapt(t, with(string(randomSchema(random, 3))))
	}
	adapt(t, nest(`{"type":"object","properties":{"a":`, `{}`, `}}`, 60))
}

func TestASchemaTooLargeForAPromptIsRefused(t *testing.T) {
	t.Parallel()
	raw := []byte(with(`{"description":"` + strings.Repeat("x", 512<<10) + `"}`))
	if _, err := schema.Adapt(raw, schema.Offer(raw)); err == nil || !strings.Contains(err.Error(), "512 KB") {
		t.Errorf("Adapt = %v", err)
	}
}

// aliasOf returns the name under which a model is shown a property of this name.
func aliasOf(t *testing.T, name string) string {
	t.Helper()
	root, _ := rawjson.Members(adapt(t, `{"required":[`+string(rawjson.String(name))+`]}`).Schema)
	properties, _ := rawjson.Members(root.Get("properties"))
	check.Equal(t, "required", string(root.Get("required")), `["`+properties[0].Name+`"]`)
	return properties[0].Name
}

func TestAliases(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"a.b-c": `a\.b-c`, "properties": `properties`, "$top": `top_\d{6}`, "seen[gte]": `seen_gte_\d{6}`,
		"名前": `property_\d{6}`, "": `property_\d{6}`, "2 of": `_2_of_\d{6}`, "required": `required_\d{6}`,
		strings.Repeat("a", 60) + "_then_z": `a+_a+_then_z_\d{6}`,
	} {
		if alias := aliasOf(t, name); !regexp.MustCompile(`^` + want + `$`).MatchString(alias) {
			t.Errorf("%q is shown as %q, want %s", name, alias, want)
		}
	}
	for _, name := range []string{"api key", "user[password]", "$auth", strings.Repeat("very_", 20) + "secret"} {
		check.Equal(t, name+" is still a credential", redact.SecretName(aliasOf(t, name)), true)
	}
}

func forServer(t *testing.T, adapted *schema.Adapted, arguments string) string {
	t.Helper()
	mapped, err := adapted.ForServer(arguments)
	if err != nil {
		t.Fatalf("ForServer(%.200s): %v", arguments, err)
	}
	return mapped
}

func TestAdaptingAndMappingAreBounded(t *testing.T) {
	t.Parallel()
	long.SkipIfShort(t)
	doubling := nest(`{"anyOf":[{},{}],"items":`, `{}`, `}`, 18)
	if size := len(adapt(t, with(doubling)).Schema); size > 4*len(doubling) {
		t.Errorf("a schema of %d bytes is adapted to %d", len(doubling), size)
	}

	rows := `{"a":[` + series(`{"b":1}`, 5000) + `]}`
	ofBranches := func(n int) *schema.Adapted {
		return adapt(t, with(`{"items":{"anyOf":[`+series(`{"required":["$THIS"]}`, n)+`]}}`))
	}
	check.Equal(t, "many rows of a few forms", forServer(t, ofBranches(20), rows), rows)
	if _, err := ofBranches(200).ForServer(rows); err == nil || !strings.Contains(err.Error(), "too many alternatives") {
		t.Errorf("many rows of many forms: %v", err)
	}
}

func TestArgumentsAreMappedBack(t *testing.T) {
	t.Parallel()
	const odd = `{"properties":{"$top":{"type":"integer"}}}`
	top := aliasOf(t, "$top")
	// In the arguments, @ is a key that stands for $top, and % is the alias as mere data.
	for name, c := range map[string]struct{ schema, arguments string }{
		"other bytes stay": {odd, "{ \"z\" : 1.10,\n \"@\" :9007199254740993, \"\\u0061\":\"%\" } "},
		"nested":           {with(odd), `{"a":{"@":1},"%":2}`},
		"in a list":        {with(`{"items":` + odd + `}`), `{"a":[{"@":1},2,{"@":3}]}`},
		"in a tuple":       {with(`{"items":[` + odd + `]}`), `{"a":[{"@":1}]}`},
		"in a map":         {with(`{"additionalProperties":` + odd + `}`), `{"a":{"%":{"@":1}}}`},
		"in a branch":      {`{"oneOf":[{"required":["b"]},` + odd + `]}`, `{"@":1}`},
		"free-form keys":   {`{"properties":{"$top":{},"a":{"type":"object"}}}`, `{"@":{"%":1},"a":{"%":2},"top":3}`},
		"recursion":        {`{"properties":{"$top":{"$ref":"#"}}}`, nest(`{"@":`, `{}`, `}`, 6)},
		"in a part":        {with(`{"allOf":[{"required":["b"]},` + odd + `]}`), `{"a":{"@":1}}`},
		"bare properties":  {`{"$top":{"type":"integer"}}`, `{"@":1}`},
	} {
		adapted := adapt(t, c.schema)
		written := strings.NewReplacer("@", top, "%", top).Replace(c.arguments)
		meant := strings.NewReplacer("@", "$top", "%", top).Replace(c.arguments)
		check.Equal(t, name+": for the server", forServer(t, adapted, written), meant)
		check.Equal(t, name+": under the real names", forServer(t, adapted, meant), meant)
		check.Equal(t, name+": for the model", adapted.ForModel(meant), written)
	}

	adapted, checked := adapt(t, odd), schema.Compile([]byte(odd))
	for arguments, problem := range map[string]string{
		`{"@":1}`: "", `{"@":"1"}`: "/$top", `{"@":1,"$top":2}`: "twice", `{"@":1,"@":2}`: "twice",
		`{"@":1,"` + strings.ToUpper(top) + `":2}`: "twice", `{"@":1,"$TOP":2}`: "letter case", `{"@":1`: "ends before",
	} {
		verdict(t, checked, forServer(t, adapted, strings.ReplaceAll(arguments, "@", top)), problem)
	}
}

func TestAliasesNeverCollide(t *testing.T) {
	t.Parallel()
	top := aliasOf(t, "$top")
	adapted := adapt(t, `{"properties":{"$top":{},"@top":{},"top":{},"`+top+`":{}}}`)
	root, _ := rawjson.Members(adapted.Schema)
	shown, _ := rawjson.Members(root.Get("properties"))
	check.Equal(t, "note", string(shown[1].Value), `{"description":"(stands for \"@top\")"}`)
	for i := range shown {
		shown[i].Value = rawjson.Value{'1' + byte(i)}
	}
	check.Equal(t, "arguments", forServer(t, adapted, string(shown.JSON())), `{"$top":1,"@top":2,"top":3,"`+top+`":4}`)
}
