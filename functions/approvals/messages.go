package approvals

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/inspect"
	"toolgate/shared/table"
)

func slackEvent(e api.Event, buttons bool) slackMessage {
	switch data := e.Data; {
	case data.Finding != nil:
		f := data.Finding
		return headed("Toolgate has opened a finding.", facts("Finding", f.Title, "Severity", f.Severity, "Detail", f.Detail, "Id", f.ID))
	case data.Server != nil:
		return headed("The trust state of an MCP server has changed.", facts("Server", data.Server.Name, "Trust", string(data.Server.TrustState), "Id", data.Server.ID))
	case data.Checkpoint != nil:
		return headed("Toolgate has signed a checkpoint of its evidence.",
			facts("Records", strconv.FormatInt(data.Checkpoint.Size, 10)), []slackBlock{section(data.Checkpoint.Text)})
	case e.Type == api.ApprovalDecided:
		return slackDecision(data.Approval)
	default:
		return slackRequest(data.Approval, buttons)
	}
}

func slackDecision(a *api.Approval) slackMessage {
	title := "An approval has been decided."
	if a.AwaitsCaller() {
		title = "A reviewer has said yes. The call waits for the one who asked."
	}
	return headed(title,
		facts("Tool", a.Tool, "Asked by", a.PrincipalName, "State", a.State,
			"Decided by", cmp.Or(a.DecidedByEmail, a.DecidedBy), "Reason", a.Reason, "Id", a.ID))
}

// slackRequest offers Approve only where it shows all that would be approved.
func slackRequest(a *api.Approval, buttons bool) slackMessage {
	const title = "A tool call needs a reviewer."
	arguments := a.Arguments.Clone()
	_ = arguments.Format() // Escapes become their characters, as the server reads them. After an error it is as it was.
	describe := func(text func(string) string, arguments []byte) []string {
		return []string{
			"Question", text(a.QuestionText()), "Tool", a.Tool, "Server", a.Server, "For", text(a.EndUser),
			"Operation", text(a.Operation), "Target", text(a.Target), "Arguments", string(arguments),
		}
	}
	call := describe(inspect.RedactText, inspect.Conceal(arguments))
	masked := !slices.Equal(call, describe(strings.Clone, arguments))
	background := facts("Class", a.Class, "Asked by", a.Principal+" "+a.PrincipalName, "Justification", a.Justification,
		"Rules", strings.Join(a.Rules, ", "), "Expires", a.ExpiresAt.UTC().Format("2 January 15:04 UTC"), "Id", a.ID)
	if len(a.ReviewerGroups) > 0 {
		whose := approval.NameGroups(a.ReviewerGroups) + ", signed in to the portal or with the command"
		background = append(facts("To be decided by", whose), background...)
	}
	choices := []slackButton{{"button", plain("Approve"), "primary", approveButton, a.ID}, {"button", plain("Deny"), "danger", denyButton, a.ID}}

	m := headed(title, wholeFacts(call...), background)
	encoded, err := table.Encode(m)
	fits := err == nil && len(encoded) <= messageBytes
	if !fits {
		m = headed(title, facts(call...), background)
	}
	if !fits || len(arguments) == 0 || masked {
		m.Blocks, choices = append(m.Blocks, section("Not all of the call is shown here. Read and approve it through the API.")), choices[1:]
	}
	if buttons {
		m.Blocks = append(m.Blocks, slackBlock{Type: "actions", Elements: choices})
	}
	return m
}
