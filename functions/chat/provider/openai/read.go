package openai

import (
	"io"
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// read returns the answer in a reply, or as much of it as came before an error.
func (m Model) read(resp *http.Response, emit func(conv.Delta)) (conv.Answer, error) {
	c := collector{emit: emit}
	var err error
	if provider.Streams(resp, provider.EventStream) {
		err = m.readStream(resp.Body, &c)
	} else {
		err = m.readWhole(resp, &c)
	}
	return c.answer(), err
}

func (m Model) readWhole(resp *http.Response, c *collector) error {
	reply, err := provider.ReadWhole(resp)
	switch choices, _ := rawjson.Elements(reply.Get("choices")); {
	case err != nil:
		return err
	case resp.StatusCode != http.StatusOK || !rawjson.Absent(reply.Get("error")):
		return m.refusal(resp.StatusCode, resp.Header, reply)
	case len(choices) == 0:
		return provider.Unusable("its reply is not a chat completion; check the route's base_url")
	}
	return c.add(reply)
}

func (m Model) readStream(body io.ReadCloser, c *collector) error {
	ended, err := provider.ReadEvents(body, func(data string) (bool, error) {
		if data == "[DONE]" {
			return true, nil
		}
		chunk, err := provider.ReadEvent([]byte(data))
		switch {
		case err != nil:
			return false, err
		case !rawjson.Absent(chunk.Get("error")):
			return false, m.refusal(http.StatusOK, nil, chunk)
		}
		return false, c.add(chunk)
	})
	if err == nil && !ended && c.finish == "" {
		return provider.Interrupted(io.ErrUnexpectedEOF)
	}
	return err
}

func (m Model) refusal(status int, header http.Header, reply rawjson.Object) error {
	return provider.ReadRefusal(status, header, reply).Err(m.Key)
}
