package peers_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const toolFailed = `{"jsonrpc":"2.0","id":$ID,"result":{"isError":true,"content":[{"type":"text","text":"No."}]}}`

// Some servers pass on the status of the API behind them, once the tool has run.
func TestAToolsOwnFailureIsNotResentWhateverItsStatus(t *testing.T) {
	t.Parallel()
	o := newOAuthDesk(t, stateful, status(401))
	o.Model.Plays(rig.Use(closeTicket, ticket))
	o.desk.Add(rig.Tool{Name: "close_ticket"})
	for name, answer := range map[string]handler{
		"404 with an error": rpcError(404, -32002, "The ticket was closed, but its owner was not found"),
		"404 with a result": replies(404, toolFailed),
		"401 with a result": replies(401, toolFailed),
	} {
		o.desk.On(call, answer)
		before := len(o.desk.Calls())

		o.Chat(ask(o.desk, withClient, unasked))

		rig.Equal(t, name+": calls", len(o.desk.Calls())-before, 1)
	}
}

func TestASessionThatIsRefusedWithAnotherStatusIsReplaced(t *testing.T) {
	t.Parallel()
	r := &servers{Rig: rig.New(t)}
	r.Model.Plays(rig.Use(getTicket, ticket))
	for name, refuse := range map[string]handler{
		"410":                status(410),
		"401":                rpcError(401, -32001, "Session not found"),
		"404 in other words": rpcError(404, -32600, "Invalid Request"),
	} {
		desk := r.next(stateful)
		var forgotten atomic.Value
		desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
			session := req.HTTP.Header.Get("Mcp-Session-Id")
			if req.Method == call {
				forgotten.CompareAndSwap(nil, session)
			}
			if session == forgotten.Load() {
				refuse(w, req)
			}
			return session == forgotten.Load()
		})

		rig.Equal(t, name, r.Chat(ask(desk, asDesk)).Outcomes(), []string{"get_ticket ok"})
	}
}

func TestAMissingScopeIsReadWhereverItIsSaid(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	for name, answer := range map[string]handler{
		"beside the header": replies(403, `{"error":"unmapped_tool","requiredScopes":["desk:read","desk:write"]}`,
			"WWW-Authenticate", `Bearer error="insufficient_scope"`),
		"in the body": replies(403, `{"error":"insufficient_scope","required_scope":"desk:write"}`),
		"in the error's data": replies(403, `{"id":$ID,"error":{"code":-32001,"message":"Forbidden",`+
			`"data":{"error":"insufficient_scope","required_scopes":["desk:write"]}}}`),
		"in the error's words": rpcError(403, -32003, "Missing required scope: desk:write"),
		"in a detail":          replies(403, `{"detail":"Insufficient scopes, needs desk:write"}`),
		"in the plural":        challenges(403, `Bearer error="insufficient_scopes", scope="desk:write"`),
	} {
		desk.On(call, answer)
		rig.Equal(t, name, r.Chat(ask(desk)).Outcomes(), []string{"get_ticket error"})
		rig.Contains(t, name, r.Model.Last().Body, "insufficient_scope", "desk:write")
	}
}

func TestAServerOfOnlyResourcesMayRefuseTheListInAnyWay(t *testing.T) {
	t.Parallel()
	r := &servers{Rig: rig.New(t)}
	declaring := func(capabilities string, answer handler) string {
		s := r.next(rig.ServerOptions{})
		byMethod(s, map[string]handler{
			initialize: replies(200,
				`{"id":$ID,"result":{"protocolVersion":"2025-06-18","capabilities":`+capabilities+`}}`),
			list: answer,
		})
		return r.Integrate(s)
	}
	for name, answer := range map[string]handler{
		"-32603": rpcError(200, -32603, "Server does not support tools (required for tools/list)"),
		"400":    status(400),
	} {
		run := r.Run(declaring(`{"resources":{}}`, answer), api.RunRequest{})
		rig.Equal(t, name, run.Counters, api.Counters{ServersAdded: 1, ContentAdded: 1})
	}
	// One that declares nothing at all often has tools.
	silent := declaring(`{}`, rpcError(200, -32603, "The database is down"))
	rig.Contains(t, "nothing is declared", discoveryError(r.Rig, silent), "database")
}

func TestAModernServerThatFailsTheFirstProbeIsAskedAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Revision: modern}, rig.Helpdesk()...)
	var started atomic.Bool
	desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		switch {
		case !started.Swap(true):
			status(503)(w, req)
		case req.Method == initialize:
			replies(400, `{"id":$ID,"error":{"code":-32022,"message":"No.","data":{"supported":["`+modern+`"]}}}`)(w, req)
		default:
			return false
		}
		return true
	})
	r.Model.Plays(rig.Use(getTicket, ticket))

	rig.Equal(t, "outcomes", r.Chat(ask(desk)).Outcomes(), []string{"get_ticket ok"})
}
