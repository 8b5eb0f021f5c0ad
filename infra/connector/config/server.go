package config

import (
	"slices"

	"toolgate/infra/connector/bridge"
	"toolgate/shared/egress"
)

// transports are the clients' words for each transport, in plain form. Auto stands for any that has a URL.
var transports = map[string]bridge.Transport{
	"stdio": bridge.Stdio, "local": bridge.Stdio,
	"http": bridge.StreamableHTTP, "streamablehttp": bridge.StreamableHTTP, "streamable": bridge.StreamableHTTP,
	"sse": bridge.SSE, "remote": bridge.Auto,
}

func readServer(e entry, vars variables) (Server, error) {
	fields, err := e.members()
	if err != nil {
		return Server{}, err
	}
	// Nothing else is read of a server that is off: it may be off because it is broken.
	if off, err := e.isOff(); off || err != nil {
		return Server{Spec: bridge.Spec{Name: e.name}, Off: true}, err
	}
	if err := egress.CheckTunnelServer(e.name); err != nil {
		return Server{}, e.faultf("%w", err)
	}
	var server Server
	for _, field := range fields {
		if slices.Contains(readKeys, field.name) || isComment(field.name) {
			continue
		}
		if err := checkKey(field); err != nil {
			return Server{}, err
		}
		server.Ignored = append(server.Ignored, field.name)
	}

	target, err := e.target()
	if err != nil {
		return Server{}, err
	}
	transport, err := e.transport(target)
	if err != nil {
		return Server{}, err
	}
	otherKindsKeys := programKeys
	if transport == bridge.Stdio {
		otherKindsKeys = []string{"headers"}
		server.Spec, err = readProgram(e, vars)
	} else {
		server.Spec, err = readEndpoint(target, e.child("headers"), vars)
	}
	for _, key := range otherKindsKeys {
		if !e.child(key).empty() {
			server.Ignored = append(server.Ignored, key)
		}
	}
	server.Name, server.Transport = e.name, transport
	return server, err
}

func (e entry) isOff() (bool, error) {
	disabled, err := e.child("disabled").is(true)
	if err != nil {
		return false, err
	}
	notEnabled, err := e.child("enabled").is(false)
	return e.excluded || disabled || notEnabled, err
}

// target returns the one field that says where the server is: its command, or its URL.
func (e entry) target() (node, error) {
	var target node
	for _, key := range append([]string{"command"}, urlKeys...) {
		field := e.child(key)
		if field.empty() {
			continue
		}
		if !target.absent() {
			return node{}, field.faultf("it has both %q and %q: remove one", target.name, field.name)
		}
		target = field
	}
	if target.absent() {
		return node{}, e.faultf(`it needs a "command" or a "url"`)
	}
	return target, nil
}

// transport returns what the target implies, made exact by any field that names a transport.
func (e entry) transport(target node) (bridge.Transport, error) {
	transport := bridge.Auto
	switch target.name {
	case "command":
		transport = bridge.Stdio
	case "httpUrl":
		transport = bridge.StreamableHTTP
	}
	saidBy := target
	for _, key := range typeKeys {
		field := e.child(key)
		if field.empty() {
			continue
		}
		word, err := field.text()
		if err != nil {
			return "", err
		}
		named, known := transports[plain(word)]
		switch {
		case !known:
			return "", field.faultf(`%s must be "stdio", "http" or "sse"`, key)
		case transport == bridge.Auto && named != bridge.Stdio:
			transport, saidBy = named, field
		case named != transport:
			return "", field.faultf("its %q does not go with its %q", key, saidBy.name)
		}
	}
	if e.vsCode && transport == bridge.StreamableHTTP {
		return bridge.Auto, nil // VS Code falls back to HTTP+SSE, so its files call such servers "http" too.
	}
	return transport, nil
}
