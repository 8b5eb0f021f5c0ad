package mcp

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/rawjson"
)

// The SDK answers 400 to much that real clients send, and they take that for a broken connection.
// This file puts such a request into the form that the SDK wants, where its meaning is beyond doubt.

// wantsStream reports whether a client names event streams as acceptable. One that takes anything expects JSON.
func wantsStream(h http.Header) bool {
	for item := range strings.SplitSeq(strings.Join(h.Values("Accept"), ","), ",") {
		mediaType, parameters, _ := mime.ParseMediaType(item)
		if mediaType == "text/event-stream" || mediaType == "text/*" {
			quality, err := strconv.ParseFloat(parameters["q"], 64)
			return err != nil || quality > 0
		}
	}
	return false
}

// A message is a request's body. It is empty for a batch.
type message struct{ rawjson.Object }

func (m message) method() string { return m.Text("method") }

// isHandshake reports whether the message is an initialize, which is never part of a batch.
func (m message) isHandshake() bool { return m.method() == "initialize" }

// isNotification also knows the name that early clients give to notifications/initialized.
func (m message) isNotification() bool {
	return strings.HasPrefix(m.method(), "notifications/") || m.method() == "initialized"
}

// isResponse reports whether the message answers a request of the gateway's.
func (m message) isResponse() bool {
	return m.Get("method") == nil && (m.Get("result") != nil || m.Get("error") != nil)
}

// namesRevision reports whether the message has its revision in _meta, as those without a handshake do.
func (m message) namesRevision() bool {
	params, _ := rawjson.MembersInPlace(m.Get("params"))
	return rawjson.Has(params.Get("_meta"), sdk.MetaKeyProtocolVersion)
}

// normalise mends a request's headers, and returns its body as the SDK is to read it.
func normalise(h http.Header, m message, body rawjson.Value) rawjson.Value {
	h.Set("Accept", "application/json, text/event-stream")
	h.Set("Content-Type", "application/json") // The body has been read as that.
	if m.isHandshake() && !m.namesRevision() {
		h.Del(revisionHeader) // It is only the client's wish, and the handshake settles the matter.
		m.Set("params", handshakeParams(m.Get("params")))
		return m.JSON()
	}
	if n, isList := rawjson.Len(m.Get("params")); isList && n == 0 { // Some languages write an empty map so.
		return m.Without("params").JSON()
	}
	return body
}

// handshakeParams returns those of an initialize, or only their revision if the SDK could not read the rest.
func handshakeParams(params rawjson.Value) rawjson.Value {
	members, isObject := rawjson.MembersInPlace(params)
	if isObject && json.Unmarshal(params, new(sdk.InitializeParams)) == nil {
		return params
	}
	return rawjson.Object{{Name: "protocolVersion", Value: rawjson.String(members.Text("protocolVersion"))}}.JSON()
}

// acknowledge answers a notification. Some clients give one an id, and wait for a result.
func acknowledge(w http.ResponseWriter, m message) {
	id := m.Get("id")
	if rawjson.Absent(id) {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{}}`, id)
}

// answerUnknown has a server answer a method that it lacks with JSON-RPC's own error, after which a client goes on.
func answerUnknown(server *sdk.Server, method string) {
	refuse := func(context.Context, *sdk.ServerSession, *sdk.ParamsBase) (*sdk.ResultBase, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "This server does not have that method."}
	}
	_ = sdk.AddReceivingCustomMethod(server, method, refuse) // It fails for a method that the server has.
}
