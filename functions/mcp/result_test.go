package mcp

import (
	"cmp"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

func TestABlockKeepsAllThatAClientCanRead(t *testing.T) {
	t.Parallel()
	const (
		text     = `{"type":"text","text":"a"`
		link     = `{"type":"resource_link","uri":"file:///a","name":"a"`
		image    = `{"type":"image","mimeType":"image/png","data":`
		resource = `{"type":"resource","resource":{"uri":"a:b","text":"c"`
	)
	for _, c := range []struct{ raw, want string }{
		{raw: text + `, "more":9007199254740993}`},
		{raw: link + `,"size":3,"icons":[{"src":"a","theme":"dark"}]}`},
		{link + `,"size":"3","title":null,"icons":[{"sizes":"any"}]}`, link + `}`},
		{text + `,"annotations":null,"_meta":null}`, text + `}`},
		{text + `,"annotations":{"priority":5,"audience":["bot"],"lastModified":"today"}}`,
			text + `,"annotations":{}}`},
		{image + `"data:image/png;base64,-_8"}`, image + `"+/8="}`},
		{resource + `,"blob":null}}`, resource + `}}`},
		{`"a"`, text + `}`},
	} {
		check.Equal(t, c.raw, string(fitBlock([]byte(c.raw), modern)), cmp.Or(c.want, c.raw))
	}
}

func TestABlockThatAClientCannotReadBecomesText(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		client    revision
		raw, text string // Without a text, it is the block's JSON.
	}{
		{modern, `{"type":"json","json":{"a":1}}`, ""},
		{modern, `{"type":"text","text":{"a":1}}`, ""},
		{modern, `{"type":"resource","resource":{"text":"a"},"aside":"b"}`, "a"},
		{modern, `null`, ""},
		{withAudio, `{"type":"resource_link","uri":"file:///a","name":"a"}`, ""},
		{modern, `{"type":"image","aside":"b"}`, "[The tool returned image content that this client cannot read.]"},
		{"2024-11-05", `{"type":"audio","data":"AAAA","mimeType":"audio/wav"}`,
			"[The tool returned audio content that this client cannot read.]"},
	} {
		block, _ := rawjson.Members(fitBlock([]byte(c.raw), c.client))
		check.Equal(t, "the text of "+c.raw, block.Text("type")+": "+block.Text("text"), "text: "+cmp.Or(c.text, c.raw))
		check.Equal(t, "its _meta", string(block.Get("_meta")), `{"toolgate/original":`+c.raw+`}`)
	}
}

func TestStructuredContentFitsTheClient(t *testing.T) {
	t.Parallel()
	needsN := schema.CompileOutput([]byte(`{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`))
	mayHaveN := schema.CompileOutput([]byte(`{"type":"object","properties":{"n":{"type":"integer"}}}`))
	for _, c := range []struct {
		client                  revision
		output                  *schema.Schema
		raw, texts, structured  string
		failed, isSentAsAnError bool
	}{
		{client: modern, raw: `{"structuredContent":[1]}`, texts: `[1]`, structured: `[1]`},
		{client: withStructure, raw: `{"structuredContent":[1]}`, texts: `[1]`, structured: `{"result":[1]}`},
		{client: withStructure, raw: `{"content":"a","structuredContent":"a"}`, texts: `a`,
			structured: `{"result":"a"}`},
		{client: withStructure, raw: `{"content":null,"structuredContent":null}`},
		{client: withAudio, raw: `{"content":"a","structuredContent":{"n":1}}`, texts: `a|{"n":1}`,
			structured: `{"n":1}`},
		{client: withAudio, raw: `{"content":"a","structuredContent":{"result":"a"}}`, texts: `a`,
			structured: `{"result":"a"}`},
		{client: modern, output: mayHaveN, raw: `{"content":"a"}`, texts: "a", structured: `{"toolgate/result":"a"}`},
		{client: modern, output: mayHaveN, raw: `{"structuredContent":{"n":"1"}}`, texts: `{"n":"1"}`,
			structured: `{"toolgate/result":{"n":"1"}}`},
		{client: modern, output: mayHaveN, raw: `{"content":["{}","{}"]}`, texts: `{}|{}`,
			structured: `{"toolgate/result":"{}\n{}"}`},
		{client: modern, output: mayHaveN, raw: `{"content":"{}"}`, texts: `{}`, failed: true, isSentAsAnError: true},
		{client: modern, output: needsN, raw: `{"content":"a","structuredContent":{"n":1}}`, texts: "a",
			structured: `{"n":1}`},
		{client: modern, output: needsN, raw: `{"content":"{\"n\":1}"}`, texts: `{"n":1}`, structured: `{"n":1}`},
		{client: modern, output: needsN, raw: `{"content":"a"}`, texts: "a|" + misfitNote, isSentAsAnError: true},
		{client: modern, output: needsN, raw: `{"structuredContent":{"n":"1"}}`, texts: `{"n":"1"}|` + misfitNote,
			isSentAsAnError: true},
		{client: modern, output: needsN, raw: `{"structuredContent":{"error":1}}`, texts: `{"error":1}`,
			failed: true, isSentAsAnError: true},
	} {
		p := fitResult(&mcpclient.Result{Raw: []byte(c.raw), IsError: c.failed}, reader{revision: c.client}, c.output)
		var texts []string
		for _, text := range p.texts() {
			texts = append(texts, string(text))
		}
		check.Equal(t, "the texts of "+c.raw, strings.Join(texts, "|"), c.texts)
		check.Equal(t, "the structure of "+c.raw, string(p.structured), c.structured)
		check.Equal(t, "the error of "+c.raw, p.isError, c.isSentAsAnError)
	}
}
