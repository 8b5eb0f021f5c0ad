package openairesponses

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"

	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// readWhole returns a reply that is not a stream, or the refusal in it.
func (m Model) readWhole(resp *http.Response) (rawjson.Object, error) {
	reply, err := provider.ReadWhole(resp)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = m.refusal(resp.StatusCode, resp.Header, reply)
	}
	return reply, err
}

func (m Model) readResponse(resp *http.Response, c *collector) error {
	response, err := m.readWhole(resp)
	switch {
	case err != nil:
		return err
	case response.Get("output").Kind() != '[' && !hasFailed(response):
		return provider.Unusable("its reply is not a response; check the route's base_url and provider")
	}
	return m.conclude(response, c)
}

// endings are the events that end a stream, with the status that each stands for.
var endings = map[string]string{
	"response.completed": "completed", "response.incomplete": "incomplete", "response.failed": "failed",
	"response.cancelled": "cancelled", "response.done": "",
}

func (m Model) readStream(body io.ReadCloser, c *collector) error {
	ended, err := provider.ReadEvents(body, func(data string) (bool, error) {
		if data == provider.Done {
			return false, nil
		}
		event, err := provider.ReadEvent([]byte(data))
		if err != nil {
			return false, err
		}
		if event.Text("type") == "error" || provider.Reports(event.Get("error")) {
			return false, m.refusal(http.StatusOK, nil, event)
		}
		status, isEnding := endings[event.Text("type")]
		if !isEnding {
			return false, c.addEvent(event)
		}
		response := provider.Inner(event, "response")
		// Where the event and its response differ, the one that does not claim success is believed.
		if stated := response.Text("status"); status != "" && (stated == "" || stated == "completed") {
			response.Set("status", rawjson.String(status))
		}
		return true, m.conclude(response, c)
	})
	if err == nil && !ended {
		return provider.Interrupted(io.ErrUnexpectedEOF)
	}
	return err
}

func hasFailed(response rawjson.Object) bool {
	return response.Text("status") == "failed" || provider.Reports(response.Get("error"))
}

// conclude reads a response in its last state.
func (m Model) conclude(response rawjson.Object, c *collector) error {
	c.usage = readUsage(provider.Inner(response, "usage"))
	if hasFailed(response) {
		return m.refusal(http.StatusOK, nil, only(response, "error"))
	}
	return c.end(response)
}

func (m Model) refusal(status int, header http.Header, reply rawjson.Object) error {
	refusal := provider.ReadRefusal(status, header, reply)
	if refusal.Status == http.StatusOK {
		refusal.Status = statusOf(cmp.Or(refusal.Code, provider.Inner(reply, "error").Text("type")))
	}
	return refusal.Err(m.Key)
}

// statusOf returns the status that an error would have had before the reply began, or 200 if that is not known.
func statusOf(code string) int {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(code, word) })
	}
	switch {
	case has("rate_limit", "too_many_requests", "insufficient_quota"):
		return http.StatusTooManyRequests
	case has("overloaded", "slow_down"):
		return http.StatusServiceUnavailable
	case has("invalid_", "policy", "image", "content_filter", "context_length", "data_residency"):
		return http.StatusBadRequest
	case has("server_error"):
		return http.StatusInternalServerError
	}
	return http.StatusOK
}
