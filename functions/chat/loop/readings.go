package loop

import (
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
)

// The gate reports what its own calls have read. This file does so for the results that reach a model by other ways.

// maxGuessedTools bounds how many tools a history can have classified. Any further one may have read anything.
const maxGuessedTools = 256

// legacyResult is the role in which Chat Completions first carried a function's result.
const legacyResult conv.Role = "function"

// A Backlog is what was stored before turns kept their readings.
type Backlog struct {
	Sources []gate.Source // Of its results.
}

// A reader works out the readings of the results in one request.
type reader struct {
	tools     *toolbox.Box
	functions []conv.Tool
	recorded  conversation.Exposure // What the conversation is known to have read.

	found   conversation.Exposure
	guessed map[toolbox.Ref]toolbox.Profile // A function has no server.
	calls   map[string]*conv.Call           // By id, the latest calls of the caller's functions.
}

// exposeToReadings exposes the turn to the readings of what its caller supplies: in the history, or to answer its
// pause. It must come before anything else that the history adds to the turn's exposure.
func (r *Run) exposeToReadings(supplied []conv.Message) {
	in := reader{tools: r.Tools, functions: r.Prompt.Tools, recorded: r.Turn.Exposure}
	if r.Backlog != nil {
		for _, source := range r.Backlog.Sources {
			tool := in.profileOfTool(source.Server, source.Tool)
			in.add(writtenUnseen(tool, in.found))
			in.read(tool)
		}
	}
	for _, m := range supplied {
		in.readMessage(m)
	}
	for _, slot := range r.Turn.Open {
		if slot.answered {
			in.read(in.profileOfFunction(nameOf(&slot.Call)))
		}
	}
	r.Turn.expose(in.found)
}

func (in *reader) readMessage(m conv.Message) {
	switch m.Role {
	case conv.Assistant:
		in.add(readByProvider(m))
	case legacyResult:
		in.read(in.profileOfFunction(m.Native.Members.Text("name")))
	default:
	}
	for _, block := range m.Blocks {
		switch {
		case block.Echo != nil:
			in.readEcho(block.Echo)
		case block.Call != nil && !asksCaller(block.Call):
			in.noteCall(block.Call)
		case block.Result != nil && in.calls[block.Result.CallID] != nil: // No model is shown any other.
			in.read(in.profileOfFunction(nameOf(in.calls[block.Result.CallID])))
		}
	}
}

func (in *reader) noteCall(call *conv.Call) {
	if in.calls == nil {
		in.calls = map[string]*conv.Call{}
	}
	in.calls[call.ID] = call
	in.add(writtenByFunction(call, in.functions, in.found))
}

// readEcho counts a call also if its result is missing, since the model's own words may repeat that.
func (in *reader) readEcho(call *conv.ServerCall) {
	if call.Status == string(api.CallDenied) {
		return
	}
	tool := in.profileOfTool(call.Server, call.Tool)
	if !slices.Contains(in.recorded.ReadFrom, tool.Prefix) {
		in.add(writtenUnseen(tool, in.found))
	}
	// The gate's own reading says more: which call it was, and of which repository.
	standsForCall := func(reading conversation.Reading) bool {
		return reading.Tool == tool.Key && conv.IsCallID(call.ID) && call.ID <= reading.ActionID
	}
	if !slices.ContainsFunc(in.recorded.Readings, standsForCall) {
		in.read(tool)
	}
}

func (in *reader) read(tool toolbox.Profile) {
	if read := readingOf(tool, ""); len(read.Readings) > 0 && !slices.Contains(in.found.Readings, read.Readings[0]) {
		in.add(read)
	}
}

func (in *reader) add(more conversation.Exposure) {
	if len(more.Readings) > 0 || len(more.WroteTo) > 0 {
		in.found = in.found.Plus(more)
	}
}

// readingOf returns what a result of a tool brings. The action is "" if the caller supplied the result.
func readingOf(tool toolbox.Profile, actionID string) conversation.Exposure {
	if !tool.Flow.ReadsOutside && !tool.Flow.ReadsPrivate {
		return conversation.Exposure{}
	}
	return conversation.Exposure{Readings: []conversation.Reading{{
		Tool: tool.Key, ActionID: actionID, Outside: tool.Flow.ReadsOutside, Private: tool.Flow.ReadsPrivate,
	}}}
}

// profileOfTool goes by the name alone for a tool that is no longer on offer.
func (in *reader) profileOfTool(server, name string) toolbox.Profile {
	if tool := in.tools.Find(server, name); tool != nil {
		return tool.Profile()
	}
	return in.guess(toolbox.Ref{Server: server, Tool: name}, func() toolbox.Profile {
		return toolbox.GuessProfile(server, conv.Tool{Name: name})
	})
}

func (in *reader) profileOfFunction(name string) toolbox.Profile {
	return in.guess(toolbox.Ref{Tool: name}, func() toolbox.Profile {
		return toolbox.GuessProfile("", definitionOf(name, in.functions))
	})
}

// guess classifies each tool once, however many of its results a history holds.
func (in *reader) guess(ref toolbox.Ref, profileOf func() toolbox.Profile) toolbox.Profile {
	if profile, known := in.guessed[ref]; known {
		return profile
	}
	if len(in.guessed) == maxGuessedTools {
		return toolbox.Profile{Privileged: true, Flow: api.FlowFacts{ReadsOutside: true, ReadsPrivate: true}}
	}
	if in.guessed == nil {
		in.guessed = map[toolbox.Ref]toolbox.Profile{}
	}
	in.guessed[ref] = profileOf()
	return in.guessed[ref]
}

// writtenUnseen returns what a call adds to what has been read, if the gate has left no account of what it stored.
// That may be a link that holds private data, which any server may then show.
func writtenUnseen(tool toolbox.Profile, read conversation.Exposure) conversation.Exposure {
	if !tool.Privileged || !read.ReadPrivate() {
		return conversation.Exposure{}
	}
	return conversation.Exposure{WroteTo: []string{conversation.AnyServer}}
}
