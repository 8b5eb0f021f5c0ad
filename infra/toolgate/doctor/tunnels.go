package doctor

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/tunnel"
)

// tunnels fails for a registered server that no connector serves. A tunnel that nothing depends on may be offline.
func (e *examination) tunnels(ctx context.Context) (string, error) {
	if err := e.tunnelRoute(ctx); err != nil {
		return "", err
	}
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
		return "The route of connectors answers. No registered server is behind a tunnel.", nil
	}
	return fmt.Sprintf("Each registered server behind a tunnel has a connector: %d in all.", online), nil
}

// tunnelRoute presents a token that has the right form and belongs to no tunnel.
// The function must read from both of its tables to refuse that, and writes nothing.
func (e *examination) tunnelRoute(ctx context.Context) error {
	_, token := tunnel.New(ids.New("org"), "doctor", why, time.Now())
	header := http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	if _, _, err := e.fetch(ctx, http.MethodPost, tunnel.LeavePath, "{}", header, http.StatusUnauthorized); err != nil {
		return fault{fmt.Errorf("calling %s as an unknown connector: %w", tunnel.LeavePath, err),
			"Check that any proxy or CDN passes on the paths under /tunnel. " + seeLog("tunnel")}
	}
	return nil
}
