package mcpclient

import (
	"strings"
	"testing"

	"toolgate/shared/rawjson"
)

func TestAPromptIsPinnedWithoutWhatNobodyReviews(t *testing.T) {
	t.Parallel()
	prompt, err := parsePrompt(rawjson.Value(`{"_meta":{"a":1},"icons":[],"description":"Gr\u0065et.","name":"greet",
		"arguments":[{"required":true,"name":"who","note":"x"},{"name":"how","required":false,"title":null}]}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"name":"hi","description":"Greet.","arguments":[{"name":"who","required":true},{"name":"how"}]}`
	if got := string(prompt.PromptDefinition("hi")); got != want || prompt.PromptName() != "greet" {
		t.Errorf("%s is listed as %s", prompt.PromptName(), got)
	}
}

func TestUnusablePromptsAndTemplates(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`7`:                             "not an object",
		`{}`:                            "its name",
		`{"name":"a","description":{}}`: "its description is not a string",
		`{"name":"a","arguments":{}}`:   "not a list",
		`{"name":"a","arguments":[{"name":"b"},{"name":"b"}]}`: "no name of its own",
	} {
		if _, err := parsePrompt(rawjson.Value(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the prompt %s gives %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		`{"name":"a"}`:                        "its uriTemplate is not a string",
		`{"name":"a","uriTemplate":"a://{b"}`: "RFC 6570",
		`{"uriTemplate":"a://{b}"}`:           "no name",
	} {
		if _, err := parseTemplate(rawjson.Value(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the template %s gives %v, want %q", text, err, want)
		}
	}
}

func TestTheOrderOfTemplatesDoesNotMatter(t *testing.T) {
	t.Parallel()
	a := rawjson.Value(`{"name":"a","uriTemplate":"x://a/{id}"}`)
	b := rawjson.Value(`{"uriTemplate":"x://b/{id}","name":"b"}`)
	one, _ := newResources([]rawjson.Value{a, b})
	other, _ := newResources([]rawjson.Value{b, a, b})
	if one.Digest != other.Digest || len(other.Templates) != 2 {
		t.Errorf("%s is not %s", one.Definition, other.Definition)
	}
}

// FuzzContent checks that whatever a server lists is stored in a form that reads back the same.
func FuzzContent(f *testing.F) {
	f.Add([]byte(`{"name":"a","title":"\u0041","arguments":[{"name":"url","required":true}]}`))
	f.Add([]byte(`{"name":"a","uriTemplate":"https://{host}{/path*}{?q:3}","mimeType":"text/plain"}`))
	f.Add([]byte(`"Read \ud800 first."`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var survey Survey
		survey.addInstructions(data)
		survey.addPrompts([]rawjson.Value{data}, nil)
		survey.addResources([]rawjson.Value{data}, nil)
		for _, content := range survey.Content {
			stored, err := ParseTool(content.Definition)
			if err != nil || stored.Digest != content.Digest || stored.Kind != content.Kind || !stored.Kind.IsContent() {
				t.Fatalf("%s reads back as %+v, %v", content.Definition, stored, err)
			}
			if err := rawjson.Check(stored.InputSchema); err != nil {
				t.Errorf("its schema is %s: %v", stored.InputSchema, err)
			}
		}
	})
}
