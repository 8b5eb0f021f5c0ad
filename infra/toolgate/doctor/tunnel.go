package doctor

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"toolgate/shared/ids"
	"toolgate/shared/tunnel"
)

// tunnelRoute presents a token that has the right form and belongs to no tunnel.
// The function must read from both of its tables to refuse that, and writes nothing.
func (e *examination) tunnelRoute(ctx context.Context) (string, error) {
	_, token := tunnel.New(ids.New("org"), "doctor", why, time.Now())
	header := http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	if _, _, err := e.fetch(ctx, http.MethodPost, tunnel.LeavePath, "{}", header, http.StatusUnauthorized); err != nil {
		return "", fault{fmt.Errorf("calling %s as an unknown connector: %w", tunnel.LeavePath, err),
			"Check that any proxy or CDN passes on the paths under /tunnel. " + seeLog("tunnel")}
	}
	return "The route of connectors looked an unknown tunnel up, and refused it.", nil
}
