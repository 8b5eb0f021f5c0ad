package bridge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"toolgate/shared/egress"
	"toolgate/shared/redact"
	"toolgate/shared/tunnel"
)

const (
	connectTimeout = 10 * time.Second

	// idleConnectionTime is less than the 5 seconds after which Node and uvicorn close a connection.
	// A request that met that closing would be lost, since none is sent again.
	idleConnectionTime = 4 * time.Second
)

// A remote is a server with a URL. As a server, it is one of the streamable HTTP transport.
type remote struct {
	url       *url.URL
	header    http.Header // The configured ones.
	transport *http.Transport
	log       *serverLog

	mask        mask
	refusalMask mask // It hides the server's address too.
}

func newRemote(spec Spec, log *slog.Logger) (*remote, error) {
	u, err := url.Parse(spec.URL)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, tunnel.NotSent("its URL in the connector's configuration is not an http or https URL")
	}
	for name, value := range spec.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, tunnel.NotSent("one of its headers in the connector's configuration is not valid")
		}
	}
	header := configuredHeader(spec, u)
	secrets := slices.Concat(remoteSecrets(u, header), spec.Hidden)
	u.User = nil
	r := &remote{
		url: u, header: header,
		mask:        mask{redact.NewMask(secrets...)},
		refusalMask: mask{redact.NewMask(slices.Concat(secrets, addressOf(u))...)},
		transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout:    connectTimeout,
			ForceAttemptHTTP2:      true,
			IdleConnTimeout:        idleConnectionTime,
			MaxIdleConnsPerHost:    64,
			MaxResponseHeaderBytes: 64 << 10,
		},
	}
	r.log = newServerLog(log, r.mask)
	return r, nil
}

func (r *remote) close() { r.transport.CloseIdleConnections() }

func (r *remote) serve(ctx context.Context, req request) (*http.Response, error) {
	if req.header.Get(tunnel.ListenHeader) != "" {
		return r.forwardListening(ctx, req)
	}
	return r.forward(ctx, req)
}

// forward sends a request to the configured URL, and returns its reply, masked.
func (r *remote) forward(ctx context.Context, req request) (*http.Response, error) {
	resp, err := r.send(ctx, r.url, req)
	if err != nil {
		return nil, err
	}
	reply := &http.Response{StatusCode: resp.StatusCode, Header: incomingHeader(resp, r.mask), Body: resp.Body}
	switch {
	case reply.Header.Get(tunnel.SessionHeader) != resp.Header.Get(tunnel.SessionHeader):
		_ = resp.Body.Close()
		return nil, tunnel.Lost("its session id repeats a credential, which its connector does not pass on")
	case r.mask.isEmpty():
	case isEventStream(resp):
		reply.Body = r.mask.stream(resp.Body)
	default:
		body, err := readBody(resp)
		if err != nil {
			return nil, err
		}
		reply.Body = io.NopCloser(bytes.NewReader(r.mask.data(body)))
	}
	return reply, nil
}

// send sends a request once, and follows no redirect. A reply that is no success becomes a *refusal.
// Any other is returned as it came, and the caller must mask it.
func (r *remote) send(ctx context.Context, to *url.URL, req request) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	out := &http.Request{
		Method: req.method, URL: to, Host: r.header.Get("Host"), Header: outgoingHeader(r.header, req.header),
	}
	if req.method == http.MethodPost { // It has no GetBody, and so net/http cannot send it again.
		out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(req.body)), int64(len(req.body))
	}
	resp, err := r.transport.RoundTrip(out.WithContext(httptrace.WithClientTrace(ctx, trace)))
	switch {
	case err != nil && ctx.Err() != nil && connected.Load():
		return nil, ctx.Err()
	case err != nil && ctx.Err() != nil:
		return nil, errOutOfTime
	case err != nil:
		r.log.failure("a request to a server has failed", err)
		return nil, &tunnel.Failure{Text: describe(err), NotSent: !connected.Load()}
	case resp.StatusCode/100 != 2:
		return nil, r.refusalOf(resp)
	}
	return resp, nil
}

// describe says in fixed words why a request failed.
func describe(err error) string {
	if failed, isNetwork := errors.AsType[*net.OpError](err); isNetwork && failed.Op == "proxyconnect" {
		return "its connector cannot reach the proxy that its environment names"
	}
	return egress.Describe(err)
}

func (r *remote) refusalOf(resp *http.Response) *refusal {
	refused := &refusal{status: resp.StatusCode, header: incomingHeader(resp, r.refusalMask)}
	body, _ := readBody(resp) // The status is worth having without it.
	if resp.StatusCode/100 != 3 {
		refused.body = r.refusalMask.data(body)
	} else if target, err := resp.Location(); err == nil { // The body of a redirect names its target too.
		r.log.address("a server answered with a redirect, which is never followed", target)
	}
	return refused
}

// readBody returns all of a body or nothing, since half of a credential would escape the mask. It closes the body.
func readBody(resp *http.Response) ([]byte, error) {
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxMessageBytes+1))
	switch {
	case err != nil:
		return nil, tunnel.Lost("%s", describe(err))
	case len(body) > maxMessageBytes:
		return nil, errTooLarge
	}
	return body, nil
}
