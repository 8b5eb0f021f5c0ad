package chat_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestTheCapHoldsExactly(t *testing.T) {
	t.Parallel()
	const slots, requests = 4, 12
	r, desk := helpdesk(t)
	r.Set(api.SettingsPatch{MaxConcurrentRequests: new(slots)})
	_, foreign := r.NewOrg("globex")
	rig.Must(foreign.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: rig.ModelName, Provider: api.ProviderOpenAI, BaseURL: r.Model.URL}))(t)
	events, release := make(chan string, 2*requests), make(chan struct{})
	r.Model.Script(func(p rig.Prompt) rig.Say {
		if p.Messages[0].Text() == "Wait." {
			events <- "admitted"
			<-release
		}
		return rig.Say{Text: "Done."}
	})

	var all sync.WaitGroup
	for range requests {
		all.Go(func() {
			if reply := r.Chat(rig.Ask("Wait.", desk.Entry())); reply.Error != nil {
				events <- fmt.Sprint(reply.Status, " ", reply.Error.Code, " ", reply.Header.Get("Retry-After"))
			}
		})
	}
	count := map[string]int{}
	for range requests {
		count[<-events]++
	}
	rig.Equal(t, "requests", count, map[string]int{"admitted": slots, "429 concurrency_limit 1": requests - slots})
	rig.Equal(t, "a request without MCP", r.Chat(rig.Ask("Hello.")).Status, http.StatusOK)
	rig.Equal(t, "another organisation", r.Chat(rig.Ask("Hello.", desk.Entry()), "Authorization", "Bearer "+foreign.Key).Status, http.StatusOK)
	close(release)
	all.Wait()
	r.Chat(rig.Ask("Hello.", desk.Entry())).OK()
}

func TestEveryEndFreesItsSlot(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, desk := helpdesk(t)
		r.Set(api.SettingsPatch{MaxConcurrentRequests: new(1)})
		r.Model.Plays(rig.Use(closeTicket, ticket))
		ask := rig.Ask("Close it.", desk.Entry()).With(mode)
		call := r.Chat(ask).Paused(1)[0]
		r.Chat(rig.Ask("Go.", desk.Entry(rig.Object{"url": "https://nowhere.example.com"})).With(mode)).Fails(http.StatusFailedDependency, "mcp_server_unreachable")
		r.Chat(ask.Then(rig.Approve(call.ID, true))).OK()
		r.Chat(ask).Paused(1)
	})
}

func TestACallerThatHangsUpDoesNotCutACallShort(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, nil, nil)
	ctx, hangUp := context.WithCancel(t.Context())
	gone := make(chan struct{})
	c.desk.Add(rig.Tool{Name: "close_ticket", Run: func(string) string { hangUp(); <-gone; return "closed" }})
	req := rig.Must(http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/v1/chat/completions", bytes.NewReader(c.answer(true).JSON())))(t)
	req.Header.Set("Authorization", "Bearer "+c.App.Secret)
	if resp, err := c.Admin.HTTP.Do(req); err == nil {
		_ = resp.Body.Close()
		t.Error("the request was answered before its tool had finished")
	}
	close(gone)

	reply := c.Chat(c.answer(true))
	for reply.Error != nil && reply.Error.Code == "in_progress" {
		reply = c.Chat(c.answer(true))
	}
	rig.Equal(t, "outcomes", reply.OK().Outcomes(), []string{"close_ticket ok"})
	rig.Equal(t, "calls received", len(c.desk.Calls()), 1)
}
