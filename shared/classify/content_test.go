package classify_test

import (
	"testing"

	"toolgate/shared/classify"
	"toolgate/shared/flow"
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
		"git://{repo}":                  true,
		"s3://{bucket}/{key}":           true,
		"file://out.example/{path}":     true,
		"page://{site}.example.com/":    true,
		"file://{path}":                 false,
		"repo://{owner}/{name}.md":      false,
		"mailto:{to}":                   true,
		"{+anything}":                   true,
		"{scheme}://example.com":        true,
	} {
		if got := classify.ResourcesFlow([]string{template}, nil, flow.IsRemote).Facts.SendsOutside; got != want {
			t.Errorf("%s sends outside: %t, want %t", template, got, want)
		}
	}
}

func TestWhichValuesTakeAnAddress(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]bool{
		"url": true, "image_url": true, "baseURL": true, "hosts": true, "city": false, "security": false, "id": false,
	} {
		variable, argument := classify.ResourcesFlow(nil, []string{name}, flow.IsRemote), classify.PromptFlow([]string{name})
		if variable.Facts.SendsOutside != want || argument.Facts.SendsOutside != want {
			t.Errorf("%s: as a variable %+v, as an argument %+v", name, variable.Facts, argument.Facts)
		}
	}
}

func TestWhichResourcesReadOutside(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool, template string
		want           bool
	}{
		{"get_employee", "docs://{page}", false},
		{"read_file", "file:///{path}", false},
		{"", "docs://{page}", true},
		{"read_inbox", "docs://{page}", true},
		{"send_email", "docs://{page}", true},
		{"get_employee", "mail://inbox/{id}", true},
		{"get_employee", "tracker://issues/{id}", true},
		{"get_employee", "s3://{bucket}/{key}", true},
	} {
		var tools []classify.FlowResult
		if c.tool != "" {
			tools = append(tools, classify.Flow(c.tool, "", []byte("{}")))
		}
		templates := []classify.FlowResult{classify.TemplateFlow(c.template, "", "")}
		alone := classify.ResourcesFlow([]string{c.template}, nil, flow.IsRemote)
		got := classify.ResourcesFlowBeside(alone, tools, templates).Facts
		if got.ReadsOutside != c.want || !got.ReadsPrivate {
			t.Errorf("%s beside %q: %+v", c.template, c.tool, got)
		}
	}
}
