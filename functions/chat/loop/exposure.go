package loop

import (
	"cmp"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/conversation"
	"toolgate/shared/inspect"
)

// suppliedByCaller stands for the source of a result in the caller's history. No server has this prefix.
const suppliedByCaller = "*.history"

// maxEchoedServers bounds the names that a caller's history can put into every action of a run.
const maxEchoedServers = 100

// exposure is what one result adds to a run's. The server is "" if it is not known.
func exposure(server string, tainted bool) conversation.Exposure {
	e := conversation.Exposure{Tainted: tainted}
	if server != "" {
		e.ReadFrom = []string{server}
	}
	if tainted {
		e.TaintedBy = []string{cmp.Or(server, suppliedByCaller)}
	}
	return e
}

// expose adds to what the turn has read. Nothing is ever taken away, also not by a pause.
func (t *Turn) expose(more conversation.Exposure) { t.Exposure = t.Exposure.Plus(more) }

// exposeToSupplied exposes the turn to the servers and the taint of the
// tool results that its caller supplies: in the history, or to answer its pause.
func (r *Run) exposeToSupplied(history []conv.Message) {
	for _, m := range history {
		if m.Role == conv.Assistant {
			r.Turn.exposeToProviderTools(m)
		}
		for _, block := range m.Blocks {
			switch {
			case block.Result != nil:
				r.Turn.expose(exposure("", injected(block.Result)))
			case block.Echo != nil:
				r.Turn.expose(r.exposureOfEcho(block.Echo))
			}
		}
	}
	for _, slot := range r.Turn.Open {
		if slot.isFunction() && slot.Result != nil {
			r.Turn.expose(exposure("", injected(slot.Result)))
		}
	}
}

// exposureOfEcho returns what a call in the caller's history adds.
func (r *Run) exposureOfEcho(call *conv.ServerCall) conversation.Exposure {
	server, quarantined := r.Tools.Origin(call.Server, call.Tool)
	read := r.Turn.Exposure.ReadFrom
	onlyCallersWord := r.Tools.Find(call.Server, call.Tool) == nil
	if onlyCallersWord && len(read) >= maxEchoedServers && !slices.Contains(read, server) {
		server = ""
	}
	return exposure(server, quarantined || inspect.Injected(call.Result))
}

// exposeToProviderTools exposes the turn to the results of a provider's own tools, such as a fetched page.
func (t *Turn) exposeToProviderTools(m conv.Message) {
	if slices.ContainsFunc(m.Blocks, func(b conv.Block) bool { return b.Kind == conv.KindNative && injectedBeside(b) }) {
		t.expose(exposure("", true))
	}
}

func injected(result *conv.Result) bool {
	return inspect.Injected(result.Text()) || slices.ContainsFunc(result.Blocks, injectedBeside)
}

// injectedBeside inspects what a model reads of a block that is not text.
func injectedBeside(b conv.Block) bool {
	if b.Media != nil {
		text, plain := b.Media.PlainText()
		return plain && inspect.Injected(text)
	}
	return b.Kind == conv.KindNative && inspect.Injected(string(b.Native.Members.JSON()))
}
