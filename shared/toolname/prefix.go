package toolname

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// maxPrefix leaves half of a name's 64 characters to the tool.
const maxPrefix = 30

// separators matches what cannot stand in a plain prefix. Two hyphens could pass for the start of a tag.
var separators = regexp.MustCompile(`[^A-Za-z0-9]{2,}|[^A-Za-z0-9_-]`)

// Prefix turns any name into a tool prefix that models and MCP clients can be shown as it is.
func Prefix(name string) string {
	prefix := cmp.Or(strings.Trim(separators.ReplaceAllString(name, "-"), "_-"), "server")
	if !isLetter(rune(prefix[0])) {
		prefix = "mcp-" + prefix
	}
	return strings.TrimRight(fmt.Sprintf("%.*s", maxPrefix, prefix), "_-")
}
