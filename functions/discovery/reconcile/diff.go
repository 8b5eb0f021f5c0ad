package reconcile

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
)

// These keep a finding within a row.
const (
	maxComparedTools = 100
	maxDiffBytes     = 100 << 10
	excerptChars     = 1500
	contextChars     = 200
)

func (p *Planner) changeFinding(ctx context.Context, server api.Server, becomes string, tools listing) (api.Finding, error) {
	var changed []*api.Tool
	var others []api.ToolChange
	for _, key := range slices.Sorted(maps.Keys(tools.now)) {
		switch before := tools.before[key]; {
		case before == nil || !before.Live():
			others = append(others, api.ToolChange{Tool: key, Change: "added", After: excerpt(string(tools.now[key].Definition), 0)})
		case before.Digest != tools.now[key].Digest:
			changed = append(changed, &before.Tool)
		}
	}
	added := len(others)
	for _, key := range slices.Sorted(maps.Keys(tools.before)) {
		if tools.now[key] == nil && tools.before[key].Live() {
			others = append(others, api.ToolChange{Tool: key, Change: "removed"})
		}
	}
	f := api.Finding{
		Kind: api.FindingChange, Severity: api.SeverityHigh, ServerID: server.ID, Mock: server.Mock,
		Title:  fmt.Sprintf("The tools of %s have changed since it was reviewed", inspect.Visible(server.Name)),
		Detail: fmt.Sprintf("Tools changed: %d. Added: %d. Removed: %d.", len(changed), added, len(others)-added),
	}
	if tools.hasContent() {
		f.Title = fmt.Sprintf("The definitions of %s have changed since it was reviewed", inspect.Visible(server.Name))
		f.Detail = fmt.Sprintf("Definitions changed: %d. Added: %d. Removed: %d.",
			len(changed), added, len(others)-added)
	}
	compared := changed[:min(len(changed), maxComparedTools)]
	definitions, err := registry.Definitions(ctx, p.Store, p.Org.ID, compared...)
	if err != nil {
		return f, err
	}
	var changes []api.ToolChange
	for i, tool := range compared {
		now, _ := rawjson.Members(tools.now[tool.Key].Definition)
		changes = append(changes, differences(tool.Key, definitions[i], now)...)
	}
	changes = append(changes, others...)
	size := 0
	for _, change := range changes {
		if size += len(rawjson.String(change.Tool+change.Before+change.After)) + 100; size <= maxDiffBytes {
			f.Changes = append(f.Changes, change)
		}
	}
	if len(f.Changes) < len(changes) || len(compared) < len(changed) {
		f.Detail += " Not all are shown here: read the server's tools before you approve it."
	}
	return p.Identify(f, server.ID, server.CapabilityHash, becomes, fmt.Sprint(server.ReviewedAt)), nil
}

var comparedFields = []string{
	"title", "description", "inputSchema", "outputSchema", "annotations", "arguments", "resourceTemplates",
}

func differences(key string, before, after rawjson.Object) []api.ToolChange {
	var changes []api.ToolChange
	for _, field := range comparedFields {
		was, is := rawjson.Canonical(before.Get(field)), rawjson.Canonical(after.Get(field))
		if bytes.Equal(was, is) {
			continue
		}
		a, b := []rune(readable(was)), []rune(readable(is))
		same := 0
		for max(len(a), len(b)) > excerptChars && same < min(len(a), len(b)) && a[same] == b[same] {
			same++
		}
		from := max(0, same-contextChars)
		changes = append(changes, api.ToolChange{Tool: key, Change: "changed", Field: field, Before: excerpt(string(a), from), After: excerpt(string(b), from)})
	}
	return changes
}

func readable(value rawjson.Value) string {
	if text, ok := rawjson.Text(value); ok {
		return text
	}
	return string(value)
}

// excerpt returns text from a character on, with a mark for whatever it leaves out and nothing invisible.
func excerpt(text string, from int) string {
	runes := []rune(text)[from:]
	if len(runes) > excerptChars {
		runes = append(runes[:excerptChars], '…')
	}
	if from > 0 {
		runes = slices.Insert(runes, 0, '…')
	}
	return inspect.Visible(string(runes))
}
