package mcp

import (
	"cmp"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

// How many definitions an instance keeps in memory, and up to what size.
const (
	keptDefinitions     = 1024
	keptDefinitionBytes = 16 << 10
)

// A definition is a tool's, with its schemas as clients are shown them. Each is worked out once.
type definition struct {
	*mcpclient.Tool
	renamed            func() (*schema.Adapted, error) // Nil if its properties keep their names.
	input              func() rawjson.Value
	flatInput          func() rawjson.Value
	output, openOutput outputForm
}

// An outputForm is an output schema as it is listed.
type outputForm struct {
	listed   func() rawjson.Value // Nil if none is.
	compiled func() *schema.Schema
}

func newOutputForm(listed func() rawjson.Value) outputForm {
	form := outputForm{listed: sync.OnceValue(listed)}
	form.compiled = sync.OnceValue(func() *schema.Schema { return schema.CompileOutput(form.listed()) })
	return form
}

// outputFor returns the output schema of a tool of this class. A success that cannot be made to fit it must go
// out as an error, and a model that reads one may call again. So only a read keeps a schema that can force that.
func (d *definition) outputFor(class classify.Class) outputForm {
	if class.Privileged() {
		return d.openOutput
	}
	return d.output
}

// definitionOf prepares a tool's definition, unless this instance has.
func (s *service) definitionOf(tool *mcpclient.Tool) *definition {
	if d, known := s.definitions.Get(tool.Digest); known {
		return d
	}
	d := &definition{Tool: tool}
	d.renamed = sync.OnceValues(func() (*schema.Adapted, error) {
		if !schema.HasRefusedName(tool.InputSchema) {
			return nil, nil
		}
		return schema.Adapt(tool.InputSchema, tool.Offered())
	})
	d.input = sync.OnceValue(func() rawjson.Value {
		if renamed, _ := d.renamed(); renamed != nil {
			return schema.ListedInput(renamed.Schema)
		}
		return schema.ListedInput(tool.InputSchema)
	})
	d.flatInput = sync.OnceValue(func() rawjson.Value { return schema.WithoutRootLogic(d.input()) })
	d.output = newOutputForm(func() rawjson.Value {
		members, _ := rawjson.MembersInPlace(tool.Definition)
		return schema.ListedOutput(members.Get("outputSchema"))
	})
	d.openOutput = newOutputForm(func() rawjson.Value { return schema.OpenOutput(d.output.listed()) })
	if len(tool.Definition) <= keptDefinitionBytes {
		s.definitions.Add(tool.Digest, d)
	}
	return d
}

// forServer returns a client's arguments under the real names of the tool's properties.
func (d *definition) forServer(arguments []byte) ([]byte, error) {
	renamed, _ := d.renamed()
	if renamed == nil {
		return arguments, nil
	}
	mapped, err := renamed.ForServer(string(arguments))
	return []byte(mapped), err
}

// A shownTool is one that the caller may see.
type shownTool struct {
	row        *api.Tool
	definition *definition
}

// describe gives a tool hints from its class, in place of its server's, since
// clients skip their own confirmation for a tool that claims only to read.
func (v *visit) describe(tool shownTool) *sdk.Tool {
	class, d := classify.Class(tool.row.Class), tool.definition
	out := &sdk.Tool{
		Name:        v.nameOf(tool.row),
		Title:       d.Title,
		Description: cmp.Or(d.Description, d.Title, d.Name), // Some providers refuse an empty one.
		InputSchema: v.inputSchema(d),
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint:    !class.Privileged(),
			DestructiveHint: new(class.Privileged() && class != classify.Write),
		},
	}
	if v.listsOutput(d) {
		out.OutputSchema = d.outputFor(class).listed()
	}
	return out
}

// inputSchema keeps logic at a schema's root only where /mcp stands in for one server, in a revision that
// says it must. Anywhere else, a model that refuses such a schema would lose every server's tools with it.
func (v *visit) inputSchema(d *definition) rawjson.Value {
	if v.revision >= modern && v.server != "" {
		return d.input()
	}
	return d.flatInput()
}

// listsOutput reports whether the client is shown a tool's output schema, and so may hold results to it.
func (v *visit) listsOutput(d *definition) bool {
	return v.revision >= withStructure && !v.searches && d.output.listed() != nil
}

// outputSchema returns what the client holds a tool's results to, or nil.
func (v *visit) outputSchema(d *definition, class classify.Class) *schema.Schema {
	if !v.listsOutput(d) {
		return nil
	}
	return d.outputFor(class).compiled()
}
