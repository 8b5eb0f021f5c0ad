package api

import (
	"cmp"
	"strings"
)

// A ToolKind says what a member of the collection of tools stands for. Besides its tools, a server has content:
// resources, prompts and instructions. Content is kept as tools are, under names that no tool may take.
// So it has keys, and is granted, blocked, reviewed and pinned in the same way.
type ToolKind string

// The kinds.
const (
	KindTool         ToolKind = ""
	KindResources    ToolKind = "resources" // All of a server's. The definition holds their templates.
	KindPrompt       ToolKind = "prompt"
	KindInstructions ToolKind = "instructions"
)

// The names of a server's content. A key is the server's tool prefix, a dot and the name.
const (
	ResourcesName    = "@resources"
	PromptNamePrefix = "@prompts/" // The prompt's own name follows.
	InstructionsName = "@instructions"
)

// KindOfName returns the kind for which a name is reserved.
func KindOfName(name string) ToolKind {
	switch {
	case name == ResourcesName:
		return KindResources
	case name == InstructionsName:
		return KindInstructions
	case strings.HasPrefix(name, PromptNamePrefix):
		return KindPrompt
	}
	return KindTool
}

// IsContent reports whether the kind is any but a tool's.
func (k ToolKind) IsContent() bool { return k != KindTool }

// Noun returns the word for a member of the kind, as in "the prompt docs.@prompts/review".
func (k ToolKind) Noun() string { return cmp.Or(string(k), "tool") }

// HashOfTools returns the hash to compare with that of a list of tools alone.
func (s *Server) HashOfTools() string {
	if s.CapabilityHash == "" {
		return ""
	}
	return cmp.Or(s.ToolsHash, s.CapabilityHash)
}

// ForgetListing clears what a server's row says of its tools and content.
func (s *Server) ForgetListing() {
	s.CapabilityHash, s.ToolsHash = "", ""
	s.ToolCount, s.ContentCount, s.HasResources = 0, 0, false
}
