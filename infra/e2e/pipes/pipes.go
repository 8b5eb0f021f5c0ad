// Package pipes serves HTTP in memory, for tests that run on the clock of testing/synctest. A pipe has no buffer, so
// a client that stops reading stops the server's very next write.
package pipes

import (
	"context"
	"net"
	"net/http"
	"sync"
	"testing"

	"toolgate/infra/check"
)

// A Server is an http.Server that is reached only through Dial.
type Server struct {
	conns  chan net.Conn
	closed chan struct{}
}

// Serve starts a Server, which stops when the test ends.
func Serve(t testing.TB, h http.Handler) *Server {
	s := &Server{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: h}
	accepting := listener{s, sync.OnceFunc(func() { close(s.closed) })}
	go func() { _ = server.Serve(accepting) }()
	check.Cleanup(t, func() { _ = server.Close() })
	return s
}

// Dial connects to the server, whatever the address.
func (s *Server) Dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case s.conns <- server:
		return client, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

// Send opens a connection and sends text on it, which need not be a whole request. It reads nothing.
func (s *Server) Send(t testing.TB, text string) net.Conn {
	t.Helper()
	conn, err := s.Dial(t.Context(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	check.Cleanup(t, func() { _ = conn.Close() })
	if _, err := conn.Write([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return conn
}

type listener struct {
	*Server
	stop func()
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l listener) Close() error {
	l.stop()
	return nil
}

func (listener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe", Net: "pipe"} }
