package toolname

import (
	"fmt"
	"regexp"
	"strings"
)

// A tool whose name MCP clients would refuse is listed under what is left of it, followed by a tag: the first
// digits of its id. So its row can be found from the name, and the name does not depend on any other tool.
const (
	tagMark   = "--"
	tagDigits = 12
	maxStem   = maxAlias - len(tagMark) - tagDigits
)

var tagEnding = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9_-]+%s([0-9a-f]{%d})$`, tagMark, tagDigits))

// Listed returns the name under which MCP clients know a tool: prefix__tool, or a name with a tag.
// The digits are those of the tool's id, in hexadecimal.
func Listed(prefix, tool, digits string) string {
	if name := prefix + "__" + tool; isPlain(prefix) && needsNoTag(name) {
		return name
	}
	return tagged(hashedPrefix(prefix)+tool, digits)
}

// ListedAlone is Listed for a client that is shown one server, and so needs no prefix.
func ListedAlone(tool, digits string) string {
	if needsNoTag(tool) {
		return tool
	}
	return tagged(tool, digits)
}

// needsNoTag reports whether a name can be listed as it is.
// One that only seems to have a tag cannot, or a server could give a tool another one's name.
func needsNoTag(name string) bool {
	return len(name) <= maxAlias && !strings.ContainsFunc(name, unsafeInName) && Tag(name) == ""
}

func tagged(stem, digits string) string {
	return fmt.Sprintf("%.*s%s%.*s", maxStem, unsafeRun.ReplaceAllString(stem, "_"), tagMark, tagDigits, digits)
}

// Tag returns the digits with which the id of a listed name's tool begins, or "" if the name has no tag.
func Tag(name string) string {
	if !strings.Contains(name, tagMark) {
		return ""
	}
	if match := tagEnding.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// Key returns the key that a name without a tag stands for. A name with a dot is a key already.
func Key(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return strings.Replace(name, "__", ".", 1)
}
