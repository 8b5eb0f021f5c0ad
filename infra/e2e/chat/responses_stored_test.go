package chat_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
)

func as(secret string) []string { return []string{"Authorization", "Bearer " + secret} }

// gone checks that there is no way to a response.
func (w responsesWorld) gone(r *responsesReply, more object, query string, headers ...string) {
	w.T.Helper()
	w.stored(http.MethodGet, r.ID+query, headers...).Fails(http.StatusNotFound, "not_found")
	w.stored(http.MethodDelete, r.ID+query, headers...).Fails(http.StatusNotFound, "not_found")
	w.respond(askResponses().With(more, after(r, rig.User("And?"))), headers...).Fails(http.StatusNotFound, "previous_response_not_found")
	w.respond(askResponses().With(more, object{"input": []object{{"id": r.last().ID}}}), headers...).Fails(http.StatusNotFound, "item_not_found")
}

func TestAStoredResponseIsReadAndDeleted(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		w := newResponsesWorld(t, rig.Say{Text: "First."})
		first := w.respond(askResponses().With(mode)).is("message First.")
		w.Restart()
		second := w.respond(askResponses().With(mode, after(first, rig.User("And?")))).is(done)

		rig.Equal(t, "the stored response", strings.TrimSpace(w.stored(http.MethodGet, first.ID).Body), strings.TrimSpace(string(first.raw)))
		rig.Equal(t, "the deletion", w.stored(http.MethodDelete, first.ID).Body, `{"id":"`+first.ID+`","object":"response","deleted":true}`+"\n")
		w.gone(first, nil, "")

		w.respond(askResponses().With(after(second, rig.User("More.")))).is(done)
		rig.Equal(t, "the history", w.Model.Last().Transcript(), []string{"user: " + question, "assistant: First.", "user: And?", "assistant: Done.", "user: More."})
		w.Advance(30*24*time.Hour + time.Minute)
		w.gone(second, nil, "")
	})
}

func TestStoreFalseStoresNothing(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t, rig.Use(getTicket, ticket), rig.Say{Text: "An answer to forget."})

	got := w.respond(askResponses(mcpTool(w.desk, never)).With(object{"store": false})).is(listed, read, "message An answer to forget.")

	rig.Equal(t, "store", got.Store, false)
	rig.Lacks(t, "the tables", w.Storage.Written(), "response#", question, "to forget", owner)
	w.gone(got, nil, "")
}

func TestAResponseIsOnePrincipalsAndEndUsers(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	amy := object{"user": "amy"}
	got := w.respond(askResponses().With(amy)).is(done)
	_, stranger := w.NewOrg("other")
	route := api.ModelRouteSpec{Name: rig.ModelName, Provider: api.ProviderOpenAI, BaseURL: w.Model.URL}
	rig.Must(stranger.CreateModelRoute(t.Context(), route))(t)

	w.gone(got, nil, "")
	w.gone(got, object{"user": "bob"}, "?user=bob")
	for _, key := range []string{w.NewKey(api.KeySpec{Name: "second", Permissions: []api.Permission{api.ChatInvoke}}).Secret, w.Admin.Key, stranger.Key} {
		w.gone(got, amy, "?user=amy", as(key)...)
	}

	w.stored(http.MethodGet, got.ID+"?user=amy").is(done)
	w.respond(askResponses().With(object{"safety_identifier": "amy"}, after(got, rig.User("And?")))).is(done)
}

func TestARevokedKeyLearnsNothing(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	got := w.respond(askResponses()).is(done)
	rig.Must(w.Admin.RevokeKey(t.Context(), w.App.ID))(t)

	for _, id := range []string{got.ID, "resp_unknown"} {
		w.stored(http.MethodGet, id).Fails(http.StatusUnauthorized, "invalid_api_key")
		w.stored(http.MethodDelete, id).Fails(http.StatusUnauthorized, "invalid_api_key")
		w.respond(askResponses().With(object{"previous_response_id": id})).Fails(http.StatusUnauthorized, "invalid_api_key")
	}
	w.respond(askResponses().With(object{"background": true})).Fails(http.StatusUnauthorized, "invalid_api_key")
	rig.Equal(t, "prompts", len(w.Model.Prompts()), 1)
}

