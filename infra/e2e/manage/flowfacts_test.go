package manage_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/registry"
)

var sendEmail = tool("send_email", "Send an email to any address.",
	rig.Object{"inputSchema": rig.Object{"type": "object", "properties": rig.Object{"to": rig.Object{"type": "string"}}}})

func toolKeysWith(r *rig.Rig, filters ...string) []string {
	r.T.Helper()
	return sorted(rig.All[api.Tool](r, "/tools", filters...), func(tool api.Tool) string { return tool.Key })
}

func lastReason(r *rig.Rig, kind string) string {
	r.T.Helper()
	records := r.Evidence(kind)
	return records[len(records)-1].Reason
}

func TestFlowFactsAreFoundAndCorrectedLikeAClass(t *testing.T) {
	r := start(t)
	s := newSource(r, "mail")
	s.discover(sendEmail, getNote)
	found := r.Tool("mail.send_email")
	rig.Equal(t, "those that send", toolKeysWith(r, "sends_outside", "true"), []string{"mail.send_email"})
	rig.Equal(t, "those that do not", toolKeysWith(r, "sends_outside", "false"), []string{"mail.get_note"})
	rig.Equal(t, "it has a reason", found.FlowReasons.SendsOutside != "", true)

	route := "PATCH /tools/" + found.ID
	asAdmin(r, route, `{"sends_outside":false}`).Fails(http.StatusBadRequest, "invalid_request")
	asAdmin(r, route, `{"sends_outside":false,"digest":"0","reason":"r"}`).Fails(http.StatusConflict, "stale_digest")
	writer := keyWith(r, api.InventoryRead, api.InventoryWrite).Secret
	rig.Equal(t, "without inventory:control", call(r, writer, route, `{"sends_outside":false,"reason":"r"}`).Status, http.StatusForbidden)

	r.PatchTool(found.Key, rig.Object{"sends_outside": false, "digest": found.Digest, "reason": "Staff only."})
	rig.Contains(t, "the evidence", lastReason(r, "tool."), "Staff only.")
	s.discover(sendEmail, getNote)
	corrected := r.Tool(found.Key)
	rig.Equal(t, "corrected", []any{corrected.SendsOutside, corrected.FlowReasons.SendsOutside, corrected.FlowSetBy != ""},
		[]any{false, "it was corrected: Staff only.", true})

	r.PatchTool("mail.get_note", rig.Object{"sends_outside": true})
	s.discover(strings.Replace(sendEmail, "any", "an", 1), getNoteTwo)
	rig.Equal(t, "after a change", toolKeysWith(r, "sends_outside", "true"), []string{"mail.get_note", "mail.send_email"})
	rig.Equal(t, "who set them", r.Tool(found.Key).FlowSetBy, "")

	rig.Manage[api.Integration](r, http.MethodPatch, "/integrations/"+s.id, prefixed(s.Server, "post"))
	s.discover(getNoteTwo)
	rig.Equal(t, "under a new prefix", r.Tool("post.get_note").SendsOutside, true)
}

func TestMockAndPerUserToolsHaveFlowFacts(t *testing.T) {
	r := start(t)
	r.Discover(mock(r, api.KindMCP))
	r.AddPerUserServer("notes", rig.OAuthOptions{})
	rig.Equal(t, "a mock's mail", r.Tool("mail.messages.send").SendsOutside, true)
	rig.Equal(t, "the per-user server has tools", len(toolKeysWith(r, "q", "notes.")) > 0, true)
	for _, row := range rig.Must(registry.Tools.All(t.Context(), r.Stack.Store, r.Org))(t) {
		rig.Equal(t, row.Value.Key+" has stored facts", row.Value.HasFlow(), true)
	}
}

