// Package network gives tests servers with public names, all on loopback.
package network

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/egress"
)

// A Network stands in for DNS and the internet. Its servers have public names
// and addresses, so the egress guard judges them as it would real ones, and its
// dialer only ever connects to their listeners on loopback.
type Network struct {
	t     testing.TB
	roots *x509.CertPool

	mu        sync.Mutex
	names     map[string][]netip.Addr
	listeners map[netip.AddrPort]string
	dialled   []string
}

// New returns a Network that knows only localhost. Its servers stop when the test ends.
func New(t testing.TB) *Network {
	n := &Network{t: t, roots: x509.NewCertPool(), listeners: map[netip.AddrPort]string{}}
	n.names = map[string][]netip.Addr{"localhost": {netip.MustParseAddr("127.0.0.1")}}
	sample := httptest.NewTLSServer(nil) // They all have one certificate, for *.example.com.
	defer sample.Close()
	n.roots.AddCert(sample.Certificate())
	return n
}

// Egress returns the guard's configuration for this network.
func (n *Network) Egress(exempt ...string) egress.Config {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, entry := range exempt { // A program that the test started on loopback.
		if host, port, _ := net.SplitHostPort(entry); host == "localhost" || host == "127.0.0.1" {
			n.listeners[netip.MustParseAddrPort("127.0.0.1:"+port)] = "127.0.0.1:" + port
		}
	}
	return egress.Config{Exempt: exempt, ExemptRequests: true, Resolve: n.resolve, Dial: n.dial, RootCAs: n.roots}
}

// Serve starts a server over HTTP/1.1, and returns its origin, https://NAME.example.com.
func (n *Network) Serve(name string, h http.Handler) string { return n.ServeWith(name, h, false) }

// ServeWith is Serve, with HTTP/2 if that is asked for.
func (n *Network) ServeWith(name string, h http.Handler, http2 bool) string {
	server := httptest.NewUnstartedServer(h)
	server.EnableHTTP2, server.Config.ErrorLog = http2, log.New(io.Discard, "", 0)
	server.StartTLS()
	check.Cleanup(n.t, func() { server.CloseClientConnections(); server.Close() })

	n.mu.Lock()
	defer n.mu.Unlock()
	host, addr := name+".example.com", netip.AddrFrom4([4]byte{93, 184, 215, byte(len(n.listeners) + 1)})
	n.names[host], n.listeners[netip.AddrPortFrom(addr, 443)] = []netip.Addr{addr}, server.Listener.Addr().String()
	return "https://" + host
}

// Point makes a host name resolve to the addresses, or to nothing.
func (n *Network) Point(host string, addrs ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names[host] = nil
	for _, addr := range addrs {
		n.names[host] = append(n.names[host], netip.MustParseAddr(addr))
	}
}

// Dialled returns every address that the guard has let through.
func (n *Network) Dialled() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialled)
}

func (n *Network) resolve(_ context.Context, _, host string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.names[host]) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return slices.Clone(n.names[host]), nil
}

func (n *Network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	n.dialled = append(n.dialled, address)
	listener, ours := n.listeners[to]
	n.mu.Unlock()
	if !ours {
		return nil, fmt.Errorf("dial %s: %w", address, syscall.ECONNREFUSED)
	}
	return new(net.Dialer).DialContext(ctx, network, listener)
}
