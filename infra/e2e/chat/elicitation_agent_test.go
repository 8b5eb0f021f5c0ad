package chat_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestAnAgentsChatDoesNotPauseForAServersQuestion(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.Discover(b.Integrate(b.travel))
	b.PatchServer("travel", object{"trust_state": "approved"})
	b.PatchTool("travel.book_seat", object{"privilege_class": "read"})
	agent := rig.Manage[api.Agent](b.Rig, http.MethodPost, "/agents",
		api.AgentSpec{Name: "Booker", Environment: "production"})
	grant := api.GrantSpec{AgentID: agent.ID, Tool: "travel.book_seat"}
	rig.Manage[api.Grant](b.Rig, http.MethodPost, "/permissions", grant)
	token := rig.Manage[api.CreatedToken](b.Rig, http.MethodPost, "/agents/"+agent.ID+"/tokens", api.TokenSpec{})

	reply := b.Chat(rig.Ask("Book it.", b.entry()), "Authorization", "Bearer "+token.Token).OK()

	rig.Equal(t, "calls for the app", reply.ToolCalls, nil)
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"book_seat error"})
	rig.Contains(t, "the result", b.Model.Last().Results()[0], "an agent, which has no person")
}
