package bedrock

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/claude"
	"toolgate/shared/rawjson"
)

var (
	documentFormats = map[string]string{
		"application/pdf": "pdf", "text/csv": "csv", "text/html": "html", "text/markdown": "md", "application/msword": "doc", "application/vnd.ms-excel": "xls",
		"application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
		"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet":       "xlsx",
	}
	unfitForName = regexp.MustCompile(`[^A-Za-z0-9()\[\]-]+`)
)

// An encoder writes the content of one request.
type encoder struct {
	caches    bool            // The model takes cache points. Others cache by themselves, or not at all.
	nova      bool            // Its cache points have no lifetime, and cannot be in a message with calls or results.
	documents map[string]bool // The names so far.
}

func (e *encoder) marked(list []provider.Fields, cache *conv.Cache) []provider.Fields {
	if cache == nil || !e.caches {
		return list
	}
	point := provider.Typed("default")
	if cache.TTL != "5m" && !e.nova { // That is the default, and not every model takes the field.
		point = point.With("ttl", provider.Text(cache.TTL))
	}
	return append(list, wrap("cachePoint", point))
}

func (e *encoder) blocks(blocks []conv.Block) ([]provider.Fields, error) {
	var out []provider.Fields
	isOfTool := func(b conv.Block) bool { return b.Call != nil || b.Result != nil }
	unmarkable := e.nova && slices.ContainsFunc(blocks, isOfTool)
	for _, block := range blocks {
		encoded, err := e.block(block)
		if err != nil {
			return nil, err
		}
		out = append(out, encoded)
		if block.Thinking == nil && !unmarkable { // Thinking cannot be marked.
			out = e.marked(out, block.Cache)
		}
	}
	return out, nil
}

func (e *encoder) block(b conv.Block) (provider.Fields, error) {
	switch {
	case b.Kind == conv.KindText:
		return provider.Field("text", rawjson.String(b.Text)), nil
	case b.Thinking != nil && b.Thinking.Redacted != "":
		return wrap("reasoningContent", provider.Field("redactedContent", rawjson.String(b.Thinking.Redacted))), nil
	case b.Thinking != nil:
		signed := provider.Field("text", rawjson.String(b.Thinking.Text)).With("signature", rawjson.String(b.Thinking.Signature))
		return wrap("reasoningContent", wrap("reasoningText", signed)), nil
	case b.Call != nil:
		return wrap("toolUse", provider.Field("toolUseId", rawjson.String(b.Call.ID)).With("name", rawjson.String(b.Call.Name)).With("input", rawjson.Value(b.Call.Arguments))), nil
	case b.Result != nil:
		return e.result(b.Result)
	case b.Media != nil:
		return e.media(b)
	}
	return nil, conv.Untranslatable("messages", "Content of type "+b.Native.Members.Text("type"))
}

func (e *encoder) result(r *conv.Result) (provider.Fields, error) {
	blocks, status := r.Blocks, ""
	switch {
	case len(blocks) == 0:
		blocks = []conv.Block{conv.Text(claude.Nothing)}
	case r.IsError && e.caches: // The same models have a flag for it.
		status = "error"
	case r.IsError:
		blocks = slices.Insert(blocks, 0, conv.Text("Error: "))
	}
	content, err := e.blocks(blocks)
	return wrap("toolResult", provider.Field("toolUseId", rawjson.String(r.CallID)).With("content", provider.List(content)).With("status", provider.Text(status))), err
}

func (e *encoder) media(b conv.Block) (provider.Fields, error) {
	m, format := b.Media, documentFormats[b.Media.Type]
	if _, plain := m.PlainText(); plain {
		format = cmp.Or(format, "txt")
	}
	source := wrap("source", provider.Field("bytes", provider.Text(m.Data)))
	switch {
	case m.Data != "" && !m.Document && slices.Contains(claude.ImageTypes, m.Type):
		return wrap("image", source.With("format", provider.Text(strings.TrimPrefix(m.Type, "image/")))), nil
	case m.Data != "" && m.Document && format != "":
		return wrap("document", source.With("format", provider.Text(format)).With("name", provider.Text(e.name(m.Name)))), nil
	case b.Text != "":
		return provider.Field("text", rawjson.String(b.Text)), nil
	}
	return nil, provider.NoForm(m)
}

// name returns a name that Bedrock takes, and that no other document has.
func (e *encoder) name(given string) string {
	base := cmp.Or(strings.TrimSpace(fmt.Sprintf("%.180s", unfitForName.ReplaceAllString(given, " "))), "document")
	name := base
	for n := len(e.documents) + 1; e.documents[name]; n++ {
		name = fmt.Sprintf("%s (%d)", base, n)
	}
	e.documents[name] = true
	return name
}
