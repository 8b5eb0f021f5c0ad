package provider

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

// Done is the data with which OpenAI's formats end a stream.
const Done = "[DONE]"

// ReadEvents passes on the data of each server-sent event, until take says that it was the last.
//
// A parser that keeps to the standard would lose what providers really send: an event with no blank line after
// it, JSON with no "data:" before it, and llama.cpp's field "error". The data is always JSON or Done, so this
// one ends an event as soon as its data is whole. An event that the stream's end cuts short is not passed on.
func ReadEvents(body io.ReadCloser, take func(data string) (last bool, err error)) (ended bool, err error) {
	lines := bufio.NewScanner(egress.ByLine(body))
	lines.Buffer(nil, MaxAnswerBytes)
	lines.Split(splitLines())

	for data, err := range events(lines) {
		if err == nil {
			ended, err = take(data)
		}
		if err != nil {
			return false, err
		}
		if ended {
			egress.Drain(body)
			return true, nil
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return false, TooLarge()
	case err != nil:
		return false, Interrupted(err)
	}
	return false, nil
}

// events returns the data of each event in a stream's lines.
func events(lines *bufio.Scanner) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var pending event
		for more := true; more; {
			more = lines.Scan()
			if more && !pending.addLine(lines.Bytes()) {
				if len(pending.data) > MaxAnswerBytes {
					yield("", TooLarge())
					return
				}
				continue
			}
			for data := range pending.values(!more) {
				if data = pending.meaning(data); data != "" && !yield(data, nil) {
					return
				}
			}
			pending = event{data: pending.data[:0]}
		}
	}
}

// splitLines returns a function that ends a line at LF, CR or CRLF. It does not wait to see whether an LF follows a CR.
func splitLines() bufio.SplitFunc {
	afterCR := false
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		if length := bytes.IndexAny(data[start:], "\r\n"); length >= 0 {
			end := start + length
			afterCR = data[end] == '\r'
			return end + 1, data[start:end], nil
		}
		if atEOF && len(data) > start {
			return len(data), data[start:], nil
		}
		return 0, nil, nil
	}
}

// An event is the lines of one server-sent event so far.
type event struct {
	name  string
	data  []byte
	bare  bool // Its data began without a field's name, so every further line is data too.
	whole bool // Its data is one JSON object, or Done.
}

// addLine reports whether the line completes the event.
func (e *event) addLine(line []byte) (complete bool) {
	line = bytes.TrimLeft(line, padding)
	if len(line) == 0 {
		return true
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	switch {
	case string(field) == "data":
	case string(field) == "error":
		e.name = "error"
	case string(field) == "event":
		e.name = string(bytes.TrimSpace(value))
		return false
	case len(field) == 0:
		return false // A comment.
	case e.bare || line[0] == '{' || string(line) == Done:
		e.bare = true
		value = line
	default:
		return false
	}
	isFirst := len(e.data) == 0
	if !isFirst {
		e.data = append(e.data, '\n')
	}
	e.data = append(e.data, bytes.TrimSpace(value)...)
	e.whole = isFirst && isWholeData(e.data) // To check after every line would take quadratic time.
	return e.whole
}

// values returns each object in the event's data, which has several if the line breaks between events were lost,
// and then whatever else is there. At the stream's end that is left out, since it may have been cut short.
func (e *event) values(atEnd bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		rest := e.data
		for !e.whole && rawjson.Value(rest).Kind() == '{' {
			object, err := jsontext.NewDecoder(bytes.NewBuffer(rest), rawjson.Lenient).ReadValue()
			if err != nil {
				break
			}
			if !yield(string(object)) {
				return
			}
			rest = bytes.TrimSpace(rest)[len(object):]
			rest = bytes.TrimSpace(bytes.TrimPrefix(bytes.TrimSpace(rest), []byte("data:")))
		}
		if !atEnd || string(rest) == Done {
			yield(string(rest))
		}
	}
}

func isWholeData(data []byte) bool {
	return string(data) == Done || bytes.HasSuffix(data, []byte("}")) && rawjson.Value(data).IsValid(rawjson.Lenient)
}

// keepAlives are the names, and the data, of events that only keep a connection open.
var keepAlives = []string{"ping", "keepalive", "keep-alive", "heartbeat", "null"}

// meaning returns what to pass on for some of the event's data, or "" if that says nothing.
func (e *event) meaning(data string) string {
	switch {
	case data == "" || data[0] == ':' || slices.Contains(keepAlives, e.name):
		return ""
	case e.name == "error":
		return asError(data)
	case data[0] != '{' && slices.Contains(keepAlives, strings.ToLower(strings.Trim(data, `"[]`))):
		return ""
	}
	return data
}

// asError returns the data of an event that is named as an error, in a form that says so itself.
func asError(data string) string {
	failure := rawjson.Value(data)
	members, isObject := rawjson.Members(failure)
	if members.Text("type") == "error" || Reports(members.Get("error")) {
		return data
	}
	if !isObject {
		failure = rawjson.String(data)
	}
	return string(Typed("error").With("error", failure).JSON())
}

// ReadEvent returns the members of an event's data.
func ReadEvent(data []byte) (rawjson.Object, error) {
	event, isObject := rawjson.Members(data)
	if !isObject {
		return nil, Unusable("it sent an event that is not JSON")
	}
	return event, nil
}
