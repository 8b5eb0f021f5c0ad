// Package bridge makes each server of a connector's configuration answer as an MCP server with the streamable HTTP
// transport would. Only a Spec says which URL is reached or which command is run: a request has no say in either.
//
// A remote forwards to a server of that same transport. The other two transports are a link: one stream of messages
// in each direction. A session puts HTTP's requests and replies on a link, and a pool holds one server's sessions.
//
// The official go-sdk has clients for both links. They are not used, because they do not say whether a message that
// failed may have arrived, end a session on a line that is not JSON, and signal a program but not its children.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"toolgate/shared/redact"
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

	// Hidden are secrets of the caller's. They are masked in whatever the server sends, like its own.
	Hidden []redact.Secret
}

// DefaultMaxProcesses is the default of Options.MaxProcesses.
const DefaultMaxProcesses = 16

// Options apply to all servers. The zero value is ready to use.
type Options struct {
	MaxProcesses int          // How many processes each Stdio server may have at once.
	Log          *slog.Logger // It also takes what programs write to stderr. If it is nil, nothing is logged.
}

// A server is one Spec at work. It is safe for concurrent use.
type server interface {
	// serve answers a request. Its errors are a *tunnel.Failure, a *refusal or the context's.
	serve(context.Context, request) (*http.Response, error)
	close()
}

// Servers are the servers of one configuration.
type Servers struct{ byName map[string]server }

// Open returns the servers of specs. It starts their programs, and waits for none. The caller must call Close.
func Open(specs []Spec, options Options) *Servers {
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.MaxProcesses <= 0 {
		options.MaxProcesses = DefaultMaxProcesses
	}
	s := &Servers{byName: map[string]server{}}
	for _, spec := range specs {
		s.byName[spec.Name] = open(spec, options.MaxProcesses, log.With("server", spec.Name))
	}
	return s
}

func open(spec Spec, maxProcesses int, log *slog.Logger) server {
	if spec.Transport == Stdio {
		return openProgram(spec, maxProcesses, log)
	}
	remote, err := newRemote(spec, log)
	if err != nil {
		return misconfigured{err}
	}
	switch spec.Transport {
	case StreamableHTTP:
		return remote
	case SSE:
		return newSSEServer(remote)
	case Auto:
		return autoServer{remote, newSSEServer(remote)}
	default:
		return misconfigured{tunnel.NotSent("its connector does not know its transport")}
	}
}

// ByName returns the servers as connector.Config takes them.
func (s *Servers) ByName() map[string]http.RoundTripper {
	all := map[string]http.RoundTripper{}
	for name, server := range s.byName {
		all[name] = roundTripper{server}
	}
	return all
}

// Started waits until a server's program has answered for the first time, which for npx can take longer than
// the gateway waits. It says why if the program does not start. For a server with a URL it returns nil at once.
func (s *Servers) Started(ctx context.Context, name string) error {
	if p, isProgram := s.byName[name].(*program); isProgram {
		return p.awaitTrial(ctx)
	}
	return nil
}

// Close ends every session, and returns when every program has ended.
func (s *Servers) Close() {
	var closing sync.WaitGroup
	for _, server := range s.byName {
		closing.Go(server.close)
	}
	closing.Wait()
}

// A request is all that a server takes from an HTTP request. It has no URL and no host.
type request struct {
	method string
	header http.Header
	body   []byte
}

func (r request) sessionID() string { return r.header.Get(tunnel.SessionHeader) }

type roundTripper struct{ server server }

func (t roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	r := request{method: req.Method, header: req.Header}
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if r.body, err = io.ReadAll(req.Body); err != nil {
			return nil, tunnel.NotSent("its connector could not read the request")
		}
	}
	if !slices.Contains([]string{http.MethodPost, http.MethodGet, http.MethodDelete}, r.method) {
		return emptyReply(http.StatusMethodNotAllowed), nil
	}
	resp, err := t.server.serve(req.Context(), r)
	if refused, isRefusal := errors.AsType[*refusal](err); isRefusal {
		return refused.reply(), nil
	}
	return resp, err
}

// misconfigured stands for a server whose Spec cannot work.
type misconfigured struct{ why error }

func (m misconfigured) serve(context.Context, request) (*http.Response, error) { return nil, m.why }

func (misconfigured) close() {}
