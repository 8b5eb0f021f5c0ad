package deploy_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
)

// Go never uses a proxy for a loopback address. So the gateway is called 0.0.0.0, which Linux takes for this machine.
func TestTheConnectorHonoursTheProxyVariables(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	toRig := httputil.NewSingleHostReverseProxy(rig.Must(url.Parse(r.URL))(t))
	gateway, certificate := serveTLS(t, rig.BodyFirst(toRig))
	var proxied atomic.Int32
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodConnect && strings.HasPrefix(req.Host, "0.0.0.0:") {
			proxied.Add(1)
			answerConnect(w, req, gateway.Listener.Addr().String())
		}
	}))
	sh := connectorShell(t, r)
	sh = sh.with("TOOLGATE_URL="+strings.Replace(gateway.URL, "127.0.0.1", "0.0.0.0", 1), "HTTPS_PROXY="+proxy.URL,
		"SSL_CERT_FILE="+sh.save("gateway.pem", certificate))

	sh.with("NO_PROXY=0.0.0.0").startConnector()
	rig.Equal(t, "the proxy was used under NO_PROXY", proxied.Load() > 0, false)
	sh.startConnector()
	rig.Equal(t, "the proxy was used", proxied.Load() > 0, true)
}

// serveTLS listens on loopback with a certificate for 0.0.0.0, which it also returns.
func serveTLS(t *testing.T, h http.Handler) (*httptest.Server, string) {
	public, private, err := ed25519.GenerateKey(nil)
	check.Must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4zero}, NotAfter: time.Now().Add(time.Hour)}
	der := rig.Must(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)
	server := httptest.NewUnstartedServer(h)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.StartTLS()
	check.Cleanup(t, func() { server.CloseClientConnections(); server.Close() })
	return server, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// answerConnect joins the client of a proxy to an address.
func answerConnect(w http.ResponseWriter, req *http.Request, address string) {
	far, err := new(net.Dialer).DialContext(req.Context(), "tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer func() { _ = far.Close() }()
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = near.Close() }()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(near, far) }()
	_, _ = io.Copy(far, near)
}
