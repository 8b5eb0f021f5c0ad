package registry

import (
	"fmt"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/inspect"
)

// flagFindings has the finding for each rule of inspect. A title follows the tool's name.
var flagFindings = map[string]api.Finding{
	inspect.HiddenInstructions:  {Kind: api.FindingPoisoning, Severity: api.SeverityHigh, Title: "carries hidden instructions"},
	inspect.InvisibleCharacters: {Kind: api.FindingInvisible, Severity: api.SeverityMedium, Title: "has invisible characters in its definition"},
	inspect.Steering:            {Kind: api.FindingShadowing, Severity: api.SeverityMedium, Title: "tries to direct the use of other tools"},
}

const readOnlyDetail = "Its server sets readOnlyHint, but its class is %s: %s. " +
	"A client that believes the hint may run it without asking. The gateway goes by the class. " +
	"If the tool changes nothing, reclassify it as read, which resolves this finding."

// knownToChange reports whether a tool's class is privileged, and is more than a guess. A class also needs
// review if the description is too long to read, so padding one must not hide what the name says plainly.
func knownToChange(tool *Tool) bool {
	if !classify.Class(tool.Class).Privileged() {
		return false
	}
	if !tool.NeedsReview {
		return true
	}
	byName := classify.Tool(tool.Name, "")
	return byName.Class.Privileged() && !byName.NeedsReview
}

// subjectOf returns the words with which the title of a finding about a tool begins.
func subjectOf(tool *Tool) string {
	switch tool.Kind {
	case api.KindResources:
		return "A resource template"
	case api.KindInstructions:
		return "The text of a server's instructions"
	case api.KindPrompt:
		return fmt.Sprintf("The prompt %.100s", strings.TrimPrefix(tool.Name, api.PromptNamePrefix))
	default:
		return fmt.Sprintf("The tool %.100s", tool.Name)
	}
}

// ToolFindings returns the findings that one tool gives by itself, with only Kind, Rule, Severity,
// Title and Detail set.
func ToolFindings(tool *Tool) []api.Finding {
	var findings []api.Finding
	add := func(f api.Finding, rule, detail string) {
		f.Rule, f.Detail = rule, inspect.Visible(detail)
		f.Title = inspect.Visible(subjectOf(tool) + " " + f.Title)
		findings = append(findings, f)
	}
	if tool.ReadOnlyHint != nil && *tool.ReadOnlyHint && knownToChange(tool) {
		claim := api.Finding{
			Kind: api.FindingPoisoning, Severity: api.SeverityHigh,
			Title: "claims to be read-only, and is classed as " + tool.Class,
		}
		add(claim, "read_only_hint", fmt.Sprintf(readOnlyDetail, tool.Class, strings.Join(tool.ClassReasons, "; ")))
	}
	for _, flag := range tool.Flags {
		if finding, known := flagFindings[flag.Rule]; known {
			add(finding, flag.Rule, fmt.Sprintf("At %s: %s", flag.Where, flag.Detail))
		}
	}
	return findings
}

// DeriveTool brings the findings that a tool gives by itself up to date.
func (c *Changes) DeriveTool(tool *Tool) {
	var applying []api.Finding
	if tool.Live() {
		for _, f := range ToolFindings(tool) {
			f.ToolID, f.ServerID, f.Mock = tool.ID, tool.ServerID, tool.Mock
			applying = append(applying, c.Identify(f, tool.ID, tool.Digest))
		}
	}
	c.SyncFindings(tool.ID, applying)
}