func TestContainmentReachesStoredResponses(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t, rig.Use(getTicket, ticket))
	w.Discover(w.Integrate(w.desk))
	got := w.respond(askResponses(mcpTool(w.desk, never))).is(listed, read, done)

	w.PatchTool("helpdesk.close_ticket", object{"blocked": true})
	w.stored(http.MethodGet, got.ID).is(listed, read, done)
	w.PatchTool("helpdesk.get_ticket", object{"blocked": true})
	w.stored(http.MethodGet, got.ID).Fails(http.StatusForbidden, "contained")
	w.stored(http.MethodDelete, got.ID).OK()

	w.Model.Plays()
	agent := rig.Manage[api.Agent](w.Rig, http.MethodPost, "/agents", api.AgentSpec{Name: "Desk agent", Environment: "production"})
	token := as(rig.Manage[api.CreatedToken](w.Rig, http.MethodPost, "/agents/"+agent.ID+"/tokens", api.TokenSpec{}).Token)
	own := w.respond(askResponses(), token...).is(done)
	w.stored(http.MethodGet, own.ID, token...).is(done)
	rig.Manage[api.Agent](w.Rig, http.MethodPatch, "/agents/"+agent.ID, object{"status": "suspended", "reason": "Suspected."})
	w.stored(http.MethodGet, own.ID, token...).Fails(http.StatusForbidden, "contained")
	w.respond(askResponses().With(after(own, rig.User("And?"))), token...).Fails(http.StatusForbidden, "contained")
}

// The result is harmless and its server is named no more, so only the stored record knows of the taint.
func TestTaintOutlivesItsSource(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	wiki := w.NewServer("wiki", rig.ServerOptions{}, rig.Tool{Name: "get_page", Description: "Get a page."})
	w.Discover(w.Integrate(wiki))
	w.PatchServer("wiki", object{"trust_state": api.TrustQuarantined})
	w.Model.Script(func(p rig.Prompt) rig.Say {
		if last := p.Messages[len(p.Messages)-1]; last.Role == "user" && last.Text() != "Chat." {
			return rig.Use(last.Text(), ticket)
		}
		return rig.Say{Text: "Done."}
	})
	reading := askResponses(mcpTool(wiki, never)).With(object{"input": "wiki__get_page"})
	closing := askResponses(mcpTool(w.desk, never))

	w.respond(closing.With(object{"input": closeTicket})).is(listed, didClose, done)
	first := w.respond(reading).is(listed, "mcp_call get_page ok", done)
	second := w.respond(askResponses().With(after(first, rig.User("Chat.")))).is(done)
	w.respond(closing.With(after(second, rig.User(closeTicket)))).is(listed, asksClose)
	w.respond(closing.With(object{"input": []object{rig.User("Chat."), {"id": second.last().ID}, rig.User(closeTicket)}})).is(listed, asksClose)
	rig.Equal(t, "calls", w.desk.Calls(), []string{closeCall})
}

func failResponseWrites(trip rig.Trip, do func() error) error {
	if trip.Kind == "write" && trip.Touches("conversation") {
		return errors.New("the table is down")
	}
	return do()
}

func TestAResponseThatCannotBeStoredIsStillGiven(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		w := newResponsesWorld(t, rig.Use(closeTicket, ticket))
		w.Storage.Around(failResponseWrites)

		got := w.respond(askResponses(mcpTool(w.desk, never)).With(mode)).is(listed, didClose, done)

		rig.Equal(t, "store", got.Store, false)
		rig.Equal(t, "the warning", got.Warnings[0].Code, "response_not_stored")
	})
}

func TestAReplayIsTheSameResponse(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		say := rig.Use(closeTicket, ticket)
		say.Text, say.Thinking = "I will close it now.", []rig.Thought{{Text: "It is finished."}}
		w := newResponsesWorld(t, say)
		request, key := askResponses(mcpTool(w.desk, never)).With(mode), []string{"Idempotency-Key", "close-4412"}

		first := w.respond(request, key...).is(listed, "reasoning It is finished.", "message I will close it now.", didClose, done)
		rig.Equal(t, "the replay", string(w.respond(request, key...).raw), string(first.raw))
		w.respond(askResponses().With(after(first, rig.User("Thanks.")))).is(done)
		w.respond(request.With(object{"store": false}), key...).Fails(http.StatusConflict, "idempotency_conflict")

		w.stored(http.MethodDelete, first.ID).OK()
		w.respond(request, key...).OK()
		w.gone(first, nil, "")
		rig.Equal(t, "calls", w.desk.Calls(), []string{closeCall})
	})
}

