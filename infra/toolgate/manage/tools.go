package manage

import (
	"cmp"
	"slices"
	"strconv"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

var tools = collection[api.ToolQuery, api.DefinedTool]{
	list: api.ListTools, noun: "tool", command: "tools",
	narrow: func(key string) api.ToolQuery { return api.ToolQuery{Key: key} },
	names:  func(t api.DefinedTool) []string { return []string{t.ID, t.Key} },
}

type toolCommands struct {
	List       listTools      `cmd:"" default:"withargs" help:"List the tools."`
	Show       showTool       `cmd:"" help:"Show a tool's definition, its class, its flow facts and why."`
	Reclassify reclassifyTool `cmd:"" help:"Set a tool's privilege class."`
	Flow       correctFlow    `cmd:"" help:"Correct a tool's flow facts."`
	Block      blockTool      `cmd:"" help:"Deny every call to a tool."`
	Unblock    unblockTool    `cmd:"" help:"Lift a tool's block."`
}

type listTools struct {
	Server string `placeholder:"NAME" help:"Only this server's."`
	Class  string `placeholder:"CLASS" help:"Only read, write, destructive, financial or admin ones."`
	Search string `placeholder:"TEXT" help:"Only keys that hold this."`
	Kind   string `placeholder:"KIND" help:"In place of tools: resources, prompt, instructions or all."`
	Held   bool   `help:"Only new and changed ones that wait for their server's next review."`
	FlowFlags
}

// FlowFlags name a tool's flow facts, or with --no- the lack of them.
type FlowFlags struct {
	ReadsOutside *bool `negatable:"" help:"Its result can hold text that a stranger wrote."`
	ReadsPrivate *bool `negatable:"" help:"Its result can hold what the organisation would not publish."`
	SendsOutside *bool `negatable:"" help:"Its arguments can reach a stranger, or the public."`
}

// filter returns a flag as the API's filter, which is empty if the flag was not given.
func filter(flag *bool) string {
	if flag == nil {
		return ""
	}
	return strconv.FormatBool(*flag)
}

func (c *listTools) Run(s *Session) (err error) {
	if c.Server != "" {
		if c.Server, err = servers.id(s, c.Server); err != nil {
			return err
		}
	}
	query := api.ToolQuery{
		ItemQuery: api.ItemQuery{Search: c.Search}, ServerID: c.Server, Class: c.Class, Held: when(c.Held, "true"),
		ReadsOutside: filter(c.ReadsOutside), ReadsPrivate: filter(c.ReadsPrivate), SendsOutside: filter(c.SendsOutside),
		Kind: c.Kind,
	}
	list, err := api.ReadAll(s.ctx, s.client, api.ListTools, query)
	if err != nil {
		return err
	}
	slices.SortFunc(list, func(a, b api.DefinedTool) int { return cmp.Compare(a.Key, b.Key) })
	return console.List(s.Console, list, "No tool matches. `toolgate discover` finds an integration's tools.", toolHeader, toolRow)
}

const toolHeader = "TOOL CLASS FLOW STATE WHY"

func toolRow(t api.DefinedTool) []string {
	return []string{t.Key, t.Class, flowOf(t.Tool), toolState(t.Tool), console.Join(t.ClassReasons)}
}

func flowOf(t api.Tool) string {
	return words(when(t.ReadsOutside, "reads outside"), when(t.ReadsPrivate, "reads private"),
		when(t.SendsOutside, "sends outside"))
}

// because returns a flow fact with its reason.
func because(holds bool, reason string) string {
	if holds {
		return "yes, because " + reason
	}
	return "no, because " + reason
}

func toolState(t api.Tool) string {
	return words(when(t.Blocked, "blocked"), when(t.Held, "held"), when(t.NeedsReview, "needs review"),
		when(!t.Present, "gone"), when(t.Mock, "mock"))
}

func printTool(p console.Page, t api.DefinedTool) {
	p.Line("%s (%s)", t.Key, words(t.Class, toolState(t.Tool)))
	p.Block("  title       | ", t.Title)
	p.Block("  description | ", t.Description)
	p.Value("  input       | ", t.InputSchema)
	p.Value("  output      | ", t.OutputSchema)
	p.Value("  annotations | ", t.Annotations)
	p.Value("  arguments   | ", t.Arguments)
	p.Value("  templates   | ", t.ResourceTemplates)
	p.Line("  flow        | reads outside: %s", because(t.ReadsOutside, t.FlowReasons.ReadsOutside))
	p.Line("  flow        | reads private: %s", because(t.ReadsPrivate, t.FlowReasons.ReadsPrivate))
	p.Line("  flow        | sends outside: %s", because(t.SendsOutside, t.FlowReasons.SendsOutside))
}

type showTool struct {
	Tool string `arg:"" help:"Its key or id."`
}

func (c *showTool) Run(s *Session) error {
	tool, err := get(s, tools, c.Tool, api.GetTool)
	if err != nil {
		return err
	}
	return s.Result(tool, func(p console.Page) {
		printTool(p, tool)
		p.Fields("Why", console.Join(tool.ClassReasons), "Class set by", tool.ClassSetBy, "Flow set by", tool.FlowSetBy,
			"Id", tool.ID, "Digest", tool.Digest)
	})
}

// ToolChange names a tool, and says why it is changed.
type ToolChange struct {
	Tool string `arg:"" help:"Its key or id."`
	Because
}

func (c ToolChange) apply(s *Session, change api.ToolPatch) error {
	change.Reason = c.Reason
	tool, err := update(s, tools, c.Tool, api.UpdateTool, change)
	if err != nil {
		return err
	}
	if change.FlowPatch != (api.FlowPatch{}) {
		return s.Done(tool, "The flow facts of %s are now: %s.", tool.Key, cmp.Or(flowOf(tool), "none"))
	}
	return s.Done(tool, "%s is now %s.", tool.Key, words(tool.Class, toolState(tool)))
}

type reclassifyTool struct {
	ToolChange
	Class  string `arg:"" enum:"read,write,destructive,financial,admin" help:"read, write, destructive, financial or admin."`
	Digest string `placeholder:"DIGEST" help:"The digest that tools show printed. If the definition has changed since, the class does not."`
}

func (c *reclassifyTool) Run(s *Session) error {
	return c.apply(s, api.ToolPatch{Class: &c.Class, Digest: c.Digest})
}

type correctFlow struct {
	ToolChange
	FlowFlags
	Digest string `placeholder:"DIGEST" help:"The digest that tools show printed. If the definition has changed since, the facts do not."`
}

func (c *correctFlow) Run(s *Session) error {
	if c.FlowFlags == (FlowFlags{}) {
		return console.Errorf(console.Invalid, "give a fact to correct, such as --sends-outside or --no-reads-private")
	}
	return c.apply(s, api.ToolPatch{FlowPatch: api.FlowPatch(c.FlowFlags), Digest: c.Digest})
}

type blockTool struct{ ToolChange }

func (c *blockTool) Run(s *Session) error { return c.apply(s, api.ToolPatch{Blocked: new(true)}) }

type unblockTool struct{ ToolChange }

func (c *unblockTool) Run(s *Session) error { return c.apply(s, api.ToolPatch{Blocked: new(false)}) }
