package classify_test

import (
	"encoding/json"
	"os"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/rawjson"
)

type labelledTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Class       classify.Class  `json:"class"`
	InputSchema json.RawMessage `json:"input_schema"`
	api.FlowFacts
}

// TestCorpus measures the rules on labelled tools. With -v it lists every miss.
func TestCorpus(t *testing.T) {
	var all, right, privileged, calledRead, reads, calledPrivileged, review int
	for _, tool := range readCorpus(t) {
		got := classify.Tool(tool.Name, tool.Description)
		all++
		if got.NeedsReview {
			review++
		}
		if got.Class == tool.Class {
			right++
		} else {
			t.Logf("miss: %s is %s, called %s: %q", tool.Name, tool.Class, got.Class, got.Reasons)
		}
		if tool.Class.Privileged() {
			privileged++
			if !got.Class.Privileged() {
				calledRead++
			}
		} else {
			reads++
			if got.Class.Privileged() {
				calledPrivileged++
			}
		}
	}
	if privileged == 0 || reads == 0 {
		t.Fatalf("the corpus needs both kinds of tool, and has %d privileged and %d read", privileged, reads)
	}

	if percent(t, "in the right class", right, all) < 90 {
		t.Error("want at least 90 % in the right class")
	}
	if percent(t, "privileged called read", calledRead, privileged) > 1 {
		t.Error("want at most 1 % of privileged tools called read")
	}
	if percent(t, "read called privileged", calledPrivileged, reads) > 6 {
		t.Error("want at most 6 % of read tools called privileged")
	}
	percent(t, "marked for review", review, all)
}

// TestCorpusFlow does the same for the flow facts.
func TestCorpusFlow(t *testing.T) {
	tools := readCorpus(t)
	for _, fact := range []struct {
		name                  string
		of                    func(api.FlowFacts) bool
		reason                func(api.FlowReasons) string
		leastFound, mostWrong float64
	}{
		{"sends_outside", func(f api.FlowFacts) bool { return f.SendsOutside },
			func(r api.FlowReasons) string { return r.SendsOutside }, 85, 5},
		{"reads_outside", func(f api.FlowFacts) bool { return f.ReadsOutside },
			func(r api.FlowReasons) string { return r.ReadsOutside }, 85, 8},
		{"reads_private", func(f api.FlowFacts) bool { return f.ReadsPrivate },
			func(r api.FlowReasons) string { return r.ReadsPrivate }, 90, 35},
	} {
		var labelled, found, wrong int
		for _, tool := range tools {
			got := classify.Flow(tool.Name, tool.Description, rawjson.Value(tool.InputSchema))
			want, marked := fact.of(tool.FlowFacts), fact.of(got.Facts)
			if want != marked {
				t.Logf("miss: %s has %s %t: %s", tool.Name, fact.name, want, fact.reason(got.Reasons))
			}
			switch {
			case want && marked:
				labelled++
				found++
			case want:
				labelled++
			case marked:
				wrong++
			}
		}
		if labelled == 0 || labelled == len(tools) {
			t.Fatalf("the corpus needs tools with and without %s, and %d of %d have it", fact.name, labelled, len(tools))
		}
		if percent(t, fact.name+" found", found, labelled) < fact.leastFound {
			t.Errorf("want at least %.0f %% of %s found", fact.leastFound, fact.name)
		}
		if percent(t, fact.name+" wrongly marked", wrong, len(tools)-labelled) > fact.mostWrong {
			t.Errorf("want at most %.0f %% of the rest marked %s", fact.mostWrong, fact.name)
		}
	}
}

func percent(t *testing.T, what string, count, total int) float64 {
	t.Helper()
	share := 100 * float64(count) / float64(total)
	t.Logf("%s: %d of %d (%.1f %%)", what, count, total, share)
	return share
}

func readCorpus(t *testing.T) []labelledTool {
	t.Helper()
	path := os.Getenv("TOOLGATE_CLASS_CORPUS")
	if path == "" {
		t.Skip("set TOOLGATE_CLASS_CORPUS to a JSON Lines file of tools with their labels, as docs/classification.md says")
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()

	var tools []labelledTool
	for decoder := json.NewDecoder(file); decoder.More(); {
		var tool labelledTool
		if err := decoder.Decode(&tool); err != nil {
			t.Fatalf("row %d: %v", len(tools)+1, err)
		}
		tools = append(tools, tool)
	}
	return tools
}
