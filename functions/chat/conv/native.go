package conv

import (
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// The formats that native data can be in.
const (
	Completions = "completions"
	Messages    = "messages"
	Converse    = "converse"
	Responses   = "responses"
)

// Native is data as one format spells it, such as a provider's opaque state or
// a request field that the gateway does not know. It travels unchanged, and only
// to a party that speaks its dialect.
type Native struct {
	Dialect string         `json:"dialect"`
	Members rawjson.Object `json:"members"`
	// Covered names the members that another format can do without: their
	// meaning is also in neutral fields, or they ask nothing of the model.
	Covered []string `json:"covered,omitempty"`
	// Refusal is set in a prompt, by a dialect that has read something which only its own format can
	// carry. A provider of another format answers with it, since it names the place in the request.
	Refusal error `json:"-"`
}

// NewNative marks members as a dialect's.
func NewNative(dialect string, members rawjson.Object, covered ...string) Native {
	if len(members) == 0 {
		return Native{}
	}
	covered = slices.DeleteFunc(slices.Clone(covered), func(name string) bool { return members.Get(name) == nil })
	return Native{Dialect: dialect, Members: members, Covered: covered}
}

// IsZero reports whether there is no such data.
func (n Native) IsZero() bool { return len(n.Members) == 0 }

// In returns the members if they are in this dialect.
func (n Native) In(dialect string) rawjson.Object {
	if n.Dialect != dialect {
		return nil
	}
	return n.Members
}

// lost returns the name of a member that a dialect would lose, or "".
func (n Native) lost(dialect string) string {
	for _, m := range n.Members {
		if n.Dialect != dialect && !rawjson.Absent(m.Value) && !slices.Contains(n.Covered, m.Name) {
			return m.Name
		}
	}
	return ""
}

// Untranslatable is the refusal of something that the route's provider has no form for.
func Untranslatable(param, what string) *api.Error {
	refusal := api.Invalid(param, "%.200s cannot be translated for this model's provider. Remove it, or choose another model.", what)
	refusal.Code = "untranslatable"
	return refusal
}

// TooManyTools is the refusal of more tools than the route's provider takes.
func TooManyTools(detail string) *api.Error {
	refusal := api.Invalid("tools", "The request has more tools than the model's provider takes. "+
		"Set defer_loading on an MCP server, so that the model searches for its tools, or narrow its allowed_tools. %s", detail)
	refusal.Code = "too_many_tools"
	return refusal
}

// Fits refuses, by name, the first thing of the caller's that a provider of a
// dialect would have to drop. What a model once added to its own messages
// means nothing to another provider, and is no reason to refuse.
func (p Prompt) Fits(dialect string) error {
	if p.Native.Refusal != nil && p.Native.Dialect != dialect {
		return p.Native.Refusal
	}
	if name := p.Native.lost(dialect); name != "" {
		return Untranslatable(name, name)
	}
	if p.Choice.Native.lost(dialect) != "" {
		return Untranslatable("tool_choice", "This tool_choice")
	}
	for _, tool := range p.Tools {
		if name, kind := tool.Native.lost(dialect), tool.Native.Members.Text("type"); name != "" && kind != "" && !slices.Contains(tool.Native.Covered, "type") {
			return Untranslatable("tools", "A tool of type "+kind)
		} else if name != "" {
			return Untranslatable("tools", "A tool's "+name)
		}
	}
	for _, m := range p.Messages {
		if name := m.Native.lost(dialect); name != "" && m.Role != Assistant {
			return Untranslatable("messages", "A message's "+name)
		}
		if err := blocksFit(m.Blocks, m.Role, dialect); err != nil {
			return err
		}
	}
	return nil
}

func blocksFit(blocks []Block, role Role, dialect string) error {
	for _, block := range blocks {
		switch name := block.Native.lost(dialect); {
		case block.Call != nil && block.Call.Name == "" && block.Call.Native.lost(dialect) != "":
			return Untranslatable("messages", "A call of type "+block.Call.Native.Members.Text("type"))
		case name != "" && block.Kind == KindNative:
			return Untranslatable("messages", "Content of type "+block.Native.Members.Text("type"))
		case name != "" && role != Assistant:
			return Untranslatable("messages", "The content's "+name)
		case block.Result != nil:
			if err := blocksFit(block.Result.Blocks, role, dialect); err != nil {
				return err
			}
		}
	}
	return nil
}
