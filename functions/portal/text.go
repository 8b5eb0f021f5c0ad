package portal

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/api"
	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
)

var functions = template.FuncMap{
	"label":           func(value any) string { return label(fmt.Sprint(value)) },
	"tone":            func(value any) string { return cmp.Or(tones[fmt.Sprint(value)], "plain") },
	"list":            func(values ...any) []any { return values },
	"has":             slices.Contains[[]string],
	"join":            strings.Join,
	"version":         staticVersion,
	"marked":          marked,
	"exact":           exact,
	"json":            indented,
	"ago":             ago,
	"band":            band,
	"short":           short,
	"worstFirst":      worstFirst,
	"diff":            diff,
	"gist":            gist,
	"number":          func(n *int) int { return *cmp.Or(n, new(0)) },
	"trimSuffix":      strings.TrimSuffix,
	"everyPermission": api.Permissions,
	"counters":        counters,
	"keyState":        keyState,
	"pageOf":          pageOf,
	"nameOf":          nameOf,
	"personState":     personState,
	"loginName":       loginName,
	"groupPage":       groupPage,
	"question":        func(step string) string { return stepQuestions[step] },
}

// labels has the words of the values that do not read well as they are.
var labels = map[string]string{
	"allow": "Allowed", "deny": "Denied", "require_approval": "Needs approval", "ok": "OK", "pass": "Passed",
	"mcp": "MCP", "mcp_server": "MCP server", "openai": "OpenAI", "entra_id": "Microsoft Entra ID", "github": "GitHub",
	"openai_responses": "OpenAI Responses", "bedrock": "Amazon Bedrock", "api": "API",
}

// tones gives each state its colour. A badge always has words too.
var tones = func() map[string]string {
	tones := map[string]string{}
	for tone, values := range map[string]string{
		"good": "allow approved active succeeded ok pass done resolved recorded added connected",
		"warn": "require_approval pending unknown unsigned medium open changed offline",
		"bad": "deny denied quarantined blocked suspended failed error high revoked destructive financial admin " +
			"removed refused_by_provider missing",
		"info": "running claimed write unregistered",
	} {
		for value := range strings.FieldsSeq(values) {
			tones[value] = tone
		}
	}
	return tones
}()

func label[T ~string](value T) string {
	if words, ok := labels[string(value)]; ok || value == "" {
		return words
	}
	words := strings.NewReplacer("_", " ", ".", " ").Replace(string(value))
	_, size := utf8.DecodeRuneInString(words)
	return strings.ToUpper(words[:size]) + words[size:]
}

// reveal writes each invisible character as an escape, in a format. Every page passes through it
// whole, so that no name can hide or reorder text.
func reveal(text, format string) string {
	var out strings.Builder
	for _, r := range text {
		if r >= ' ' && r < 0x7f || r == '\n' || r == '\t' {
			out.WriteRune(r)
		} else if shown := inspect.Visible(string(r)); shown != string(r) {
			fmt.Fprintf(&out, format, shown)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// marked returns text in which invisible characters stand out.
func marked(text string) template.HTML {
	lines := strings.NewReplacer("\r\n", "\n", "\x00", `\u0000`).Replace(text)
	return template.HTML(reveal(template.HTMLEscapeString(lines), `<mark title="An invisible character">%s</mark>`))
}

// exact returns a field's value in a form that reveal leaves alone, so that saving does not change it.
func exact(text string) template.HTML {
	var out strings.Builder
	for _, r := range template.HTMLEscapeString(strings.ReplaceAll(text, "\r\n", "\n")) {
		if r >= ' ' && r < 0x7f || r == '\n' {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "&#%d;", r)
		}
	}
	return template.HTML(out.String())
}

// maxIndentedBytes bounds what deep nesting can add to a page.
const maxIndentedBytes = 100 << 10

// indented lays JSON out, and keeps its order, digits and escapes.
func indented(raw rawjson.Value) template.HTML {
	if len(raw) > maxIndentedBytes {
		return marked(string(raw))
	}
	out := raw.Clone() // Indent works in place.
	if out.Indent(jsontext.WithIndent("  ")) != nil {
		return marked(string(raw))
	}
	return marked(string(out))
}

func ago(t time.Time) string {
	since, format := time.Since(t), "%d %s ago"
	if since < 0 {
		since, format = -since, "in %d %s"
	}
	switch {
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return fmt.Sprintf(format, since/time.Minute, "min")
	case since < 48*time.Hour:
		return fmt.Sprintf(format, since/time.Hour, "h")
	}
	return t.UTC().Format("2 Jan 2006")
}

// band colours a risk score.
func band(score int) string {
	switch {
	case score >= 70:
		return "bad"
	case score >= 40:
		return "warn"
	}
	return "good"
}

func short(limit int, text string) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
