package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestAServersPageShowsItsContentAndWhatChanged(t *testing.T) {
	r := start(t)
	wiki := newWiki(r, rig.ServerOptions{})
	r.Discover(wiki.id)
	seen := signIn(r, r.Admin.Key).open("servers/"+r.Registered("wiki").ID).
		says(wikiInstructions, "@prompts/summarise", summarise.Description, "required", pageTemplate.URI)

	wiki.SetInstructions("Pages are in <b>HTML</b>.")
	r.Discover(wiki.id)
	again := seen.submit("Approve these definitions", "reason", "Read.").is(http.StatusConflict).
		says("Nothing was approved", "Pages are in <b>HTML</b>.")
	again.submit("Approve these definitions", "on_change", "tool").is(http.StatusOK)

	wiki.AddPrompts(rig.ServerPrompt{Name: "summarise", Description: "Shorten a page.", Arguments: summarise.Arguments})
	r.Discover(wiki.id)
	signIn(r, r.Admin.Key).open("servers/"+r.Registered("wiki").ID).
		says("What changed", "Summarise", "Shorten", "Held for review", "is not served")
	rig.Equal(t, "trust", r.Registered("wiki").TrustState, api.TrustApproved)
}
