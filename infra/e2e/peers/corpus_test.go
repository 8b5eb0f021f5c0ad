package peers_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"toolgate/infra/check/strict"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
	"toolgate/shared/toolname"
)

// TestSchemaCorpus offers and calls each tool of JSON Lines files, whose rows have name, description and input_schema.
func TestSchemaCorpus(t *testing.T) {
	t.Parallel()
	paths := filepath.SplitList(os.Getenv("TOOLGATE_SCHEMA_CORPUS"))
	if len(paths) == 0 {
		t.Skip("TOOLGATE_SCHEMA_CORPUS does not name a JSON Lines file of tools")
	}
	eachRoute(t, func(t *testing.T, r *rig.Rig) {
		desk := newDesk(r)
		for _, path := range paths {
			var total tally
			var tools int
			for _, list := range readLists(t, path) {
				tools += len(list)
				total.add(useAll(t, r, desk, list))
			}
			t.Logf("%s: of %d tools, %d were shown as they are, %d adapted, and %d left out; %d were called",
				filepath.Base(path), tools, total.unchanged, total.adapted, tools-total.unchanged-total.adapted, total.called)
			if tools == 0 || total.called != tools {
				t.Fail()
			}
		}
	})
}

// readLists returns a file's tools in lists such as a server could have.
func readLists(t *testing.T, path string) [][]definition {
	t.Helper()
	const listLength = 30
	grouped := [][]definition{nil}
	for line := range bytes.Lines(rig.Must(os.ReadFile(path))(t)) {
		var tool definition
		if err := json.Unmarshal(line, &tool); err != nil {
			t.Fatal(err)
		}
		last := &grouped[len(grouped)-1]
		if len(*last) == listLength || slices.ContainsFunc(*last, func(d definition) bool { return d.Name == tool.Name }) {
			grouped = append(grouped, []definition{tool})
		} else {
			*last = append(*last, tool)
		}
	}
	return grouped
}

// eachRoute runs a test behind each provider, each profile of Chat Completions, and Amazon Nova.
func eachRoute(t *testing.T, test func(*testing.T, *rig.Rig)) {
	t.Helper()
	routes := map[string]func(*rig.Rig){"nova": func(r *rig.Rig) {
		r.Behind(converse).ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: new("us.amazon.nova-pro-v1:0")})
	}}
	for _, provider := range append(slices.Clip(rig.Providers), api.ProviderOpenAIResponses) {
		routes[provider] = func(r *rig.Rig) { r.Behind(provider) }
	}
	for _, profile := range strict.Profiles {
		routes[string(profile)] = func(r *rig.Rig) { r.Model.Imitate(profile) }
	}
	each(t, routes, func(t *testing.T, route func(*rig.Rig)) {
		r := rig.New(t)
		route(r)
		test(t, r)
	})
}

// A tally counts tools by the schema that a model was shown, and those whose arguments reached the server.
type tally struct{ unchanged, adapted, called int }

func (sum *tally) add(more tally) {
	sum.unchanged += more.unchanged
	sum.adapted += more.adapted
	sum.called += more.called
}

// useAll lists the tools, and has the model call them all in one round.
func useAll(t *testing.T, r *rig.Rig, s *rig.Server, tools []definition) (counted tally) {
	t.Helper()
	var calls, want []string
	for _, tool := range tools {
		arguments := exampleArguments(t, tool.Schema)
		adapted := rig.Must(schema.Adapt([]byte(tool.Schema), schema.Offer([]byte(tool.Schema))))(t)
		calls = append(calls, toolname.Alias("desk", tool.Name), adapted.ForModel(arguments))
		want = append(want, tool.Name+" "+arguments)
	}
	listTools(s, tools...)
	r.Model.Plays(rig.Use(calls...))
	r.Advance(mcpclient.CacheTTL + time.Second)
	r.Chat(ask(s, unasked)).OK()

	prompt := r.Model.Last()
	for i, tool := range tools {
		switch at := slices.Index(prompt.ToolNames(), calls[2*i]); {
		case at < 0:
		case bytes.Equal(rawjson.Canonical([]byte(prompt.Tools[at].Function.Parameters)), rawjson.Canonical([]byte(tool.Schema))):
			counted.unchanged++
		default:
			counted.adapted++
		}
		if result := prompt.Results()[i]; result == want[i] {
			counted.called++
		} else {
			t.Errorf("the result of %s is %.500s", want[i], result)
		}
	}
	return counted
}

