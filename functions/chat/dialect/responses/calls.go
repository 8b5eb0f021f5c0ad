package responses

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/rawjson"
)

func listedTools(l conv.Listing) rawjson.Value {
	list := make([]listedTool, len(l.Tools))
	for i, tool := range l.Tools {
		list[i] = listedTool(tool)
	}
	return encode(list)
}

// isKnown reports whether a listing is the same as the one in a history that has a digest.
func isKnown(l conv.Listing, digest string) bool {
	return l.Error == "" && digest != "" && digest == listingDigest(listedTools(l))
}

// listing adds a server's tools.
func (o *output) listing(l conv.Listing) {
	tools, ending := listedTools(l), completed
	if l.Error != "" {
		ending = failed
	}
	item := listTools{Type: "mcp_list_tools", ID: o.begin("mcpl"), Server: l.Server, Tools: rawjson.Array(nil)}
	o.added(encode(item))
	o.step("mcp_list_tools.in_progress", event{})
	o.step("mcp_list_tools."+ending, event{})
	item.Tools, item.Error = tools, l.Error
	o.done(encode(item))
}

func (o *output) serverCall(call conv.ServerCall) {
	item := callOf(o.begin("mcp"), call)
	o.added(encode(mcpCall{Type: item.Type, ID: item.ID, Status: inProgress, Server: item.Server, Name: item.Name, AskedAs: item.AskedAs}))
	o.step("mcp_call.in_progress", event{})
	o.step("mcp_call_arguments.delta", event{Delta: &call.Arguments})
	o.step("mcp_call_arguments.done", event{Arguments: &call.Arguments})
	o.step("mcp_call."+item.Status, event{})
	o.done(encode(item))
}

// question adds a call that the caller must answer.
func (o *output) question(call conv.Call) {
	call = dialect.AsFunction(call)
	if a := call.Approval; a != nil {
		o.end(completed)
		item := encode(approvalRequest{
			Type: "mcp_approval_request", ID: call.ID, Server: a.Server, Name: a.Tool, Arguments: a.Arguments,
			Approver: a.Approver, ApprovalID: a.ID, Grounds: a.Grounds,
		})
		o.added(item)
		o.done(item)
		return
	}
	if custom := call.Native.In(conv.Responses); call.Name == "" && custom != nil {
		o.customCall(call.ID, custom)
		return
	}
	item := functionCall{Type: "function_call", ID: o.begin("fc"), Status: inProgress, CallID: call.ID, Name: call.Name}
	o.added(encode(item))
	o.step("function_call_arguments.delta", event{Delta: &call.Arguments})
	o.step("function_call_arguments.done", event{Name: call.Name, Arguments: &call.Arguments})
	item.Status, item.Arguments = completed, call.Arguments
	o.done(encode(item))
}

func (o *output) customCall(callID string, call rawjson.Object) {
	input := call.Text("input")
	item := customCall{Type: "custom_tool_call", ID: o.begin("ctc"), CallID: callID, Name: call.Text("name")}
	o.added(encode(item))
	o.step("custom_tool_call_input.delta", event{Delta: &input})
	o.step("custom_tool_call_input.done", event{Input: &input})
	item.Input = input
	o.done(encode(item))
}

var kindOfID = regexp.MustCompile(`^[a-z]{1,8}`)

// providersItem adds a step that the provider took itself, such as a search.
// Its id becomes one that can be referred to.
func (o *output) providersItem(item rawjson.Object) {
	if strings.HasPrefix(item.Text("type"), conv.ApprovalName) { // Only the gateway asks, and only the caller answers.
		return
	}
	item = slices.Clone(item)
	item.Set("id", rawjson.String(o.begin(cmp.Or(kindOfID.FindString(item.Text("id")), "item"))))
	o.added(item.JSON())
	o.done(item.JSON())
}
