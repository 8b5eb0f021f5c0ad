// Package toolname gives a server's tool a name that every model and client accepts.
package toolname

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const maxAlias = 64

var (
	unsafeRun  = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	hashEnding = regexp.MustCompile(`_[0-9a-f]{8}$`)
)

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func unsafeInName(r rune) bool { return !isLetter(r) && (r < '0' || r > '9') && r != '_' && r != '-' }

// isPlain reports whether a server's name can begin an alias, whose first two underscores must end it.
func isPlain(server string) bool {
	return server != "" && isLetter(rune(server[0])) && !strings.ContainsFunc(server, unsafeInName) &&
		!strings.Contains(server, "__") && !strings.HasSuffix(server, "_")
}

// Alias returns the name by which a model knows a server's tool: server__tool
// where every provider accepts that, and otherwise what is left of it with a
// hash. It depends on nothing else, so it is the same in every request.
func Alias(server, tool string) string { return FreeAlias(server, tool, nil) }

// FreeAlias is Alias, with another hash if that name is taken.
func FreeAlias(server, tool string, taken map[string]bool) string {
	alias := server + "__" + tool
	if isPlain(server) && !strings.ContainsFunc(tool, unsafeInName) && len(alias) <= maxAlias && !taken[alias] {
		return alias
	}
	stem := hashedPrefix(server) + unsafeRun.ReplaceAllString(tool, "_")
	for n := 0; ; n++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", server, tool, n))
		if alias := fmt.Sprintf("%.55s_%x", stem, sum[:4]); !taken[alias] {
			return alias
		}
	}
}

// hashedPrefix returns how a server's aliases begin if they end in a hash.
func hashedPrefix(server string) string {
	prefix := fmt.Sprintf("%.16s__", unsafeRun.ReplaceAllString(server, "_"))
	if !isPlain(prefix[:1]) {
		return "mcp_" + prefix
	}
	return prefix
}

// IsHashed reports whether an alias looks like one of a server's that ends in a hash, and so does not spell its tool.
func IsHashed(server, alias string) bool {
	return strings.HasPrefix(alias, hashedPrefix(server)) && hashEnding.MatchString(alias)
}

// Safe returns a name that a model made up in a form that its provider will take back.
func Safe(name string) string {
	return fmt.Sprintf("%.*s", maxAlias, unsafeRun.ReplaceAllString(name, "_"))
}
