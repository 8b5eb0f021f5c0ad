package gate_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
)

// total sums usage over all days, since a test may run across midnight, by name.
func total(r *rig.Rig, group string) map[string]api.Usage {
	r.T.Helper()
	sums := map[string]api.Usage{}
	for _, day := range rig.All[api.Usage](r, "/usage", "group_by", group) {
		name := day.Principal + day.Model + day.Tool
		sum := sums[name]
		sum.Requests, sum.InputTokens, sum.OutputTokens = sum.Requests+day.Requests, sum.InputTokens+day.InputTokens, sum.OutputTokens+day.OutputTokens
		sum.ToolCalls, sum.FailedToolCalls = sum.ToolCalls+day.ToolCalls, sum.FailedToolCalls+day.FailedToolCalls
		sum.Decisions.Allow += day.Decisions.Allow
		sum.Decisions.Deny += day.Decisions.Deny
		sum.Decisions.RequireApproval += day.Decisions.RequireApproval
		sums[name] = sum
	}
	return sums
}

func TestUsageIsWhatTheRepliesSaid(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk, caller := addDesk(r), newCaller(r)
	r.Model.Plays(rig.Use("desk__get_ticket", `{"id":"T-1"}`))
	chat := api.Usage{Requests: 2}
	for range chat.Requests {
		used := rig.Decode[struct {
			Usage struct {
				In  int64 `json:"prompt_tokens"`
				Out int64 `json:"completion_tokens"`
			}
		}](t, r.Chat(rig.Ask("Who owns it?", desk.Entry())).OK().Body).Usage
		chat.InputTokens, chat.OutputTokens = chat.InputTokens+used.In, chat.OutputTokens+used.Out
	}
	rig.Equal(t, "the model reports tokens", chat.InputTokens > 0 && chat.OutputTokens > 0, true)
	long := strings.Repeat("é", 1000)
	post[api.Action](r, caller, "/actions/"+propose(r, caller, "desk.get_ticket", "").ID+"/outcome", rig.Object{"status": "error"})
	propose(r, caller, "desk.close_ticket", "")
	propose(r, caller, long, "")
	rig.Lacks(t, "what requests wrote", r.Storage.Written(), "usage#")

	app, all := chat, chat
	app.ToolCalls, app.Decisions.Allow = 2, 2
	all.ToolCalls, all.FailedToolCalls, all.Decisions = 3, 1, api.Decisions{Allow: 3, Deny: 1, RequireApproval: 1}
	for range 2 {
		seal(r)
		rig.Equal(t, "by day", total(r, api.ByDay), map[string]api.Usage{"": all})
		rig.Equal(t, "by model", total(r, api.ByModel), map[string]api.Usage{rig.ModelName: chat})
		rig.Equal(t, "by principal", total(r, api.ByPrincipal), map[string]api.Usage{
			r.App.ID: app, caller.ID: {ToolCalls: 1, FailedToolCalls: 1, Decisions: api.Decisions{Allow: 1, Deny: 1, RequireApproval: 1}},
		})
		rig.Equal(t, "by tool", total(r, api.ByTool), map[string]api.Usage{
			"desk.get_ticket":   {ToolCalls: 3, FailedToolCalls: 1, Decisions: api.Decisions{Allow: 3}},
			"desk.close_ticket": {Decisions: api.Decisions{RequireApproval: 1}},
			long:                {Decisions: api.Decisions{Deny: 1}},
		})
	}
}

func TestUsageByDayAndPeriod(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	midnight := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	for _, at := range []time.Time{midnight.Add(-time.Millisecond), midnight, midnight.Add(time.Hour), midnight.AddDate(0, 0, 1)} {
		record := evidence.New(evidence.Actor{Org: r.Org, Principal: r.App.ID}, at, evidence.RequestFinished, "chat", "")
		record.Usage = &evidence.Usage{Model: "m", InputTokens: 100, OutputTokens: 10, CachedTokens: 60, ReasoningTokens: 4, Failed: at.Equal(midnight)}
		writeRows(r, record.Op())
		sweep(r)
	}
	rig.Equal(t, "one day", rig.All[api.Usage](r, "/usage", "group_by", "model", "since", "2024-03-01", "until", "2024-03-01"), []api.Usage{
		{Day: "2024-03-01", Model: "m", Requests: 2, FailedRequests: 1, InputTokens: 200, OutputTokens: 20, CachedTokens: 120, ReasoningTokens: 8},
	})
	for period, want := range map[[2]string]string{
		{"", ""}: "02-29 03-01 03-02", {"2024-03-01T12:00:00Z", ""}: "03-01 03-02", {"", "2024-03-01T00:00:00Z"}: "02-29", {"", "9999-12-31"}: "02-29 03-01 03-02",
	} {
		var days []string
		for _, day := range rig.All[api.Usage](r, "/usage", "since", period[0], "until", period[1], "limit", "1") {
			days = append(days, strings.TrimPrefix(day.Day, "2024-"))
		}
		rig.Equal(t, fmt.Sprint("the days of ", period), strings.Join(days, " "), want)
	}
	for _, query := range []string{"group_by=user", "since=March", "cursor=eA"} {
		get(r, "/usage?"+query).Fails(http.StatusBadRequest, "invalid_request")
	}
}

func TestSumsThatTakeSeveralWritesAreRightAfterAFault(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const tools = 130
	useEach := func() {
		var ops []table.Op
		for i := range tools {
			record := decision(r.Org, r.Now())
			record.Call.Tool = fmt.Sprint("desk.tool_", i)
			ops = append(ops, record.Op())
		}
		writeRows(r, ops...)
	}
	useEach()
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && trip.Touches("usage") && len(trip.Ops) < table.MaxWriteItems {
			return errKilled
		}
		return do()
	})
	r.Do(http.MethodPost, "/api/v1/evidence/seal", r.Admin.Key, nil).Fails(http.StatusInternalServerError, "internal_error")
	r.Storage.Around(nil)
	useEach()
	seal(r)
	sums := total(r, api.ByTool)
	rig.Equal(t, "tools", len(sums), tools)
	for tool, sum := range sums {
		rig.Equal(t, tool, sum.Decisions.Allow, 2)
	}
	rig.Equal(t, "all", total(r, api.ByDay)[""].Decisions.Allow, 2*tools)
}
