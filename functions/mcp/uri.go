package mcp

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// Two servers may have resources of the same URI. So without ?server=, a client knows a resource as
// toolgate://PREFIX/URI. The server's URI is not escaped, which lets a template take the same form.

const gatewayScheme = "toolgate://"

// A uriStart is what a client's URIs have before those of one server. It is "" where they are the server's own.
type uriStart string

// uriStartOf returns the start of the URIs of the server that has a tool prefix.
func (v *visit) uriStartOf(prefix string) uriStart {
	if v.server != "" {
		return ""
	}
	return uriStart(gatewayScheme + prefixAsHost(prefix) + "/")
}

// linkStartOf is uriStartOf for the links in a server's results. Those of a server without resources
// stay as they are, since they cannot be read here.
func (v *visit) linkStartOf(server *api.Server) uriStart {
	if server == nil || !server.HasResources {
		return ""
	}
	return v.uriStartOf(server.ToolPrefix)
}

// addToBlock returns a link to a resource, or an embedded one, with the client's URI. Other blocks keep their bytes.
func (start uriStart) addToBlock(raw rawjson.Value) rawjson.Value {
	if start == "" {
		return raw
	}
	block, _ := rawjson.MembersInPlace(raw)
	switch kind := block.Text("type"); {
	case kind == "resource_link":
		return start.addTo(raw)
	case kind == "resource" && block.Get("resource") != nil:
		block.Set("resource", start.addTo(block.Get("resource")))
		return block.JSON()
	}
	return raw
}

// addTo returns an object with the start before its uri, if it has one.
func (start uriStart) addTo(raw rawjson.Value) rawjson.Value {
	members, _ := rawjson.MembersInPlace(raw)
	uri := members.Text("uri")
	if start == "" || uri == "" {
		return raw
	}
	members.Set("uri", rawjson.String(string(start)+uri))
	return members.JSON()
}

// locate returns the tool prefix of the server that a client's URI belongs to, and that server's own URI.
func (v *visit) locate(uri string) (prefix, own string, ok bool) {
	if v.server != "" {
		return v.server, uri, uri != ""
	}
	rest, ours := strings.CutPrefix(uri, gatewayScheme)
	host, own, _ := strings.Cut(rest, "/")
	prefix = prefixOfHost(host)
	// Each prefix has one spelling.
	return prefix, own, ours && prefix != "" && own != "" && prefixAsHost(prefix) == host
}

// prefixAsHost writes a byte that is no lower-case letter, digit, dot, hyphen or underscore as ~ and two digits.
// Clients change the case of a host, and some refuse or undo a percent escape in one.
func prefixAsHost(prefix string) string {
	var host strings.Builder
	for _, c := range []byte(prefix) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("._-", c) >= 0 {
			host.WriteByte(c)
		} else {
			fmt.Fprintf(&host, "~%02x", c)
		}
	}
	return host.String()
}

var hostEscape = regexp.MustCompile(`~[0-9a-f]{2}`)

func prefixOfHost(host string) string {
	return hostEscape.ReplaceAllStringFunc(host, func(escape string) string {
		decoded, _ := hex.DecodeString(escape[1:])
		return string(decoded)
	})
}
