package memory

import (
	"toolgate/functions/chat/conv"
	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// A turn outlives its request by weeks, so it keeps a call's arguments as the call's action does: without secrets.

// concealedArguments maps those of the ending's arguments that hold a secret to what may be kept of them.
func (e Ending) concealedArguments() map[string]string {
	concealed := map[string]string{}
	for _, arguments := range e.arguments() {
		if kept := string(inspect.Conceal(rawjson.Value(arguments))); kept != arguments {
			concealed[arguments] = kept
		}
	}
	return concealed
}

// arguments returns those of the turn's calls or, if the request only gave a pause again, of that pause's questions.
func (e Ending) arguments() []string {
	var calls []conv.Call
	switch {
	case e.Turn != nil:
		for _, m := range e.Turn.History {
			for _, call := range m.Calls() {
				calls = append(calls, *call)
			}
		}
	case e.Reply != nil:
		for _, event := range e.Reply.Events {
			if event.End != nil {
				calls = append(calls, event.End.Calls...)
			}
		}
	}
	arguments := e.reportedArguments()
	for _, call := range calls {
		arguments = append(arguments, call.Arguments)
		if call.Approval != nil {
			arguments = append(arguments, call.Approval.Arguments)
		}
	}
	return arguments
}

// reportedArguments returns those that have the real names of a tool's properties, where the history may have aliases.
func (e Ending) reportedArguments() (arguments []string) {
	for _, call := range e.Calls {
		arguments = append(arguments, call.Arguments)
	}
	if e.Turn == nil {
		return arguments
	}
	for _, call := range e.Turn.Unreported {
		arguments = append(arguments, call.Arguments)
	}
	for _, slot := range e.Turn.Open {
		arguments = append(arguments, slot.Call.Arguments)
	}
	return arguments
}

// conceal returns a copy of the part with those arguments. A result or a reply
// may repeat what they held, so every other text in it is redacted too.
func (p *Part) conceal(arguments map[string]string) (Part, error) {
	content := Part{Turn: p.Turn, Reply: p.Reply, Response: p.Response}
	concealed, err := table.CopyWithTexts(content, func(text string) string {
		if kept, found := arguments[text]; found {
			return kept
		}
		return inspect.RedactText(text)
	})
	concealed.Facts = p.Facts
	concealed.Redacted = true
	return concealed, err
}
