package manage_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/auth"
)

func TestASecurityTeamsDayInABrowser(t *testing.T) {
	t.Parallel()
	for name, prefix := range map[string]string{"at the root": "", "under a stage": "/prod"} {
		t.Run(name, func(t *testing.T) {
			b, r := newBrowser(t), rig.New(t)
			gateway := r.URL
			if prefix != "" {
				gateway = staged(r, prefix)
			}
			server := r.NewServer("desk", rig.ServerOptions{}, append(rig.Helpdesk(), deleteTicket)...)
			b.do("opening", chromedp.Navigate(gateway+"/"))
			b.fill("key", r.Admin.Key+"\r")
			b.sees("Nothing is waiting")
			discoverAndApprove(b, r, server)
			seeItChange(b, r, server)
			approveAnAction(b, r)
			chatInBrowser(b, r, server, gateway)
			chatWithAReviewer(b, r, server)
			b.click("Sign out")
			b.sees("You have signed out.")
		})
	}
}

func TestARunThatEndsLeavesAnOpenFormAlone(t *testing.T) {
	t.Parallel()
	b, d := newBrowser(t), newPortalDesk(t)
	release := holdEveryRequest(t, d.server)
	rig.Must(d.Admin.Discover(t.Context(), d.integration, api.RunRequest{}))(t)
	b.do("opening", chromedp.Navigate(d.URL+"/integrations/"+d.integration))
	b.fill("key", d.Admin.Key+"\r")
	b.sees("Running")
	b.click("Edit")
	b.fill("reason", "Half a thou")
	release()
	d.Jobs.Wait()
	// The page looks at the run again and again, one look at a time. The first that ends now may have begun before
	// the run ended. The second sees that it has, and a third follows only if the page has stayed.
	b.read(`performance.clearResourceTimings(), ""`)
	b.until(`performance.getEntriesByType("resource").filter(e => e.initiatorType == "fetch").length >= 3`)
	rig.Equal(t, "what was typed", b.read(`document.querySelector("dialog[open] [name=reason]")?.value ?? ""`), "Half a thou")
	b.click("Cancel")
	b.until(`!document.querySelector("[data-running]")`)
}

// holdEveryRequest keeps a server from answering until it is released.
func holdEveryRequest(t *testing.T, server *rig.Server) (release func()) {
	held, release := context.WithCancel(t.Context())
	server.Intercept(func(http.ResponseWriter, rig.Request) bool {
		<-held.Done()
		return false
	})
	return release
}

func discoverAndApprove(b *browser, r *rig.Rig, server *rig.Server) {
	b.click("Add integration")
	b.sees("Choose what to discover")
	b.click("MCP\n")
	b.fill("name", "desk", "config.url", server.URL+"\r")
	b.sees("It has not run yet")

	release := holdEveryRequest(b.t, server)
	b.click("Run discovery")
	b.sees("Reading the source")
	release()
	b.sees("Succeeded", "Tools added")

	b.click("Review")
	b.sees("Waiting for review", `Classed as destructive because the name has the verb "delete"`)
	approveServer(b, r)
}

func approveServer(b *browser, r *rig.Rig) {
	b.click("Approve")
	b.fill("reason", "Read.\r")
	b.sees("Your review has been recorded.")
	rig.Equal(b.t, "trust", r.Registered("desk").TrustState, api.TrustApproved)
}

func seeItChange(b *browser, r *rig.Rig, server *rig.Server) {
	server.Add(rig.Tool{Name: "search_tickets", Description: "Search <b>archived\u200b tickets."})
	b.click("Integrations")
	b.click("Run discovery")
	b.sees("Tools changed")
	b.click("Review")
	b.sees("Its tools have changed since it was reviewed.")
	rig.Equal(b.t, "trust", r.Registered("desk").TrustState, api.TrustUnknown)
	rig.Equal(b.t, "the diff", b.read(`["ins", "mark"].map(tag => document.querySelector(".diff " + tag).textContent).join("|")`), `<b>archived\u200b |\u200b`)
	approveServer(b, r)
}

