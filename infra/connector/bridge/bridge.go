// Package bridge makes each server of a connector's configuration answer as an MCP server with the streamable HTTP
// transport would. Only a Spec says which URL is reached or which command is run: a request has no say in either.
package bridge

import (
	"log/slog"
	"net/http"

	"toolgate/shared/tunnel"
)

// A Transport is how a server is spoken to.
type Transport string

// The transports of MCP.
const (
	Stdio          Transport = "stdio"
	StreamableHTTP Transport = "http"
	SSE            Transport = "sse"  // The older HTTP+SSE.
	Auto           Transport = "auto" // StreamableHTTP or SSE, whichever the server turns out to speak.
)

// A Spec is one server of the configuration, with its variables already expanded.
type Spec struct {
	Name      string
	Transport Transport

	// For Stdio.
	Command string
	Args    []string
	Env     map[string]string // The program gets these and a few basic variables, such as PATH and HOME.
	Dir     string            // The working directory. If it is empty, that is the connector's.

	// For the other transports.
	URL     string
	Headers map[string]string
}

// DefaultMaxProcesses is the default of Options.MaxProcesses.
const DefaultMaxProcesses = 16

// Options apply to all servers. The zero value is ready to use.
type Options struct {
	MaxProcesses int          // How many processes each Stdio server may have at once.
	Log          *slog.Logger // It also takes what programs write to stderr. If it is nil, nothing is logged.
}

// Servers are the servers of one configuration.
type Servers struct{ byName map[string]http.RoundTripper }

// Open returns the servers of specs, without waiting for any. The caller must call Close.
func Open(specs []Spec, _ Options) *Servers {
	s := &Servers{byName: map[string]http.RoundTripper{}}
	for _, spec := range specs {
		s.byName[spec.Name] = unbuilt{}
	}
	return s
}

// ByName returns the servers as connector.Config takes them.
func (s *Servers) ByName() map[string]http.RoundTripper { return s.byName }

// Close ends every session, and returns when every program has ended.
func (s *Servers) Close() {}

type unbuilt struct{}

func (unbuilt) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, tunnel.NotSent("its transport is not built yet")
}
