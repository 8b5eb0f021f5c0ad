package openai

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing/iotest"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
)

// A served is a provider's reply, as the tests of reading give it.
type served struct {
	status      int // 200, unless it is set.
	contentType string
	body        string
	cut         bool // The connection breaks after the body.
}

// A heard is what was made of one.
type heard struct {
	conv.Answer
	text, thinking string // As they were passed on.
	err            *api.Error
}

// hear reads the reply a byte at a time, so that every place in it is the end of a read.
func (s served) hear() (h heard) {
	body := iotest.OneByteReader(strings.NewReader(s.body))
	if s.cut {
		body = io.MultiReader(body, iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	resp := &http.Response{
		StatusCode: max(s.status, http.StatusOK), Header: http.Header{"Content-Type": {s.contentType}},
		Body: io.NopCloser(body),
	}
	answer, err := Model{}.read(resp, func(d conv.Delta) {
		h.text += d.Text
		if d.Thinking != nil {
			h.thinking += d.Thinking.Text
		}
	})
	h.Answer = answer
	h.err, _ = errors.AsType[*api.Error](err)
	return h
}

// calls returns a line for each call, or else the code of the error.
func (h heard) calls() (lines []string) {
	if h.err != nil {
		return []string{h.err.Code}
	}
	for _, call := range h.Message.Calls() {
		lines = append(lines, strings.TrimSpace(call.Name+" "+call.Arguments))
	}
	return lines
}

func eventsOf(data ...string) served {
	return served{contentType: "text/event-stream", body: "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"}
}

func deltaOf(members string) string { return `{"choices":[{"delta":{` + members + `}}]}` }

func finishOf(reason string) string {
	return fmt.Sprintf(`{"choices":[{"delta":{},"finish_reason":%q}]}`, reason)
}

// fragmentOf returns a chunk with one fragment. A label that is "" is left out.
func fragmentOf(index, id, name, arguments string) string {
	var labels, named string
	if index != "" {
		labels += `"index":` + index + ","
	}
	if id != "" {
		labels += fmt.Sprintf(`"id":%q,`, id)
	}
	if name != "" {
		named = fmt.Sprintf(`"name":%q,`, name)
	}
	return deltaOf(fmt.Sprintf(`"tool_calls":[{%s"function":{%s"arguments":%q}}]`, labels, named, arguments))
}

// callingWith returns a stream of the chunks that ends in good order.
func callingWith(chunks ...string) served {
	return eventsOf(append(chunks[:len(chunks):len(chunks)], finishOf("tool_calls"), "[DONE]")...)
}
