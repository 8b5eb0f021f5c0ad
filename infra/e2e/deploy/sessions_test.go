package deploy_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/conversation"
	"toolgate/shared/ids"
	"toolgate/shared/table"
	"toolgate/shared/table/dynamo"
)

func theSweepEndsIdleSessions(t *testing.T, s site) {
	d := s.deploy(t)
	server := mcp.NewServer(&mcp.Implementation{Name: "helpdesk", Version: "1"},
		&mcp.ServerOptions{SupportedProtocolVersions: []string{"2025-11-25"}})
	server.AddTool(&mcp.Tool{Name: "get_ticket", InputSchema: rig.Object{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Priya owns it."}}}, nil
		})
	d.desk.standIn.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	openAfterSweep := func() int {
		d.lambda.sweep("Discovery")
		return len(slices.Collect(server.Sessions()))
	}

	d.Model.Plays(rig.Use("helpdesk__get_ticket", ticket))
	reply := d.Chat(rig.Ask("Hello.", d.desk.entry(fromVault))).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket ok"})
	rig.Equal(t, "sessions that have just been used", openAfterSweep(), 1)

	d.ageTheSession()
	rig.Equal(t, "sessions that have been idle", openAfterSweep(), 0)
	d.logs()
}

// ageTheSession makes the only session idle and its reminder due, since the functions' clocks cannot be moved.
func (d deployment) ageTheSession() {
	d.T.Helper()
	ctx, store := d.T.Context(), table.New(dynamo.New(d.emulator.Config, d.emulator.Stack), time.Now)
	reminders := rig.Must(store.Query(ctx, table.Query{Table: table.State, Partition: table.Partition("sessiondue", d.Org), Limit: 10}))(d.T)
	if len(reminders) != 1 {
		d.T.Fatalf("there are %d reminders", len(reminders))
	}
	reminder := reminders[0]
	row := rig.Decode[struct{ Partition, Sort string }](d.T, string(reminder.Value))
	key := table.Key{Table: table.State, Partition: row.Partition, Sort: row.Sort}
	session := rig.Must(table.Load[rig.Object](ctx, store, key))(d.T).Value

	longAgo := time.Now().Add(-2 * conversation.IdleTimeout)
	due := reminder
	due.Sort = ids.Ordered("due", longAgo)
	err := store.Write(ctx, table.Put(key, session.With(rig.Object{"last_used": longAgo})), table.Delete(reminder.Key), table.Op{Item: due})
	rig.Equal(d.T, "ageing the session", err, nil)
}
