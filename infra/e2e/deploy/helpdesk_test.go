package deploy_test

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/infra/local/demo"
	"toolgate/shared/api"
)

const (
	deskToken = "hd-4b8e1d07c95a3f26"
	ticket    = `{"id":"SUP-4412"}`
)

// A helpdesk is the demo's MCP server, which is made with the official SDK, on a port of its own.
type helpdesk struct {
	url, host       string
	requests, calls atomic.Int32
	forgetful       atomic.Bool // It lists tools that it no longer has.
	changed         atomic.Bool // It describes close_ticket differently.

	standIn atomic.Pointer[mcp.StreamableHTTPHandler] // If it is set, it serves those who have the token.
}

func newHelpdesk(t *testing.T) *helpdesk {
	desk, sdk := new(helpdesk), demo.Helpdesk(deskToken)
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		desk.requests.Add(1)
		if bytes.Contains(body, []byte(`"tools/call"`)) {
			if desk.calls.Add(1); desk.forgetful.Load() {
				r.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte("get_ticket"), []byte("old_ticket"), 1)))
				r.Header.Set("Mcp-Name", "old_ticket")
			}
		}
		if standIn := desk.standIn.Load(); standIn != nil && r.Header.Get("Authorization") == "Bearer "+deskToken {
			standIn.ServeHTTP(w, r)
			return
		}
		if !desk.changed.Load() {
			sdk.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		sdk.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(bytes.Replace(reply.Body.Bytes(), []byte(`"description":"Close`), []byte(`"description":"Now close`), 1))
	}))
	desk.url, desk.host = server.URL+"/mcp", server.Listener.Addr().String()
	return desk
}

// integration returns the helpdesk as the body of a new integration.
func (h *helpdesk) integration(secret string) rig.Object {
	return rig.Object{
		"kind": api.KindMCP, "name": "helpdesk", "config": rig.Object{"url": h.url},
		"credential_ref": api.CredentialRef{Provider: "aws_secrets_manager", Path: secret},
	}
}

// entry returns the helpdesk as an entry of mcp_servers.
func (h *helpdesk) entry(more rig.Object) rig.Object {
	return rig.Object{"name": "helpdesk", "url": h.url}.With(more)
}
