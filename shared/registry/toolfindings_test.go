package registry_test

import (
	"strings"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/registry"
)

func TestOnlyAClassThatIsKnownContradictsAReadOnlyHint(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, description string
		wantFinding       bool
	}{
		{"get_note", "Returns a note.", false},
		{"frobnicate", "", false},
		{"delete_note", "Removes a note.", true},
		{"delete_note", strings.Repeat("It is quick. ", 2000), true},
		{"tidy", "Deletes every note.", true},
	} {
		class := classify.Tool(c.name, c.description)
		found := registry.ToolFindings(&registry.Tool{Tool: api.Tool{
			Name: c.name, ReadOnlyHint: new(true),
			Class: string(class.Class), ClassReasons: class.Reasons, NeedsReview: class.NeedsReview,
		}})
		if len(found) > 0 != c.wantFinding {
			t.Errorf("%s, classed %+v: got %+v", c.name, class, found)
		}
		for _, f := range found {
			if !strings.Contains(f.Detail, class.Reasons[0]) || !strings.Contains(f.Detail, "reclassify it as read") {
				t.Errorf("%s: %q must give its grounds, and say how to end it", c.name, f.Detail)
			}
		}
	}
}
