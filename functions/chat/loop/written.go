package loop

import "toolgate/functions/chat/conv"

// writtenIn returns the texts that the user and the system prompt wrote, which vouch for the destinations in them.
// They are not copied. Results, documents and whatever a model said are left out, since a stranger may be behind those.
func writtenIn(lists ...[]conv.Message) []string {
	var texts []string
	for _, messages := range lists {
		for _, m := range messages {
			if !isCallersOwn(m) {
				continue
			}
			for _, block := range m.Blocks {
				if block.Kind == conv.KindText {
					texts = append(texts, block.Text)
				}
			}
		}
	}
	return texts
}

func isCallersOwn(m conv.Message) bool {
	return !m.Composed && (m.Role == conv.System || m.Role == conv.Developer || m.Role == conv.User)
}
