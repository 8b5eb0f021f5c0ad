package openai

import (
	"cmp"
	"fmt"
	"io"
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// read returns the answer in a reply, or as much of it as came before an error.
// The reply may be a stream or not, whichever was asked for.
func (m Model) read(resp *http.Response, emit func(conv.Delta)) (conv.Answer, error) {
	c := collector{emit: emit}
	var err error
	if provider.Streams(resp, provider.EventStream) {
		err = m.readStream(resp.Body, &c)
	} else {
		err = m.readWhole(resp, &c)
	}
	answer := c.answer()
	if err == nil {
		err = c.check(answer)
	}
	return answer, err
}

// readWhole reads one JSON object, or the chunks of a stream that has lost its framing.
func (m Model) readWhole(resp *http.Response, c *collector) error {
	answered := false
	err := provider.ReadObjects(resp, func(reply rawjson.Object) (bool, error) {
		choice, err := m.addChunk(resp.StatusCode, resp.Header, reply, c)
		answered = answered || choice != nil
		return choice.Get("message") != nil && !c.streamed, err
	})
	switch {
	case err != nil:
		return err
	case resp.StatusCode != http.StatusOK:
		return m.refusal(resp.StatusCode, resp.Header, nil)
	case !answered:
		return provider.Unusable("its reply is not a chat completion; check the route's base_url")
	case c.streamed && !c.finished:
		return provider.Interrupted(io.ErrUnexpectedEOF)
	}
	return nil
}

func (m Model) readStream(body io.ReadCloser, c *collector) error {
	var failure, garbled error
	ended, readErr := provider.ReadEvents(body, func(data string) (bool, error) {
		if data == provider.Done {
			return true, nil
		}
		chunk, err := provider.ReadEvent([]byte(data))
		if err != nil {
			garbled = err
		} else {
			_, failure = m.addChunk(http.StatusOK, nil, chunk, c)
		}
		if !c.finished { // Only after the answer's end can nothing have been lost in an event that is not JSON.
			failure = cmp.Or(failure, garbled)
		}
		return false, failure
	})
	if failure != nil || ended || c.finished { // What becomes of the connection after the answer's end does not matter.
		return failure
	}
	return cmp.Or(readErr, provider.Interrupted(io.ErrUnexpectedEOF))
}

// addChunk gives a chunk to the collector and returns its choice, unless it holds an error.
func (m Model) addChunk(status int, header http.Header, chunk rawjson.Object, c *collector) (rawjson.Object, error) {
	var choice rawjson.Object
	if choices, _ := rawjson.Elements(chunk.Get("choices")); len(choices) > 0 {
		choice, _ = rawjson.Members(choices[0])
	}
	if status != http.StatusOK {
		return nil, m.refusal(status, header, chunk)
	}
	if failure := failureIn(chunk, choice); failure != nil {
		c.meter.add(chunk, choice)
		return nil, m.refusal(status, header, failure)
	}
	return choice, c.add(chunk, choice)
}

// failureIn returns the part of a chunk that holds an error, although its reply's status is 200, or nil.
func failureIn(chunk, choice rawjson.Object) rawjson.Object {
	for _, place := range []rawjson.Object{chunk, choice, provider.Inner(chunk, "x_groq")} {
		if provider.Reports(place.Get("error")) {
			return place.Without("message", "delta") // In a choice, these are the model's.
		}
	}
	if outcome := provider.Inner(chunk, "base_resp"); provider.Reports(outcome.Get("status_code")) { // MiniMax's place.
		return outcome
	}
	if chunk.Text("object") == "error" || chunk.Text("type") == "error" {
		return chunk
	}
	hasWords := cmp.Or(chunk.Text("message"), chunk.Text("msg")) != "" || provider.Reports(chunk.Get("detail"))
	if hasWords && rawjson.Absent(chunk.Get("choices")) && chunk.Get("object") == nil {
		return chunk
	}
	return nil
}

func (m Model) refusal(status int, header http.Header, reply rawjson.Object) error {
	return provider.ReadRefusal(status, header, reply).Err(m.Key)
}

// check returns an error if an answer that was read to its end cannot be taken as the model's.
func (c *collector) check(answer conv.Answer) error {
	isEmpty := len(answer.Message.Blocks) == 0
	switch finish := c.ending.finish; {
	case finish == failed:
		return provider.Abandoned(fmt.Sprintf("the provider ended it with an error (%s)", c.ending.words))
	case finish == "" && isEmpty && answer.Message.Native.IsZero():
		return provider.Abandoned("the provider sent nothing of it, and gave no reason")
	case finish != "" && !c.ending.isGood():
		return nil // None of its calls will be made.
	}
	if doubt := c.calls.doubt(); doubt != "" {
		return provider.Unusable(doubt + ", so no call was made")
	}
	switch {
	case c.ending.finish == conv.Calls && isEmpty:
		return provider.Abandoned("the provider says that it calls tools, and gives no call")
	case c.streamed && !c.finished && !c.calls.areComplete():
		// Some providers end every stream with no reason. So does a proxy whose own upstream has broken off.
		return provider.Unusable("it ends with no reason while a call may lack arguments, so no call was made")
	}
	return nil
}
