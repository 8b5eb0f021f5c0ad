package main

import (
	"fmt"

	"toolgate/infra/connector/config"
	"toolgate/infra/local"
	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

// printUnserved lists the servers of dev's file that are not started.
func printUnserved(p console.Page, file config.File) {
	for _, server := range file.Servers {
		switch {
		case server.Fault != nil:
			p.Line("")
			p.Line("%s: not started: %v", server.Name, server.Fault)
		case server.Off:
			p.Line("")
			p.Line("%s: off.", server.Name)
		}
	}
}

// printDiscovered says how a server of dev's file has started, and what is left to do for it.
func printDiscovered(p console.Page, gatewayURL string, d local.Discovered) {
	p.Line("")
	if d.Err != nil {
		p.Line("%s: failed: %v", d.Name, d.Err)
	} else {
		p.Line("%s: %s, %s.", d.Name, countTools(d.Server.ToolCount), standingOf(d))
	}
	for _, warning := range d.Warnings {
		p.Line("  Warning: %s", warning)
	}
	if d.Err == nil && d.Server.AwaitsReview() {
		p.Line("  Read and approve it at %s/servers/%s, or with:", gatewayURL, d.Server.ID)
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
