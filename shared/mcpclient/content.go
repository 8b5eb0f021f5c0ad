package mcpclient

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/flow"
	"toolgate/shared/rawjson"
)

// A server's content is described by Tools with reserved names. Their definitions are:
//
//	{"name": "@resources", "resourceTemplates": [{"uriTemplate", "name", "title", "description", "mimeType"}]}
//	{"name": "@prompts/NAME", "title", "description", "arguments": [{"name", "title", "description", "required"}]}
//	{"name": "@instructions", "description": "THE TEXT"}
//
// Whatever else a server lists with them is dropped, since nobody reviews it.

// Limits on one server's content.
const (
	MaxPrompts           = 500
	MaxTemplates         = 500
	MaxInstructionsBytes = 64 << 10

	maxTemplateBytes = 2048
)

// A Template is one of a server's resource templates.
type Template struct {
	URI        *uritemplate.Template
	Definition rawjson.Value // As it is to be listed.
}

// PromptDefinition returns a prompt as it is to be listed under a name.
func (t *Tool) PromptDefinition(name string) rawjson.Value {
	members, _ := rawjson.Members(t.Definition)
	members.Set("name", rawjson.String(name))
	return members.JSON()
}

// PromptName returns the name by which a prompt's server knows it.
func (t *Tool) PromptName() string { return strings.TrimPrefix(t.Name, api.PromptNamePrefix) }

// parseContent reads a definition in one of the three forms above.
func parseContent(members rawjson.Object) (*Tool, error) {
	switch name := members.Text("name"); api.KindOfName(name) {
	case api.KindResources:
		listed, _ := rawjson.Elements(members.Get("resourceTemplates"))
		resources, _ := newResources(listed)
		return resources, nil
	case api.KindPrompt:
		members.Set("name", rawjson.String(strings.TrimPrefix(name, api.PromptNamePrefix)))
		return parsePrompt(members.JSON())
	default:
		return newInstructions(members.Text("description")), nil
	}
}

// newContent describes content. Its InputSchema is not the server's: it says what a read of it takes.
func newContent(definition rawjson.Object, inputSchema rawjson.Value, facts classify.FlowResult) *Tool {
	content := &Tool{
		Name: definition.Text("name"), Title: definition.Text("title"), Description: definition.Text("description"),
		InputSchema: inputSchema,
	}
	content.Kind = api.KindOfName(content.Name)
	content.define(definition)
	content.Classification = classify.Content
	content.Flow = func() classify.FlowResult { return facts }
	return content
}

func newInstructions(text string) *Tool {
	definition := rawjson.Object{
		{Name: "name", Value: rawjson.String(api.InstructionsName)},
		{Name: "description", Value: rawjson.String(text)},
	}
	return newContent(definition, stringsSchema(nil, nil), classify.InstructionsFlow())
}

// newResources describes a server's resources, from the templates that it lists in any order.
func newResources(listed []rawjson.Value) (*Tool, []Skipped) {
	var templates []Template
	var skipped []Skipped
	for _, raw := range listed {
		template, err := parseTemplate(raw)
		if err != nil {
			members, _ := rawjson.Members(raw)
			skipped = append(skipped, Skipped{fmt.Sprintf("%.100s", members.Text("uriTemplate")), err.Error()})
			continue
		}
		templates = append(templates, template)
	}
	// The members of each are in one order, with uriTemplate first.
	compare := func(a, b Template) int { return bytes.Compare(a.Definition, b.Definition) }
	slices.SortFunc(templates, compare)
	templates = slices.CompactFunc(templates, func(a, b Template) bool { return compare(a, b) == 0 })

	var definitions []rawjson.Value
	var uris, variables []string
	for _, template := range templates {
		definitions = append(definitions, template.Definition)
		uris = append(uris, template.URI.Raw())
		variables = append(variables, template.URI.Varnames()...)
	}
	definition := rawjson.Object{
		{Name: "name", Value: rawjson.String(api.ResourcesName)},
		{Name: "resourceTemplates", Value: rawjson.Array(definitions)},
	}
	uri := []string{"uri"}
	resources := newContent(definition, stringsSchema(uri, uri), classify.ResourcesFlow(uris, variables, flow.IsRemote))
	resources.Templates = templates
	return resources, skipped
}

