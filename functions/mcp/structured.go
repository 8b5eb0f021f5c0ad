package mcp

import (
	"bytes"
	"slices"

	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

const misfitNote = "[The tool ran and reported success, so do not repeat the call. This result is marked as an error " +
	"only because it does not fit the tool's outputSchema.]"

// A payload is the server's part of a result, as one client is sent it.
type payload struct {
	content    []rawjson.Value
	structured rawjson.Value // Nil if there is none.
	isError    bool
}

// fitResult adapts a result to a client's revision, and to the output schema that it was shown, if any.
func fitResult(result *mcpclient.Result, client revision, output *schema.Schema) payload {
	members, _ := rawjson.MembersInPlace(result.Raw)
	p := payload{content: fitContent(members.Get("content"), client), isError: result.IsError}
	if structured := members.Get("structuredContent"); !rawjson.Absent(structured) {
		p.structured = structured
	}
	switch {
	case output != nil:
		p.holdTo(output)
	case p.structured == nil:
	case client < modern && p.structured.Kind() != '{':
		p.repeatAsText()
		p.structured = rawjson.Object{{Name: "result", Value: p.structured}}.JSON()
	case client < withStructure:
		p.repeatAsText()
	}
	if len(p.content) == 0 && p.structured != nil { // Many clients show their model only the content.
		p.repeatAsText()
	}
	return p
}

// holdTo sees to it that a client which checks results finds no fault. Such a client throws unless
// structuredContent fits the schema, or is absent from an error. So an error is the only way to deliver a misfit.
func (p *payload) holdTo(output *schema.Schema) {
	fits := func(value rawjson.Value) bool { return output.Check(value) == nil }
	if p.structured != nil && fits(p.structured) {
		return
	}
	if p.structured == nil && !p.isError {
		texts := p.texts()
		if at := slices.IndexFunc(texts, fits); at >= 0 { // Some servers send it only as text.
			p.structured = texts[at]
			return
		}
	}
	if p.structured != nil {
		p.repeatAsText()
		p.structured = nil
	}
	if !p.isError {
		p.isError = true
		p.content = append(p.content, textBlock(misfitNote).JSON())
	}
}

// repeatAsText adds structuredContent to the content, unless the server has.
func (p *payload) repeatAsText() {
	canonical := rawjson.Canonical(p.structured)
	plain, isText := rawjson.Text(p.structured)
	repeats := func(text rawjson.Value) bool {
		return isText && string(text) == plain || bytes.Equal(rawjson.Canonical(text), canonical)
	}
	if !slices.ContainsFunc(p.texts(), repeats) {
		p.content = append(p.content, textBlock(string(p.structured)).JSON())
	}
}

// texts returns what the text blocks say, which may or may not be JSON.
func (p *payload) texts() (texts []rawjson.Value) {
	for _, raw := range p.content {
		if block, _ := rawjson.MembersInPlace(raw); block.Text("type") == "text" {
			texts = append(texts, rawjson.Value(block.Text("text")))
		}
	}
	return texts
}
