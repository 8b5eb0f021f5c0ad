package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"

	"toolgate/infra/local"
	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/redact"
	"toolgate/shared/registry"
)

type devCommand struct {
	Config    string   `placeholder:"FILE" help:"Run, register and discover the servers in this file of an MCP client."`
	Demo      bool     `help:"Add a fictional company, with its people, MCP servers and inventory, and a scripted model called demo."`
	Addr      string   `default:"127.0.0.1:8787" help:"Where to listen. Port 0 picks a free one."`
	Data      string   `placeholder:"DIR" help:"For the tables, the vault and the env file: .toolgate, or with --config, one outside the project."`
	AllowHost []string `placeholder:"HOST:PORT" help:"Let the gateway reach this private host, also over plain http. HOST may be *.SUFFIX or ADDRESS/BITS. Repeatable."`
	ModelURL  string   `name:"model-url" placeholder:"URL" help:"Route --model to this OpenAI-compatible server, such as http://127.0.0.1:11434/v1."`
	Model     string   `placeholder:"NAME" help:"The model to route. With --provider the default is every name."`
	Provider  string   `enum:",openai,openai_responses,anthropic" default:"" placeholder:"NAME" help:"Route to openai, openai_responses or anthropic, with the key in OPENAI_API_KEY or ANTHROPIC_API_KEY."`
	ProcessLimit
}

var providers = map[string]struct{ keyVariable, example string }{
	api.ProviderOpenAI:          {"OPENAI_API_KEY", "gpt-5-mini"},
	api.ProviderOpenAIResponses: {"OPENAI_API_KEY", "gpt-5-mini"},
	api.ProviderAnthropic:       {"ANTHROPIC_API_KEY", "claude-haiku-4-5"},
}

func (c *devCommand) Run(ctx context.Context, out *console.Console) error {
	model, err := c.model()
	if err == nil {
		err = c.checkAddresses(model)
	}
	if err != nil {
		return console.Errorf(console.Invalid, "%w", err)
	}
	file, err := c.readServers(out)
	if err != nil {
		return err
	}
	c.Data = cmp.Or(c.Data, plainData)
	if err := os.MkdirAll(c.Data, 0o700); err != nil {
		return console.Errorf(console.Invalid, "--data: %w", err)
	}
	var level slog.LevelVar
	level.Set(slog.LevelWarn) // The gateway sets itself up with many requests, which are not the user's.
	g, err := local.Start(ctx, local.Config{
		Addr: c.Addr, Data: c.Data, AllowHosts: c.AllowHost, Demo: c.Demo, Model: model, MCPKey: c.Config != "",
		Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: &level})),
	})
	if err != nil {
		return err
	}
	if c.Config == "" {
		level.Set(slog.LevelInfo)
		err = c.welcome(ctx, g)
	} else {
		err = c.serveFile(ctx, g, file, func() { level.Set(slog.LevelInfo) })
	}
	if err == nil {
		<-ctx.Done()
	}
	if errors.Is(err, context.Canceled) { // A signal is a clean stop, however early it comes.
		err = nil
	}
	return errors.Join(err, g.Close())
}

func (c *devCommand) welcome(ctx context.Context, g *local.Gateway) error {
	return welcome(ctx, os.Stdout, g, c.Demo, cmp.Or(c.Model, providers[c.Provider].example))
}

// checkAddresses finds a slip in a flag before anything is created.
func (c *devCommand) checkAddresses(model *local.Model) error {
	_, port, err := net.SplitHostPort(c.Addr)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return fmt.Errorf("--addr %q is not HOST:PORT, such as 127.0.0.1:8787", c.Addr)
	}
	if _, err := egress.New(egress.Config{Exempt: c.AllowHost}); err != nil {
		return fmt.Errorf("--allow-host: %w", err)
	}
	if model == nil {
		return nil
	}
	u, err := egress.Parse(model.BaseURL)
	if err == nil {
		_, err = egress.New(egress.Config{Exempt: []string{egress.HostPort(u)}})
	}
	if err != nil {
		return fmt.Errorf("--model-url: the model's URL cannot be used: %w", err)
	}
	return nil
}

func (c *devCommand) model() (*local.Model, error) {
	switch provider, named := providers[c.Provider]; {
	case named:
		key := os.Getenv(provider.keyVariable)
		if key == "" {
			return nil, fmt.Errorf("--provider %s needs its key in %s", c.Provider, provider.keyVariable)
		}
		return &local.Model{Provider: c.Provider, Name: cmp.Or(c.Model, "*"), BaseURL: cmp.Or(c.ModelURL, registry.DefaultBaseURL(c.Provider)), Key: redact.NewSecret(key)}, nil
	case c.ModelURL != "" && c.Model != "":
		return &local.Model{Provider: api.ProviderOpenAI, Name: c.Model, BaseURL: c.ModelURL}, nil
	case c.ModelURL != "":
		return nil, errors.New("--model-url needs --model, the name of a model at that server")
	case c.Model != "":
		return nil, errors.New("--model needs --model-url or --provider, to say where the model is")
	}
	return nil, nil
}
