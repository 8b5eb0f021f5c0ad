package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"toolgate/infra/connector"
	"toolgate/infra/connector/bridge"
	"toolgate/infra/connector/config"
	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/tunnel"
)

type tunnelCommand struct {
	Config string `required:"" placeholder:"FILE" help:"The JSON file in which an MCP client keeps its servers."`
	Check  bool   `help:"Only show what the file says, without the values that may be secret."`
	ProcessLimit
}

// ProcessLimit is a flag of each command that runs a connector.
type ProcessLimit struct {
	MaxProcesses int `default:"${maxProcesses}" help:"How many processes a stdio server may have, one a session."`
}

// Validate is called by the parser of the flags.
func (l ProcessLimit) Validate() error {
	if l.MaxProcesses < 1 {
		return console.Errorf(console.Invalid, "--max-processes must be at least 1")
	}
	return nil
}

func (c *tunnelCommand) Run(ctx context.Context, out *console.Console) error {
	file, err := readConfig(c.Config, out)
	if err != nil {
		return err
	}
	if address, err := (gateway.Logins{}).Address(""); err == nil { // A bad one is reported below.
		file.LeaveOut(address)
	}
	// Nobody watches a connector start, so it does not go on without some of its servers.
	if err := reportFaults(file, out); err != nil {
		return err
	}
	if c.Check {
		return printServers(file, out)
	}
	address, token, err := tunnelCredentials()
	if err != nil {
		return err
	}
	if len(file.Specs()) == 0 {
		return console.Errorf(console.Invalid, "%s has no server but the gateway itself", console.Named(c.Config))
	}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, nil)
	if out.JSON {
		handler = slog.NewJSONHandler(os.Stderr, nil)
	}
	log := slog.New(handler)
	servers := bridge.Open(file.Specs(), bridge.Options{MaxProcesses: c.MaxProcesses, Log: log})
	defer servers.Close()
	err = connector.Run(ctx, connector.Config{URL: address, Token: token, Servers: servers.ByName(), Log: log})
	if err != nil {
		return fmt.Errorf("the gateway refuses this connector: %w", err)
	}
	return nil
}

// tunnelCredentials never takes the address from a saved login, since the token may be another gateway's.
func tunnelCredentials() (address, token string, err error) {
	token = strings.TrimSpace(os.Getenv(config.TokenVariable))
	if token == "" || os.Getenv(gateway.EnvURL) == "" {
		return "", "", console.Errorf(console.Invalid,
			"set %s, and %s to the token that `toolgate tunnels create NAME` prints",
			gateway.EnvURL, config.TokenVariable)
	}
	if _, isToken := tunnel.RefOf(token); !isToken {
		return "", "", console.Errorf(console.Invalid,
			"%s is not a tunnel's token: `toolgate tunnels create NAME` prints one", config.TokenVariable)
	}
	address, err = gateway.Logins{}.Address("")
	return address, token, err
}

// readConfig reads an MCP client's file, and says which parts of it are not used.
func readConfig(path string, out *console.Console) (config.File, error) {
	file, err := config.Read(path)
	if err != nil {
		return file, console.Errorf(console.Invalid, "%w", err)
	}
	for _, note := range file.Notes {
		out.Note("%s", note)
	}
	for _, server := range file.Servers {
		for _, note := range server.Notes {
			out.Note("%s", note)
		}
		if len(server.Ignored) > 0 {
			out.Note("Ignored in the server %q: %.300s", server.Name, console.Join(server.Ignored))
		}
	}
	return file, nil
}

// reportFaults prints every fault but the last, which it returns. So one run shows all that must be mended.
func reportFaults(file config.File, out *console.Console) (last error) {
	for _, fault := range file.Faults() {
		if last != nil {
			out.Report(last)
		}
		last = console.Errorf(console.Invalid, "%w", fault)
	}
	return last
}

// A checkedServer is what --check shows. An argument, a value, or a URL's path or query may be a secret.
type checkedServer struct {
	Name      string           `json:"name"`
	Off       bool             `json:"off,omitzero"`
	Transport bridge.Transport `json:"transport,omitzero"`
	Command   string           `json:"command,omitzero"`
	Arguments int              `json:"arguments,omitzero"`
	Dir       string           `json:"cwd,omitzero"`
	Env       []string         `json:"env,omitempty"`
	Origin    string           `json:"origin,omitzero"`
	Headers   []string         `json:"headers,omitempty"`
}

func printServers(file config.File, out *console.Console) error {
	var servers []checkedServer
	for _, server := range file.Servers {
		checked := checkedServer{
			Name: server.Name, Off: server.Off, Transport: server.Transport,
			Command: server.Command, Arguments: len(server.Args), Dir: server.Dir,
			Env: slices.Sorted(maps.Keys(server.Env)), Headers: slices.Sorted(maps.Keys(server.Headers)),
		}
		if u, err := url.Parse(server.URL); err == nil && u.Host != "" {
			checked.Origin = u.Scheme + "://" + u.Host
		}
		servers = append(servers, checked)
	}
	return console.List(out, servers, "", "NAME TRANSPORT TARGET GIVEN", func(s checkedServer) []string {
		switch {
		case s.Off:
			return []string{s.Name, "off", "", ""}
		case s.Transport != bridge.Stdio:
			return []string{s.Name, string(s.Transport), s.Origin, console.Join(s.Headers)}
		}
		target := fmt.Sprintf("%s (arguments: %d) in %s", s.Command, s.Arguments, s.Dir)
		return []string{s.Name, string(s.Transport), target, console.Join(s.Env)}
	})
}
