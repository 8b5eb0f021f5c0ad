package classify_test

import (
	"strings"
	"testing"

	"toolgate/shared/classify"
	"toolgate/shared/rawjson"
)

func TestFlowFindsAURLInASchema(t *testing.T) {
	for schema, want := range map[string]bool{
		`{"properties":{"pages":{"items":{"properties":{"url":{}}}}}}`:                         true,
		`{"properties":{"in":{"$ref":"#/$defs/In"}},"$defs":{"In":{"properties":{"url":{}}}}}`: true,
		`{"properties":{"input":{"anyOf":[{"type":"null"},{"format":"uri"}]}}}`:                true,
		`{"properties":{"input":{"description":"The URL to read."}}}`:                          true,
		`{"properties":{"input":{"description":"Some words, or a URL."}}}`:                     true,
		`{"properties":{"odd":true,"url":{"type":["string","null"]}}}`:                         true,
		`{"properties":{"url":{}},"broken`:                                                     true,
		`{"properties":{"input":{"description":"A title to show for the URL."}}}`:              false,
		`{"properties":{"include_url":{"type":"boolean"}}}`:                                    false,
		`{"properties":{"input":{"default":{"properties":{"url":{}}}}}}`:                       false,
		`null`: false,
	} {
		if got := classify.Flow("get_summary", "", rawjson.Value(schema)); got.Facts.SendsOutside != want {
			t.Errorf("%s: got %+v, want sends_outside %t", schema, got, want)
		}
	}
}

func TestFlowReasonsNameTheirClue(t *testing.T) {
	got := classify.Flow("send_email", "", schemaOf("to body")).Reasons.SendsOutside
	if want := `it sends a message: the name has "send"`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzFlow(f *testing.F) {
	f.Add("send_email", "Sends mail from a URL. Also posts it.", `{"properties":{"to":{"format":"email"}}}`)
	f.Add("", "发送\u200b邮件 <b>", `{"properties":{"":{"items":[[[{"description":"or url"`)
	f.Add("and", "not, url", strings.Repeat(`{"items":`, 20000))
	f.Fuzz(func(t *testing.T, name, description, schema string) {
		got := classify.Flow(name, description, rawjson.Value(schema))
		if got.Audience == "" {
			t.Errorf("got %+v, want an audience", got)
		}
		for _, reason := range []string{got.Reasons.ReadsOutside, got.Reasons.ReadsPrivate, got.Reasons.SendsOutside} {
			if reason == "" || len(reason) > 120 || strings.ContainsAny(reason, "<>\n") {
				t.Errorf("reason %q is not a short plain sentence", reason)
			}
		}
	})
}

func BenchmarkFlow(b *testing.B) {
	for _, bb := range []struct {
		label, description string
		schema             rawjson.Value
	}{
		{"typical", "Searches tickets by text, status or owner. Returns up to 50, newest first.", schemaOf("query status owner")},
		{"huge", strings.Repeat("Lots of text about the report. ", 1<<18), schemaOf(strings.Repeat("someLongName ", 1<<17))},
	} {
		b.Run(bb.label, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				classify.Flow("helpdesk_searchTickets", bb.description, bb.schema)
			}
		})
	}
}
