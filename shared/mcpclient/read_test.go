package mcpclient

import (
	"strings"
	"testing"
	"unicode/utf8"

	"toolgate/infra/check"
	"toolgate/shared/rawjson"
)

func TestTheTextOfAReadHasAllThatAModelCouldRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ list, result, want string }{
		{"contents", `{"contents":[{"uri":"a:b","text":"One."}],"isError":true}`, "[Resource a:b]\nOne."},
		{"contents", `{"contents":[{"uri":"a:b","blob":"T25lLg"}]}`, "One."},
		{"contents", `{"contents":[{"uri":"a:b","mimeType":"text/plain","blob":"/09uZS4="}]}`, " One."},
		{"messages", `{"description":"One.","messages":[{"content":{"type":"text","text":"Two."}}]}`, "One.\nTwo."},
		{"messages", `{"messages":[{"content":[{"type":"resource","resource":{"blob":"T25lLg=="}}]}]}`, "One."},
		{"messages", `{"messages":[{"content":"One."}]}`, "One."},
	} {
		var answer Answer
		answer.takeResult(rawjson.Value(c.result), State{Revision: modernRevision}, &Options{})
		blocksOf := resourceBlocks
		if c.list == "messages" {
			blocksOf = messageBlocks
		}

		result := answer.asRead(c.list, blocksOf).Result

		if !strings.Contains(result.Text(), c.want) || result.IsError || string(result.Raw) != c.result {
			t.Errorf("%s reads as %q (error: %v)", result.Raw, result.Text(), result.IsError)
		}
	}
}

func TestAnAnswerWithoutItsListIsNoRead(t *testing.T) {
	t.Parallel()
	var answer Answer
	answer.takeResult(rawjson.Value(`{"content":[]}`), State{Revision: modernRevision}, &Options{})

	failure := answer.asRead("contents", resourceBlocks).Failure

	check.Equal(t, "failure", failure.Error(), "its answer has no list of contents")
}

func FuzzAPageOfResourcesIsBounded(f *testing.F) {
	f.Add(`{"resources":[{"uri":"a:b","size":-1,"name":7},{"name":"No URI"},null],"nextCursor":"2"}`)
	f.Add(`{"resources":[{"uri":"a:b","description":"` + strings.Repeat("é", 2*maxDescriptionChars) + `"}]}`)
	f.Add(`{"resources":[{"uri":"` + strings.Repeat("a", MaxURIBytes+1) + `"}]}`)
	f.Fuzz(func(t *testing.T, result string) {
		page, _ := parseResourcePage(rawjson.Value(result))
		for _, r := range page.Resources {
			tooLong := len(r.URI) > MaxURIBytes || utf8.RuneCountInString(r.Description) > maxDescriptionChars
			if r.URI == "" || r.Name == "" || r.Size < 0 || tooLong {
				t.Errorf("a client is given %+v", r)
			}
		}
	})
}
