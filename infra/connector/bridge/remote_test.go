package bridge

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/check"
)

func listen(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	check.Cleanup(t, server.Close)
	return server
}

// forbidden returns a server that nothing may reach.
func forbidden(t *testing.T) *httptest.Server {
	return listen(t, func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server got %s %s", r.Method, r.URL)
	})
}

func TestARequestCannotChooseWhereItGoes(t *testing.T) {
	t.Parallel()
	other := forbidden(t)
	seen := make(chan *http.Request, 10)
	server := listen(t, func(_ http.ResponseWriter, r *http.Request) { seen <- r })
	f := openSpec(t, Spec{Transport: StreamableHTTP, URL: server.URL + "/mcp?a=1", Headers: map[string]string{
		"authorization": "Bearer " + testToken, "X-Tenant": "ours", "Cookie": "login=ours",
	}}, 0)

	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, other.URL+"/admin?b=2", strings.NewReader(ping))
	for name := range strings.FieldsSeq(`Host Forwarded X-Forwarded-Host X_Forwarded_Host X-Forwarded-Prefix X-Host
		X-Original-URL X-Original-Uri X-Rewrite-URL X-HTTP-Method X-HTTP-Method-Override X-Method-Override X-Real-IP
		X-Envoy-Original-Path X-Middleware-Subrequest X-Script-Name X-Grafana-Url Destination Proxy-Authorization
		Connection Upgrade TE Transfer-Encoding Expect Idempotency-Key Content-Encoding X_Tenant :path
		Authorization X-Tenant Mcp-Method Mcp-Param-Url Accept Content-Type Last-Event-Id X-Api-Key Traceparent`) {
		req.Header[name] = []string{"theirs"}
	}
	req.Header.Set("Cookie", "login=theirs; affinity=b")
	resp, err := f.servers.ByName()["s"].RoundTrip(req)
	check.Must(t, err)
	defer resp.Body.Close()

	got := <-seen
	check.Equal(t, "the URL", "http://"+got.Host+got.RequestURI, server.URL+"/mcp?a=1")
	check.Equal(t, "the headers", slices.Sorted(maps.Keys(got.Header)), strings.Fields(`Accept Accept-Encoding
		Authorization Content-Length Content-Type Cookie Last-Event-Id Mcp-Method Mcp-Param-Url Traceparent User-Agent
		X-Api-Key X-Tenant`))
	check.Equal(t, "the configured ones",
		slices.Concat(got.Header["Authorization"], got.Header["X-Tenant"], got.Header["Cookie"]),
		[]string{"Bearer " + testToken, "ours", "login=ours; affinity=b"})
	for _, method := range []string{"PUT", "CONNECT", "TRACE", "post"} {
		check.Equal(t, method, f.do(t.Context(), method, nil, "").status, http.StatusMethodNotAllowed)
	}
	check.Equal(t, "further requests", len(seen), 0)
}

func TestARedirectIsNeitherFollowedNorShown(t *testing.T) {
	t.Parallel()
	target := forbidden(t).URL + "/elsewhere"
	server := listen(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, target, http.StatusFound) })
	for _, transport := range []Transport{StreamableHTTP, SSE, Auto} {
		f := openSpec(t, Spec{Transport: transport, URL: server.URL}, 0)
		o := f.post("", initialize)
		check.Equal(t, "the status", o.status, http.StatusFound)
		lacks(t, "the reply", fmt.Sprint(o), "elsewhere")
		has(t, "the log", f.logged(), target)
	}
}

func TestARequestIsSentOnceAndSaysHowFarItGot(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	server := listen(t, func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != ping {
			calls.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	// With this header, net/http sends a POST again if a connection that has been used before is closed.
	f := openSpec(t, Spec{Transport: Auto, URL: server.URL, Headers: map[string]string{"Idempotency-Key": "k"}}, 0)
	check.Equal(t, "the first request", f.post("s", ping).status, http.StatusOK)
	check.Equal(t, "a cut call", f.post("s", toolCall("t")).failure,
		"lost: it closed the connection before it had answered")
	check.Equal(t, "calls", calls.Load(), 1)

	// Its certificate is not trusted, so nothing is sent.
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	defer untrusted.Close()
	f = openSpec(t, Spec{Transport: Auto, URL: untrusted.URL}, 0)
	check.Equal(t, "without a connection", f.post("", ping).failure,
		"not sent: its TLS certificate is not valid for its host")
}

func TestAProxyGetsTheConfiguredURL(t *testing.T) {
	t.Parallel()
	proxy := listen(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		_, _ = fmt.Fprint(w, r.RequestURI, " ", user, " ", password)
	})
	behind := forbidden(t).URL
	withLogin := strings.Replace(behind, "//", "//ann:"+testToken+"@", 1)
	f := openSpec(t, Spec{Transport: StreamableHTTP, URL: withLogin + "/mcp"}, 0)
	transport := f.servers.byName["s"].(*remote).transport
	if transport.Proxy == nil {
		t.Fatal("the proxy variables are not read")
	}
	// The variables never apply to loopback.
	transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
	check.Equal(t, "what the proxy got", f.post("", ping).body, behind+"/mcp ann [redacted]")
}

func TestASpecThatCannotWorkSaysSo(t *testing.T) {
	t.Parallel()
	address := forbidden(t).URL
	for why, spec := range map[string]Spec{
		"not an http or https URL": {Transport: Auto, URL: "private.example/mcp"},
		"one of its headers":       {Transport: SSE, URL: address, Headers: map[string]string{"A": "private\n"}},
		"not know its transport":   {Transport: "ws", URL: address},
	} {
		failure := openSpec(t, spec, 0).post("", initialize).failure
		has(t, "the failure", failure, "not sent: ", why)
		lacks(t, "the failure", failure, "private")
	}
}
