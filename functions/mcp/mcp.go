// Package mcp is the door for MCP clients: one server whose tools are
// the registry's. It calls each with the vault's credential, through the gate.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/stack"
	"toolgate/shared/upstream"
	"toolgate/shared/web"
)

const (
	requestTimeout = 290 * time.Second // Of the function's 300.
	listingTimeout = 15 * time.Second
	keepAlive      = 10 * time.Second
	maxBatch       = 20 // Revision 2025-03-26 allows batches.
)

type service struct {
	stack.Stack
	verifier *auth.Verifier
	gate     *gate.Gate
	opener   *upstream.Opener

	definitions *lru.Cache[string, *definition] // By digest.
}

// A visit is one HTTP request.
type visit struct {
	*service
	ctx       context.Context // It outlasts a client that hangs up, so that a call in flight has an outcome.
	connected context.Context // It ends when the client hangs up.
	caller    *auth.Caller
	base      string // The gateway's URL.

	message  message
	trace    mcpclient.Trace // That of its headers.
	server   string          // The tool prefix in ?server=, if any.
	searches bool            // It has ?search=true.
	revision revision
	streams  bool // The reply is an event stream, and not one JSON value.

	conversation conversation.Ref      // Zero if the request has none.
	session      conversation.ClientID // "" if it names none.
	stream       *sharedStream         // Set if an older client takes elicitations on this reply.
}

// New returns the function's routes.
func New(s stack.Stack) http.Handler {
	definitions, _ := lru.New[string, *definition](keptDefinitions)
	svc := &service{
		Stack: s, verifier: auth.NewVerifier(s.Store, auth.OnlyMCP), gate: gate.New(s.Store, s.Wake),
		opener: upstream.NewOpener(s, listingTimeout), definitions: definitions,
	}
	mux := http.NewServeMux()
	for _, path := range []string{"/mcp", "/mcp/{$}"} { // Some clients add a slash.
		mux.HandleFunc("POST "+path, svc.serve)
		mux.HandleFunc("DELETE "+path, svc.serveDelete)
		mux.HandleFunc("GET "+path, svc.serveGet)
	}
	return web.Serve(s.Log, mux)
}

func (s *service) serve(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	defer cancel()
	v := &visit{service: s, ctx: ctx, connected: r.Context(), base: s.baseURL(r), trace: mcpclient.TraceIn(r.Header)}
	m, err := v.accept(w, r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	v.message = m
	if m.isNotification() && v.revision < modern {
		v.serveNotification(w, r)
		return
	}
	if m.isResponse() && v.revision < modern {
		v.serveResponse(w, r, m)
		return
	}
	if v.streams && v.revision < modern && v.modesOf(nil) != (mcpclient.Modes{}) {
		v.stream = &sharedStream{ResponseWriter: w}
		defer v.stream.end()
		w = v.stream
	}
	server := v.newServer(m)
	transport := &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: !v.streams, StreamKeepAlive: keepAlive,
		MaxRequestBodyBytes: 2 * web.MaxBodyBytes,
	}
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, transport).ServeHTTP(w, r)
}

func (s *service) baseURL(r *http.Request) string {
	return cmp.Or(s.URL, r.Header.Get(api.BaseURLHeader))
}

// accept authenticates a request and checks its outline, before the SDK sees it.
// The SDK keeps no session, since the next request may go to another instance. So accept sees to that too.
func (v *visit) accept(w http.ResponseWriter, r *http.Request) (message, error) {
	client, err := v.identify(v.ctx, r)
	if err != nil {
		return message{}, err
	}
	v.caller = client.caller
	if err := v.readQuery(r.URL.Query()); err != nil {
		return message{}, err
	}
	body, err := web.ReadJSON(w, r)
	if err != nil {
		return message{}, err
	}
	if n, _ := rawjson.Len(body); n > maxBatch {
		return message{}, api.Invalid("", "The batch is past the limit of %d messages.", maxBatch)
	}
	members, _ := rawjson.MembersInPlace(body)
	m := message{members}
	v.streams = wantsStream(r.Header)
	r.Body = io.NopCloser(bytes.NewReader(normalise(r.Header, m, body)))
	v.revision = revisionOf(r.Header)

	if m.isHandshake() {
		id := conversation.NewClientID(v.caller, v.Store.Now(), m.declaredElicitations())
		w.Header().Set(sessionHeader, string(id))
		return m, nil
	}
	v.session = client.session
	v.conversation, err = client.conversation(r.Header)
	return m, err
}

func (v *visit) readQuery(query url.Values) error {
	for name, values := range query {
		switch value := values[0]; {
		case len(values) > 1:
			return api.Invalid("", "A query parameter of /mcp is given twice.")
		case name == "server" && value != "":
			v.server = value
		case name == "search" && (value == "true" || value == "false"):
			v.searches = value == "true"
		case name == api.OrgParameter && value != "": // identify has checked it.
		default:
			return api.Invalid("", "The query parameters of /mcp are server, a tool prefix; "+
				"search, true or false; and org, an organisation's name or id.")
		}
	}
	return nil
}
