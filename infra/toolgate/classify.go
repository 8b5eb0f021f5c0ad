package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
)

type classifyCommand struct {
	File string `arg:"" help:"A saved tools/list result, or one tool a line. Use - for standard input."`
}

type classifiedTool struct {
	Name     string        `json:"name"`
	Class    string        `json:"privilege_class"`
	Reasons  []string      `json:"reasons"`
	Findings []toolFinding `json:"findings"`
	api.FlowFacts
	FlowReasons api.FlowReasons `json:"flow_reasons"`
}

type toolFinding struct {
	Kind     string `json:"kind"`
	Severity string `json:"severity"`
	Rule     string `json:"rule"`
	Detail   string `json:"detail"`
}

// Run prints nothing unless the whole file can be read. Findings do not change the exit status.
func (c *classifyCommand) Run(out *console.Console) error {
	input, err := console.Open(c.File)
	if err != nil {
		return console.Errorf(console.Invalid, "%w", err)
	}
	defer input.Close()
	data, err := io.ReadAll(console.UTF8(input))
	if err != nil {
		return console.Errorf(console.Invalid, "%w", err)
	}
	tools, err := readTools(data)
	if err != nil {
		out.JSON = false // It quotes the file's JSON, which is hard to read when escaped again.
		return console.Errorf(console.Failed, "%s: %w", console.Named(c.File), err)
	}
	if !out.JSON {
		return out.Result(nil, func(p console.Page) { printClasses(p, tools) })
	}
	for _, tool := range tools {
		if err := out.Result(tool, nil); err != nil {
			return err
		}
	}
	return nil
}

// readTools reads a series of JSON values, each a tool or a list of them.
func readTools(data []byte) ([]classifiedTool, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty: give a saved tools/list result, or one tool a line")
	}
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	var tools []classifiedTool
	// A repeated name is left to ParseTool, which can say whose it is.
	for dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true)); ; {
		start := int64(len(data) - len(bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n")))
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return tools, nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			err = fmt.Errorf("not JSON in UTF-8: %w", syntax.Err)
			if last := line(syntax.ByteOffset); last > line(start) {
				err = fmt.Errorf("%w (noticed on line %d)", err, last)
			}
		}
		if err == nil {
			tools, err = appendTools(tools, value)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line(start), err)
		}
	}
}

func appendTools(tools []classifiedTool, value rawjson.Value) ([]classifiedTool, error) {
	members, isObject := rawjson.Members(value)
	list, isList := rawjson.Elements(value)
	switch {
	case isList:
	case !isObject:
		return nil, errors.New("this is neither a tool nor a list of tools")
	case members.Get("tools").Kind() == '[' && members.Get("inputSchema") == nil && members.Get("input_schema") == nil:
		list, _ = rawjson.Elements(members.Get("tools"))
	case members.Get("name") == nil && members.Get("result").Kind() == '{':
		if err := rawjson.Check(value); err != nil {
			return nil, err
		}
		return appendTools(tools, members.Get("result"))
	case members.Get("name") == nil && members.Get("error") != nil:
		return nil, fmt.Errorf("this is an error, not a list of tools: %.200s", members.Get("error"))
	default:
		tool, err := classifyTool(value)
		return append(tools, tool), err
	}
	for i, raw := range list {
		tool, err := classifyTool(raw)
		if err != nil {
			return nil, fmt.Errorf("item %d of the list: %w", i+1, err)
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

func classifyTool(raw rawjson.Value) (classifiedTool, error) {
	if err := rawjson.Check(raw); err != nil {
		return classifiedTool{}, err
	}
	members, _ := rawjson.Members(raw)
	for name, other := range map[string]string{"inputSchema": "input_schema", "outputSchema": "output_schema"} {
		if value := members.Get(other); value != nil && rawjson.Absent(members.Get(name)) {
			members.Set(name, value)
		}
	}
	tool, err := mcpclient.ParseTool(members.JSON())
	if err != nil {
		return classifiedTool{}, fmt.Errorf("not a tool: %w", err)
	}
	class, flow := tool.Classification(), tool.Flow()
	result := classifiedTool{
		Name: tool.Name, Class: string(class.Class), Reasons: class.Reasons,
		FlowFacts: flow.Facts, FlowReasons: flow.Reasons,
	}
	for _, f := range registry.ToolFindings(&registry.Tool{
		Tool: api.Tool{
			Name: tool.Name, ReadOnlyHint: tool.ReadOnlyHint,
			Class: result.Class, ClassReasons: class.Reasons, NeedsReview: class.NeedsReview,
		},
		Flags: inspect.Definition(tool.Definition),
	}) {
		result.Findings = append(result.Findings, toolFinding{f.Kind, f.Severity, f.Rule, f.Detail})
	}
	return result, nil
}

// printClasses puts the findings after the tables, where their length does not matter.
func printClasses(p console.Page, tools []classifiedTool) {
	console.Table(p, tools, "TOOL CLASS FINDINGS WHY", func(tool classifiedTool) []string {
		return []string{tool.Name, tool.Class, strconv.Itoa(len(tool.Findings)), strings.Join(tool.Reasons, "; ")}
	})
	if facts := heldFacts(tools); len(facts) > 0 {
		p.Line("")
		console.Table(p, facts, "TOOL FLOW WHY", func(f heldFact) []string { return []string{f.tool, f.fact, f.reason} })
	}
	for _, tool := range tools {
		for _, f := range tool.Findings {
			p.Line("")
			p.Line("%s: %s (%s, %s)", tool.Name, f.Kind, f.Rule, f.Severity)
			p.Line("  %s", f.Detail)
		}
	}
}

// A heldFact is a flow fact that a tool has.
type heldFact struct{ tool, fact, reason string }

func heldFacts(tools []classifiedTool) []heldFact {
	var facts []heldFact
	for _, tool := range tools {
		if tool.ReadsOutside {
			facts = append(facts, heldFact{tool.Name, "reads_outside", tool.FlowReasons.ReadsOutside})
		}
		if tool.ReadsPrivate {
			facts = append(facts, heldFact{tool.Name, "reads_private", tool.FlowReasons.ReadsPrivate})
		}
		if tool.SendsOutside {
			facts = append(facts, heldFact{tool.Name, "sends_outside", tool.FlowReasons.SendsOutside})
		}
	}
	return facts
}
