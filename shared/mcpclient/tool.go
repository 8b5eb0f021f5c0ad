package mcpclient

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

const maxNameBytes = 512

// A Tool is one definition as a server listed it. It is immutable, and what is
// derived from it is worked out once.
type Tool struct {
	Kind        api.ToolKind // A listing of tools has no other kind. See content.go.
	Name        string
	Title       string
	Description string
	InputSchema rawjson.Value
	// Definition holds the name, title, description, schemas and annotations.
	// Digest covers it, whatever its key order and white space.
	Definition rawjson.Value
	Digest     string
	// ReadOnlyHint is the server's claim, if it makes one.
	ReadOnlyHint *bool
	Templates    []Template // Only for api.KindResources.

	Schema         func() *schema.Schema
	Offered        func() rawjson.Value            // InputSchema, well-formed.
	Adapted        func() (*schema.Adapted, error) // InputSchema as models accept it, or why they cannot.
	Poisoned       func() bool                     // Its definition carries hidden instructions.
	Classification func() classify.Result
	Flow           func() classify.FlowResult

	headers []paramHeader
}

// A Listing is a server's tools.
type Listing struct {
	Tools   []*Tool
	Skipped []Skipped
	Hash    string // The CapabilityHash of Tools.
}

// Skipped is a definition that cannot be used.
type Skipped struct {
	Name   string // "" if it has none.
	Reason string
}

func parseListing(definitions []rawjson.Value, state State) *Listing {
	tools, skipped := parseNamed(definitions, toolList.noun, func(raw rawjson.Value) (*Tool, error) {
		return parseTool(raw, state)
	})
	return &Listing{Tools: tools, Skipped: skipped, Hash: CapabilityHash(tools)}
}

// parseNamed returns the definitions that can be used, and that are the only ones of their names.
// The parser returns the name even with an error.
func parseNamed(
	definitions []rawjson.Value, noun string, parse func(rawjson.Value) (*Tool, error),
) (usable []*Tool, skipped []Skipped) {
	var tools []*Tool
	digests, ambiguous := map[string]string{}, map[string]bool{}
	for _, raw := range definitions {
		tool, err := parse(raw)
		switch earlier, repeated := digests[tool.Name]; {
		case err != nil:
			skipped = append(skipped, Skipped{fmt.Sprintf("%.100s", tool.Name), err.Error()})
			ambiguous[tool.Name] = true
		case !repeated:
			digests[tool.Name], tools = tool.Digest, append(tools, tool)
		case earlier != tool.Digest:
			ambiguous[tool.Name] = true
		}
	}
	for _, tool := range tools {
		if ambiguous[tool.Name] {
			skipped = append(skipped, Skipped{tool.Name, "the server lists different " + noun + " under this name"})
		} else {
			usable = append(usable, tool)
		}
	}
	return usable, skipped
}

// CapabilityHash covers every definition, whatever the order of tools and keys, and white space.
func CapabilityHash(tools []*Tool) string {
	hash := sha256.New()
	for _, tool := range slices.SortedFunc(slices.Values(tools), func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) }) {
		hash.Write([]byte(tool.Digest))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// ParseTool reads a definition that did not come from a server's listing. It may be of any kind.
func ParseTool(raw rawjson.Value) (*Tool, error) {
	if members, _ := rawjson.MembersInPlace(raw); api.KindOfName(members.Text("name")).IsContent() {
		return parseContent(members)
	}
	return parseTool(raw, State{})
}

// parseTool returns the tool's name, if it has one, even with an error.
func parseTool(raw rawjson.Value, state State) (*Tool, error) {
	members, _ := rawjson.Members(raw)
	tool := &Tool{Name: members.Text("name"), Title: members.Text("title"), Description: members.Text("description"), InputSchema: members.Get("inputSchema")}
	if rawjson.Absent(tool.InputSchema) {
		tool.InputSchema = rawjson.Value("{}")
	}
	description := members.Get("description")
	switch err := rawjson.Check(raw); {
	case err != nil:
		return tool, err
	case tool.Name == "" || len(tool.Name) > maxNameBytes:
		return tool, fmt.Errorf("its name is not a string of 1 to %d bytes", maxNameBytes)
	case api.KindOfName(tool.Name).IsContent():
		return tool, errors.New("the gateway reserves its name for a server's resources, prompts or instructions")
	case !rawjson.Absent(description) && description.Kind() != '"':
		return tool, errors.New("its description is not a string")
	case tool.InputSchema.Kind() != '{':
		return tool, errors.New("its inputSchema is not an object")
	}
	if state.modern() {
		var err error
		if tool.headers, err = paramHeaders(tool.InputSchema); err != nil {
			return tool, err
		}
	}
	var pinned rawjson.Object
	for _, name := range []string{"name", "title", "description", "inputSchema", "outputSchema", "annotations"} {
		if value := members.Get(name); !rawjson.Absent(value) {
			pinned.Set(name, value)
		}
	}
	annotations, _ := rawjson.Members(pinned.Get("annotations"))
	if hint := annotations.Get("readOnlyHint").Kind(); hint == 't' || hint == 'f' {
		tool.ReadOnlyHint = new(hint == 't')
	}
	tool.define(pinned)
	tool.Classification = sync.OnceValue(func() classify.Result { return classify.Tool(tool.Name, tool.Description) })
	tool.Flow = sync.OnceValue(func() classify.FlowResult {
		return classify.Flow(tool.Name, tool.Description, tool.InputSchema)
	})
	return tool, nil
}

// define sets the definition, and what is derived in the same way for every kind.
func (t *Tool) define(pinned rawjson.Object) {
	t.Definition = pinned.JSON()
	sum := sha256.Sum256(rawjson.Canonical(t.Definition))
	t.Digest = hex.EncodeToString(sum[:])
	t.Schema = sync.OnceValue(func() *schema.Schema { return schema.Compile(t.InputSchema) })
	t.Offered = sync.OnceValue(func() rawjson.Value { return schema.Offer(t.InputSchema) })
	t.Adapted = sync.OnceValues(func() (*schema.Adapted, error) {
		return schema.Adapt(t.InputSchema, t.Offered())
	})
	t.Poisoned = sync.OnceValue(func() bool {
		return slices.ContainsFunc(inspect.Definition(t.Definition), func(f inspect.Flag) bool {
			return f.Rule == inspect.HiddenInstructions
		})
	})
}
