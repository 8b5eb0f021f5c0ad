package bridge

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"toolgate/shared/mcpclient"
	"toolgate/shared/redact"
	"toolgate/shared/tunnel"
)

// configuredHeader returns the headers of a Spec, with any user and password of its URL.
func configuredHeader(spec Spec, u *url.URL) http.Header {
	req := http.Request{Header: http.Header{}}
	if u.User != nil {
		password, _ := u.User.Password()
		req.SetBasicAuth(u.User.Username(), password)
	}
	for name, value := range spec.Headers {
		req.Header.Set(name, value)
	}
	req.Header.Del("Accept-Encoding") // With it, net/http would leave a reply compressed, where no mask sees into it.
	return req.Header
}

var (
	// ofMCP matches the headers of the transport itself.
	ofMCP = regexp.MustCompile(`^(mcp-.*|accept|content-type|last-event-id)$`)

	// steers matches the headers by which proxies, frameworks and servers take another host, path, method or client
	// address than the request's own. They are too many to list, so it goes by the words that their names are made of.
	steers = regexp.MustCompile(
		`(^|-)(url|uri|host|hostname|authority|origin|endpoint|destination|upstream|backend|target|location|` +
			`path|prefix|scheme|proto|port|method|ip|addr|address)$|` +
			`(^|-)(forwarded|original|rewrite|override|redirect)(-|$)|^x-(envoy|middleware|invoke|script)-`)
)

// plainName returns a header's name as any server may read it. Some take an underscore or a dot for a hyphen.
func plainName(name string) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
}

// outgoingHeader returns the configured headers, and those of the gateway's that neither replace one nor steer.
func outgoingHeader(configured, gateways http.Header) http.Header {
	header := configured.Clone()
	var taken []string
	for name := range configured {
		taken = append(taken, plainName(name))
	}
	for name, values := range gateways {
		plain := plainName(name)
		isOrdinary := mcpclient.CheckHeader(name, redact.Secret{}) == nil && !steers.MatchString(plain)
		if (isOrdinary || ofMCP.MatchString(plain)) && !slices.Contains(taken, plain) {
			header[http.CanonicalHeaderKey(name)] = values
		}
	}
	header.Del(tunnel.ListenHeader)     // It is for the connector.
	if configured.Get("Cookie") != "" { // A balancer's cookie must still get through.
		req := http.Request{Header: header}
		for _, cookie := range (&http.Request{Header: gateways}).Cookies() {
			if _, err := req.Cookie(cookie.Name); err != nil {
				req.AddCookie(cookie)
			}
		}
	}
	return header
}

// incomingHeader returns those headers of a reply that the gateway reads, masked. Others may name private addresses.
func incomingHeader(resp *http.Response, secrets mask) http.Header {
	header := http.Header{}
	names := []string{"Content-Type", "Retry-After", "WWW-Authenticate", "X-Amzn-Remapped-WWW-Authenticate"}
	for _, name := range names {
		for _, value := range resp.Header.Values(name) {
			header.Add(name, secrets.Text(value))
		}
	}
	if id := resp.Header.Get(tunnel.SessionHeader); id != "" {
		header.Set(tunnel.SessionHeader, secrets.Text(id))
	}
	for _, cookie := range resp.Cookies() {
		cookie.Domain, cookie.Path = "", ""
		if text := cookie.String(); secrets.Text(text) == text {
			header.Add("Set-Cookie", text)
		}
	}
	return header
}
