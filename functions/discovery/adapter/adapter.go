// Package adapter is the contract between discovery and a source. An adapter
// only reads, and reports what it finds in the source's own ids. It knows
// nothing of the registry.
package adapter

import (
	"context"
	"fmt"
	"net/url"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/mcpclient"
	"toolgate/shared/redact"
	"toolgate/shared/tunnel"
)

// An Adapter discovers one kind of source.
type Adapter interface {
	// Discover returns what the source has now. An *Error fails the run with its
	// message. Any other error is logged, and the run shows none of its text.
	Discover(ctx context.Context, source Source) (*Result, error)
}

// A Source is one integration, for one run.
type Source struct {
	Name   string
	Config api.Config
	Egress *egress.Guard
	Tunnel *tunnel.Line // Reaches the servers behind the organisation's tunnels.

	Secret redact.Secret // Zero if the integration has no credential.
	// Renew is nil unless Secret is an access token that can be replaced.
	Renew mcpclient.TokenSource
	// Covers reports whether Secret may be sent to a URL from egress.Parse.
	Covers func(*url.URL) bool
}

// An Error is a failure that an administrator can mend, in words that are safe to show.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

// A Result is what a source has. Order does not matter, and long texts are cut.
// What an earlier run found and this one lacks is marked as gone, unless it is Unread.
type Result struct {
	// Host is where the ids are unique, such as api.github.com. With its own id
	// it identifies an agent, whichever integration reports it.
	Host string

	Agents     []Agent
	Models     []Asset
	Resources  []Asset
	Identities []Asset
	Servers    []Server
	Access     []Access

	Warnings []string
	// Unread holds prefixes of the ids that could not be read this time, such as
	// "api_key:" for a list that the credential does not open. Access counts by its Identity.
	Unread []string
}

// Warnf adds a warning.
func (r *Result) Warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// An Asset is a model, a resource or an identity.
type Asset struct {
	ID     string // Stable, and unique among its sort in the source.
	Name   string
	Kind   string
	Detail string
}

// An Agent refers to assets of the same Result by their ids.
type Agent struct {
	ID string
	api.AgentSpec
	Model      string
	Identity   string
	Resources  []string
	ServerURLs []string // MCP servers that it is connected to.
}

// A Server is an MCP server with all of its tools.
type Server struct {
	Name       string
	URL        string
	ToolPrefix string
	Revision   string
	Tools      []*mcpclient.Tool
	Resources  map[string][]string // The ids of resources that a tool reaches, by the tool's name.
	Content    *Content            // Nil if the source cannot be asked for it.
}

// Content is a server's resources, prompts and instructions.
type Content struct {
	Definitions []*mcpclient.Tool
	Unread      []api.ToolKind // Of these kinds, what is stored stays, in preference to Definitions.
}

// Access is an identity's role or scope on a resource.
type Access struct {
	Identity   string
	Resource   string
	Name       string
	Privileged bool // It can change something.
}
