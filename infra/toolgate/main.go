// Command toolgate runs the gateway locally, and sets up, uses and checks a deployed one.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"

	"github.com/alecthomas/kong"

	"toolgate/infra/connector/bridge"
	"toolgate/infra/toolgate/chat"
	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/doctor"
	"toolgate/infra/toolgate/login"
	"toolgate/infra/toolgate/manage"
)

type commands struct {
	console.Console
	Version kong.VersionFlag `help:"Print the version."`

	Dev    devCommand     `cmd:"" group:"Start" help:"Run every function in one process, on embedded storage."`
	Tunnel tunnelCommand  `cmd:"" group:"Start" help:"Serve the MCP servers of a client's file to a gateway, from behind a firewall."`
	Init   initCommand    `cmd:"" group:"Start" help:"Create an organisation in a deployed stack, and print its first admin key."`
	Login  login.Command  `cmd:"" group:"Start" help:"Sign in through the browser. Other commands then act as you."`
	Logout login.Logout   `cmd:"" group:"Start" help:"End that login."`
	Doctor doctor.Command `cmd:"" group:"Start" help:"Check that the gateway works, and say how to mend what does not."`
	Chat   chat.Command   `cmd:"" group:"Start" help:"Ask a model, with the tools of MCP servers."`

	manage.Commands `group:"Manage"`

	Export   exportCommand   `cmd:"" group:"Audit" help:"Seal the evidence, and save or print all of it."`
	Verify   verifyCommand   `cmd:"" group:"Audit" help:"Check an export of evidence, offline."`
	Classify classifyCommand `cmd:"" group:"Audit" help:"Print the privilege class, flow facts and findings of each tool in a file."`
}

// version is what Go stamped on the build: a tag, or a commit with its time.
func version() string {
	var stamped string
	if build, ok := debug.ReadBuildInfo(); ok {
		stamped = build.Main.Version
	}
	return fmt.Sprintf("toolgate %s %s %s/%s", cmp.Or(stamped, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// stopSignals include a closed terminal's, so that a connector ends its programs. Under nohup that one stays ignored.
func stopSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	var cli commands
	parser := kong.Must(&cli, kong.Name("toolgate"), kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Description("A serverless MCP gateway. "+
			"Commands find it through TOOLGATE_URL and TOOLGATE_ADMIN_KEY, or through `toolgate login`."),
		kong.Vars{"version": version(), "maxProcesses": strconv.Itoa(bridge.DefaultMaxProcesses)},
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(&cli.Console), kong.BindToProvider(manage.Open))
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		cli.JSON = slices.Contains(os.Args, "--json")
		err = console.Errorf(console.Invalid, "%w (see --help)", err)
	} else if err = command.Run(); err != nil && ctx.Err() != nil {
		err = console.Errorf(console.Interrupted, "interrupted: %w", err)
	}
	if err != nil {
		os.Exit(int(cli.Report(err)))
	}
}
