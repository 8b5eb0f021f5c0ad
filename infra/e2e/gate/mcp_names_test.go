package gate_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
)

var validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (w *mcpWorld) callAt(path, name string) rig.MCPReply {
	w.T.Helper()
	return w.MCP(w.key.Secret, path, "tools/call", fmt.Sprintf(`{"name":%q}`, name))
}

// selfNaming returns tools whose description and result both say which they are.
func selfNaming(server string, names ...string) (tools []rig.Tool) {
	for _, name := range names {
		text := "Get " + name + " of " + server
		tools = append(tools, rig.Tool{Name: name, Description: text, Run: func(string) string { return text }})
	}
	return tools
}

func TestAListedNameLeadsToTheToolThatWasListed(t *testing.T) {
	long := "get_" + strings.Repeat("long_", 14)
	odd := []string{"get.a", "get_a", "get/a", "get__get_a", "desk.get_a", long + "1", long + "2", "get--0123456789ab"}
	w := newMCPWorld(t, rig.ServerOptions{}, selfNaming("desk", odd...)...)
	for i, prefix := range []string{"desk__get", "desk_", "help desk"} {
		server := w.NewServer(fmt.Sprint("other", i), rig.ServerOptions{}, selfNaming(prefix, "get_a")...)
		w.Discover(w.Integrate(server, rig.Object{"config": rig.Object{"url": server.URL, "tool_prefix": prefix}}))
	}
	// The server then gives a tool the very name under which another is listed.
	taken := regexp.MustCompile(`get_a--\w+`).FindString(names(w.list(w.key.Secret, "/mcp?server=desk")))
	w.desk.Add(selfNaming("desk", taken)[0])
	w.Discover(w.integration)
	w.Advance(6 * time.Minute)

	for path, count := range map[string]int{"/mcp": 12, "/mcp?server=desk": 9, "/mcp?server=help+desk": 1} {
		called := 0
		for _, tool := range w.list(w.key.Secret, path) {
			rig.Equal(t, tool.Name+" is valid", validName.MatchString(tool.Name), true)
			if strings.Contains(tool.Description, " of ") {
				rig.Equal(t, "the result of "+tool.Name, w.callAt(path, tool.Name).Text(), tool.Description)
				called++
			}
		}
		rig.Equal(t, "tools called at "+path, called, count)
	}
	for _, c := range []struct{ path, name, want string }{
		{"/mcp", "desk.get.a", "Get get.a of desk"},
		{"/mcp", "desk__get.get_a", "Get get_a of desk__get"},
		{"/mcp?server=desk", "get--0123456789ab", "Get get--0123456789ab of desk"},
		{"/mcp?server=desk", "get.a", "Get get.a of desk"},
		{"/mcp?server=desk", "desk.get/a", "Get get/a of desk"},
		{"/mcp?server=desk", "desk.get_a", "Get desk.get_a of desk"},
	} {
		rig.Equal(t, "the result of "+c.name, w.callAt(c.path, c.name).Text(), c.want)
	}
	rig.Contains(t, "another server's tag", w.callAt("/mcp?server=desk_", taken).Error, "UNKNOWN_TOOL")
	rig.Contains(t, "a tag on another name", w.callAt("/mcp?server=desk", "x"+taken).Error, "UNKNOWN_TOOL")
}

func TestAnOrdinaryNameCostsWhatItsKeyDoesAndIsRecordedAsTheKey(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	w.StopClock()
	trips := func(name string) int64 {
		var n atomic.Int64
		w.Storage.Around(func(_ rig.Trip, do func() error) error {
			n.Add(1)
			return do()
		})
		defer w.Storage.Around(nil)
		rig.Equal(t, "the verdict", w.call(name, `{"id":"1"}`).Verdict(), "allow ok")
		return n.Load()
	}
	trips("desk__get_ticket") // It caches the server's tools.

	rig.Equal(t, "round trips", trips("desk__get_ticket"), trips("desk.get_ticket"))
	rig.Lacks(t, "the tables", w.Storage.Written(), "desk__get_ticket")
}

func TestAPropertyThatModelsRefuseIsRenamedAndMappedBack(t *testing.T) {
	const odata = `{"type":"object","properties":{"$top":{"type":"integer"}},"required":["$top"]}`
	w := newMCPWorld(t, rig.ServerOptions{}, rig.Tool{Name: "a_list_rows", Description: "List rows.", Schema: odata})
	var shown struct{ Required []string }
	rig.Equal(t, "reading the schema", json.Unmarshal(w.list(w.key.Secret, "/mcp")[0].InputSchema, &shown), nil)
	alias := shown.Required[0]
	rig.Equal(t, alias+" is valid", validName.MatchString(alias), true)

	w.call("desk__a_list_rows", `{"`+alias+`": 9007199254740993}`)
	w.callFound(`{"name":"desk__a_list_rows","arguments":{"` + alias + `": 2}}`)
	w.call("desk.a_list_rows", `{"$top": 3}`)
	twice := w.call("desk__a_list_rows", `{"$top":1,"`+alias+`":2}`)

	rig.Equal(t, "calls", w.desk.Calls(),
		[]string{`a_list_rows {"$top": 9007199254740993}`, `a_list_rows {"$top": 2}`, `a_list_rows {"$top": 3}`})
	rig.Equal(t, "both names at once", twice.Verdict(), "deny INVALID_ARGUMENTS")
	rig.Lacks(t, "the tables", w.Storage.Written(), alias)
}

func TestAnApprovalIsForAPropertyUnderEitherName(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{},
		rig.Tool{Name: "delete_rows", Description: "Delete rows.", Schema: `{"type":"object","required":["$filter"]}`})
	var shown struct{ Required []string }
	found := w.search(w.key.Secret, searching, `{"query":"desk__delete_rows"}`)
	rig.Equal(t, "reading the schema", json.Unmarshal(found[0].InputSchema, &shown), nil)
	alias := shown.Required[0]
	rig.Equal(t, alias+" is valid", validName.MatchString(alias), true)

	asked := w.call("desk__delete_rows", `{"`+alias+`":"old"}`)
	w.review(asked.Meta.Action.ApprovalID, true)

	rig.Equal(t, "another value", w.call("desk__delete_rows", `{"`+alias+`":"all"}`).Verdict(), waiting)
	w.call("desk.delete_rows", `{"$filter":"old"}`)
	rig.Equal(t, "once more", w.call("desk__delete_rows", `{"`+alias+`":"old"}`).Verdict(), waiting)
	rig.Equal(t, "calls", w.desk.Calls(), []string{`delete_rows {"$filter":"old"}`})
}
