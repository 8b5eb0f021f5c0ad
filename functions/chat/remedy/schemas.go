package remedy

// These mends keep one tool's schema from breaking a request.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/schema"
)

// everyTool is the subject of a lesson about all of a prompt's MCP tools.
const everyTool = ""

// oneByOne is how many schemas are made plain singly. After that the provider is taken to want all of them so.
const oneByOne = 2

// toolIndex finds a tool's place in a refusal. Gemini's tools[0] is the list of all its declarations.
var toolIndex = regexp.MustCompile(`(?:function_declarations|tools)[\[./](\d+)(\]\.function_declarations\[(\d+))?`)

// refusedTools returns the tools that a refusal points to, by place or else by name.
func refusedTools(words string, tools []conv.Tool) []conv.Tool {
	var refused []conv.Tool
	for _, match := range toolIndex.FindAllStringSubmatch(words, -1) {
		if i, err := strconv.Atoi(cmp.Or(match[3], match[1])); err == nil && i < len(tools) {
			refused = append(refused, tools[i])
		}
	}
	if len(refused) > 0 {
		return refused
	}
	said := namesIn(words)
	return slices.DeleteFunc(slices.Clone(tools), func(t conv.Tool) bool { return !slices.Contains(said, t.Name) })
}

func isCallers(t conv.Tool) bool { return t.Server == "" }

// subjectOf stands for a tool with its schema, so that a lesson does not outlive the fault, or touch a namesake.
func subjectOf(t conv.Tool) string { return t.Name + " " + provider.Digest(string(t.Schema)) }

func isSubject(t conv.Tool, subject string) bool {
	return !isCallers(t) && strings.HasPrefix(subject, t.Name+" ") && subjectOf(t) == subject
}

// refusedServerTools returns the MCP tools that a refusal points to.
func refusedServerTools(words string, refused *attempt) []string {
	var subjects []string
	for _, tool := range slices.DeleteFunc(refusedTools(words, refused.prompt.Tools), isCallers) {
		subjects = append(subjects, subjectOf(tool))
	}
	return subjects
}

// refusedFunctions returns a subject unless a refusal points only to MCP tools.
func refusedFunctions(words string, refused *attempt) []string {
	if tools := refusedTools(words, refused.prompt.Tools); len(tools) > 0 && !slices.ContainsFunc(tools, isCallers) {
		return nil
	}
	return []string{""}
}

// toMakePlain returns the MCP tools whose schemas should be plain, which may be everyTool.
func toMakePlain(words string, refused *attempt) []string {
	subjects := refusedServerTools(words, refused)
	earlier := 0
	for _, lesson := range refused.lessons {
		if lesson.Remedy == "plain_schemas" {
			earlier++
		}
	}
	namesNone := len(refusedTools(words, refused.prompt.Tools)) == 0
	if namesNone || len(subjects) > 0 && earlier+len(subjects) > oneByOne {
		return []string{everyTool}
	}
	return subjects
}

// withPlain returns a prompt in which some tools' schemas have only what every provider takes.
func withPlain(p conv.Prompt, chosen func(conv.Tool) bool) conv.Prompt {
	p.Tools = slices.Clone(p.Tools)
	for i, tool := range p.Tools {
		if tool.Schema != nil && chosen(tool) {
			tool.Schema, tool.Strict, tool.Native = schema.Plain(tool.Schema), false, conv.Native{}
			p.Tools[i] = tool
		}
	}
	return p
}

func withPlainSchemas(p conv.Prompt, subject string) conv.Prompt {
	return withPlain(p, func(t conv.Tool) bool {
		return subject == everyTool && !isCallers(t) || isSubject(t, subject)
	})
}

func withPlainFunctions(p conv.Prompt, _ string) conv.Prompt { return withPlain(p, isCallers) }

// withoutTool leaves out an MCP tool, unless the model must call it: that refusal is the caller's to see.
func withoutTool(p conv.Prompt, subject string) conv.Prompt {
	p.Tools = slices.DeleteFunc(slices.Clone(p.Tools), func(t conv.Tool) bool {
		return isSubject(t, subject) && t.Name != p.Choice.Name
	})
	return p
}

func toolSkipped(p conv.Prompt, subject string) conv.Warning {
	tool := p.Tools[slices.IndexFunc(p.Tools, func(t conv.Tool) bool { return isSubject(t, subject) })]
	return conv.Warning{
		Code: "tool_skipped", Server: tool.Server, Tool: fmt.Sprintf("%.200s", tool.ServerTool),
		Message: "A tool was left out, because the model's provider refuses its definition.",
	}
}
