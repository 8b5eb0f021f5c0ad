package egress

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	tunnelScheme = "tunnel"

	// TunnelNamePattern is a regular expression for a tunnel's name, which is the host of its servers' URLs.
	TunnelNamePattern = `[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?`

	// MaxTunnelServerBytes is the limit on the name that a connector gives a server.
	MaxTunnelServerBytes = 200
)

var tunnelName = regexp.MustCompile(`^` + TunnelNamePattern + `$`)

// ParseServer is Parse for the URL of an MCP server, which may also be tunnel://NAME/SERVER.
// A Guard never sends to such a URL: package tunnel does.
func ParseServer(raw string) (*url.URL, error) {
	scheme, _, _ := strings.Cut(strings.TrimSpace(raw), ":")
	if !strings.EqualFold(scheme, tunnelScheme) {
		return Parse(raw)
	}
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, refuse("the URL of a server behind a tunnel is tunnel://NAME/SERVER, with nothing else")
	}
	name := strings.ToLower(u.Host)
	if !tunnelName.MatchString(name) {
		return nil, refuse("a tunnel's name has up to 63 letters, digits and hyphens")
	}
	server := strings.TrimPrefix(u.Path, "/")
	if strings.HasSuffix(cmp.Or(u.RawPath, u.Path), "/") { // A slash that belongs to the name is escaped.
		server = strings.TrimSuffix(server, "/")
	}
	if err := CheckTunnelServer(server); err != nil {
		return nil, err
	}
	return TunnelURL(name, server), nil
}

// CheckTunnelServer returns a *Refusal for a name that a server behind a tunnel cannot have.
func CheckTunnelServer(server string) error {
	switch {
	case strings.Trim(server, ". ") == "":
		return refuse("a server behind a tunnel needs a name, as in tunnel://NAME/SERVER")
	case len(server) > MaxTunnelServerBytes:
		return refuse("a server's name is longer than the limit of %d bytes", MaxTunnelServerBytes)
	case !utf8.ValidString(server), strings.ContainsFunc(server, unicode.IsControl):
		return refuse("a server's name has a control character, or is not UTF-8")
	}
	return nil
}

// TunnelURL returns the URL, in normal form, of the server that a tunnel's connectors know by a name.
func TunnelURL(tunnel, server string) *url.URL {
	u := &url.URL{Scheme: tunnelScheme, Host: tunnel, Path: "/" + server}
	if escaped := "/" + url.PathEscape(server); escaped != u.EscapedPath() {
		u.RawPath = escaped
	}
	return u
}

// IsTunnel reports whether a URL from ParseServer is that of a server behind a tunnel.
func IsTunnel(u *url.URL) bool { return u.Scheme == tunnelScheme }

// TunnelNames is the inverse of TunnelURL.
func TunnelNames(u *url.URL) (tunnel, server string) { return u.Host, strings.TrimPrefix(u.Path, "/") }

// CheckServer is Check for a URL from ParseServer. What lies behind a tunnel is private,
// so a request can reach it only at a URL that an administrator has written down.
func (g *Guard) CheckServer(u *url.URL, source Source) error {
	switch {
	case !IsTunnel(u):
		return g.Check(u, source)
	case source != Administrator:
		return refuse("it is behind a tunnel, and an administrator has not registered it")
	}
	return nil
}
