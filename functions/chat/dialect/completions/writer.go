package completions

import (
	"net/http"
	"strings"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// A Writer turns a reply's events into chunks, or collects them into one body.
type Writer struct {
	dialect.Outlet
	style Style
	start conv.Start
	calls []dialect.ServerCall

	encrypted []string // The reasoning of the latest round.

	spoke bool // The chunk with the role has been sent.

	text             strings.Builder
	native, logprobs wire.Merger
}

// NewWriter returns a Writer. Call Close before the handler returns.
func NewWriter(w http.ResponseWriter, r *http.Request, style Style, keepAlive time.Duration) *Writer {
	out := &Writer{Outlet: dialect.Outlet{Out: w, In: r}, style: style}
	if style.Stream {
		out.Stream = web.NewEventStream(w, keepAlive)
	}
	return out
}

// Emit writes or collects an event.
func (w *Writer) Emit(e conv.Event) {
	if e.Delta != nil && e.Delta.Paragraph {
		delta := *e.Delta
		delta.Text, e.Delta = "\n\n"+delta.Text, &delta
	}
	if e.Delta != nil && e.Delta.Thinking != nil && conv.IsEncryptedToken(e.Delta.Thinking.Signature) {
		w.encrypted = append(w.encrypted, e.Delta.Thinking.Signature)
	}
	switch {
	case e.Start != nil:
		w.start = *e.Start
	case e.ServerCall != nil:
		w.encrypted = nil
		w.calls = append(w.calls, dialect.Report(*e.ServerCall, w.style.IncludeResults))
		if w.Stream != nil {
			w.speak()
			progress := w.completion(choice{Delta: &message{}})
			progress.ServerCall = &w.calls[len(w.calls)-1]
			web.SendJSON(w.Stream, progress)
		}
	case e.Delta != nil && w.Stream != nil:
		delta := message{Others: optional(beside(e.Delta))}
		if e.Delta.Text != "" {
			delta.Content = rawjson.String(e.Delta.Text)
		}
		if logprobs := optional(wire.Members(e.Delta.Logprobs)); len(delta.Content)+len(delta.Others)+len(logprobs) > 0 {
			w.chunk(delta, logprobs)
		}
	case e.Delta != nil:
		w.text.WriteString(e.Delta.Text)
		w.native.Add(beside(e.Delta))
		w.logprobs.Add(wire.Members(e.Delta.Logprobs))
	case w.Stream != nil:
		w.endStream(e.End)
	default:
		w.writeWhole(e.End)
	}
}

func (w *Writer) completion(choices ...choice) completion {
	object := "chat.completion"
	if w.Stream != nil {
		object += ".chunk"
	}
	return completion{ID: "chatcmpl-" + w.start.ID, Object: object, Created: w.start.Created.Unix(), Model: w.start.Model, Choices: choices}
}

func (w *Writer) chunk(delta message, logprobs rawjson.Value) {
	w.speak()
	web.SendJSON(w.Stream, w.completion(choice{Delta: &delta, Logprobs: logprobs}))
}

func (w *Writer) speak() {
	if !w.spoke {
		w.spoke = true
		web.SendJSON(w.Stream, w.completion(choice{Delta: &message{Role: conv.Assistant, Content: rawjson.String("")}}))
	}
}

// callsOf returns a message with a reply's calls. Those that the caller answers come with their reasoning.
func (w *Writer) callsOf(end *conv.End) message {
	m := message{ToolCalls: w.style.toolCalls(end.Calls), ServerCalls: w.calls}
	if len(end.Calls) > 0 {
		m.Encrypted = w.encrypted
	}
	return m
}

func (w *Writer) endStream(end *conv.End) {
	w.speak()
	// The list goes once, whole: OpenAI's JS helper keeps only the last, and its Python helper fails on a second.
	if len(end.Calls)+len(w.calls) > 0 {
		w.chunk(w.callsOf(end), nil)
	}
	last := w.completion(choice{Delta: &message{}, Finish: finishReason(end.Finish)})
	last.Warnings, last.Others = end.Warnings, optional(wire.Members(end.Native))
	web.SendJSON(w.Stream, last)
	if w.style.StreamUsage {
		usage := w.completion()
		usage.Usage = wire.WriteUsage(end.Usage)
		web.SendJSON(w.Stream, usage)
	}
	w.Stream.Send([]byte("[DONE]"))
}

func (w *Writer) writeWhole(end *conv.End) {
	others := w.native.Object()
	if others.Get("refusal") == nil {
		others.Set("refusal", rawjson.Value("null"))
	}
	m := new(w.callsOf(end))
	m.Role, m.Content, m.Others = conv.Assistant, rawjson.String(w.text.String()), others.JSON()
	if w.text.Len() == 0 && end.Finish == conv.Calls {
		m.Content = rawjson.Value("null")
	}
	whole := w.completion(choice{Message: m, Logprobs: optional(w.logprobs.Object()), Finish: finishReason(end.Finish)})
	whole.Usage, whole.Warnings, whole.Others = wire.WriteUsage(end.Usage), end.Warnings, optional(wire.Members(end.Native))
	web.WriteJSON(w.Out, http.StatusOK, whole)
}

// Fail ends the reply with an error: as its status if nothing has been sent,
// and otherwise as the stream's last event.
func (w *Writer) Fail(err error) {
	reply := errorReply{dialect.Explain(w.In.Context(), err, w.style.IncludeResults, wire.WriteUsage)}
	if !dialect.Refuse(w.Outlet, reply.Error.Error, reply) {
		web.SendJSON(w.Stream, reply)
	}
}
