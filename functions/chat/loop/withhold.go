package loop

import (
	"toolgate/functions/chat/conv"
	"toolgate/shared/gate"
)

// Sources returns where the results in a stored turn came from.
func (t *Turn) Sources() []gate.Source {
	var sources []gate.Source
	for _, result := range t.serverResults() {
		sources = append(sources, *result.Source)
	}
	for _, call := range t.Unreported {
		if call.Source != nil {
			sources = append(sources, *call.Source)
		}
	}
	return sources
}

// Withhold puts a note in place of each result from one of the sources.
// The turn's exposure stays as it is, since the model's own words may repeat what it read.
func (t *Turn) Withhold(sources map[gate.Source]bool) {
	for _, result := range t.serverResults() {
		if sources[*result.Source] {
			result.Blocks = []conv.Block{conv.Text(conv.ResultWithheld)}
			result.Source = nil
		}
	}
	for i := range t.Unreported {
		if call := &t.Unreported[i]; call.Source != nil && sources[*call.Source] {
			call.Result = conv.ResultWithheld
			call.Source = nil
		}
	}
}

// serverResults returns the turn's results that came from an MCP server, in place.
func (t *Turn) serverResults() []*conv.Result {
	var results []*conv.Result
	add := func(result *conv.Result) {
		if result != nil && result.Source != nil {
			results = append(results, result)
		}
	}
	for _, message := range t.History {
		add(message.Result())
	}
	for _, slot := range t.Open {
		add(slot.Result)
	}
	return results
}
