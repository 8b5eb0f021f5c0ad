package toolbox

import (
	"toolgate/functions/chat/conv"
	"toolgate/shared/gate"
)

// wishes are what a request's entry says about its server's tools, with each list of names as a set.
type wishes struct {
	entry           *conv.Server
	allowed, denied map[string]bool
	asking, spared  map[string]bool
	deferralExcept  map[string]bool // The exceptions to entry.Deferral.All.

	// askingMisspelt says that require_approval names a tool that the server does not list.
	// The tool that was meant must not run unasked, so every privileged one asks.
	askingMisspelt bool
}

// readWishes reads a server's entry, and warns of the names in it that the server does not list.
func readWishes(s *server, warnings *serverWarnings) wishes {
	known := func(names []string, warning string) (set map[string]bool, allKnown bool) {
		allKnown = true
		for _, name := range names {
			if s.tools[name] == nil {
				allKnown = false
				if warning != "" {
					warnings.add("unknown_tool", name, warning, name)
				}
				continue
			}
			if set == nil {
				set = map[string]bool{}
			}
			set[name] = true
		}
		return set, allKnown
	}

	entry := &s.spec
	asking, allKnown := known(entry.Approval.Tools, "require_approval names %.200q, which the server does not list. "+
		"Every privileged tool of the server needs approval.")
	w := wishes{entry: entry, asking: asking, askingMisspelt: !allKnown}
	w.allowed, _ = known(entry.AllowedTools, "allowed_tools names %.200q, which the server does not list.")
	w.denied, _ = known(entry.DeniedTools, "The request disables %.200q, which the server does not list.")
	w.spared, _ = known(entry.Approval.Except, "")
	w.deferralExcept, _ = known(entry.Deferral.Except, "")
	return w
}

// excludes reports whether the request rules a tool out.
func (w wishes) excludes(name string, privileged bool) bool {
	notAllowed := w.entry.AllowedTools != nil && !w.allowed[name]
	return notAllowed || w.denied[name] || w.entry.ReadOnly && privileged
}

// ask returns when the caller wants to approve a call of a tool.
func (w wishes) ask(name string) gate.Ask {
	rule := w.entry.Approval
	switch {
	case w.asking[name]:
		return gate.AskAlways
	case rule.ExceptReads && (rule.Except == nil || w.spared[name]):
		return gate.AskIfPrivileged
	case w.spared[name]:
		return gate.AskNever
	case rule.Always:
		return gate.AskAlways
	case rule.Tools != nil && !w.askingMisspelt: // The request lists the tools that ask, and this is not one.
		return gate.AskNever
	}
	return gate.AskIfPrivileged
}

// defers reports whether a model is shown a tool only once it has found it.
func (w wishes) defers(name string) bool { return w.entry.Deferral.All != w.deferralExcept[name] }
