package gate

import (
	"fmt"
	"strings"

	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
)

// label returns a server's questions as a person may be shown them. A client says that they come from the gateway,
// so each begins by saying whose it is. Every line of the server's is then quoted, with its control characters
// spelled out, so that the server can neither end the quotation nor erase what stands before it.
func (d *Decision) label(questions ...mcpclient.Elicitation) []mcpclient.Elicitation {
	labelled := make([]mcpclient.Elicitation, len(questions))
	for i, question := range questions {
		var text strings.Builder
		fmt.Fprintf(&text, "The server %.100q asks this. It is not a question from Toolgate, and approves no call.\n",
			d.Tool.Prefix)
		for line := range strings.Lines(strings.TrimSpace(question.Message)) {
			text.WriteString("\n> " + inspect.Visible(strings.TrimRight(line, "\r\n")))
		}
		labelled[i] = question
		labelled[i].Message = text.String()
	}
	return labelled
}

// questionsText returns everything that a model may come to read of some questions.
func questionsText(questions ...mcpclient.Elicitation) string {
	var parts []string
	for _, question := range questions {
		parts = append(parts, question.Message, question.URL+string(question.Schema))
	}
	return strings.Join(parts, "\n")
}
