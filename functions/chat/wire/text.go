package wire

import (
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// Separator returns what goes between the texts of a message when they are joined.
// A model's text is cut into parts in mid-sentence, at citations. Anyone else's parts are paragraphs.
func Separator(role conv.Role) string {
	if role == conv.Assistant {
		return ""
	}
	return "\n\n"
}

// JoinText returns the text of a message's parts, if it has some and all are text.
func JoinText(role conv.Role, parts []rawjson.Object) (text string, onlyText bool) {
	texts := make([]string, len(parts))
	for i, part := range parts {
		if part.Text("type") != "text" {
			return "", false
		}
		texts[i] = part.Text("text")
	}
	return strings.Join(texts, Separator(role)), len(parts) > 0
}
