package peers_test

import (
	"fmt"
	"regexp"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const thought = `{"thought":"Next.","thoughtNumber":1,"totalThoughts":3,"nextThoughtNeeded":true}`

var thoughtCount = regexp.MustCompile(`thoughtHistoryLength\\?": ?([0-9]+)`)

// thoughtsSoFar returns how many thoughts a result says its session has had, or else the whole result.
func thoughtsSoFar(result string) string {
	if match := thoughtCount.FindStringSubmatch(result); match != nil {
		return match[1]
	}
	return result
}

// The sequential-thinking server counts the thoughts that its process has been sent.
func TestSequentialThinkingCountsAcrossInstances(t *testing.T) {
	t.Parallel()
	address := startNode(t, "bridge.js", "node_modules/@modelcontextprotocol/server-sequential-thinking/dist/index.js")
	r := rig.New(t)
	allow(r, address)
	instances := []string{r.URL}
	r.Restart()
	instances = append(instances, r.URL)
	server := &rig.Server{Name: "think", URL: "http://" + address + "/mcp"}
	r.Discover(r.Integrate(server))
	r.PatchServer("think", rig.Object{"trust_state": "approved"})

	// threeTimes makes each request on the instance that did not get the one before.
	threeTimes := func(request func() string) (counts []string) {
		for i := range 3 {
			r.URL = instances[i%2]
			counts = append(counts, thoughtsSoFar(request()))
		}
		return counts
	}

	r.Model.Script(func(p rig.Prompt) rig.Say {
		if last := p.Messages[len(p.Messages)-1]; last.Role == "tool" {
			return rig.Say{Text: last.Text()}
		}
		return rig.Use("think__sequentialthinking", thought)
	})
	chat := rig.Ask("Think.", server.Entry(rig.Object{"require_approval": "never"}))
	rig.Equal(t, "in chat", threeTimes(func() string {
		reply := r.Chat(chat).OK()
		chat = chat.Then(reply.Message(), rig.User("Go on."))
		return reply.Content
	}), []string{"1", "2", "3"})

	key := r.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret
	session := r.PostMCP(key, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":
		{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"editor","version":"1"}}}`,
	).Header.Get("Mcp-Session-Id")
	think := fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":
		{"name":"think.sequentialthinking","arguments":%s}}`, thought)
	rig.Equal(t, "at /mcp", threeTimes(func() string {
		return r.PostMCP(key, "/mcp", think, "Mcp-Session-Id", session).Body
	}), []string{"1", "2", "3"})
}
