package bedrock

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/claude"
	"toolgate/shared/rawjson"
)

var empty = rawjson.Value("{}")

// wrap returns a member of a union.
func wrap(name string, inner provider.Fields) provider.Fields {
	return provider.Field(name, inner.JSON())
}

// A request is a prompt as Converse has it.
type request struct {
	input    provider.Fields // The part that has tokens.
	settings provider.Fields
	warnings []conv.Warning
}

func (m Model) encodePrompt(p conv.Prompt) (out request, err error) {
	if err := p.Fits(conv.Converse); err != nil {
		return out, err
	}
	model := m.Name
	p.Native = conv.Native{} // Fits has shown that the options say it all.
	// Converse cannot forbid calls, and refuses a history with calls unless it offers tools.
	toolless := len(p.Tools) == 0 || p.Choice.Mode == conv.None
	out.warnings = adaptPrompt(model, &p)
	if !seesResults(model) {
		p.Messages = provider.WithoutResultImages(p.Messages)
	}
	history, err := claude.Arrange(p.Messages, claude.Rules{
		Replays:  func(b conv.Block) bool { return takesBack(model, b) },
		ShortIDs: isMistral(model),
	})
	if err != nil {
		return out, err
	}
	if toolless {
		narrate(history)
	}
	history.Turns = separate(model, history.Turns)
	extra, settings, err := encodeOptions(model, p.Options, history)
	if err != nil {
		return out, err
	}
	if isClaude(model) { // Converse takes no such header.
		extra = extra.With("anthropic_beta", provider.Texts(claude.Betas(m.Headers)))
	}
	e := encoder{caches: isClaude(model) || isNova(model), nova: isNova(model), documents: map[string]bool{}}
	input, err := e.history(history, p.Options.Cache)
	if err == nil && !toolless {
		e.caches = isClaude(model) // Nova cannot cache tools.
		input = input.With("toolConfig", e.tools(p).JSON())
	}
	out.input, out.settings = input.With("additionalModelRequestFields", extra.JSON()), settings
	return out, err
}

// narrate tells the history's calls and results as text. The thinking that led to a call goes with the call.
func narrate(h *claude.History) {
	for i, turn := range h.Turns {
		var told []conv.Block
		calls := len(turn.Calls()) > 0
		for _, b := range turn.Blocks {
			switch {
			case b.Thinking != nil && calls:
				continue
			case b.Call != nil:
				told = append(told, conv.Text(fmt.Sprintf("[Call %s of the tool %s, with %s]", b.Call.ID, b.Call.Name, b.Call.Arguments)))
			case b.Result != nil:
				outcome := "Result"
				if b.Result.IsError {
					outcome = "Error"
				}
				told = append(append(told, conv.Text(fmt.Sprintf("[%s of call %s, from the tool and not from the user:]\n", outcome, b.Result.CallID))), b.Result.Blocks...)
				told = append(told, conv.Text(fmt.Sprintf("\n[End of call %s]", b.Result.CallID)))
			default:
				told = append(told, b)
			}
			told[len(told)-1].Cache = b.Cache
		}
		h.Turns[i].Blocks = told
	}
}

func encodeOptions(model string, o conv.Options, history *claude.History) (extra, settings provider.Fields, err error) {
	var plan claude.Plan
	switch {
	case isClaude(model):
		plan, err = claude.Think(model, o, history)
		extra = provider.Field("thinking", plan.Thinking.JSON()).With("top_k", provider.Number(o.TopK))
		// Without a limit Bedrock reserves the model's whole output from the account's quota.
		o.MaxTokens = cmp.Or(o.MaxTokens, defaultTokens(model, plan))
		if len(o.Stop) > 0 {
			settings = provider.Field("additionalModelResponseFieldPaths", provider.Texts([]string{"/stop_sequence"}))
		}
	case o.TopK != nil:
		err = conv.Untranslatable("top_k", "top_k")
	default:
		extra, plan.Effort = reasoningFields(model, o.Reasoning)
	}
	schema, unformed := claude.Format(o.Format)
	output := provider.Field("effort", provider.Text(plan.Effort))
	if schema != nil {
		definition := provider.Field("schema", rawjson.String(string(schema))).With("name", provider.Text(o.Format.Name))
		output = output.With("textFormat", provider.Typed("json_schema").With("structure", wrap("jsonSchema", definition).JSON()).JSON())
	}
	inference := provider.Field("maxTokens", provider.Count(o.MaxTokens)).With("temperature", provider.Number(o.Temperature)).
		With("topP", provider.Number(o.TopP)).With("stopSequences", provider.Texts(o.Stop))
	return extra, settings.With("inferenceConfig", inference.JSON()).With("outputConfig", output.JSON()).
		With("requestMetadata", provider.Field("user_id", claude.EndUser(o.EndUser)).JSON()), cmp.Or(err, unformed)
}

// defaultTokens leaves the limit to Bedrock for a model that may have a lower one.
func defaultTokens(model string, plan claude.Plan) int64 {
	if plan.Budget == 0 && (strings.Contains(model, "claude-3") || !strings.Contains(model, "claude-")) {
		return 0
	}
	return claude.AnswerTokens + plan.Budget
}

func (e *encoder) history(h *claude.History, atEnd *conv.Cache) (provider.Fields, error) {
	system, err := e.blocks(h.System)
	if err != nil {
		return nil, err
	}
	turns := h.Turns
	if len(turns) == 0 || turns[0].Role != conv.User { // Such as a greeting. Converse must begin with the user.
		turns = slices.Insert(turns, 0, silence(conv.User))
	}
	last := turns[len(turns)-1].Blocks
	last[len(last)-1].Cache = cmp.Or(last[len(last)-1].Cache, atEnd)
	messages := make([]provider.Fields, len(turns))
	for i, turn := range turns {
		has := func(kind conv.Kind) bool {
			return slices.ContainsFunc(turn.Blocks, func(b conv.Block) bool { return b.Kind == kind && (b.Media == nil || b.Media.Document) })
		}
		if has(conv.KindMedia) && !has(conv.KindText) { // A document cannot be all of a message.
			turn.Blocks = append(turn.Blocks, conv.Text("(attached)"))
		}
		content, err := e.blocks(turn.Blocks)
		if err != nil {
			return nil, err
		}
		messages[i] = provider.Field("role", provider.Text(string(turn.Role))).With("content", provider.List(content))
	}
	return provider.Field("system", provider.List(system)).With("messages", provider.List(messages)), nil
}

func (e *encoder) tools(p conv.Prompt) provider.Fields {
	var tools []provider.Fields
	for _, tool := range p.Tools {
		spec := provider.Field("name", provider.Text(tool.Name)).With("description", provider.Text(tool.Description)).
			With("inputSchema", provider.Field("json", claude.Schema(tool.Schema)).JSON()).With("strict", provider.Flag(tool.Strict))
		tools = e.marked(append(tools, wrap("toolSpec", spec)), tool.Cache)
	}
	var choice provider.Fields
	switch {
	case p.Choice.Name != "":
		choice = wrap("tool", provider.Field("name", provider.Text(p.Choice.Name)))
	case p.Choice.Mode == conv.Required:
		choice = provider.Field("any", empty)
	}
	return provider.Field("tools", provider.List(tools)).With("toolChoice", choice.JSON())
}
