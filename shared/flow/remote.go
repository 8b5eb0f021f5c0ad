package flow

import (
	"encoding/hex"
	"regexp"
	"strings"
)

// maxEscapeLayers is how often a URI is unescaped. Each template or proxy that it passes through can undo one layer.
const maxEscapeLayers = 3

var (
	remoteScheme  = regexp.MustCompile(`(?i)(^|[^a-z0-9])(https?|wss?|s?ftps?|ssh|smb|mailto):`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

	// URL parsers drop these wherever they stand, so they can hide a scheme.
	withoutBreaks = strings.NewReplacer("\t", "", "\r", "", "\n", "")
)

// IsRemote reports whether a resource's URI is the address of another host, or holds one.
// A server may fetch such an address, which then tells that host whatever the URI says.
func IsRemote(uri string) bool {
	for range maxEscapeLayers + 1 {
		if remoteScheme.MatchString(withoutBreaks.Replace(uri)) {
			return true
		}
		if !strings.Contains(uri, "%") {
			return false
		}
		uri = percentEscape.ReplaceAllStringFunc(uri, func(escape string) string {
			decoded, _ := hex.DecodeString(escape[1:])
			return string(decoded)
		})
	}
	return false
}
