// Package schema checks a call's arguments against a tool's JSON Schema, and
// adapts such a schema for a model. Schemas come from servers that nobody
// vouches for, so it never loads a reference from a file or the network, and
// bounds its work.
package schema

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"toolgate/shared/rawjson"
)

const (
	maxProblems     = 40
	maxProblemBytes = 2000
)

// A Schema checks arguments. It is safe for concurrent use.
type Schema struct {
	// Go's regexp lacks some of ECMAScript's syntax, such as lookahead. A schema
	// with such a pattern has two readings: it always matches, or it never does.
	readings []*jsonschema.Schema
	// meant returns further readings, which only arguments that those refuse need. See readAsMeant.
	meant func() []*jsonschema.Schema
	// mended stands in when a reference leads back to itself, which only a check finds.
	mended func() *Schema
	// ofResults is set for an output schema, whose values no server reads.
	ofResults bool
}

// Compile prepares a schema that rawjson.Check has accepted. A malformed one
// must not make its tool unusable, so what cannot be read of it is left to the server.
func Compile(raw rawjson.Value) *Schema {
	s, err := compileWellFormed(raw)
	if err != nil {
		return compileMended(raw)
	}
	s.mended = sync.OnceValue(func() *Schema { return compileMended(raw) })
	return s
}

func compileWellFormed(raw rawjson.Value) (*Schema, error) {
	readings, err := compile(raw)
	if err != nil {
		return nil, err
	}
	meant := sync.OnceValue(func() []*jsonschema.Schema { return compileAsMeant(raw) })
	return &Schema{readings: readings, meant: meant}, nil
}

func compileMended(raw rawjson.Value) *Schema {
	mended := mend(raw, true).Without("type")
	if s, err := compileWellFormed(mended.JSON()); err == nil {
		return s
	}
	outline := &jsonschema.Schema{DraftVersion: 2020, Properties: map[string]*jsonschema.Schema{}, Required: texts(mended.Get("required"))}
	anything := &jsonschema.Schema{Bool: new(true)}
	properties, _ := rawjson.Members(mended.Get("properties"))
	for _, property := range properties {
		outline.Properties[property.Name] = anything
	}
	return &Schema{readings: []*jsonschema.Schema{outline}}
}

// Check returns an error that tells a model how to mend its arguments, unless
// they are a JSON object that fits the schema and has only one reading: no
// repeated key, and none that differs from a property only in letter case.
func (s *Schema) Check(arguments []byte) error {
	if err := rawjson.Check(arguments); err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(arguments))
	if _, isObject := value.(map[string]any); err != nil || !isObject {
		return errors.New("the arguments must be a JSON object")
	}
	budget := budgetFor(len(arguments))
	err = s.validate(s.readings, value, budget)
	if isMismatch(err) && s.meant != nil && s.meant() != nil {
		err = s.validate(s.meant(), value, budget)
	}
	switch {
	case errors.Is(err, errCircular):
		return s.mended().Check(arguments)
	case isMismatch(err):
		return explain(err)
	}
	return err
}

var errCircular = errors.New("a reference leads back to itself")

// validate returns nil if a value fits any of the readings, and otherwise what the first has against it.
func (s *Schema) validate(readings []*jsonschema.Schema, value any, budget int) error {
	var first error
	for _, reading := range readings {
		w := walk{budget: budget, anyCase: s.ofResults}
		err := w.visit([]*jsonschema.Schema{reading}, value)
		if w.circular && s.mended != nil {
			return errCircular
		}
		if err != nil {
			return err
		}
		err = reading.Validate(value)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

func isMismatch(err error) bool {
	_, is := errors.AsType[*jsonschema.ValidationError](err)
	return is
}

// prune keeps the first n causes, at any depth, and returns how many more it could have kept.
// Each one can quote a large part of the schema.
func prune(problem *jsonschema.ValidationError, n int) int {
	for i, cause := range problem.Causes {
		if n == 0 {
			problem.Causes = problem.Causes[:i]
			break
		}
		n = prune(cause, n-1)
	}
	return n
}

func explain(err error) error {
	if problem, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		prune(problem, maxProblems)
	}
	_, problems, _ := strings.Cut(err.Error(), "\n") // The first line only names the schema's location.
	return fmt.Errorf("they do not fit the tool's schema:\n%.*s", maxProblemBytes, problems)
}
