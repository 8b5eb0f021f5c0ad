package responses

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// A transcript turns items into messages. The assistant's items in a row are one message.
type transcript struct {
	passer
	messages []conv.Message
	open     bool // The last message is the assistant's, and takes further blocks.
	calls    map[string]*conv.Call
	answered map[string]bool
	listed   map[string]string
}

func (t *transcript) add(raw rawjson.Value, path string) error {
	item, isObject := rawjson.Members(raw)
	if !isObject {
		return api.Invalid(path, "%s must be an object.", path)
	}
	defer t.noteReply(item.Text("id"))
	switch kind := cmp.Or(item.Text("type"), "message"); kind {
	case "message":
		return t.message(item, path)
	case "reasoning":
		t.assistant(readThinking(item).Block())
	case "function_call":
		if isMCPItemID(item.Text("call_id")) {
			// LangChain can send an MCP item back as a function's call, with nothing left of it but its id.
			t.assistant()
			t.noteReply(item.Text("call_id"))
			return nil
		}
		if item.Text("call_id") == "" || item.Text("name") == "" || item.Get("arguments").Kind() != '"' {
			return api.Invalid(path, "%s needs a call_id, a name, and its arguments as a string.", path)
		}
		t.call(&conv.Call{ID: item.Text("call_id"), Name: item.Text("name"), Arguments: item.Text("arguments")})
	case "custom_tool_call":
		return t.customCall(item, path)
	case "function_call_output", "custom_tool_call_output":
		return t.output(item, path)
	case "mcp_list_tools": // The gateway lists each server itself.
		t.listed[item.Text("server_label")] = listingDigest(item.Get("tools"))
	case "mcp_call":
		t.assistant(conv.Block{Kind: conv.KindEcho, Echo: readCall(item)})
	case "mcp_approval_request":
		t.call(&conv.Call{ID: item.Text("id"), Approval: new(conv.Approval)})
	case "mcp_approval_response":
		return t.verdict(raw, path)
	default:
		return t.passItem(item, path)
	}
	return nil
}

func (t *transcript) customCall(item rawjson.Object, path string) error {
	if item.Text("call_id") == "" || item.Text("name") == "" || item.Get("input").Kind() != '"' {
		return api.Invalid(path, "%s needs a call_id, a name, and its input as a string.", path)
	}
	call, err := t.passWhole(item.Without("id", "call_id", "status"), path, "item", removeIt)
	t.call(&conv.Call{ID: item.Text("call_id"), Native: call})
	return err
}

// passItem adds an item that only a provider of Responses can read.
func (t *transcript) passItem(item rawjson.Object, path string) error {
	kind := item.Text("type")
	// An item with a call_id belongs to a type of tool that is not passed.
	if strings.HasPrefix(strings.ToLower(kind), "mcp") || !rawjson.Absent(item.Get("call_id")) {
		return unsupported(path+".type", fmt.Sprintf("The item type %.100q", kind), removeIt)
	}
	whole, err := t.passWhole(item, path, "item", removeIt)
	if response, _ := parseItemID(item.Text("id")); response != "" || strings.HasSuffix(kind, "_call") {
		t.assistant(conv.Block{Kind: conv.KindNative, Native: whole})
	} else {
		t.other(conv.Message{Role: conv.Developer, Native: whole})
	}
	return err
}

// noteReply marks the assistant's open message as part of the reply that an item's id names, if it names one.
func (t *transcript) noteReply(itemID string) {
	if response, _ := parseItemID(itemID); response != "" && t.open {
		t.messages[len(t.messages)-1].ReplyID, _ = ReplyID(response)
	}
}

func (t *transcript) assistant(blocks ...conv.Block) {
	if !t.open {
		t.messages, t.open = append(t.messages, conv.Message{Role: conv.Assistant}), true
	}
	last := &t.messages[len(t.messages)-1]
	last.Blocks = append(last.Blocks, blocks...)
}

func (t *transcript) other(m conv.Message) { t.messages, t.open = append(t.messages, m), false }

func (t *transcript) call(call *conv.Call) {
	t.calls[call.ID], t.answered[call.ID] = call, false
	t.assistant(conv.Block{Kind: conv.KindCall, Call: call})
}

