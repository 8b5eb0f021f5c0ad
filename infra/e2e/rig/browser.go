package rig

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"toolgate/infra/check"
)

const maxRedirects = 20

// A Browser keeps cookies, follows redirects and submits forms. It runs no script, and is not for concurrent use.
//
// It follows a redirect only to the gateway, to the rig's servers, and to a host that the test has opened in it.
// At any other, such as an MCP client's callback, it stops and gives the Page with the Location.
type Browser struct {
	// HTTP has the browser's cookies and network, and follows no redirect.
	HTTP *http.Client
	// StopAt also stops it before a redirect to any URL that contains this text.
	StopAt string
	// Pages are all the replies so far, redirects included.
	Pages []*Page

	rig    *Rig
	opened []string
}

// NewBrowser returns a Browser with no cookies.
func (r *Rig) NewBrowser() *Browser {
	transport := &http.Transport{DialContext: r.dial, TLSClientConfig: &tls.Config{RootCAs: r.Net.Egress().RootCAs}}
	check.Cleanup(r.T, transport.CloseIdleConnections)
	return &Browser{rig: r, HTTP: &http.Client{
		Transport: transport, Jar: Must(cookiejar.New(nil))(r.T),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// dial reaches loopback itself, and any other host through the rig's network.
func (r *Rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if isLoopback(host) {
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}
	config := r.Net.Egress()
	addresses, err := config.Resolve(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	return config.Dial(ctx, network, net.JoinHostPort(addresses[0].String(), port))
}

func isLoopback(host string) bool { return host == "127.0.0.1" || host == "localhost" }

// Open goes to a URL, or to a path at the gateway, as if it had been typed.
func (b *Browser) Open(address string) *Page {
	b.rig.T.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.rig.URL + address
	}
	target := Must(url.Parse(address))(b.rig.T)
	b.opened = append(b.opened, target.Host)
	return b.navigate(nil, target, nil)
}

// Cookie returns the value of a cookie that the gateway's root would get, or "".
func (b *Browser) Cookie(name string) string {
	for _, cookie := range b.HTTP.Jar.Cookies(Must(url.Parse(b.rig.URL))(b.rig.T)) {
		if cookie.Name == name {
			return cookie.Value
		}
	}
	return ""
}

// navigate goes from a page, if any, to a URL and on through its redirects. A form makes the first request a POST.
func (b *Browser) navigate(from, target *url.URL, form url.Values) *Page {
	b.rig.T.Helper()
	site := "none"
	for range maxRedirects {
		if from != nil && site != "cross-site" {
			site = relation(from, target)
		}
		page := b.fetch(from, target, form, site)
		if page.Location == nil || !b.follows(page.Location) {
			return page
		}
		if page.Status == http.StatusOK { // The page refreshes itself, which begins another navigation.
			from, site = page.URL, "none"
		}
		target, form = page.Location, nil
	}
	b.rig.T.Fatalf("the redirects do not end, at %s", target)
	return nil
}

func originOf(u *url.URL) string { return u.Scheme + "://" + u.Host }

func relation(from, to *url.URL) string {
	if originOf(from) == originOf(to) {
		return "same-origin"
	}
	return "cross-site"
}

func (b *Browser) follows(target *url.URL) bool {
	if b.StopAt != "" && strings.Contains(target.String(), b.StopAt) {
		return false
	}
	if isLoopback(target.Hostname()) {
		isStarted := slices.Contains(b.opened, target.Host) || slices.Contains(b.rig.Exempt, target.Host)
		return isStarted || originOf(target) == b.rig.URL
	}
	_, err := b.rig.Net.Egress().Resolve(b.rig.T.Context(), "ip", target.Hostname())
	return err == nil
}

func (b *Browser) fetch(from, target *url.URL, form url.Values, site string) *Page {
	t := b.rig.T
	t.Helper()
	request := Must(http.NewRequestWithContext(t.Context(), http.MethodGet, target.String(), nil))(t)
	if form != nil {
		body := strings.NewReader(form.Encode())
		request = Must(http.NewRequestWithContext(t.Context(), http.MethodPost, target.String(), body))(t)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Origin", originOf(from))
	}
	request.Header.Set("Accept", "text/html")
	request.Header.Set("Sec-Fetch-Mode", "navigate")
	request.Header.Set("Sec-Fetch-Site", site)
	response, err := b.HTTP.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page := newPage(b, response, string(Must(io.ReadAll(response.Body))(t)))
	b.Pages = append(b.Pages, page)
	return page
}
