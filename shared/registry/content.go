package registry

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"toolgate/shared/api"
)

// The ids of content begin with a letter that no tool's has, and then with a hash of the tool prefix.
// So one query finds one kind, of one server or of all, however many tools there are.
var contentLetters = map[api.ToolKind]string{api.KindInstructions: "i", api.KindPrompt: "p", api.KindResources: "r"}

// ContentIDPrefix begins the id of all content of a kind under a tool prefix, or under any if that is "".
// A few other rows may share it, so check the Kind and the ServerID of each.
func ContentIDPrefix(org string, kind api.ToolKind, toolPrefix string) string {
	if toolPrefix == "" {
		return "tool_" + contentLetters[kind]
	}
	return fmt.Sprintf("tool_%s%.2x", contentLetters[kind], sha256.Sum256([]byte(org+"#"+toolPrefix)))
}

// splitContentKey returns the tool prefix and the kind of a key of content. For any other key the kind is a tool's.
func splitContentKey(key string) (toolPrefix string, kind api.ToolKind) {
	if toolPrefix, _, found := strings.Cut(key, "."+api.PromptNamePrefix); found && toolPrefix != "" {
		return toolPrefix, api.KindPrompt
	}
	if dot := strings.LastIndex(key, ".@"); dot > 0 {
		return key[:dot], api.KindOfName(key[dot+1:])
	}
	return "", api.KindTool
}
