package remedy

// These keep a forced tool choice in force on servers of Chat Completions that ignore it without a word.
// llama.cpp heeds "required" but no name, and Ollama heeds neither.

import (
	"fmt"
	"slices"

	"toolgate/functions/chat/conv"
)

// choiceIgnored stands for the refusal that such a server does not give.
const choiceIgnored = "the answer ignores the named tool"

// namesTool reports whether a prompt forces a call of one of its functions by name.
func namesTool(p conv.Prompt) bool {
	isNamed := func(t conv.Tool) bool { return t.Name == p.Choice.Name }
	return p.Choice.Name != "" && slices.ContainsFunc(p.Tools, isNamed)
}

// withOnlyNamedTool says the same without a name: there is one tool, and a call is required.
func withOnlyNamedTool(p conv.Prompt, _ string) conv.Prompt {
	if namesTool(p) {
		p.Tools = slices.DeleteFunc(slices.Clone(p.Tools), func(t conv.Tool) bool { return t.Name != p.Choice.Name })
		p.Choice = conv.Choice{Mode: conv.Required}
	}
	return p
}

// mayIgnoreName reports whether the attempt's answer must be seen whole before any of it is passed on.
func (a *attempt) mayIgnoreName() bool { return namesTool(a.prompt) && a.isCompletion() }

// ignoresName reports whether the attempt's answer is other than calls of the named tool, and comes
// from one of those servers. Nothing says that another provider would do better if it were paid to answer again.
func (a *attempt) ignoresName() bool {
	return a.err == nil && a.mayIgnoreName() && (isOllamas(a.answer) || isLlamaCPPs(a.answer)) &&
		(lacksCall(a.answer) || slices.ContainsFunc(a.answer.Message.Blocks, callsOtherThan(a.prompt.Choice.Name)))
}

func fingerprint(answer conv.Answer) string { return answer.Native.Members.Text("system_fingerprint") }

func isOllamas(answer conv.Answer) bool { return fingerprint(answer) == "fp_ollama" }

// llamaCPPBuild is llama.cpp's fingerprint: the number of its build, and its commit.
var llamaCPPBuild = saying(`^b\d+-\w+$`)

func isLlamaCPPs(answer conv.Answer) bool { return llamaCPPBuild().MatchString(fingerprint(answer)) }

// lacksCall is false for an answer that was cut off before it could make one.
func lacksCall(answer conv.Answer) bool {
	return answer.Finish == conv.Stop && len(answer.Message.Calls()) == 0
}

func callsOtherThan(name string) func(conv.Block) bool {
	return func(b conv.Block) bool { return b.Call != nil && b.Call.Name != name }
}

// holdToChoice deals with an answer that ignores the caller's choice although the attempt required a call.
func (a *attempt) holdToChoice(asked conv.Prompt, answer conv.Answer) conv.Answer {
	if a.prompt.Choice.Mode != conv.Required || len(a.prompt.Tools) == 0 || !a.isCompletion() {
		return answer
	}
	switch isOther := callsOtherThan(asked.Choice.Name); {
	case lacksCall(answer):
		answer.Warnings = append(answer.Warnings,
			ignored("The model's provider ignored tool_choice, and the model called no tool."))
	case namesTool(asked) && slices.ContainsFunc(answer.Message.Blocks, isOther):
		answer.Message.Blocks = slices.DeleteFunc(answer.Message.Blocks, isOther)
		answer.Warnings = append(answer.Warnings, ignored(fmt.Sprintf(
			"The model called another tool although tool_choice names %s. That call was not made.", asked.Choice.Name)))
	}
	return answer
}
