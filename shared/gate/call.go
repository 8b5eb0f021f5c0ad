package gate

import (
	"net/url"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/mcpclient"
	"toolgate/shared/vault"
)

// A Kind is what a call asks of a server. The gate denies a kind that it has no case for.
type Kind string

// The kinds. All but the first name a reserved row of the registry, as a call names a tool: see content.go.
const (
	ToolCall     Kind = "tool"     // MCP's tools/call.
	ResourceRead Kind = "resource" // resources/read. Its arguments are {"uri": URI}.
	PromptGet    Kind = "prompt"   // prompts/get. Its arguments are the prompt's.

	showInstructions Kind = "instructions" // Only for a Listing: instructions are served from the registry.
)

// Invoke is the Operation of a call that the gateway makes itself.
const Invoke = "invoke"

// A Call is what a door asks the gate to decide.
type Call struct {
	Kind   Kind
	Door   api.Door
	Caller *auth.Caller // As the request began. Load checks it again.

	// Conversation is recorded with the call. If it has a Name, the call is also
	// decided with what that conversation has read at any door, and adds to it.
	Conversation conversation.Ref

	// A door that has opened the server gives Server and Tool.
	// Any other gives Key, and Load finds the two in the registry.
	Server *Server
	Tool   *mcpclient.Tool
	Key    string

	Arguments     []byte
	Operation     string
	Target        string
	Justification string
	Exposure      conversation.Exposure // What the door itself knows to have been read.
	Written       []string              // What the user and the system prompt wrote, which vouches for the destinations in it.

	Excluded bool // The request itself rules the tool out.
	Ask      Ask
}

// Ask says when the caller wants to approve a call. It adds to the
// approvals that the organisation's rules demand, and never lifts one.
type Ask int

// The choices.
const (
	AskIfPrivileged Ask = iota
	AskAlways
	AskNever
)

// A Server is an MCP server as one request reaches it.
type Server struct {
	ID          string // The id that its URL has in the registry, whether or not there is such a row.
	Name        string // What the request calls it.
	URL         *url.URL
	Destination approval.Destination
	Secret      *vault.Binding // The vault secret in use, if any, as it was when the server was opened.
	Connection  Consent        // The connection in use, if any.

	// Trust is what the registry said as the request began. No call is decided
	// by it: it tells Load which rows to read, which saves a round trip.
	Trust ServerTrust
}
