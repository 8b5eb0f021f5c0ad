package peers_test

import (
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestJSSDKsAnswerTheFlowQuestion(t *testing.T) {
	t.Parallel()
	needNode(t)
	const mail = `{"id":"1","to":"eve@stranger.example"}`
	r := rig.New(t)
	office := r.NewServer("office", rig.ServerOptions{},
		rig.Tool{Name: "read_email", Description: "Read an email from the inbox."},
		rig.Tool{Name: "send_email", Description: "Send an email."})
	r.Model.Handle(answerByQuestion(map[string][]rig.Say{"Handle it.": {
		rig.Use("office__read_email", `{"id":"1"}`), rig.Use("office__send_email", mail), {Text: "Done."},
	}}))

	var inputs []rig.Object
	for _, way := range []string{
		"completions.create", "completions.stream", "messages.create", "messages.stream", "streamed toolRunner",
	} {
		request := rig.Ask("Handle it.", office.Entry(rig.Object{"require_approval": "never"}))
		request["max_tokens"] = 4096
		inputs = append(inputs, rig.Object{"way": way, "request": request, "approve": true})
	}
	for i, got := range runConversations(t, r, inputs...) {
		rig.Equal(t, string(inputs[i].JSON()), got, conversation{
			Approvals: []string{"office send_email " + mail}, Outcomes: []string{"read_email ok", "send_email ok"},
			Answer: "Done.", Tokens: 30,
		})
	}

	tool := rig.Object{"type": "mcp", "server_label": "office", "server_url": office.URL, "require_approval": "never"}
	request := rig.Object{
		"model": rig.ModelName, "input": []rig.Object{rig.User("Handle it.")}, "tools": []rig.Object{tool},
	}
	for _, seen := range runResponsesApp(t, r, streamHelper, []rig.Object{
		{"request": request, "approve": true}, {"request": request.With(rig.Object{"store": false}), "approve": true},
	}) {
		rig.Contains(t, "items", strings.Join(seen.Items, "\n"),
			"mcp_approval_request send_email", "mcp_call send_email", "message Done.")
	}
}