func parseTemplate(raw rawjson.Value) (Template, error) {
	pinned, err := pinTexts(raw, "uriTemplate", "name", "title", "description", "mimeType")
	if err != nil {
		return Template{}, err
	}
	text := pinned.Text("uriTemplate")
	if text == "" || len(text) > maxTemplateBytes {
		return Template{}, fmt.Errorf("its uriTemplate is not a string of 1 to %d bytes", maxTemplateBytes)
	}
	uri, err := uritemplate.New(text)
	if err != nil {
		return Template{}, errors.New("its uriTemplate does not follow RFC 6570")
	}
	if pinned.Text("name") == "" {
		return Template{}, errors.New("it has no name")
	}
	return Template{URI: uri, Definition: pinned.JSON()}, nil
}

// parsePrompt reads a prompt as a server lists it. Like parseTool, it returns the name even with an error.
func parsePrompt(raw rawjson.Value) (*Tool, error) {
	members, _ := rawjson.Members(raw)
	name := members.Text("name")
	unusable := &Tool{Name: api.PromptNamePrefix + name}
	pinned, err := pinTexts(raw, "name", "title", "description")
	if err != nil {
		return unusable, err
	}
	if limit := maxNameBytes - len(api.PromptNamePrefix); name == "" || len(name) > limit {
		return unusable, fmt.Errorf("its name is not a string of 1 to %d bytes", limit)
	}
	arguments, err := parseArguments(members.Get("arguments"))
	if err != nil {
		return unusable, err
	}
	pinned.Set("name", rawjson.String(api.PromptNamePrefix+name))
	if len(arguments.definitions) > 0 {
		pinned.Set("arguments", rawjson.Array(arguments.definitions))
	}
	inputSchema := stringsSchema(arguments.names, arguments.required)
	return newContent(pinned, inputSchema, classify.PromptFlow(arguments.names)), nil
}

const maxPromptArguments = 100

type promptArguments struct {
	definitions     []rawjson.Value
	names, required []string
}

func parseArguments(raw rawjson.Value) (promptArguments, error) {
	var arguments promptArguments
	if rawjson.Absent(raw) {
		return arguments, nil
	}
	if n, isList := rawjson.Len(raw); !isList || n > maxPromptArguments {
		return arguments, fmt.Errorf("its arguments are not a list of at most %d", maxPromptArguments)
	}
	listed, _ := rawjson.Elements(raw)
	for _, argument := range listed {
		pinned, err := pinTexts(argument, "name", "title", "description")
		if err != nil {
			return arguments, fmt.Errorf("one of its arguments cannot be used: %w", err)
		}
		name := pinned.Text("name")
		if name == "" || slices.Contains(arguments.names, name) {
			return arguments, errors.New("one of its arguments has no name of its own")
		}
		if members, _ := rawjson.Members(argument); members.Get("required").Kind() == 't' {
			pinned.Set("required", rawjson.Value("true"))
			arguments.required = append(arguments.required, name)
		}
		arguments.names = append(arguments.names, name)
		arguments.definitions = append(arguments.definitions, pinned.JSON())
	}
	return arguments, nil
}

// pinTexts returns the named members of an object, in that order and in one spelling. Each must be text, or absent.
func pinTexts(raw rawjson.Value, names ...string) (rawjson.Object, error) {
	if err := rawjson.Check(raw); err != nil {
		return nil, err
	}
	members, isObject := rawjson.Members(raw)
	if !isObject {
		return nil, errors.New("it is not an object")
	}
	var pinned rawjson.Object
	for _, name := range names {
		value := members.Get(name)
		if rawjson.Absent(value) {
			continue
		}
		text, isText := rawjson.Text(value)
		if !isText {
			return nil, fmt.Errorf("its %s is not a string", name)
		}
		pinned.Set(name, rawjson.String(text))
	}
	return pinned, nil
}

// stringsSchema returns the schema of an object whose named members are strings.
func stringsSchema(names, required []string) rawjson.Value {
	var properties rawjson.Object
	for _, name := range names {
		properties.Set(name, rawjson.Value(`{"type":"string"}`))
	}
	quoted := make([]rawjson.Value, len(required))
	for i, name := range required {
		quoted[i] = rawjson.String(name)
	}
	return rawjson.Object{
		{Name: "type", Value: rawjson.String("object")},
		{Name: "properties", Value: properties.JSON()},
		{Name: "required", Value: rawjson.Array(quoted)},
	}.JSON()
}
