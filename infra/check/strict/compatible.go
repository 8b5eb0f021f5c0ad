package strict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A number is one in a decoded schema.
type number interface{ Float64() (float64, error) }

// A refusal is a provider's message, in its own words.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

var (
	lookaround   = regexp.MustCompile(`\(\?<?[=!]`)
	nestedClass  = regexp.MustCompile(`(^|[^\\])\[([^\]\\]|\\.)*\[`)
	letterEscape = regexp.MustCompile(`(^|[^\\])\\[dDwWsSbBpP]`)
)

// openAIPatterns has what OpenAI's and Azure's engines cannot compile.
func openAIPatterns(name string) rule {
	return func(s subschema) error {
		switch pattern := s.text("pattern"); {
		case lookaround.MatchString(pattern):
			return refuse("Invalid JSON schema: regex lookaround is not supported. Found at $%s.pattern.", s.path)
		case strings.Contains(pattern, `\p{`):
			return refuse("Invalid schema for function '%s': '%s' is not a 'regex'.", name, pattern)
		}
		return nil
	}
}

// deepSeekPatterns has what Rust's engine cannot compile.
func deepSeekPatterns(name string) rule {
	return func(s subschema) error {
		if pattern := s.text("pattern"); nestedClass.MatchString(pattern) {
			return refuse(`Invalid schema for function '%s': %q is not a "regex"`, name, pattern)
		}
		return nil
	}
}

// geminiFields are those of Gemini's Schema message.
var geminiFields = strings.Fields(`type format title description nullable enum maxItems minItems properties required
	minProperties maxProperties minLength maxLength pattern example anyOf propertyOrdering default items minimum maximum`)

func gemini(index int) rule {
	return func(s subschema) error {
		at := fmt.Sprintf("tools[0].function_declarations[%d].parameters%s", index, s.path)
		const unknown = `Invalid JSON payload received. Unknown name %q at '%s': %s.`
		if keyword := s.other(geminiFields...); keyword != "" {
			return refuse(unknown, keyword, at, "Cannot find field")
		}
		for i, value := range s.list("enum") {
			if _, isText := value.(string); !isText {
				return refuse("Invalid value at '%s.enum[%d]' (TYPE_STRING), %v", at, i, value)
			}
		}
		_, undeclared := s.undeclared()
		var problem string
		switch {
		case s.list("type") != nil:
			return refuse(unknown, "type", at, "Proto field is not repeating, cannot start list")
		case !s.hasAny("type", "anyOf"):
			problem = "type: must be specified when not using one_of, any_of or all_of fields"
		case s.text("type") == "array" && !s.has("items"):
			problem = "items: missing field."
		case slices.Contains(s.list("enum"), any("")):
			problem = "enum[0]: cannot be empty"
		case undeclared:
			problem = "required[0]: property is not defined"
		case s.text("type") == "string" && !slices.Contains([]string{"", "enum", "date-time"}, s.text("format")):
			problem = "format: only 'enum' and 'date-time' are supported for STRING type"
		default:
			return nil
		}
		return refuse("* GenerateContentRequest.%s.%s", at, problem)
	}
}

// moonshot has the rules of Moonshot's validator at its level "strict".
//
//nolint:misspell // The provider's own words.
func moonshot(s subschema) error {
	problem := moonshotProblem(s)
	if problem == "" {
		return nil
	}
	return refuse("Invalid request: tools.function.parameters is not a valid moonshot flavored json schema, "+
		"details: <At path '%s': %s>", strings.TrimPrefix("root"+s.path, "root."), problem)
}

func moonshotProblem(s subschema) string {
	if s.path == "" {
		if encoded, _ := json.Marshal(s.keywords, jsontext.EscapeForHTML(true)); len(encoded) > 120_000 {
			return "schema exceeds maximum allowed size"
		}
	}
	if n := len(s.object("properties")); n > 3000 {
		return fmt.Sprintf("total number of properties keys(%d) across all objects exceeds maximum limit of 3000", n)
	}
	for _, name := range []string{"$defs", "$ref", "anyOf", "required", "additionalProperties"} {
		if s.object("properties")[name] != nil {
			return fmt.Sprintf("property name '%s' is reserved for JSON Schema keywords", name)
		}
	}
	name, undeclared := s.undeclared()
	switch {
	case s.level > 30:
		return "schema depth exceeds maximum limit of 30"
	case s.has("anyOf") && s.has("type"):
		return "when using anyOf, type should be defined in anyOf items instead of the parent schema"
	case len(s.list("type")) > 1 && !s.has("enum") && s.other("type", "title", "description") != "":
		keyword := s.other("type", "title", "description")
		return fmt.Sprintf("keyword %s is not allowed in combination with multiple types", keyword)
	case s.has("enum") && len(s.list("enum")) == 0:
		return "enum array cannot be empty"
	case s.has("enum") && !s.has("type"):
		return "type is not defined"
	case s.has("items") && s.object("items") == nil:
		return "items must be an object"
	case undeclared:
		return fmt.Sprintf("required property '%v' is not defined in properties", name)
	}
	return ""
}

// ollama decodes the root and its properties into structs. These are the types of its older releases.
func ollama(s subschema) error {
	const cannot = "json: cannot unmarshal %s into Go struct field .tools.function.parameters.properties.%s of type string"
	if s.level != 1 || strings.Count(s.path, ".") != 2 {
		return nil
	}
	if s.list("type") != nil {
		return refuse(cannot, "array", "type")
	}
	for _, value := range s.list("enum") {
		if _, isNumber := value.(number); isNumber {
			return refuse(cannot, "number", "enum")
		}
	}
	return nil
}

var xgrammarFormats = strings.Fields(`email date time date-time duration ipv4 ipv6 hostname uuid uri uri-reference
	uri-template json-pointer relative-json-pointer`)

// vLLM has the rules of a server that constrains calls with xgrammar.
func vLLM(s subschema) error {
	unknownFormat := s.text("type") == "string" && s.has("format") && !slices.Contains(xgrammarFormats, s.text("format"))
	if unknownFormat || s.hasAny("multipleOf", "uniqueItems", "contains", "patternProperties", "propertyNames") {
		return refuse("The provided JSON schema contains features not supported by xgrammar.")
	}
	return nil
}

// llamaCPP turns all of a request's schemas into one grammar.
//
//nolint:misspell // The provider's own words.
func llamaCPP(s subschema) error {
	const unparsed = "Failed to initialize samplers: failed to parse grammar"
	pattern := s.text("pattern")
	switch anchored := strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$"); {
	case s.has("pattern") && !anchored:
		return refuse("JSON schema conversion failed:\nPattern must start with '^' and end with '$'")
	case s.has("not") && !s.has("type"):
		return refuse("JSON schema conversion failed:\nUnrecognized schema: {\"not\":{}}")
	case lookaround.MatchString(pattern), letterEscape.MatchString(pattern):
		return refuse(unparsed)
	}
	for _, keyword := range []string{"minLength", "maxLength", "minItems", "maxItems"} {
		count, isNumber := s.keywords[keyword].(number)
		if !isNumber {
			continue
		}
		if n, _ := count.Float64(); n >= 2000 {
			return refuse(unparsed)
		}
	}
	return nil
}
