package messages

import (
	"encoding/base64"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

func decodeContent(raw rawjson.Value, path string, decode func(rawjson.Object, string) (conv.Block, error)) ([]conv.Block, error) {
	if text, ok := rawjson.Text(raw); ok {
		return []conv.Block{conv.Text(text)}, nil
	}
	parts, isList := rawjson.Elements(raw)
	if !isList {
		return nil, api.Invalid(path, "%s must be a string or a list of blocks.", path)
	}
	return dialect.Each(parts, path, decode)
}

// decodeBlock reads what any content can hold: text, media, or a block that only Anthropic knows.
func decodeBlock(in rawjson.Object, path string) (conv.Block, error) {
	cache := dialect.Cache(in.Get("cache_control"))
	switch kind := in.Text("type"); {
	case kind == "":
		return conv.Block{}, api.Invalid(path+".type", "%s.type is required.", path)
	case strings.HasPrefix(strings.ToLower(kind), "mcp"):
		return conv.Block{}, api.Invalid(path+".type", "%s cannot be of type %.100q.", path, kind)
	case kind == "text":
		text, isText := rawjson.Text(in.Get("text"))
		if !isText {
			return conv.Block{}, api.Invalid(path+".text", "%s.text must be a string.", path)
		}
		others := dialect.Present(in.Without("type", "text", "parsed", "parsed_output")) // SDKs add the last two.
		if dialect.Default(`[]`)(nil, others.Get("citations")) {
			others = others.Without("citations")
		}
		return conv.Block{Kind: conv.KindText, Text: text, Cache: cache, Native: native(others)}, nil
	case kind == "image", kind == "document":
		if media := decodeMedia(in); media != nil {
			covered := []string{"type", "source", "title"}
			if dialect.Default(`{}`, `{"enabled":false}`)(nil, in.Get("citations")) {
				covered = append(covered, "citations")
			}
			return conv.Block{Kind: conv.KindMedia, Media: media, Cache: cache, Native: native(in, covered...)}, nil
		}
	}
	return conv.Block{Kind: conv.KindNative, Native: native(in)}, nil
}

// decodeMedia returns nil for a source that only Anthropic could read, such as a file's id.
func decodeMedia(in rawjson.Object) *conv.Media {
	source, _ := rawjson.Members(in.Get("source"))
	media := &conv.Media{Document: in.Text("type") == "document", Type: source.Text("media_type"), Name: in.Text("title")}
	switch source.Text("type") {
	case "base64":
		media.Data = source.Text("data")
	case "text":
		media.Data = base64.StdEncoding.EncodeToString([]byte(source.Text("data")))
	case "url":
		media.URL = source.Text("url")
	}
	if media.Data == "" && media.URL == "" {
		return nil
	}
	return media
}

func decodeCall(in rawjson.Object, path string) (conv.Block, error) {
	call := &conv.Call{ID: in.Text("id"), Name: in.Text("name"), Arguments: string(in.Get("input"))}
	switch {
	case call.ID != "" && call.Name == conv.ApprovalName:
		call = &conv.Call{ID: call.ID, Approval: new(conv.Approval)}
	case call.ID == "" || call.Name == "" || in.Get("input").Kind() != '{':
		return conv.Block{}, api.Invalid(path, "%s needs an id, a name, and an object as its input.", path)
	}
	return conv.Block{Kind: conv.KindCall, Call: call, Cache: dialect.Cache(in.Get("cache_control")), Native: native(dialect.Present(in.Without("type", "id", "name", "input")))}, nil
}

func decodeResult(in rawjson.Object, path string) (block conv.Block, err error) {
	result := &conv.Result{CallID: in.Text("tool_use_id"), IsError: in.Get("is_error").Kind() == 't'}
	if result.CallID == "" {
		return block, api.Invalid(path+".tool_use_id", "%s.tool_use_id is required.", path)
	}
	if flag := in.Get("is_error"); !result.IsError && !rawjson.Absent(flag) && flag.Kind() != 'f' {
		return block, api.Invalid(path+".is_error", "%s.is_error must be true or false.", path)
	}
	if content := in.Get("content"); !rawjson.Absent(content) {
		if result.Blocks, err = decodeContent(content, path+".content", decodeBlock); err != nil {
			return block, err
		}
	}
	block = conv.Block{Kind: conv.KindResult, Result: result, Cache: dialect.HoistCache(result.Blocks), Native: native(dialect.Present(in.Without("type", "tool_use_id", "content", "is_error")))}
	for i, inner := range result.Blocks {
		if inner.Kind != conv.KindNative { // Its mark has moved, and must not count twice.
			result.Blocks[i].Native = native(inner.Native.Members.Without("cache_control"), inner.Native.Covered...)
		}
	}
	if own := dialect.Cache(in.Get("cache_control")); own != nil {
		block.Cache = own
	}
	return block, nil
}
