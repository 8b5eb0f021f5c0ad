package strict

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const propertyPattern = `^[a-zA-Z0-9_.-]{1,64}$`

var propertyName = regexp.MustCompile(propertyPattern)

// The library has the draft built in, and loads nothing.
var draft2020 = sync.OnceValue(func() *jsonschema.Schema {
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	return c.MustCompile(jsonschema.Draft2020.String())
})

// wellFormed returns an error unless a schema is one of draft 2020-12. Nil stands for none.
func wellFormed(raw []byte) error {
	if raw == nil {
		return nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	return draft2020().Validate(document)
}

// AnthropicTool refuses a custom tool that Anthropic would. Its message follows "tools.N.custom.".
func AnthropicTool(_ string, inputSchema []byte) error {
	if wellFormed(inputSchema) != nil {
		return refuse("input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12.")
	}
	return each(inputSchema, func(s subschema) error {
		for name := range s.object("properties") {
			if !propertyName.MatchString(name) {
				return refuse("input_schema.properties: Property keys should match pattern '%s'", propertyPattern)
			}
		}
		switch {
		case s.path == "" && s.text("type") != "object":
			return refuse("input_schema.type: Input should be 'object'")
		case s.path == "" && s.hasAny("oneOf", "allOf", "anyOf"):
			return refuse("input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level")
		}
		return nil
	})
}

// BedrockToolAt refuses a tool that Bedrock's Converse would, or the model behind it.
func BedrockToolAt(index int, modelID, name string, inputSchema []byte) error {
	const fromModel = "The model returned the following errors: "
	var root subschema
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(inputSchema)) // What is no JSON has no type.
	root.keywords, _ = document.(map[string]any)
	if root.text("type") != "object" {
		return refuse("The value at toolConfig.tools.%d.toolSpec.inputSchema.json.type "+
			"must be one of the following: object.", index)
	}
	if err := wellFormed(inputSchema); err != nil {
		return refuse("The json schema definition at toolConfig.tools.%d.toolSpec.inputSchema is invalid. "+
			"Fix the following errors and try again: %v", index, err)
	}
	if keyword := root.other("type", "properties", "required"); keyword != "" && strings.Contains(modelID, "nova") {
		return refuse(fromModel+"Malformed input request: #/toolConfig/tools/%d/toolSpec/inputSchema/json: "+
			"extraneous key [%s] is not permitted, please reformat your input and try again.", index, keyword)
	}
	if strings.Contains(modelID, "anthropic") {
		if err := AnthropicTool(name, inputSchema); err != nil {
			return refuse(fromModel+"tools.%d.custom.%v", index, err)
		}
	}
	return nil
}
