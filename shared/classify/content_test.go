package classify_test

import (
	"testing"

	"toolgate/shared/classify"
)

func TestWhichTemplatesSendOutside(t *testing.T) {
	t.Parallel()
	for template, want := range map[string]bool{
		"file:///{path}":                false,
		"wiki://pages/{name}":           false,
		"https://example.com/handbook":  false,
		"https://{site}/{path}":         true,
		"HTTP://example.com/{owner}":    true,
		"git+https://example.com/{dir}": true,
		"mailto:{to}":                   true,
		"{+anything}":                   true,
		"{scheme}://example.com":        true,
	} {
		if got := classify.ResourcesFlow([]string{template}, nil).Facts.SendsOutside; got != want {
			t.Errorf("%s sends outside: %t, want %t", template, got, want)
		}
	}
}

func TestWhichValuesTakeAnAddress(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]bool{
		"url": true, "image_url": true, "baseURL": true, "hosts": true, "city": false, "security": false, "id": false,
	} {
		variable, argument := classify.ResourcesFlow(nil, []string{name}), classify.PromptFlow([]string{name})
		if variable.Facts.SendsOutside != want || argument.Facts.SendsOutside != want {
			t.Errorf("%s: as a variable %+v, as an argument %+v", name, variable.Facts, argument.Facts)
		}
	}
}
