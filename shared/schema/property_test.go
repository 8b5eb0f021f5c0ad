package schema_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/long"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

func pick(random *rand.Rand, words string) string {
	list := strings.Fields(words)
	return list[random.IntN(len(list))]
}

// randomSchema pairs keywords with values that often do not suit them.
func randomSchema(random *rand.Rand, depth int) rawjson.Value {
	var out rawjson.Object
	for range random.IntN(5) {
		var name, value string
		switch kind := random.IntN(7); {
		case kind == 0 && depth > 0:
			name, value = pick(random, "items additionalProperties not if then contains propertyNames"), string(randomSchema(random, depth-1))
		case kind == 1 && depth > 0:
			name, value = pick(random, "oneOf anyOf allOf items prefixItems"), string(rawjson.Array([]rawjson.Value{randomSchema(random, depth-1), randomSchema(random, depth-1)}))
		case kind == 2 && depth > 0:
			name = pick(random, "properties properties $defs patternProperties dependencies")
			value = `{"a":` + string(randomSchema(random, depth-1)) + `,"` + pick(random, "b type $ref (?=a)") + `":` + pick(random, `{} true false null "string"`) + `}`
		case kind == 3:
			name, value = "$ref", pick(random, `"#" "#/$defs/a" "#/properties/a" "#/anyOf/0" "#/type" "#/gone" "#a" "other.json" "%" 1`)
		case kind == 4:
			name, value = "type", pick(random, `"object" "array" "string" "any" ["array","null"] ["object","object"] ["array",1] [] {}`)
		default:
			name = pick(random, "required enum const pattern format minimum exclusiveMinimum multipleOf minLength maxItems uniqueItems items properties oneOf $id $schema $anchor $dynamicAnchor $dynamicRef")
			value = pick(random, `true false null 0 -1 1.5 1e400 1e-400 "a" "#a" "(?=a)" "regex" [] ["a"] ["a","a",1] {}`)
		}
		out.Set(name, rawjson.Value(value))
	}
	return out.JSON()
}

// holds checks what is true of every schema.
func holds(t *testing.T, raw, arguments string) {
	t.Helper()
	offer(t, raw)
	s := schema.Compile([]byte(raw))
	verdict(t, s, `{"a":{"b":1,"b":2}}`, "twice")
	err := s.Check([]byte(arguments))
	if err == nil && (rawjson.Check([]byte(arguments)) != nil || rawjson.Value(arguments).Kind() != '{') {
		t.Errorf("%s accepts %s", raw, arguments)
	}
	if err != nil && len([]rune(err.Error())) > 2100 {
		t.Errorf("%s refuses %s at length: %v", raw, arguments, err)
	}
}

func TestRandomSchemas(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range long.Rounds(1500) {
		holds(t, string(randomSchema(random, 3)), pick(random, `{} {"a":1e400} {"a":"(","b":[1,1]} {"a":{"a":[{}]}} [] {"a"`))
	}
}

func TestAmbiguousKeysAtAnyDepth(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	levels := []struct{ schema, value string }{
		{with("@"), `{"a":@}`}, {`{"items":@}`, `[@]`}, {`{"additionalProperties":@}`, `{"x":@}`},
		{`{"patternProperties":{"^p":@}}`, `{"p1":@}`}, {`{"anyOf":[{},@]}`, `@`}, {`{"allOf":[@]}`, `@`},
		{`{"items":[{},@]}`, `[0,@]`}, {`{"type":"any","properties":{"a":@}}`, `{"a":@}`},
	}
	for range 200 {
		raw, arguments := with("@"), `{"a":@}`
		for range random.IntN(12) {
			level := levels[random.IntN(len(levels))]
			raw, arguments = strings.Replace(raw, "@", level.schema, 1), strings.Replace(arguments, "@", level.value, 1)
		}
		s := schema.Compile([]byte(strings.Replace(raw, "@", `{"properties":{"path":{}}}`, 1)))
		for object, problem := range map[string]string{`{"path":1}`: "", `{"path":1,"path":2}`: "twice", `{"path":1,"pAth":2}`: "letter case"} {
			verdict(t, s, strings.Replace(arguments, "@", object, 1), problem)
		}
	}
}

func TestOfferingTwiceChangesNothing(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	for range long.Rounds(500) {
		raw := string(randomSchema(random, 3))
		once := offer(t, raw)
		check.Equal(t, raw, string(rawjson.Canonical([]byte(offer(t, once)))), string(rawjson.Canonical([]byte(once))))
	}
}

func FuzzSchema(f *testing.F) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 30 {
		f.Add(string(randomSchema(random, 3)), `{"a":{"a":[1.5,"x"]},"b":null}`)
	}
	f.Fuzz(func(t *testing.T, raw, arguments string) {
		if rawjson.Check([]byte(raw)) == nil {
			holds(t, raw, arguments)
		}
	})
}
