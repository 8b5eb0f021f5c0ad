package doctor

import (
	"context"
	"fmt"
	"strings"

	"toolgate/shared/api"
)

// tunnels fails for a registered server that no connector serves. A tunnel that nothing depends on may be offline.
func (e *examination) tunnels(ctx context.Context) (string, error) {
	tunnels, err := api.ReadAll(ctx, e.client, api.ListTunnels, api.Page{})
	if err != nil {
		return "", fault{fmt.Errorf("listing the tunnels: %w", err), seeLog("admin")}
	}
	online := 0
	var cutOff []string
	for _, t := range tunnels {
		for _, server := range t.Dependants() {
			if server.Online {
				online++
			} else {
				cutOff = append(cutOff, fmt.Sprintf("%s (its tunnel is %s)", server.URL, t.Status()))
			}
		}
	}
	switch {
	case len(cutOff) > 0:
		return "", fault{fmt.Errorf("no connector serves %s", strings.Join(cutOff, ", ")),
			"Start `toolgate tunnel` with a file that has the server, or delete the server's integration. " +
				"For a revoked tunnel, `toolgate tunnels create NAME` gives a new token."}
	case online == 0:
		return "No registered server is behind a tunnel.", nil
	}
	return fmt.Sprintf("Each registered server behind a tunnel has a connector: %d in all.", online), nil
}