func TestACorrectedRuleTakesEffectAtTheNextRun(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	hinted := tool("get_note", "Get a note.", rig.Object{"annotations": rig.Object{"readOnlyHint": true}})
	s.discover(hinted)
	r.PatchServer("notes", approved)
	// The row and the finding are made what a faulty rule would have left.
	r.PatchTool("notes.get_note", rig.Object{"privilege_class": "destructive"})
	row := rig.Must(registry.Tools.Load(t.Context(), r.Stack.Store, r.Org, r.Tool("notes.get_note").ID))(t)
	row.Value.RuleClass, row.Value.ClassSetBy = "destructive", ""
	row.Value.ClassReasons = []string{`the name has the verb "delete"`}
	rig.Equal(t, "error", r.Stack.Store.Write(t.Context(), row.Replace(row.Value)), nil)
	only(t, open(r, api.FindingPoisoning))

	s.discover(hinted)

	now := r.Tool("notes.get_note")
	rig.Equal(t, "class and trust", []any{now.Class, now.NeedsReview, r.Registered("notes").TrustState}, []any{"read", false, api.TrustApproved})
	rig.Equal(t, "findings", open(r, api.FindingPoisoning), nil)
	rig.Contains(t, "the evidence", lastReason(r, "tool."), "The rules now judge")
}

func TestTrustedDestinations(t *testing.T) {
	r := start(t)
	set := func(entries ...string) *rig.Reply {
		return asAdmin(r, "PATCH /settings", string(rig.Object{"trusted_destinations": append([]string{}, entries...)}.JSON()))
	}
	rig.Contains(t, "at first", asAdmin(r, "GET /settings", "").Body, `"trusted_destinations":[]`)

	want := []string{"example.com", "sam@example.org", "+4420"}
	set("Example.COM", "sam@example.org", "example.com", "+44 20").OK()
	rig.Equal(t, "records", len(r.Evidence("settings.")), 1)
	refusal := set("example.net", "not a domain").Fails(http.StatusBadRequest, "invalid_request")
	rig.Contains(t, "the refusal", refusal.Message, "not a domain")
	var many, long []string
	for i := range api.MaxTrustedDestinations + 1 {
		many = append(many, fmt.Sprintf("h%d.example.com", i))
		long = append(long, fmt.Sprintf("h%d.%s.example.com", i%150, strings.Repeat("a", 60)))
	}
	rig.Contains(t, "too many", set(many...).Fails(http.StatusBadRequest, "invalid_request").Message, "Up to 200")
	rig.Contains(t, "too long", set(long...).Fails(http.StatusBadRequest, "invalid_request").Message, "8 KB")
	r.Set(api.SettingsPatch{MaxRounds: new(3)})
	rig.Equal(t, "what is stored", rig.Get[api.Settings](r, "/settings").TrustedDestinations, want)

	rig.Contains(t, "emptied", set().Body, `"trusted_destinations":[]`)
}

func TestFlowFactsAndTrustedDestinationsInThePortal(t *testing.T) {
	r := start(t)
	s := newSource(r, "mail")
	s.discover(sendEmail)
	u := signIn(r, r.Admin.Key)
	u.open("tools?sends_outside=true").says("mail.send_email")
	server := "servers/" + r.Registered("mail").ID
	signIn(r, keyWith(r, api.InventoryRead).Secret).open(server).omits("Correct the flow facts")

	form := u.open(server).says("Sends outside", r.Tool("mail.send_email").FlowReasons.SendsOutside).follow("Correct the flow facts")
	form.submit("Correct", "reason", "Staff only.").is(http.StatusBadRequest).says("Choose Yes or No")
	form.submit("Correct", "sends_outside", "false", "reason", "Staff only.").says("have been corrected")
	u.open("tools?sends_outside=true").omits("mail.send_email")
	s.discover(strings.Replace(sendEmail, "any", "an", 1))
	form.submit("Correct", "sends_outside", "false", "reason", "Staff only.").is(http.StatusConflict)

	save := func(text string) *page {
		return u.open("settings").submit("Save settings", "trusted_destinations", text)
	}
	trusted := func() []string { return rig.Get[api.Settings](r, "/settings").TrustedDestinations }
	save("Example.com\r\n\r\n+4420").is(http.StatusOK)
	rig.Equal(t, "a bad one", save("not a domain").faulty(), []string{"trusted_destinations"})
	u.open("settings").submit("Save settings", "max_rounds", "3").is(http.StatusOK)
	rig.Equal(t, "saved", trusted(), []string{"example.com", "+4420"})
	save("").is(http.StatusOK)
	rig.Equal(t, "emptied", trusted(), nil)
}
