package messages

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// A history is a request's messages as they are being read.
type history struct {
	messages []conv.Message
	origins  []string
	open     map[string]*conv.ServerCall      // The mcp_tool_use blocks that have had no result, by id.
	marks    map[*conv.ServerCall]*conv.Cache // Of those results.
}

func decodeHistory(system rawjson.Value, list []rawjson.Value) ([]conv.Message, []string, error) {
	h := history{open: map[string]*conv.ServerCall{}, marks: map[*conv.ServerCall]*conv.Cache{}}
	if !rawjson.Absent(system) {
		blocks, err := decodeContent(system, "system", decodeBlock)
		if err != nil {
			return nil, nil, err
		}
		if len(blocks) > 1 || len(blocks) == 1 && (blocks[0].Kind != conv.KindText || blocks[0].Text != "") {
			h.add(conv.Message{Role: conv.System, Blocks: blocks}, "system")
		}
	}
	if _, err := dialect.Each(list, "messages", func(in rawjson.Object, path string) (struct{}, error) { return struct{}{}, h.read(in, path) }); err != nil {
		return nil, nil, err
	}
	for _, m := range h.messages {
		for i, block := range m.Blocks {
			m.Blocks[i].Cache = cmp.Or(h.marks[block.Echo], block.Cache)
		}
	}
	return h.messages, h.origins, nil
}

func (h *history) add(m conv.Message, origin string) {
	h.messages, h.origins = append(h.messages, m), append(h.origins, origin)
}

// read adds a message. Each of its tool results becomes a message of its own, before the rest.
func (h *history) read(in rawjson.Object, path string) error {
	m := conv.Message{Role: conv.Role(in.Text("role"))}
	if m.Role != conv.User && m.Role != conv.Assistant && m.Role != conv.System {
		return api.Invalid(path+".role", `%s.role must be "user", "assistant" or "system". A tool's result is a tool_result block in a user's message.`, path)
	}
	if err := dialect.CheckMessage(in, path); err != nil {
		return err
	}
	if m.Role != conv.Assistant { // A reply that is sent back whole has its id, usage and so on.
		m.Native = conv.NewNative(conv.Messages, dialect.Present(in.Without("role", "content")))
	}
	if m.Role == conv.System && rawjson.Absent(in.Get("content")) {
		h.add(m, path)
		return nil
	}
	content := in.Get("content")
	if parts, _ := rawjson.Elements(content); m.Role == conv.Assistant && slices.ContainsFunc(parts, rawjson.Absent) {
		content = rawjson.Array(slices.DeleteFunc(parts, rawjson.Absent)) // How Anthropic's Go SDK, outside its beta, echoes MCP blocks.
	}
	blocks, err := decodeContent(content, path+".content", func(part rawjson.Object, at string) (conv.Block, error) { return h.block(m.Role, part, at) })
	if err != nil {
		return err
	}
	for i, block := range blocks {
		switch block.Kind {
		case "":
		case conv.KindResult:
			h.add(conv.Message{Role: conv.ToolRole, Blocks: []conv.Block{block}}, fmt.Sprintf("%s.content[%d]", path, i))
		default:
			m.Blocks = append(m.Blocks, block)
		}
	}
	if len(m.Blocks) > 0 || len(blocks) == 0 {
		h.add(m, path)
	}
	return nil
}

// speakers says whose message can hold a type of block.
var speakers = map[string]conv.Role{
	"tool_use": conv.Assistant, "mcp_tool_use": conv.Assistant, "thinking": conv.Assistant, "redacted_thinking": conv.Assistant, "tool_result": conv.User,
}

// block reads one part of a message. It has no Kind if nothing stands in its place.
func (h *history) block(role conv.Role, in rawjson.Object, path string) (conv.Block, error) {
	kind := in.Text("type")
	if speaker, bound := speakers[kind]; bound && role != speaker {
		return conv.Block{}, api.Invalid(path, "%s is a %s block, which belongs in a message of the role %q.", path, kind, speaker)
	}
	switch kind {
	case "thinking":
		return conv.Thinking{Text: in.Text("thinking"), Signature: in.Text("signature")}.Block(), nil
	case "redacted_thinking":
		return conv.Thinking{Redacted: in.Text("data")}.Block(), nil
	case "tool_use":
		return decodeCall(in, path)
	case "tool_result":
		return decodeResult(in, path)
	case "mcp_tool_use":
		return h.echo(in, path)
	case "mcp_tool_result":
		return conv.Block{}, h.settle(in, path)
	case "mcp_tool_listing": // Anthropic's own connector wrote it. The gateway lists for itself.
		return conv.Block{}, nil
	}
	return decodeBlock(in, path)
}

func (h *history) echo(in rawjson.Object, path string) (conv.Block, error) {
	call := &conv.ServerCall{
		ID: in.Text("id"), Server: in.Text("server_name"), Tool: in.Text("name"), Arguments: string(in.Get("input")),
	}
	call.MarkMissing("") // Until its mcp_tool_result comes.
	if call.ID == "" || call.Server == "" || call.Tool == "" {
		return conv.Block{}, api.Invalid(path, "%s needs an id, a name and a server_name.", path)
	}
	h.open[call.ID] = call
	return conv.Block{Kind: conv.KindEcho, Echo: call, Cache: dialect.Cache(in.Get("cache_control"))}, nil
}

// settle gives an earlier mcp_tool_use its result.
func (h *history) settle(in rawjson.Object, path string) error {
	block, err := decodeResult(in, path)
	if err != nil {
		return err
	}
	call := h.open[block.Result.CallID]
	if call == nil {
		return api.Invalid(path+".tool_use_id", "%s.tool_use_id is not the id of an earlier mcp_tool_use block that lacks its result.", path)
	}
	delete(h.open, call.ID)
	texts := make([]string, len(block.Result.Blocks))
	for i, part := range block.Result.Blocks {
		if texts[i] = part.Text; part.Kind != conv.KindText {
			texts[i] = "[Content other than text was left out.]"
		}
	}
	call.Status, call.Result, h.marks[call] = string(api.CallOK), strings.Join(texts, "\n"), block.Cache
	call.Missing = false
	if block.Result.IsError {
		call.Status = dialect.FailedStatus(in.Text("status"))
	}
	return nil
}

// Locate makes an error about one of the conversation's messages name its place in the request.
func (s Style) Locate(err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.Param == nil {
		return err
	}
	var index int
	if _, unlike := fmt.Sscanf(*refusal.Param, "messages[%d]", &index); unlike != nil || index >= len(s.origins) {
		return err
	}
	words := strings.NewReplacer(fmt.Sprintf("messages[%d]", index), s.origins[index], "tool_call_id", "tool_use_id")
	refusal.Message = words.Replace(refusal.Message)
	return refusal.About(words.Replace(*refusal.Param))
}