func TestALargeResponseIsStoredInChunks(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 450_000) // Text that compresses would fit in its row.
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := base64.StdEncoding.EncodeToString(noise)
	asked, said := `"é`+text[:100_000], `\`+text[100_000:]
	w := newResponsesWorld(t, rig.Say{Text: said})
	first := w.respond(askResponses().With(object{"input": asked})).is("message " + said)
	chunks := regexp.MustCompile(`(?m)^chunk#\S+`).FindAllString(w.Storage.Written(), -1)

	rig.Equal(t, "the stored response", w.stored(http.MethodGet, first.ID).Body, first.Body)
	second := w.respond(askResponses().With(after(first, rig.User("And?")))).is(done)
	rig.Equal(t, "the history", w.Model.Last().Transcript(), []string{"user: " + asked, "assistant: " + said, "user: And?"})

	references := make([]object, 40)
	for i := range references {
		references[i] = object{"id": first.last().ID}
	}
	w.respond(askResponses().With(object{"input": references})).Fails(http.StatusBadRequest, "context_length_exceeded")
	for i := range 501 {
		references = append(references, object{"id": fmt.Sprintf("msg_%s%c%c_0", strings.Repeat("a", 24), 'a'+i/26, 'a'+i%26)})
	}
	rig.Contains(t, "the refusal", w.respond(askResponses().With(object{"input": references})).Fails(http.StatusBadRequest, "invalid_request").Message, "limit of 500")

	w.stored(http.MethodDelete, first.ID).OK()
	w.gone(first, nil, "")
	w.stored(http.MethodDelete, second.ID).OK() // It was all that still needed the first.
	rig.Equal(t, "chunks of 450 KB, once compressed", len(chunks), 2)
	for _, partition := range chunks {
		rig.Equal(t, "chunks left", len(w.Rows(table.State, partition)), 0)
	}
}

func TestATokenIsInNoTableLogReplyOrPrompt(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		const marker = "marker-7f3a9c"
		w := newResponsesWorld(t, rig.Use(closeTicket, ticket))
		desk := w.NewServer("locked", rig.ServerOptions{Tokens: []string{"token-" + marker, "vault-" + marker}}, rig.Helpdesk()...)
		w.PutSecret("desk", "vault-"+marker, desk.URL)
		var seen strings.Builder
		note := func(r *responsesReply) *responsesReply { seen.WriteString(r.Body); return r }

		for _, credential := range []object{
			{"authorization": "token-" + marker, "headers": object{"X-Tenant": "header-" + marker}, "server_url": desk.URL + "?key=query-" + marker},
			{"headers": object{"Authorization": "Bearer token-" + marker}},
			{"vault_secret": "desk"},
		} {
			tool := mcpTool(desk, credential, object{"server_label": "helpdesk"})
			request := askResponses(tool).With(mode, object{"tool_choice": object{"type": "allowed_tools", "mode": "auto", "tools": []object{tool}}})
			first := note(w.respond(request, "Idempotency-Key", string(credential.JSON()[2:6]))).is(listed, asksClose)
			second := note(w.respond(request.With(after(first, approve(first.last().ID, true))))).is(didClose, done)
			rig.Contains(t, "the stored tools", note(w.stored(http.MethodGet, second.ID)).Body, `"server_url":"`+desk.URL+`"`, `"require_approval":"always"`)
			note(w.respond(askResponses(tool).With(mode, object{"tool_choice": tool}))).OK()
			for _, wrong := range []object{{"authorization": "wrong-" + marker}, {"authorization": "a\n" + marker}, {"token": marker}, {"headers": object{"Host": marker}}} {
				if got := note(w.respond(askResponses(tool.With(wrong)).With(mode))); got.Error == nil {
					t.Errorf("%v was accepted", wrong)
				}
			}
		}

		rig.Equal(t, "calls", len(desk.Calls()), 3)
		for _, prompt := range w.Model.Prompts() {
			seen.WriteString(prompt.Body)
		}
		rig.Lacks(t, "replies and prompts", seen.String(), marker)
		rig.Lacks(t, "the tables", w.Storage.Written(), marker)
		rig.Lacks(t, "the log", w.Logs(), marker)
	})
}
