package mcp

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
)

// A client throws a whole result away, after its tool has run, for one block that it cannot read.
// So a block loses any optional field that is malformed, and becomes text if that is not enough.

// originalKey is where the _meta of a block that has become text keeps the server's own.
const originalKey = "toolgate/original"

// A field returns a value as clients can read it, or nil if they cannot.
type field func(rawjson.Value) rawjson.Value

// A shape is the fields that MCP gives an object. Clients ignore any others.
type shape struct {
	required []string
	fields   map[string]field
}

// fit is the field of an object of this shape. One that fits keeps its bytes.
func (s shape) fit(raw rawjson.Value) rawjson.Value {
	members, isObject := rawjson.MembersInPlace(raw)
	if !isObject {
		return nil
	}
	return s.fitMembers(raw, members)
}

func (s shape) fitMembers(raw rawjson.Value, members rawjson.Object) rawjson.Value {
	var kept rawjson.Object
	for _, member := range members {
		if fit, known := s.fields[member.Name]; known {
			value := fit(member.Value)
			if !bytes.Equal(value, member.Value) {
				raw = nil
			}
			member.Value = value
		}
		if member.Value != nil {
			kept = append(kept, member)
		}
	}
	switch {
	case slices.ContainsFunc(s.required, func(name string) bool { return kept.Get(name) == nil }):
		return nil
	case raw == nil:
		return kept.JSON()
	}
	return raw
}

var (
	anyText   = ofKind('"')
	anyObject = ofKind('{')
	address   = textThat(func(text string) bool {
		u, err := url.Parse(text)
		return err == nil && u.IsAbs()
	})
	moment = textThat(func(text string) bool {
		_, err := time.Parse(time.RFC3339, text)
		return err == nil
	})

	annotations = shape{fields: map[string]field{
		"audience": listOf(oneOf("user", "assistant")), "priority": fraction, "lastModified": moment,
	}}
	icon = shape{[]string{"src"}, map[string]field{
		"src": anyText, "mimeType": anyText, "sizes": listOf(anyText), "theme": oneOf("light", "dark"),
	}}
	resourceContents = shape{[]string{"uri"}, map[string]field{
		"uri": address, "mimeType": anyText, "text": anyText, "blob": binary, "_meta": anyObject,
	}}

	// blockFields are those of every type of block: some clients read all types into one structure.
	blockFields = map[string]field{
		"annotations": annotations.fit, "_meta": anyObject, "text": anyText, "data": binary, "mimeType": anyText,
		"resource": resource, "uri": address, "name": anyText, "title": anyText, "description": anyText,
		"size": wholeNumber, "icons": listOf(icon.fit),
	}
	blockTypes = map[string]struct {
		since    revision
		required []string
	}{
		"text":          {"", []string{"text"}},
		"image":         {"", []string{"data", "mimeType"}},
		"resource":      {"", []string{"resource"}},
		"audio":         {withAudio, []string{"data", "mimeType"}},
		"resource_link": {withStructure, []string{"uri", "name"}},
	}
)

// A reader is a client, as far as it concerns the content that one server sends it.
type reader struct {
	revision revision
	links    uriStart // What it needs before the URIs of that server's resources.
}

// fitContent returns a result's or a message's content as blocks that the client can read.
func fitContent(content rawjson.Value, client reader) []rawjson.Value {
	blocks := mcpclient.Blocks(content)
	for i, block := range blocks {
		blocks[i] = fitBlock(client.links.addToBlock(block), client.revision)
	}
	return blocks
}

func fitBlock(raw rawjson.Value, client revision) rawjson.Value {
	block, _ := rawjson.MembersInPlace(raw)
	if kind, known := blockTypes[block.Text("type")]; known && client >= kind.since {
		if fitted := (shape{kind.required, blockFields}).fitMembers(raw, block); fitted != nil {
			return fitted
		}
	}
	if text, isText := rawjson.Text(raw); isText {
		return textBlock(text).JSON()
	}
	standIn := textBlock(blockAsText(raw, block))
	standIn.Set("_meta", rawjson.Object{{Name: originalKey, Value: raw}}.JSON())
	return standIn.JSON()
}

// blockAsText leaves binary data out, which would only fill a model's context. It gives no
// more of a block than mcpclient.Result.Text does, since that is what the gate has inspected.
func blockAsText(raw rawjson.Value, block rawjson.Object) string {
	kind := block.Text("type")
	if !slices.Contains([]string{"image", "audio", "video", "resource"}, kind) {
		return string(raw)
	}
	resource, _ := rawjson.MembersInPlace(block.Get("resource"))
	if text := resource.Text("text"); kind == "resource" && text != "" {
		return text
	}
	return fmt.Sprintf("[The tool returned %s content that this client cannot read.]", kind)
}

func textBlock(text string) rawjson.Object {
	return rawjson.Object{{Name: "type", Value: rawjson.String("text")}, {Name: "text", Value: rawjson.String(text)}}
}

func when(ok bool, value rawjson.Value) rawjson.Value {
	if !ok {
		return nil
	}
	return value
}

func ofKind(kind jsontext.Kind) field {
	return func(value rawjson.Value) rawjson.Value { return when(value.Kind() == kind, value) }
}

func textThat(accept func(string) bool) field {
	return func(value rawjson.Value) rawjson.Value {
		text, isText := rawjson.Text(value)
		return when(isText && accept(text), value)
	}
}

func oneOf(choices ...string) field {
	return textThat(func(text string) bool { return slices.Contains(choices, text) })
}

// listOf takes a list only if every element fits as it is.
func listOf(element field) field {
	return func(value rawjson.Value) rawjson.Value {
		elements, isList := rawjson.Elements(value)
		misfits := func(e rawjson.Value) bool { return !bytes.Equal(element(e), e) }
		return when(isList && !slices.ContainsFunc(elements, misfits), value)
	}
}

func fraction(value rawjson.Value) rawjson.Value {
	n, err := strconv.ParseFloat(string(value), 64)
	return when(err == nil && 0 <= n && n <= 1, value)
}

func wholeNumber(value rawjson.Value) rawjson.Value {
	_, err := strconv.ParseInt(string(value), 10, 64)
	return when(err == nil, value)
}

func resource(value rawjson.Value) rawjson.Value {
	fitted := resourceContents.fit(value)
	return when(rawjson.Has(fitted, "text") || rawjson.Has(fitted, "blob"), fitted)
}

// binary takes standard base64, and converts what servers send for it.
func binary(value rawjson.Value) rawjson.Value {
	text, isText := rawjson.Text(value)
	data, standard, err := mcpclient.DecodeBinary(text)
	if standard {
		return when(isText, value)
	}
	return when(err == nil, rawjson.String(base64.StdEncoding.EncodeToString(data)))
}
