package memory

import (
	"toolgate/functions/chat/conv"
	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// A turn outlives its request by weeks, so it keeps a call's arguments as the call's action does: without secrets.

// concealedArguments maps those of a turn's arguments that hold a secret to what may be kept of them.
func concealedArguments(history []conv.Message) map[string]string {
	concealed := map[string]string{}
	for _, m := range history {
		for _, call := range m.Calls() {
			if kept := string(inspect.Conceal(rawjson.Value(call.Arguments))); kept != call.Arguments {
				concealed[call.Arguments] = kept
			}
		}
	}
	return concealed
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
	concealed.Model = "" // No model gets its thinking back, since a signature would no longer match.
	return concealed, err
}
