package mcpclient

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

// A Result is a tool's answer.
type Result struct {
	Raw     rawjson.Value
	IsError bool

	members rawjson.Object
}

// An Answer is what became of a call. It has a Result, an Input or a Failure.
type Answer struct {
	Result  *Result
	Input   *InputRequired
	Failure *Failure

	// Links come with the Failure of a server that wants them opened before it is called again.
	Links []Elicitation
	// Unanswered says why a question that an older server asked during the call got no answer from a person.
	Unanswered error

	// SessionLost says that the call ran without what earlier calls had set up, or was not made for that reason.
	// Whoever chose the call must be told.
	SessionLost bool
}

// CallTool sends one tools/call with exactly these argument bytes, and never again once it may have
// arrived. It does not send a privileged call while a Loss is in force. Only the gate calls it.
func (s *Session) CallTool(
	ctx context.Context, tool *Tool, arguments rawjson.Value, privileged bool, options Options,
) Answer {
	params := rawjson.Object{{Name: "name", Value: rawjson.String(tool.Name)}, {Name: "arguments", Value: arguments}}
	answer, state := s.callIn(ctx, outgoing{
		method: "tools/call", params: params, tool: tool.Name,
		modernHeader: tool.callHeader(arguments), privileged: privileged,
	}, options)
	if answer.impliesChange(tool) {
		s.noteToolsChanged(state)
	}
	return answer
}

// callIn sends a request that the gate has allowed. It also returns the State of the session that it was tried in.
func (s *Session) callIn(ctx context.Context, m outgoing, options Options) (Answer, State) {
	m.params = options.addTo(m.params)
	m.call = s.newQuestions(ctx, &options)
	raw, state, failure := s.request(ctx, m)
	answer := Answer{Failure: failure, Unanswered: m.call.end()}
	if failure == nil {
		answer.takeResult(raw, state, &options)
	} else {
		answer.Links = failure.links()
		failure.blameEnd(ctx)
	}
	// A server that cannot be reached has a failure of its own to report, and the loss waits for a later call.
	affected := failure == nil || failure.Delivered() || failure.Fault == SessionLost
	answer.SessionLost = affected && state.Loss != NoLoss
	s.noteAnswer(state, answer)
	return answer, state
}

func (a *Answer) takeResult(raw rawjson.Value, state State, options *Options) {
	members, isObject := rawjson.MembersInPlace(raw)
	switch kind := members.Text("resultType"); {
	case kind == "input_required" && !state.modern(): // It might take a continuation for a new call.
		a.Failure = fail(Rejected, "it replied input_required, which MCP revision %s does not have", state.Revision)
	case kind == "input_required":
		a.Input, a.Failure = parseInputRequired(members, options)
	case !isObject, kind != "" && kind != "complete":
		a.Failure = fail(Lost, "its answer is not a tool's result")
	default:
		a.Result = &Result{Raw: raw, IsError: members.Get("isError").Kind() == 't', members: members}
	}
}

// Meta returns what of the result's _meta may go on to a client.
func (r *Result) Meta() rawjson.Object { return ForeignMeta(r.members.Get("_meta")) }

// Text returns the result, but for its Images, for a model to read. It says what it leaves out.
func (r *Result) Text() string {
	var parts []string
	blocks, isList := rawjson.Elements(r.members.Get("content"))
	for _, block := range blocks {
		parts = append(parts, blockText(block))
	}
	if content := r.members.Get("content"); !isList && !rawjson.Absent(content) {
		parts = append(parts, string(content))
	}
	// Servers usually repeat their structured content as text.
	if structured := r.members.Get("structuredContent"); !rawjson.Absent(structured) {
		canonical := rawjson.Canonical(structured)
		if !slices.ContainsFunc(parts, func(part string) bool { return bytes.Equal(rawjson.Canonical(rawjson.Value(part)), canonical) }) {
			parts = append(parts, string(structured))
		}
	}
	if text := strings.Join(parts, "\n"); text != "" {
		return text
	}
	return "[The tool returned no content.]"
}

func blockText(raw rawjson.Value) string {
	block, _ := rawjson.MembersInPlace(raw)
	switch kind := block.Text("type"); kind {
	case "text":
		if text, ok := rawjson.Text(block.Get("text")); ok {
			return text
		}
	case "image", "audio":
		if _, usable := image(block); usable {
			return fmt.Sprintf("[The tool returned an image (%.100s).]", block.Text("mimeType"))
		}
		return fmt.Sprintf("[The tool returned %s content (%.100s), which was left out.]", kind, block.Text("mimeType"))
	case "resource":
		resource, _ := rawjson.MembersInPlace(block.Get("resource"))
		if text, ok := rawjson.Text(resource.Get("text")); ok {
			return fmt.Sprintf("[Resource %.2000s]\n%s", resource.Text("uri"), text)
		}
		return fmt.Sprintf("[The tool returned the binary resource %.2000s (%.100s), which was left out.]", resource.Text("uri"), resource.Text("mimeType"))
	}
	return string(raw) // A resource link, or a kind yet to come, reads well enough as JSON.
}
