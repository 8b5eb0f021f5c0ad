package gate

import (
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/conversation"
	"toolgate/shared/registry"
)

// A Tool is a server's tool as permissions and policies know it.
type Tool struct {
	Key    string // Prefix, a dot and the server's name for the tool.
	Prefix string // The server, as policies name it.
	Class  classify.Class
	Flow   api.FlowFacts
	Trust  api.TrustState

	blocked    bool
	registered bool // The prefix is the registry's, and not the caller's choice.
	pinned     bool // The definition is the one in the registry, and is not held.
	keyTaken   bool // The key belongs to another server's tool.

	// otherPrefixes are those of the further registered servers that the URL may be
	// a spelling of. The call is held to the permissions and policies of each.
	otherPrefixes []string
}

// resolveTool holds a tool's definition against the registry's rows for it.
func resolveTool(f *Facts) Tool {
	if !f.tool.exists() {
		return Tool{Key: f.call.Key}
	}
	t := Tool{
		// With a dot in the caller's name for the server, "desk.get_x" and
		// "close" would make a key that the pattern "desk.get_*" covers.
		Prefix:  strings.ReplaceAll(f.call.Server.Name, ".", "%2E"),
		Class:   f.tool.ruleClass,
		Flow:    f.tool.flow(),
		Trust:   f.trust.State,
		blocked: f.trust.Blocked,
	}
	for _, server := range f.trust.candidates {
		row := f.toolRows[toolKey(server.ToolPrefix, f.tool.name)]
		ownRow := row != nil && row.ServerID == server.ID
		if lendsPrefix(server) {
			t.takePrefix(server.ToolPrefix, ownRow, row != nil && !ownRow)
		}
		if ownRow {
			t.applyRow(row, server == f.trust.Registered && storedAs(row, server, f.tool.digest))
			// A held tool keeps the class and facts of its row, and has neither the server's trust nor an exemption.
			t.pinned = t.pinned && !server.Holds(row.Generation)
		}
	}
	t.Key = toolKey(t.Prefix, f.tool.name)
	if t.Trust.Reviewed() && !t.pinned { // The review was of some other definition.
		t.Trust = api.TrustUnknown
	}
	t.applyURI(f)
	return t
}

// lendsPrefix reports whether a server gives its tools their keys. It has no prefix until its first run ends.
func lendsPrefix(server *api.Server) bool {
	return !server.Deleted && server.IntegrationID != "" && server.ToolPrefix != ""
}

// storedAs reports whether a definition is the one that the registry has for the server.
// The rows are not read as one snapshot, so a row from a later generation than the server's does not count.
func storedAs(row *registry.Tool, server *api.Server, digest string) bool {
	return row.Live() && row.Digest == digest && row.Generation <= server.Generation
}

// takePrefix notes one candidate server's prefix. The tool's key has that of
// a candidate that is known to have the tool, or failing that the first one's.
func (t *Tool) takePrefix(prefix string, hasTool, keyTaken bool) {
	if t.registered && !hasTool {
		t.addOtherPrefix(prefix)
		return
	}
	earlier, hadOne := t.Prefix, t.registered
	t.Prefix = prefix
	t.registered = true
	t.keyTaken = keyTaken
	t.otherPrefixes = slices.DeleteFunc(t.otherPrefixes, func(other string) bool { return other == prefix })
	if hadOne {
		t.addOtherPrefix(earlier)
	}
}

func (t *Tool) addOtherPrefix(prefix string) {
	if prefix != t.Prefix {
		t.otherPrefixes = append(t.otherPrefixes, prefix)
	}
}

// applyRow takes in what a person has decided about the tool. A class or flow facts that
// were set for another definition can raise this one's, and never lower them.
func (t *Tool) applyRow(row *registry.Tool, pinned bool) {
	t.blocked = t.blocked || row.Blocked
	t.pinned = pinned
	if pinned {
		t.Class = classify.Class(row.Class)
		if row.HasFlow() {
			t.Flow = row.FlowFacts
		}
		return
	}
	t.Flow = t.Flow.Or(row.FlowFacts)
	t.Class = classify.Higher(t.Class, classify.Higher(classify.Class(row.Class), classify.Class(row.RuleClass)))
}

// everyKey reports whether accept takes each key that the tool may have.
func (t *Tool) everyKey(accept func(key string) bool) bool {
	if !accept(t.Key) {
		return false
	}
	dotName := strings.TrimPrefix(t.Key, t.Prefix)
	return !slices.ContainsFunc(t.otherPrefixes, func(prefix string) bool { return !accept(prefix + dotName) })
}

// exposure returns the servers that a result of the tool is read from, and any taint.
func (t *Tool) exposure(looksInjected bool) conversation.Exposure {
	e := conversation.Exposure{ReadFrom: append([]string{t.Prefix}, t.otherPrefixes...)}
	if looksInjected || t.Trust == api.TrustQuarantined {
		e.Tainted = true
		e.TaintedBy = e.ReadFrom
	}
	return e
}
