package bridge

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
)

// An autoServer has a URL of either transport. Each handshake tries streamable HTTP and then HTTP+SSE, as MCP advises,
// and its session stays with the one that worked. So nothing but an initialize is ever sent twice.
type autoServer struct {
	streamable *remote
	sse        sseServer
}

func (a autoServer) close() { a.sse.close() } // It has the same remote.

func (a autoServer) serve(ctx context.Context, r request) (*http.Response, error) {
	if isBridged(r.sessionID()) {
		return a.sse.serve(ctx, r)
	}
	resp, err := a.streamable.serve(ctx, r)
	if r.sessionID() != "" {
		return resp, err
	}
	m, _ := parseMessage(r.body)
	refused, isRefusal := errors.AsType[*refusal](err)
	switch opens := m.isInitialize() || m.method() == methodDiscover; {
	case opens && err == nil && announcesEndpoint(resp): // Some servers open their stream for any method.
		_ = resp.Body.Close()
		return a.sse.serve(ctx, r)
	case m.isInitialize() && isRefusal && mayBeOtherTransport(refused):
		if resp, err := a.sse.serve(ctx, r); !errors.Is(err, errNoEndpoint) {
			return resp, err
		}
	}
	return resp, err
}

// mayBeOtherTransport reports whether a refusal is how a server of one transport answers a client of the other.
func mayBeOtherTransport(refused *refusal) bool {
	statuses := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}
	return slices.Contains(statuses, refused.status)
}

var endpointField = regexp.MustCompile(`(?m)^event: ?` + endpointEvent + `\b`)

// announcesEndpoint reports whether a reply begins as a stream of HTTP+SSE does. It leaves the body whole.
func announcesEndpoint(resp *http.Response) bool {
	if !isEventStream(resp) {
		return false
	}
	body := bufio.NewReader(resp.Body)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
	_, _ = body.Peek(1) // Whoever reads on meets the same error.
	first, _ := body.Peek(body.Buffered())
	return endpointField.Match(first)
}
