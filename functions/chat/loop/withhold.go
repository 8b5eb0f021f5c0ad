package loop

import (
	"toolgate/functions/chat/conv"
	"toolgate/shared/gate"
)

// Stored are the results that a run is given from storage, in place.
// The gate must be asked about their Sources before the model or the caller sees them.
type Stored struct {
	results []*conv.Result
	calls   []*conv.ServerCall
	asking  []*Slot // Those with a server's question that the caller has yet to be asked.
}

// StoredIn returns the stored results of a turn, of a request's messages and of the replacements for those.
func StoredIn(turn *Turn, messages []conv.Message, replacements []Replacement) Stored {
	s := Stored{results: turn.ServerResults()}
	for i := range turn.Unreported {
		s.calls = append(s.calls, &turn.Unreported[i])
	}
	for _, slot := range turn.Open {
		if slot.Input != nil && slot.asks() {
			s.asking = append(s.asking, slot)
		}
	}
	for _, m := range messages {
		for _, block := range m.Blocks {
			if block.Echo != nil {
				s.calls = append(s.calls, block.Echo)
			}
		}
	}
	for _, replacement := range replacements {
		s.results = append(s.results, serverResults(replacement.Messages)...)
	}
	return s
}

// Sources returns where the results came from. One that the caller itself supplied has no source.
func (s Stored) Sources() []gate.Source {
	var sources []gate.Source
	for _, result := range s.results {
		if result.Source != nil {
			sources = append(sources, *result.Source)
		}
	}
	for _, call := range s.calls {
		if call.Source != nil {
			sources = append(sources, *call.Source)
		}
	}
	for _, slot := range s.asking {
		sources = append(sources, *slot.Input.Source)
	}
	return sources
}

// Withhold puts a note in place of each result from one of the sources, and drops their questions.
// The turn's exposure stays as it is, since the model's own words may repeat what it read.
func (s Stored) Withhold(sources map[gate.Source]bool) {
	for _, result := range s.results {
		if result.Source != nil && sources[*result.Source] {
			result.Blocks = []conv.Block{conv.Text(noteFor(result.Source))}
			result.Source = nil
		}
	}
	for _, call := range s.calls {
		if call.Source != nil && sources[*call.Source] {
			call.Result = noteFor(call.Source)
			call.Source = nil
		}
	}
	for _, slot := range s.asking {
		slot.Abandoned = sources[*slot.Input.Source]
	}
}

func noteFor(withheld *gate.Source) string {
	if withheld.Connection.ID != "" {
		return conv.ResultDisconnected
	}
	return conv.ResultWithheld
}
