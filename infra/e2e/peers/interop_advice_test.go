package peers_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestAWrongURLOfServerEverythingIsToldWhatToChange(t *testing.T) {
	t.Parallel()
	address := startNode(t, "node_modules/@modelcontextprotocol/server-everything/dist/index.js", "sse")
	r, _ := behindGateway(t, address, nil)
	for path, advice := range map[string]string{"/sse": "HTTP+SSE", "/": "check that the URL"} {
		request := rig.Ask("Try it.", rig.Object{"name": "everything", "url": "http://" + address + path})
		refusal := r.Chat(request).Fails(http.StatusFailedDependency, "mcp_server_unreachable")
		rig.Contains(t, path, refusal.Message, advice)
	}
}
