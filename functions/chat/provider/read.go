package provider

import (
	"bufio"
	"errors"
	"io"
	"mime"
	"net/http"

	"github.com/tmaxmax/go-sse"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

// Streams reports whether a reply is a success, and of a stream's media type.
func Streams(resp *http.Response, mediaType string) bool {
	got, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return resp.StatusCode == http.StatusOK && got == mediaType
}

// ReadWhole returns the members of a reply that is not a stream, or none if it is not JSON.
func ReadWhole(resp *http.Response) (rawjson.Object, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, MaxAnswerBytes))
	if err != nil {
		return nil, Interrupted(err)
	}
	if list, _ := rawjson.Elements(body); len(list) > 0 { // Gemini puts its error in a list.
		body = list[0]
	}
	members, _ := rawjson.Members(body)
	return members, nil
}

// ReadEvents passes on the data of each server-sent event, until take says that it was the last.
func ReadEvents(body io.ReadCloser, take func(data string) (last bool, err error)) (ended bool, err error) {
	for event, err := range sse.Read(egress.ByLine(body), &sse.ReadConfig{MaxEventSize: MaxAnswerBytes}) {
		if errors.Is(err, bufio.ErrTooLong) {
			return false, TooLarge()
		}
		if err != nil {
			return false, Interrupted(err)
		}
		if event.Data == "" {
			continue
		}
		if ended, err = take(event.Data); err != nil {
			return false, err
		}
		if ended {
			egress.Drain(body)
			return true, nil
		}
	}
	return false, nil
}

// ReadEvent returns the members of an event's data.
func ReadEvent(data []byte) (rawjson.Object, error) {
	event, isObject := rawjson.Members(data)
	if !isObject {
		return nil, Unusable("it sent an event that is not JSON")
	}
	return event, nil
}
