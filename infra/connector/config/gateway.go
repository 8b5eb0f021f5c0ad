package config

import (
	"slices"
	"strings"

	"toolgate/infra/connector/bridge"
	"toolgate/shared/api"
)

// LeaveOut switches off any server that is the gateway's own /mcp, which would lead round in a circle.
// A file has one as soon as its client has been pointed at the gateway, directly or through a program
// such as mcp-remote. A fault of that entry goes with it.
func (f *File) LeaveOut(gatewayURL string) {
	own := normalEndpoint(gatewayURL + api.MCPPath)
	for i, server := range f.Servers {
		if slices.Contains(server.endpoints, own) {
			f.Servers[i] = Server{Spec: bridge.Spec{Name: server.Name}, Off: true}
		}
	}
}

// endpointsOf returns the URLs in an entry's URL, command and arguments, in normal form.
// It reads each of them alone, so that a fault elsewhere in the entry hides none.
func endpointsOf(e entry, machine machine) []string {
	fields, _ := e.child("args").elements()
	for _, key := range append([]string{"command"}, urlKeys...) {
		fields = append(fields, e.child(key))
	}
	vars := variables{machine: machine, note: func(error) {}}
	vars.own, _ = readEnv(e, vars)
	var endpoints []string
	for _, field := range fields {
		text, err := vars.text(field)
		if err != nil {
			text, _ = field.text() // The variable at fault may be in its query.
		}
		for word := range strings.FieldsFuncSeq(text, endsWord) {
			if strings.Contains(word, "://") {
				endpoints = append(endpoints, normalEndpoint(word))
			}
		}
	}
	return endpoints
}

// endsWord finds the URL in "--url=URL" and in a shell's script, and parts it from its query.
func endsWord(r rune) bool { return strings.ContainsRune(" \t\n\"'=?", r) }

// normalEndpoint allows for a gateway at 127.0.0.1, which also answers as localhost.
func normalEndpoint(address string) string {
	address = strings.TrimRight(strings.ToLower(address), "/")
	return strings.Replace(address, "://localhost:", "://127.0.0.1:", 1)
}
