package mcp

import (
	"bytes"
	"slices"
	"strings"

	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

// misfitKey is where structuredContent has a result that does not fit its tool's output schema.
const misfitKey = "toolgate/result"

const misfitNote = "[The tool ran and reported success, so do not repeat the call. This result is marked as an error " +
	"only because it does not fit the tool's outputSchema.]"

// A payload is the server's part of a result, as one client is sent it.
type payload struct {
	content    []rawjson.Value
	structured rawjson.Value // Nil if there is none.
	isError    bool
}

// fitResult adapts a result to a client, and to the output schema that it was shown, if any.
func fitResult(result *mcpclient.Result, client reader, output *schema.Schema) payload {
	members, _ := rawjson.MembersInPlace(result.Raw)
	p := payload{content: fitContent(members.Get("content"), client), isError: result.IsError}
	if structured := members.Get("structuredContent"); !rawjson.Absent(structured) {
		p.structured = structured
	}
	switch {
	case output != nil:
		p.holdTo(output)
	case p.structured == nil:
	case client.revision < modern && p.structured.Kind() != '{':
		p.repeatAsText()
		p.structured = rawjson.Object{{Name: "result", Value: p.structured}}.JSON()
	case client.revision < withStructure:
		p.repeatAsText()
	}
	if len(p.content) == 0 && p.structured != nil { // Many clients show their model only the content.
		p.repeatAsText()
	}
	return p
}

// holdTo sees to it that a client which checks results finds no fault. Such a client throws unless structuredContent
// fits the schema, or is absent from an error. So a success goes out as an error only if nothing can be made to fit.
func (p *payload) holdTo(output *schema.Schema) {
	fits := func(value rawjson.Value) bool { return output.Check(value) == nil }
	if p.structured != nil && fits(p.structured) {
		return
	}
	standIn := p.standIn(fits)
	if p.structured != nil {
		p.repeatAsText()
	}
	p.structured = nil
	switch {
	case p.isError:
	case fits(standIn):
		p.structured = standIn
	default:
		p.isError = true
		p.content = append(p.content, textBlock(misfitNote).JSON())
	}
}

// standIn returns an object for a structuredContent that is missing or does not fit.
// It has the result's data, since some clients show their model nothing else.
func (p *payload) standIn(fits func(rawjson.Value) bool) rawjson.Value {
	if p.structured != nil {
		return rawjson.Object{{Name: misfitKey, Value: p.structured}}.JSON()
	}
	var texts []string
	var fitting []rawjson.Value
	for _, text := range p.texts() {
		texts = append(texts, string(text))
		if fits(text) {
			fitting = append(fitting, text)
		}
	}
	if len(fitting) == 1 { // Some servers send it only as text. One of several would pass for all.
		return fitting[0]
	}
	return rawjson.Object{{Name: misfitKey, Value: rawjson.String(strings.Join(texts, "\n"))}}.JSON()
}

// repeatAsText adds structuredContent to the content, unless the server has.
func (p *payload) repeatAsText() {
	if p.says(p.structured) {
		return
	}
	// Python's servers wrap what is no object in this way, and give the bare value as text.
	members, _ := rawjson.MembersInPlace(p.structured)
	if len(members) == 1 && members[0].Name == "result" && p.says(members[0].Value) {
		return
	}
	p.content = append(p.content, textBlock(string(p.structured)).JSON())
}

// says reports whether a text block has a value: as JSON or, if the value is a string, as it reads.
func (p *payload) says(value rawjson.Value) bool {
	canonical := rawjson.Canonical(value)
	plain, isText := rawjson.Text(value)
	return slices.ContainsFunc(p.texts(), func(text rawjson.Value) bool {
		return isText && string(text) == plain || bytes.Equal(rawjson.Canonical(text), canonical)
	})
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
