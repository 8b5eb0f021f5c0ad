package claude

import (
	"bytes"
	"cmp"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

const noArguments = "{}"

// AddInput adds a piece to a call's arguments.
func (r *Reply) AddInput(call *Part, input rawjson.Value) {
	piece := provider.ReadPiece(input)
	call.input.Add(piece)
	r.size += piece.Size()
}

// isStartedAgainBy reports whether the start of a call only goes on with this open one.
// Servers that translate Chat Completions may write a start for each of its fragments.
func (p *Part) isStartedAgainBy(call *conv.Call) bool {
	if p.Call == nil || call == nil || !isBlank(call.Arguments) {
		return false
	}
	isSame := call.ID != "" && call.ID == p.Call.ID && call.Name == p.Call.Name
	return call.Name == "" || isSame && (p.input.IsEmpty() || p.input.IsMidway())
}

// isBlank reports whether arguments say nothing, like the placeholder that a block starts with.
func isBlank(arguments string) bool {
	const longestBlank = 16
	if len(arguments) > longestBlank {
		return false
	}
	packed := strings.Join(strings.Fields(arguments), "")
	return packed == "" || packed == noArguments || packed == "null"
}

// arguments returns a call's arguments, and whether its start and its deltas agree on them.
// Servers put them in either place, or in both.
func (p *Part) arguments() (_ string, agreed bool) {
	atStart, streamed := p.Call.Arguments, p.input.Text()
	switch {
	case isBlank(atStart) && isBlank(streamed):
		return noArguments, true
	case isBlank(atStart):
		return streamed, true
	case isBlank(streamed):
		return atStart, true
	}
	return streamed, bytes.Equal(rawjson.Canonical(rawjson.Value(atStart)), rawjson.Canonical(rawjson.Value(streamed)))
}

// CheckCalls returns an error if a call that would be made may have other arguments than the model wrote.
// Call it when the reply is over, before the blocks that are still open are stopped.
func (r *Reply) CheckCalls() error {
	if finish := r.Finish(); finish != conv.Stop && finish != conv.Calls && finish != conv.Paused {
		return nil // None will be made.
	}
	var lacksArguments, strayArguments bool
	var doubt string
	for _, part := range r.parts {
		if part.Call == nil {
			continue
		}
		arguments, agreed := part.arguments()
		none := arguments == noArguments && part.input.IsBlank()
		switch {
		case part.Call.Name == "":
			strayArguments = strayArguments || !none
		case !agreed:
			doubt = cmp.Or(doubt, "a call in it has two different sets of arguments")
		case !part.stopped && (none || !conv.IsObject(arguments)):
			doubt = cmp.Or(doubt, "a call in it has no end, and its arguments are not whole")
		default:
			lacksArguments = lacksArguments || arguments == noArguments
		}
	}
	if lacksArguments && strayArguments {
		doubt = cmp.Or(doubt, "it has a call without arguments, and arguments without a call")
	}
	if doubt != "" {
		return provider.Unusable(doubt + ", so none of its calls was made")
	}
	return nil
}
