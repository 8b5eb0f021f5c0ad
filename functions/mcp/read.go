package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
)

// A read of a resource or a prompt takes the path of a tool call. Its result cannot say that it has failed,
// so this file turns what would be a tool's error result into a JSON-RPC error.

const (
	// codeNotMade is the error of a read that the gateway has not sent. It is outside the range that JSON-RPC reserves.
	codeNotMade = -31001
	// noteMetaKey is where a read's _meta has the notes that would follow a tool's result.
	noteMetaKey = "toolgate/note"
)

// fetched is the end of a read that was sent, or a question on the way to it.
type fetched struct {
	*sdk.CallToolResult // It has the _meta, and any questions. Its content is the gateway's notes.

	outcome *gate.Outcome // Nil for a question.
	client  reader
}

// read takes a read through the gate. What it returns has a result or a question.
// The URI is the client's, or "" for a prompt.
func (v *visit) read(ctx context.Context, in invocation, uri string) (*fetched, error) {
	result, err := v.answer(ctx, in)
	if err != nil {
		return nil, err
	}
	switch result := result.(type) {
	case *fetched:
		if note := textOf(result.CallToolResult); note != "" {
			result.Meta[noteMetaKey] = note
		}
		if outcome := result.outcome; outcome.Failure != nil || outcome.Result.IsError {
			return nil, readError(v.codeOf(outcome.Failure), outcome.Text(), uri, result.Meta)
		}
		return result, nil
	case *sdk.CallToolResult:
		if !result.IsError {
			return &fetched{CallToolResult: result}, nil
		}
		code := int64(codeNotMade)
		if about, _ := result.Meta[metaKey].(account); slices.Contains(about.ReasonCodes, gate.CodeInvalidArguments) {
			code = jsonrpc.CodeInvalidParams
		}
		return nil, readError(code, textOf(result), uri, result.Meta)
	}
	return nil, fmt.Errorf("mcp: a read ended in a %T", result)
}

func textOf(result *sdk.CallToolResult) string {
	var texts []string
	for _, block := range result.Content {
		if text, isText := block.(*sdk.TextContent); isText {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, " ")
}

// codeOf returns the code of a read that failed at its server. Only those that say "no such thing" are kept:
// a client could take any other for the gateway's own word.
func (v *visit) codeOf(failure *mcpclient.Failure) int64 {
	switch {
	case failure == nil:
	case failure.Code() == mcpclient.CodeResourceNotFound:
		return v.notFoundCode()
	case failure.Code() == jsonrpc.CodeInvalidParams:
		return jsonrpc.CodeInvalidParams
	}
	return jsonrpc.CodeInternalError
}

func (v *visit) notFoundCode() int64 {
	if v.revision >= modern {
		return jsonrpc.CodeInvalidParams
	}
	return mcpclient.CodeResourceNotFound
}

// readError returns an error whose data has the URI, if there is one, and what a result would have in its _meta.
func readError(code int64, message, uri string, meta sdk.Meta) error {
	fields := sdk.Meta{}
	maps.Copy(fields, meta)
	if uri != "" {
		fields["uri"] = uri
	}
	data, err := json.Marshal(fields, rawjson.Lenient)
	if err != nil {
		return err
	}
	return &jsonrpc.Error{Code: code, Message: message, Data: data}
}

// readResource answers resources/read.
func (v *visit) readResource(ctx context.Context, request *sdk.ReadResourceRequest) (sdk.Result, error) {
	uri := request.Params.URI
	notFound := func(why string) error { return readError(v.notFoundCode(), "Resource not found. "+why, uri, nil) }
	prefix, own, named := v.locate(uri)
	switch {
	case uri == "" || len(own) > mcpclient.MaxURIBytes || len(prefix) > api.MaxToolKeyBytes:
		return nil, invalidParams(fmt.Sprintf("A resource's URI must have 1 to %d bytes.", mcpclient.MaxURIBytes))
	case !named:
		return nil, notFound("Here a URI has the form " + gatewayScheme + "SERVER/URI, as resources/list gives it.")
	}
	got, err := v.read(ctx, invocation{
		kind: gate.ResourceRead, name: uri, key: prefix + "." + api.ResourcesName,
		arguments: gate.ResourceArguments(own), request: request,
	}, uri)
	if isUnknownTool(err) {
		return nil, notFound("No registered server of that name has resources (UNKNOWN_TOOL).")
	}
	if err != nil {
		return nil, err
	}

	// A client that kept the result would read it again after a block, and without the gate's knowing.
	envelope := &sdk.ReadResourceResult{
		Cacheable: sdk.Cacheable{TTLMs: 0, CacheScope: "private"},
		Meta:      got.Meta, InputRequests: got.InputRequests, RequestState: got.RequestState,
	}
	if got.outcome == nil {
		return envelope, nil
	}
	members, _ := rawjson.MembersInPlace(got.outcome.Result.Raw)
	return &relayedResource{envelope, fitContents(members.Get("contents"), own, v.uriStartOf(prefix))}, nil
}

// contentsShape is resourceContents for a read, whose client must get back whatever URI it has asked by.
var contentsShape = shape{fields: map[string]field{
	"mimeType": anyText, "text": anyText, "blob": binary, "_meta": anyObject,
}}

// fitContents returns a read's contents as a client can read them. Those without a URI get the one that was read.
func fitContents(contents rawjson.Value, uri string, start uriStart) []rawjson.Value {
	elements, _ := rawjson.Elements(contents)
	for i, element := range elements {
		members, _ := rawjson.MembersInPlace(contentsShape.fit(element))
		if members.Text("uri") == "" {
			members.Set("uri", rawjson.String(uri))
		}
		if members.Get("text") == nil && members.Get("blob") == nil {
			members.Set("text", rawjson.String("[The server returned contents that this client cannot read.]"))
		}
		elements[i] = start.addTo(members.JSON())
	}
	return elements
}

// relayedResource is relayed for a resource.
type relayedResource struct {
	*sdk.ReadResourceResult
	contents []rawjson.Value
}

// MarshalJSON puts the server's contents into the SDK's envelope.
func (r *relayedResource) MarshalJSON() ([]byte, error) {
	return withList(r.ReadResourceResult, "contents", r.contents)
}

func withList(envelope json.Marshaler, name string, list []rawjson.Value) ([]byte, error) {
	text, err := envelope.MarshalJSON()
	members, _ := rawjson.Members(text)
	members.Set(name, rawjson.Array(list))
	return members.JSON(), err
}
