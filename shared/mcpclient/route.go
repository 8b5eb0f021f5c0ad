package mcpclient

import (
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"toolgate/shared/egress"
	"toolgate/shared/tunnel"
)

// roundTrip sends a request once: through the endpoint's tunnel if its URL names one, and otherwise over the network.
func (s *Session) roundTrip(req *http.Request, endpoint Endpoint) (*http.Response, *Failure) {
	if egress.IsTunnel(req.URL) {
		return s.throughTunnel(req, endpoint)
	}
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), trace))
	resp, err := s.guard.Do(req, endpoint.Source, MaxResponseBytes)
	if err != nil {
		return nil, networkFailure(err, connected.Load())
	}
	return resp, nil
}

func (s *Session) throughTunnel(req *http.Request, endpoint Endpoint) (*http.Response, *Failure) {
	if err := s.guard.CheckServer(req.URL, endpoint.Source); err != nil {
		return nil, networkFailure(err, false)
	}
	resp, err := endpoint.Tunnel.Do(req, MaxResponseBytes)
	if err != nil {
		failure, worded := errors.AsType[*tunnel.Failure](err)
		return nil, networkFailure(err, !worded || !failure.NotSent)
	}
	return resp, nil
}
