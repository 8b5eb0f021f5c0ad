package mcp

import (
	"cmp"
	"net/http"
)

const revisionHeader = "Mcp-Protocol-Version"

// A revision of MCP is a date, so a later one is greater.
type revision string

// The revisions in which something that this door sends first appeared.
const (
	withAudio          revision = "2025-03-26"
	withStructure      revision = "2025-06-18" // outputSchema, structuredContent and links to resources.
	withForms          revision = "2025-06-18" // Elicitation, which had only that mode.
	withURLElicitation revision = "2025-11-25"
	modern             revision = "2026-07-28" // No handshake, any JSON as structuredContent, and any keyword in a schema.
)

// revisionOf returns a request's revision. The header came after 2025-03-26, so that is what its absence means.
func revisionOf(h http.Header) revision { return cmp.Or(revision(h.Get(revisionHeader)), withAudio) }
