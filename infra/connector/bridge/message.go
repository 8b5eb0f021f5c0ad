package bridge

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

// maxMessageBytes bounds one message from a server. It is well above the gateway's own limit,
// so that a result which is merely too large fails its call and does not end its session.
const maxMessageBytes = 16 << 20

// The methods that the bridge acts on.
const (
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodDiscover    = "server/discover"
	methodPing        = "ping"
	methodCallTool    = "tools/call"
	methodProgress    = "notifications/progress"
	methodCancelled   = "notifications/cancelled"
)

// The codes of JSON-RPC errors.
const (
	codeInvalidRequest     = -32600
	codeMethodNotFound     = -32601
	codeUnsupportedVersion = -32022
)

// A message is one of JSON-RPC. Its members keep their bytes and their order.
type message struct{ rawjson.Object }

// parseMessage returns the message in data, and whether it is one. The message keeps data alive.
func parseMessage(data []byte) (message, bool) {
	members, _ := rawjson.MembersInPlace(data)
	m := message{members}
	return m, m.method() != "" || m.Get("result") != nil || m.Get("error") != nil
}

// parseMessages is parseMessage for data that may also be a batch.
func parseMessages(data []byte) (messages []message, ok bool) {
	batch, isBatch := rawjson.Elements(data)
	if !isBatch {
		batch = []rawjson.Value{data}
	}
	for _, element := range batch {
		m, isMessage := parseMessage(element)
		if !isMessage {
			return nil, false
		}
		messages = append(messages, m)
	}
	return messages, len(messages) > 0
}

// newMessage returns a message with members that are given as JSON.
func newMessage(format string, args ...any) message {
	m, _ := parseMessage(fmt.Appendf(nil, `{"jsonrpc":"2.0",`+format+`}`, args...))
	return m
}

func errorMessage(id rawjson.Value, code int, text string) message {
	if id == nil {
		id = rawjson.Value("null")
	}
	return newMessage(`"id":%s,"error":{"code":%d,"message":%s}`, id, code, rawjson.String(text))
}

func (m message) id() rawjson.Value { return m.Get("id") }

func (m message) method() string { return m.Text("method") }

func (m message) isRequest() bool { return m.method() != "" && !rawjson.Absent(m.id()) }

func (m message) isInitialize() bool { return m.method() == methodInitialize && m.isRequest() }

func (m message) isSuccess() bool { return !rawjson.Absent(m.Get("result")) }

// at returns the value at a path of members, or nil.
func (m message) at(path ...string) rawjson.Value {
	members := m.Object
	for _, name := range path[:len(path)-1] {
		members, _ = rawjson.MembersInPlace(members.Get(name))
	}
	return members.Get(path[len(path)-1])
}

// with returns a copy with another value at a path, if the message has that path.
func (m message) with(value rawjson.Value, path ...string) message {
	members := slices.Clone(m.Object)
	for i, member := range members { // Every member of the name, since readers differ on which one counts.
		if member.Name != path[0] {
			continue
		}
		if len(path) == 1 {
			members[i].Value = value
		} else if inner, isObject := rawjson.MembersInPlace(member.Value); isObject {
			members[i].Value = message{inner}.with(value, path[1:]...).JSON()
		}
	}
	return message{members}
}

// line returns the message's text without a line break.
func (m message) line() []byte { return oneLine(m.JSON()) }

// oneLine takes the line breaks out of JSON, in place. There, one can only be white space.
func oneLine(text []byte) []byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return slices.DeleteFunc(text, func(b byte) bool { return b == '\n' || b == '\r' })
}

// idKey returns an id or a progress token as a map's key. Some servers send a number back as a string.
func idKey(id rawjson.Value) string { return strings.Trim(string(id), `"`) }
