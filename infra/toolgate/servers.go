package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"toolgate/infra/connector/config"
	"toolgate/infra/local"
	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

// readServers reads the file of --config, if there is one. A fault in one server stops only that one.
// Without --data, it also chooses a data directory that is out of the servers' way.
func (c *devCommand) readServers(out *console.Console) (config.File, error) {
	if c.Config == "" {
		return config.File{}, nil
	}
	file, err := readConfig(c.Config, out)
	if err != nil {
		return file, err
	}
	if c.Data == "" {
		c.Data, err = dataOf(file)
		if err != nil {
			return file, err
		}
		refuseReaders(&file, c.Data)
	}
	if len(file.Specs()) == 0 {
		return file, reportFaults(file, out)
	}
	return file, nil
}

// readyWait is how long the servers that are still starting may hold up "Ready." and the log of requests.
const readyWait = 5 * time.Second

// serveFile starts the file's servers, and prints the welcome and then how each of them has fared.
// It calls setUp once all have, or after readyWait. It reports the slower ones as they end.
func (c *devCommand) serveFile(ctx context.Context, g *local.Gateway, file config.File, setUp func()) error {
	file.LeaveOut(g.URL)
	results, err := g.Serve(ctx, file, c.MaxProcesses)
	if err != nil {
		return fmt.Errorf("starting the file's servers: %w", err)
	}
	if err := c.welcome(ctx, g); err != nil {
		return err
	}
	page := console.NewPage(os.Stdout)
	printUnserved(page, file)
	var starting []string
	for _, spec := range file.Specs() {
		starting = append(starting, spec.Name)
	}
	report := func(until <-chan time.Time) error {
		for len(starting) > 0 {
			select {
			case <-until:
				return nil
			case result := <-results:
				if ctx.Err() != nil {
					return ctx.Err()
				}
				printDiscovered(page, g, result)
				starting = slices.DeleteFunc(starting, func(name string) bool { return name == result.Name })
			}
		}
		return nil
	}
	if err := report(time.After(readyWait)); err != nil {
		return err
	}
	for _, name := range starting {
		page.Line("%s: still starting.", name)
	}
	setUp()
	page.Line("Ready.")
	return report(nil)
}

// printUnserved lists the servers of dev's file that are not started.
func printUnserved(p console.Page, file config.File) {
	for _, server := range file.Servers {
		switch {
		case server.Fault != nil:
			p.Line("%s: not started: %v", server.Name, server.Fault)
		case server.Off:
			p.Line("%s: off.", server.Name)
		}
	}
}

// printDiscovered says how a server of dev's file has started, and what is left to do for it.
func printDiscovered(p console.Page, g *local.Gateway, d local.Discovered) {
	if d.Err != nil {
		p.Line("%s: failed: %v", d.Name, d.Err)
		p.Line("  The connector's log is %s.", g.ServersLog)
	} else {
		p.Line("%s: %s, %s.", d.Name, countTools(d.Server.ToolCount), standingOf(d))
	}
	for _, warning := range d.Warnings {
		p.Line("  Warning: %s", warning)
	}
	if d.Err == nil && d.Server.AwaitsReview() {
		p.Line("  Read and approve it at %s/servers/%s, or with:", g.URL, d.Server.ID)
		p.Line("  toolgate servers approve %s --reason 'I have read its tools.'", console.Word(d.Server.ToolPrefix))
	}
}

func countTools(n int) string {
	if n == 1 {
		return "1 tool"
	}
	return fmt.Sprint(n, " tools")
}

func standingOf(d local.Discovered) string {
	switch server := d.Server; {
	case server.Blocked:
		return "blocked"
	case d.Replaced:
		return "no longer approved, since its command or URL has changed"
	case server.ChangeFinding != "":
		return "changed since its approval"
	case server.TrustState == api.TrustUnknown:
		return "not approved yet"
	default:
		return string(server.TrustState)
	}
}
