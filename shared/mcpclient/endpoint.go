// Package mcpclient speaks MCP's streamable HTTP transport, in every revision,
// to list a server's tools and call them. Definitions, arguments and results
// keep their bytes. The endpoint's credentials are masked in whatever the
// server sends, before anything else can see it.
//
// The official go-sdk has a client, and the gateway does not use it, for three reasons:
//
//   - It decodes definitions and results into Go values, which rounds large numbers and drops
//     members that it does not know. A pinned definition and a relayed result must keep their bytes.
//   - It does not say whether a failed call may have arrived. The gate needs that in order to
//     send a call at most once, and to record its outcome as unknown. See Fault.
//   - Its session is a live object with goroutines of its own. A Lambda instance is frozen between
//     requests, so a session here is a small State that can be stored, and resumed on another instance.
package mcpclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"toolgate/shared/egress"
	"toolgate/shared/inspect"
	"toolgate/shared/redact"
	"toolgate/shared/tunnel"
)

// An Endpoint is a server and the credentials to present to it.
type Endpoint struct {
	URL     *url.URL     // From egress.ParseServer.
	Tunnel  *tunnel.Line // It must be set if the URL is a tunnel's.
	Source  egress.Source
	Token   redact.Secret
	Headers map[string]redact.Secret // Each accepted by CheckHeader.

	Consented bool // The token is a connection's, so only its owner's consent can widen it.
}

var (
	reservedHeaders = []string{
		"host", "forwarded", "idempotency-key", "x-idempotency-key",
		"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "http2-settings",
		"accept", "accept-encoding", "content-encoding", "content-length", "content-type", "last-event-id",
	}
	reservedPrefixes = []string{"x-forwarded-", "mcp-", "proxy-"}
)

// CheckHeader says why a caller may not add this header, if it may not.
func CheckHeader(name string, value redact.Secret) error {
	// Some servers read an underscore in a header's name as a hyphen.
	lower := strings.ReplaceAll(strings.ToLower(name), "_", "-")
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return errors.New("a name is not a valid header name") // Not quoted: it may be a whole header line.
	case slices.Contains(reservedHeaders, lower), slices.ContainsFunc(reservedPrefixes, func(p string) bool { return strings.HasPrefix(lower, p) }):
		return fmt.Errorf("%.100s belongs to the transport", name)
	case !httpguts.ValidHeaderFieldValue(value.Reveal()):
		return fmt.Errorf("the value of %.100s has a line break or another control character", name)
	}
	return nil
}

// header returns the headers that every request starts from. Nothing of the
// gateway's own caller is among them.
func (e Endpoint) header() http.Header {
	h := http.Header{"User-Agent": {clientName}, "Accept": {"application/json, text/event-stream"}}
	for name, value := range e.Headers {
		h.Set(name, value.Reveal())
	}
	if !e.Token.IsZero() {
		h.Set("Authorization", "Bearer "+e.Token.Reveal())
	}
	return h
}

// mask covers the token, and the credentials in the URL and the headers. Their other values are left alone:
// results and definitions are full of an account's id or an environment's name.
func (e Endpoint) mask() *redact.Mask {
	secrets := slices.Concat(inspect.URLCredentials(e.URL), inspect.TokenCredentials(e.Token))
	for name, value := range e.Headers {
		secrets = append(secrets, inspect.HeaderCredentials(name, value.Reveal())...)
	}
	return redact.NewMask(secrets...)
}
