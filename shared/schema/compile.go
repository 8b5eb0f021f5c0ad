package schema

import (
	"bytes"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync/atomic"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"toolgate/shared/rawjson"
)

const location = "mem:///tool.json"

// The library's work grows with the square of the number of subschemas, and it
// keeps the path to each. A short pattern can stand for a very long program.
const (
	maxSubschemas   = 5000
	maxPathBytes    = 2 << 20
	maxInstructions = 200_000
)

// compile returns a schema's readings, unless it is malformed or the library cannot be trusted with it.
func compile(raw rawjson.Value) ([]*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	return compileDecoded(document)
}

func compileDecoded(document any) ([]*jsonschema.Schema, error) {
	var s survey
	if s.add(document, 0); s.dynamic || s.subschemas > maxSubschemas || s.pathBytes > maxPathBytes {
		return nil, errors.New("the work of checking against the schema has no bound")
	}
	var readings []*jsonschema.Schema
	for _, assumed := range []bool{true, false} {
		engine := patterns{assumed: assumed}
		c := jsonschema.NewCompiler()
		c.UseLoader(jsonschema.SchemeURLLoader{})
		c.UseRegexpEngine(engine.compile)
		if err := c.AddResource(location, document); err != nil {
			return nil, err
		}
		reading, err := c.Compile(location)
		if err != nil {
			return nil, err
		}
		if reading.Types != nil && !slices.Contains(reading.Types.ToStrings(), "object") {
			return nil, errors.New("arguments are always an object")
		}
		if readings = append(readings, reading); !engine.guessed.Load() {
			break
		}
	}
	return readings, nil
}

// A survey measures everything in a document that could be a subschema.
type survey struct {
	subschemas, pathBytes int
	dynamic               bool // It can redirect references in ways that a walk does not follow.
}

func (s *survey) add(node any, path int) {
	switch node := node.(type) {
	case bool:
		s.subschemas, s.pathBytes = s.subschemas+1, s.pathBytes+path
	case []any:
		for _, element := range node {
			s.add(element, path+len("/0"))
		}
	case map[string]any:
		s.subschemas, s.pathBytes = s.subschemas+1, s.pathBytes+path
		_, anchored := node["$dynamicAnchor"].(string)
		s.dynamic = s.dynamic || anchored || node["$recursiveAnchor"] == true
		for name, member := range node {
			s.add(member, path+len("/")+len(name))
		}
	}
}

// patterns compiles the patterns of one reading. The library also calls it
// during checks, for arguments of the format "regex".
type patterns struct {
	assumed      bool // Whether one that cannot be compiled matches.
	guessed      atomic.Bool
	instructions atomic.Int64
}

func (p *patterns) compile(pattern string) (jsonschema.Regexp, error) {
	if p.instructions.Add(int64(len(pattern))) <= maxInstructions {
		if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil && p.instructions.Add(programSize(tree)) <= maxInstructions {
			return regexp.Compile(pattern)
		}
	}
	p.guessed.Store(true)
	return assumedPattern{pattern, p.assumed}, nil
}

func programSize(re *syntax.Regexp) int64 {
	size := int64(1)
	if re.Op == syntax.OpLiteral {
		size = int64(len(re.Rune))
	}
	for _, sub := range re.Sub {
		size += programSize(sub) * int64(max(1, re.Min, re.Max))
	}
	return size
}

type assumedPattern struct {
	text    string
	matches bool
}

func (p assumedPattern) String() string          { return p.text }
func (p assumedPattern) MatchString(string) bool { return p.matches }