func approveAnAction(b *browser, r *rig.Rig) {
	action := propose(r, api.AgentSpec{Name: "cleaner"}, api.ActionRequest{Tool: "desk.delete_ticket", Parameters: []byte(`{"id":"T-9"}`)})
	b.click("Approvals")
	b.click("desk.delete_ticket")
	b.sees(`"id": "T-9"`, "POL-008")
	b.click("Approve")
	b.fill("reason", "Fine.\r")
	b.sees("The call is approved.")
	rig.Equal(b.t, "state", rig.Manage[api.Approval](r, http.MethodGet, "/approvals/"+*action.ApprovalID, nil).State, "approved")
}

func chatInBrowser(b *browser, r *rig.Rig, server *rig.Server, gateway string) {
	const token, arguments = "marker-token-52", `{"id":"<xss>T-1"}`
	notes := r.NewServer("notes", rig.ServerOptions{Tokens: []string{token}}, rig.Tool{Name: "get_note", Description: "Get a note.", Run: func(string) string { return markup }})
	r.Model.Plays(rig.Use("notes__get_note", `{}`), rig.Use("desk__close_ticket", arguments), rig.Say{Text: "It's <xss>closed."})
	b.click("Playground")
	b.until(`document.querySelector("[data-ready]")`)
	b.click("Another server")
	b.fill("name", "notes", "url", notes.URL, "token", token, "message", "Close it.\r")
	b.sees("notes.get_note", "Needs your approval: desk.close_ticket", arguments)
	b.do("typing on", chromedp.KeyEvent(" \r")) // Keys that were meant for the next message.
	rig.Lacks(b.t, "the transcript", b.read(`document.getElementById("transcript").innerText`), "You said yes.")
	rig.Equal(b.t, "calls before the yes", server.Calls(), nil)
	b.click("Approve")
	b.sees("It's <xss>closed.")
	rig.Equal(b.t, "calls", server.Calls(), []string{"close_ticket " + arguments})
	rig.Equal(b.t, "injected elements", b.read(`String(document.querySelectorAll("xss").length)`), "0")

	b.click("Copy as curl")
	curl := b.read(`document.getElementById("curl").textContent`)
	rig.Contains(b.t, "the command", curl, gateway+"/v1/chat/completions", "$TOOLGATE_API_KEY", `"'"$MCP_TOKEN"'"`, "Close it.")
	kept := b.read(`JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])`)
	rig.Lacks(b.t, "what is shown or kept", strings.Join([]string{curl, kept, r.Logs()}, "\n"), token, "sk_live_")
	b.click("Close")
}

func chatWithAReviewer(b *browser, r *rig.Rig, server *rig.Server) {
	rig.Manage[api.Policy](r, http.MethodPut, "/policies/review", api.PolicySpec{Cedar: `@reviewer forbid (principal, action, resource);`})
	r.Model.Plays(rig.Use("desk__delete_ticket", `{"id":"T-2"}`), rig.Say{Text: "It is gone."})
	b.click("New chat")
	b.fill("message", "Delete the next.\r")
	b.click("Continue") // Too early, so it asks again.
	b.until(`document.querySelectorAll("#transcript a[href^=approvals]").length == 2`)
	rig.Equal(b.t, "calls before the review", len(server.Calls()), 1)

	_, operator, err := auth.AddAdminKey(b.t.Context(), r.Stack.Store, "acme")
	rig.Equal(b.t, "minting an unrelated key", err, nil)
	signIn(r, operator.Secret).open(b.read(`document.querySelector("#transcript a[href^=approvals]").getAttribute("href")`)).submit("Approve").is(http.StatusOK)
	b.click("Continue")
	b.sees("It is gone.")
	rig.Equal(b.t, "later calls", server.Calls()[1:], []string{`delete_ticket {"id":"T-2"}`})
}
