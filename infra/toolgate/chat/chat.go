// Package chat is the command that talks to a model through the gateway.
package chat

import (
	"context"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
)

// Command asks one question, or holds a conversation.
type Command struct {
	Question  []string          `arg:"" optional:"" help:"What to ask. Without it, standard input is the question, or at a terminal a conversation begins."`
	Model     string            `short:"m" env:"TOOLGATE_MODEL" placeholder:"NAME" help:"The model. By default the only one."`
	Server    []string          `short:"s" sep:"none" placeholder:"SERVER" help:"An MCP server: a registered name, a URL, or NAME=URL. Repeatable."`
	Secret    map[string]string `mapsep:"none" placeholder:"SERVER=NAME" help:"The vault secret for the server with that name. Repeatable."`
	AskAlways bool              `help:"Ask before every call, and not only before privileged ones."`
	System    string            `placeholder:"TEXT" help:"Instructions for the model."`
	User      string            `placeholder:"ID" help:"The end user, for policies and evidence."`
	Wait      time.Duration     `default:"15m" help:"How long to wait for a reviewer."`
}

// Run prefers an app's key, since a key cannot review its own calls.
func (c *Command) Run(ctx context.Context, out *console.Console) (err error) {
	talk := conversation{Console: out, wait: c.Wait, request: gateway.ChatRequest{Model: c.Model, User: c.User}}
	if talk.request.Servers, err = c.servers(); err != nil {
		return err
	}
	if talk.client, err = gateway.Connect(gateway.EnvAPIKey, gateway.EnvAdminKey); err != nil {
		return err
	}
	if c.Model == "" {
		if talk.request.Model, err = onlyModel(ctx, talk.client); err != nil {
			return err
		}
	}
	if c.System != "" {
		talk.add(gateway.Message{Role: "system", Content: c.System})
	}
	question := strings.Join(c.Question, " ")
	talk.request.IncludeResults = out.JSON
	switch {
	case len(c.Question) > 0:
	case console.Attended():
		talk.request.IncludeResults = true // Later turns see earlier results only so.
		return converse(ctx, &talk)
	default:
		if question, err = console.ReadText("-", 4<<20); err != nil {
			return err
		}
	}
	return talk.turn(ctx, question)
}

// converse outlives a turn that fails, and keeps what ran in it.
func converse(ctx context.Context, talk *conversation) error {
	talk.Note("Talking to %s. Ctrl-D ends the conversation.", talk.request.Model)
	for {
		question, err := talk.ReadLine(ctx, "> ")
		if err == nil && question != "" {
			if err = talk.turn(ctx, question); err != nil && ctx.Err() == nil {
				talk.Report(err)
				continue
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (c *Command) servers() (servers []gateway.Server, err error) {
	for _, given := range c.Server {
		server := gateway.Server{Name: given}
		if name, address, named := strings.Cut(given, "="); named && !strings.Contains(name, "://") && strings.Contains(address, "://") {
			server = gateway.Server{Name: name, URL: address}
		} else if u, err := url.Parse(given); err == nil && u.Host != "" {
			server = gateway.Server{Name: u.Hostname(), URL: given}
		}
		if server.VaultSecret = c.Secret[server.Name]; c.AskAlways {
			server.RequireApproval = "always"
		}
		if console.Attended() {
			server.Elicitation = []string{"form", "url"}
		}
		servers = append(servers, server)
	}
	for name := range c.Secret {
		if !slices.ContainsFunc(servers, func(s gateway.Server) bool { return s.Name == name }) {
			return nil, console.Errorf(console.Invalid, "--secret is for %q, and no --server has that name: a bare URL's name is its host", name)
		}
	}
	return servers, nil
}

func onlyModel(ctx context.Context, client api.Client) (string, error) {
	switch names, err := client.Models(ctx); {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", noModel(ctx)
	case len(names) > 1:
		return "", console.Errorf(console.Invalid, "choose a --model: %s", console.Join(names))
	default:
		return names[0], nil
	}
}

// noModel says what to do where no model is listed. Only an administrator can see whether there are wildcard routes.
func noModel(ctx context.Context) error {
	var routes []api.ModelRoute
	admin, err := gateway.Connect(gateway.EnvAdminKey)
	if err == nil {
		routes, err = admin.ModelRoutes(ctx)
	}
	var wildcards []string
	for _, route := range routes {
		if strings.HasSuffix(route.Name, "*") {
			wildcards = append(wildcards, route.Name)
		}
	}
	switch {
	case len(wildcards) > 0:
		return console.Errorf(console.Invalid, "give --model NAME, or set TOOLGATE_MODEL: a wildcard route (%s) does not say which model to ask", console.Join(wildcards))
	case err == nil && len(routes) == 0:
		return console.Errorf(console.Invalid, "there is no model route: add one with `toolgate models add`")
	}
	return console.Errorf(console.Invalid, "no model is listed for this key: give a --model that a wildcard route covers, or add a route with `toolgate models add`")
}
