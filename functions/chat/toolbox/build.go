package toolbox

import (
	"fmt"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/toolname"
	"toolgate/shared/upstream"
)

// maxWarnings bounds what one server, or one of its entry's lists, can add to a reply.
const maxWarnings = 100

// New returns the tools of a request's servers, which has a connection for each of its entries.
// It names them so that none meets one of the caller's own tools. The gate's lister says which a model is shown.
func New(
	entries []conv.Server, connections []*upstream.Connection, lister *gate.Lister, own []conv.Tool,
) (*Box, []conv.Warning) {
	total := len(own)
	for _, c := range connections {
		if c.Listing != nil {
			total += len(c.Listing.Tools)
		}
	}
	b := &Box{byAlias: make(map[string]*Tool, total), offered: make([]*Tool, 0, total)}
	taken := make(map[string]bool, total)
	for _, tool := range own {
		taken[tool.Name] = true
	}

	var warnings []conv.Warning
	for i, c := range connections {
		s := &server{Connection: c, spec: entries[i]}
		b.servers = append(b.servers, s)
		if c.Skipped != nil {
			warnings = append(warnings, s.skipWarning())
			continue
		}
		warnings = append(warnings, b.addTools(s, lister, taken)...)
	}

	b.deferred.alias = searchName
	if taken[searchName] {
		b.deferred.alias = toolname.FreeAlias("gateway", searchName, taken)
	}
	b.lister, b.taken, b.warned = lister, taken, warnings
	return b, warnings
}

// addTools adds the tools that a server lists, under aliases that are not yet taken.
func (b *Box) addTools(s *server, lister *gate.Lister, taken map[string]bool) []conv.Warning {
	listed := s.Listing.Tools
	s.tools = make(map[string]*Tool, len(listed))
	for _, definition := range listed {
		s.tools[definition.Name] = &Tool{server: s, definition: definition}
	}
	warnings := &serverWarnings{server: s.Name}
	wishes := readWishes(s, warnings)
	for _, skipped := range s.Listing.Skipped {
		warnings.add("tool_skipped", skipped.Name, "A tool was left out, because %s.", skipped.Reason)
	}

	lister.Decide(&s.Server, listed, func(definition *mcpclient.Tool, decision *gate.Decision) {
		name := definition.Name
		tool := s.tools[name]
		tool.key, tool.prefix = decision.Tool.Key, decision.Tool.Prefix
		tool.class, tool.flow = decision.Tool.Class, decision.Tool.Flow
		tool.excluded = wishes.excludes(name, tool.Privileged())
		tool.ask = wishes.ask(name)
		tool.Alias = s.aliases[name]
		if tool.Alias == "" {
			tool.Alias = toolname.FreeAlias(s.Name, name, taken)
		}
		taken[tool.Alias] = true
		b.byAlias[tool.Alias] = tool

		switch {
		case tool.excluded:
		case decision.Verdict == api.Allow:
			if _, err := definition.Adapted(); err != nil {
				warnings.add("tool_skipped", name, "A tool was left out, because %s.", err)
				return
			}
			b.offer(tool, wishes.defers(name))
		case decision.Has(gate.CodeHiddenInstructions):
			warnings.add("tool_withheld", name,
				"A tool is not shown to the model, because its definition carries hidden instructions.")
		}
	})
	return warnings.list
}

func (b *Box) offer(tool *Tool, deferred bool) {
	b.offered = append(b.offered, tool)
	if deferred {
		tool.Deferred = true
		b.deferred.tools = append(b.deferred.tools, tool)
	}
}

// serverWarnings are the warnings about one server, up to the limit.
type serverWarnings struct {
	server string
	list   []conv.Warning
}

func (w *serverWarnings) add(code, tool, format string, args ...any) {
	if len(w.list) < maxWarnings {
		w.list = append(w.list, conv.Warning{
			Code: code, Server: w.server, Tool: fmt.Sprintf("%.200s", tool), Message: fmt.Sprintf(format, args...),
		})
	}
}
