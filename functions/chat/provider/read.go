package provider

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/rawjson"
)

const (
	byteOrderMark = "\uFEFF"
	// padding may come before a reply. Some providers send it to keep the connection open while the model works.
	padding = " \t\r\n" + byteOrderMark
)

// jsonLines are the media types of a stream that has a JSON object on each line.
var jsonLines = []string{"application/x-ndjson", "application/ndjson", "application/nd-json", "application/jsonl"}

// Streams reports whether a reply is a success, and a stream of a media type. Servers and proxies
// mislabel server-sent events, so for those it waits for the body's first bytes, and goes by them.
func Streams(resp *http.Response, mediaType string) bool {
	if resp.StatusCode != http.StatusOK {
		return false
	}
	label, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if mediaType != EventStream {
		return label == mediaType
	}
	switch first := firstRune(resp); {
	case first == '{' || first == '[':
		return slices.Contains(jsonLines, label)
	case strings.ContainsRune(":deir", first): // A comment, or the field data, event, error, id or retry.
		return true
	}
	return label == EventStream
}

// firstRune drops the padding of a reply's body, and returns what comes next, or 0. That is left to be read.
func firstRune(resp *http.Response) rune {
	const size = 512 // Longer reads go past the buffer.
	body := bufio.NewReaderSize(resp.Body, size)
	resp.Body = readCloser{body, resp.Body}
	for {
		first, _, err := body.ReadRune()
		if err != nil {
			resp.Body = readCloser{failedReader{err}, resp.Body}
			return 0
		}
		if !strings.ContainsRune(padding, first) {
			_ = body.UnreadRune() // It cannot fail straight after ReadRune.
			return first
		}
	}
}

type readCloser struct {
	io.Reader
	io.Closer
}

// A failedReader gives the error that an earlier read has met.
type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// ReadWhole returns the members of a reply that is not a stream, or none if it is not JSON.
func ReadWhole(resp *http.Response) (rawjson.Object, error) {
	var first rawjson.Object
	err := ReadObjects(resp, func(object rawjson.Object) (bool, error) {
		first = object
		return true, nil
	})
	return first, err
}

// ReadObjects passes on each JSON object of a reply that is not a stream, until take says that it was the last.
// They may be in a list, as Gemini's errors are, or follow each other. Whatever comes after them is passed over,
// and so is a connection that breaks after one. A refusal in plain text becomes an object with that message.
func ReadObjects(resp *http.Response, take func(rawjson.Object) (last bool, err error)) error {
	body, readErr := io.ReadAll(http.MaxBytesReader(nil, resp.Body, MaxAnswerBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](readErr); tooLarge {
		return Interrupted(readErr)
	}
	body = bytes.TrimLeft(body, padding)
	body = bytes.TrimPrefix(body, []byte("data:")) // A refusal of a stream may be framed as one.

	values := jsontext.NewDecoder(bytes.NewBuffer(body), rawjson.Lenient)
	if values.PeekKind() == '[' {
		_, _ = values.ReadToken() // PeekKind has seen it.
	}
	found := false
	for values.PeekKind() == '{' {
		value, err := values.ReadValue()
		if err != nil {
			break
		}
		found = true
		object, _ := rawjson.Members(value)
		if last, err := take(object); last || err != nil {
			return err
		}
	}
	switch {
	case found:
	case readErr != nil:
		return Interrupted(readErr)
	case resp.StatusCode != http.StatusOK && isPlainText(body):
		_, err := take(rawjson.Object{{Name: "message", Value: rawjson.String(string(bytes.TrimSpace(body)))}})
		return err
	}
	return nil
}

// isPlainText reports whether a body is words for a person, and not a proxy's web page.
func isPlainText(body []byte) bool {
	return len(body) > 0 && body[0] != '<' && utf8.Valid(body)
}