// A shape is what example reads of a schema.
type shape struct {
	Type                      json.RawMessage
	Description               string
	Format, Pattern           string
	Const                     json.RawMessage
	Enum                      []json.RawMessage
	Minimum, ExclusiveMinimum *float64
	MinLength, MinItems       int
	Required                  []string
	Properties                map[string]shape
	Items                     *shape
	AnyOf, OneOf, PrefixItems []shape
}

// exampleArguments does as a model would: it writes arguments from the offered schema alone.
func exampleArguments(t *testing.T, raw json.RawMessage) string {
	t.Helper()
	var root shape
	if err := json.Unmarshal(schema.Offer([]byte(raw)), &root); err != nil {
		t.Fatal(err)
	}
	if _, choices, ok := strings.Cut(root.Description, "Give one of these: "); ok {
		first, _, _ := strings.Cut(strings.TrimSuffix(choices, "."), ";")
		root.Required = append(root.Required, strings.Split(first, " and ")...)
	}
	return string(root.example())
}

func (s shape) example() json.RawMessage {
	is := func(name string) bool { return bytes.Contains(s.Type, []byte(name)) }
	switch branches := slices.Concat(s.AnyOf, s.OneOf); {
	case s.Const != nil:
		return s.Const
	case len(s.Enum) > 0:
		return s.Enum[0]
	case len(branches) > 0 && len(s.Properties) == 0:
		return branches[0].example()
	case is("object"), len(s.Required) > 0:
		object := rig.Object{}
		for _, name := range s.Required {
			object[name] = s.Properties[name].example()
		}
		return object.JSON()
	case is("array"):
		var elements [][]byte
		for _, item := range slices.Concat(s.PrefixItems, slices.Repeat([]shape{*s.Items}, max(0, s.MinItems-len(s.PrefixItems)))) {
			elements = append(elements, item.example())
		}
		return slices.Concat([]byte("["), bytes.Join(elements, []byte(",")), []byte("]"))
	case is("boolean"):
		return json.RawMessage("true")
	case s.ExclusiveMinimum != nil:
		return strconv.AppendFloat(nil, *s.ExclusiveMinimum+1, 'f', -1, 64)
	case is("number"), is("integer"):
		return strconv.AppendFloat(nil, *cmp.Or(s.Minimum, new(1.0)), 'f', -1, 64)
	}
	text := cmp.Or(formats[s.Format], strings.Repeat("x", max(1, s.MinLength)))
	if pattern, err := syntax.Parse(s.Pattern, syntax.Perl); err == nil && s.Pattern != "" {
		text = matching(pattern)
	}
	return strconv.AppendQuote(nil, text)
}

var formats = map[string]string{
	"uri": "https://example.com/", "email": "ana@example.com", "date": "2030-01-02", "date-time": "2030-01-02T03:04:05Z",
	"ipv4": "192.0.2.1", "uuid": "00000000-0000-4000-8000-000000000000",
}

// matching returns a text that a pattern matches.
func matching(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return string(min(re.Rune[len(re.Rune)-1], 'z'))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpAlternate:
		return matching(re.Sub[0])
	default:
		var text strings.Builder
		for _, sub := range re.Sub {
			text.WriteString(strings.Repeat(matching(sub), max(1, re.Min)))
		}
		return text.String()
	}
}
