package openai

import (
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/wire"
	"toolgate/shared/ids"
)

// An assembler builds an answer's calls from fragments.
//
// In OpenAI's own streams the index says which call a fragment is of. Other providers leave it out, give every
// call index 0, or shift it. They leave ids out, share one or change it, and repeat names and whole calls. So each
// fragment goes to the latest call that its labels allow, and whatever might have been another's raises a doubt.
type assembler struct {
	calls []*partialCall

	streamed bool
	// contested is set when a fragment went to one call while another that it might be of was waiting for more.
	contested bool
	// strayed is set when arguments went to a call by a guess, or to one that had its own. Another may lack them.
	strayed bool
}

// addWhole adds a call that was not streamed.
func (a *assembler) addWhole(f fragment) { a.open(f).add(f) }

// add adds a fragment of a stream.
func (a *assembler) add(f fragment) {
	if !f.saysWhat() && f.id == "" && f.arguments.Text == "" && len(f.native) == 0 {
		return
	}
	a.streamed = true
	call := a.owner(f)
	if call == nil {
		call = a.open(f)
	}
	holdsPlace := call.arguments.IsEmpty() && call == a.calls[len(a.calls)-1]
	hasItsOwn := call.arguments.IsClosed() && !holdsPlace
	namesIt := f.name != "" || f.id != "" && f.id == call.id
	if hasItsOwn && !namesIt && !f.arguments.IsBlank() {
		a.strayed = true
	}
	call.add(f)
}

func (a *assembler) open(f fragment) *partialCall {
	call := &partialCall{index: f.index}
	a.calls = append(a.calls, call)
	return call
}

// owner returns the call that a fragment is more of, or nil if it begins one.
func (a *assembler) owner(f fragment) *partialCall {
	sameID := func(c *partialCall) bool { return f.id != "" && c.id == f.id }
	sameIndex := func(c *partialCall) bool { return f.index == "" || c.index == f.index }

	// The labels agree.
	fitting := where(a.calls, func(c *partialCall) bool { return sameIndex(c) && sameID(c) })
	if len(fitting) == 0 {
		fitting = where(a.calls, func(c *partialCall) bool { return sameIndex(c) && agree(c.id, f.id) })
	}
	if named := where(fitting, func(c *partialCall) bool { return f.name != "" && c.name == f.name }); len(named) > 0 {
		fitting = named
	}
	if len(fitting) > 0 {
		if fitting[len(fitting)-1].endsBefore(f) {
			return nil
		}
		return a.latest(fitting, f)
	}

	// One label has changed.
	for _, same := range []func(*partialCall) bool{sameID, sameIndex} {
		if fitting = where(a.calls, same); len(fitting) > 0 && fitting[len(fitting)-1].goesOnWith(f) {
			return a.latest(fitting, f)
		}
	}

	// The index is new and there is no id, so only the order is left to go by.
	if f.id != "" || f.arguments.IsBlank() || len(a.calls) == 0 {
		return nil
	}
	last := a.calls[len(a.calls)-1]
	awaitsMore := last.arguments.IsEmpty() || last.arguments.IsMidway()
	if !awaitsMore || !last.goesOnWith(f) {
		return nil
	}
	a.strayed = true
	return a.latest(a.calls, f)
}

func where(calls []*partialCall, test func(*partialCall) bool) (found []*partialCall) {
	for _, call := range calls {
		if test(call) {
			found = append(found, call)
		}
	}
	return found
}

// latest returns the last of the calls that a fragment might be of.
func (a *assembler) latest(calls []*partialCall, f fragment) *partialCall {
	last := calls[len(calls)-1]
	beginsArguments := last.arguments.IsEmpty() && !f.arguments.IsBlank()
	for _, earlier := range calls[:len(calls)-1] {
		a.contested = a.contested || earlier.arguments.IsMidway()
		// Where this call's "{}" only held a place, so may an earlier one's.
		waits := earlier.arguments.IsBlank() || earlier.arguments.IsEmpty() && !last.arguments.IsBlank()
		a.strayed = a.strayed || beginsArguments && earlier.name != "" && agree(earlier.name, f.name) && waits
	}
	return last
}

// doubt returns why the calls must not be made, or "".
func (a *assembler) doubt() string {
	isOrphan := func(c *partialCall) bool { return !c.saysWhat && !c.arguments.IsEmpty() }
	lacksArguments := func(c *partialCall) bool { return c.name != "" && c.arguments.IsEmpty() }
	switch {
	case slices.ContainsFunc(a.calls, isOrphan):
		return "it has arguments for a call that it does not name"
	case a.contested || a.strayed && slices.ContainsFunc(a.distinct(), lacksArguments) || a.splitsACall():
		return "its stream does not show which call some arguments are for"
	}
	return ""
}

// splitsACall reports whether a call breaks off, and a later one might be the rest of it.
func (a *assembler) splitsACall() bool {
	for i, call := range a.calls {
		breaksOff := a.streamed && call.arguments.IsMidway() && !conv.IsObject(call.arguments.Text())
		mayBeRest := func(later *partialCall) bool {
			return later.name == call.name && (call.sharesLabel(later) || later.arguments.LacksStart())
		}
		if breaksOff && slices.ContainsFunc(a.calls[i+1:], mayBeRest) {
			return true
		}
	}
	return false
}

// areComplete reports whether each call's arguments show by themselves that no more was to come.
func (a *assembler) areComplete() bool {
	return !slices.ContainsFunc(a.distinct(), func(c *partialCall) bool {
		return c.arguments.IsEmpty() || !conv.IsObject(c.arguments.Text())
	})
}

// distinct returns the calls, without those that call nothing, or that may only announce or repeat another.
// To make such a one could run a tool twice, or without its arguments. If the model meant
// it, it sees in its history that it was not made, and can call again.
func (a *assembler) distinct() []*partialCall {
	var kept []*partialCall
	for _, call := range a.calls {
		twin := slices.IndexFunc(kept, func(earlier *partialCall) bool {
			return earlier.is(call) || a.streamed && earlier.mayBe(call)
		})
		switch {
		case !call.saysWhat:
		case twin < 0:
			kept = append(kept, call)
		default:
			kept[twin] = kept[twin].mergedWith(call)
		}
	}
	return kept
}

// blocks returns the calls, each with an id of its own.
func (a *assembler) blocks() []conv.Block {
	var blocks []conv.Block
	taken := map[string]bool{"": true}
	for _, c := range a.distinct() {
		call := &conv.Call{ID: c.id, Name: c.name, Arguments: c.arguments.Text()}
		call.Native = wire.Native(c.native.Object())
		if taken[call.ID] {
			call.ID = ids.New("call")
		}
		taken[call.ID] = true
		blocks = append(blocks, conv.Block{Kind: conv.KindCall, Call: call})
	}
	return blocks
}