func (t *transcript) message(item rawjson.Object, path string) error {
	role := conv.Role(item.Text("role"))
	if !slices.Contains([]conv.Role{conv.User, conv.Assistant, conv.System, conv.Developer}, role) {
		return api.Invalid(path+".role", `%s.role must be "user", "assistant", "system" or "developer".`, path)
	}
	blocks, err := t.readContent(item.Get("content"), path+".content")
	if err != nil {
		return err
	}
	if role == conv.Assistant { // Its other members are a model's or an SDK's, and ask nothing.
		return t.said(blocks, item.Text("phase"), path)
	}
	others, err := t.pass(item.Without("type", "role", "content", "id", "status", "phase"), path, nil)
	t.other(conv.Message{Role: role, Blocks: blocks, Native: native(others)})
	return err
}

// said adds the content of the assistant's message. Its phase tells commentary from the answer.
func (t *transcript) said(blocks []conv.Block, phase, path string) error {
	for i, block := range blocks {
		if block.Kind == conv.KindNative { // It would be taken for an item.
			param := fmt.Sprintf("%s.content[%d].type", path, i)
			return unsupported(param, "This type of content in the assistant's message", "Use output_text.")
		}
		if phase != "" && block.Kind == conv.KindText {
			blocks[i].Native = native(rawjson.Object{{Name: "phase", Value: rawjson.String(phase)}})
		}
	}
	t.assistant(blocks...)
	return nil
}

func (t *transcript) output(item rawjson.Object, path string) error {
	id := item.Text("call_id")
	if call := t.calls[id]; call == nil || call.Approval != nil {
		return api.Invalid(path+".call_id", "%s.call_id is not that of a function_call, in input or in the previous response.", path)
	}
	blocks, err := t.readContent(item.Get("output"), path+".output")
	if err != nil {
		return err
	}
	answer := (&conv.Result{CallID: id, Blocks: blocks}).Message()
	answer.Blocks[0].Cache = dialect.HoistCache(blocks)
	return t.answer(answer, path)
}

func (t *transcript) verdict(raw rawjson.Value, path string) error {
	in, err := read[struct {
		Type    string `json:"type"`
		ID      string `json:"id"`
		Request string `json:"approval_request_id"`
		verdict
		rest
	}](raw, path, nil)
	switch call := t.calls[in.Request]; {
	case err != nil:
		return err
	case in.Request == "" || in.Approve == nil:
		return api.Invalid(path, "%s needs an approval_request_id, and approve as true or false.", path)
	case call == nil && strings.HasPrefix(in.Request, "call_"): // Some SDKs send only the answer. Its id finds the pause.
		t.call(&conv.Call{ID: in.Request, Approval: new(conv.Approval)})
	case call == nil || call.Approval == nil:
		return api.Errorf(http.StatusNotFound, "approval_not_found",
			"%s answers no mcp_approval_request, in input or in the previous response, and nothing was run.", path).About(path + ".approval_request_id")
	}
	return t.answer(conv.TextResult(in.Request, string(encode(in.verdict)), false).Message(), path)
}

// verdict is also the form in which the loop reads an answer.
type verdict struct {
	Approve *bool  `json:"approve"`
	Reason  string `json:"reason,omitzero"`
}

func (t *transcript) answer(m conv.Message, path string) error {
	id := m.Result().CallID
	if t.answered[id] {
		return api.Invalid(path, "%s answers a call that an earlier item has answered.", path)
	}
	t.answered[id] = true
	t.other(m)
	return nil
}

// readCall reads an mcp_call. Its error is text in older SDKs, and an object in newer ones.
func readCall(item rawjson.Object) *conv.ServerCall {
	call := &conv.ServerCall{
		ID: item.Text("action_id"), Server: item.Text("server_label"), Tool: item.Text("name"),
		Arguments: item.Text("arguments"), Status: dialect.FailedStatus(item.Text("outcome")),
	}
	fault, _ := rawjson.Members(item.Get("error"))
	parts, _ := rawjson.Elements(fault.Get("content"))
	call.Result = item.Text("error") + fault.Text("message") + fault.Text("content") + joinTexts(parts, "\n")
	switch output, ran := rawjson.Text(item.Get("output")); {
	case call.Result != "":
	case ran && item.Text("status") != "failed":
		call.Status, call.Result = string(api.CallOK), output
	case output != "":
		call.Result = output
	case item.Text("status") == failed:
		call.MarkMissing(cmp.Or(conv.KnownStatus(item.Text("outcome")), api.CallFailed))
	default:
		call.MarkMissing(conv.KnownStatus(item.Text("outcome")))
	}
	return call
}
