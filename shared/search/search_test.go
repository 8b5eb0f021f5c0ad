package search_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"toolgate/shared/rawjson"
	"toolgate/shared/search"
)

func TestFind(t *testing.T) {
	tools := []search.Tool{
		{Server: "desk", Name: "get_ticket", Description: "Get a ticket."},
		{Server: "desk", Name: "get_ticket_get", Description: "Get a ticket, and get the ticket."},
		{Server: "bank", Name: "payRefund", Description: "Pays money back."},
		{Server: "maps", Name: "route", Description: "查询驾车路线"},
		{Server: "files", Name: "convert", Schema: rawjson.Value(`{"properties":{"to":{"enum":["pdf","docx"]},"pages":{"items":{"description":"Numéro"}}}}`)},
	}
	index := search.New(tools)
	for query, want := range map[string][]string{
		"refunding a customer": {"payRefund"},
		"get_ticket":           {"get_ticket", "get_ticket_get"},
		"驾车去机场":                {"route"},
		"make a PDF":           {"convert"},
		"NUME\u0301RO":         {"convert"},
		"bank":                 {"payRefund"},
		"reimburse, refu":      {"payRefund"},
		"transform":            {"convert"},
		"the weather":          nil,
		"":                     nil,
	} {
		var got []string
		for _, i := range index.Find(query, 5) {
			got = append(got, tools[i].Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("Find(%q) = %q, want %q", query, got, want)
		}
	}
}

func rows[T any](t testing.TB, name string) (all []T) {
	t.Helper()
	folder := os.Getenv("TOOLGATE_SEARCH_CORPUS")
	if folder == "" {
		t.Skip("TOOLGATE_SEARCH_CORPUS does not name a folder of tools and tasks")
	}
	text, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var row T
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
	return all
}

func corpus(t testing.TB) (tools []search.Tool, ids []string) {
	for _, row := range rows[struct {
		ID          string        `json:"id"`
		Server      string        `json:"server"`
		Name        string        `json:"name"`
		Description string        `json:"description"`
		Schema      rawjson.Value `json:"input_schema"`
	}](t, "retrieval-tools.jsonl") {
		tools, ids = append(tools, search.Tool{Server: row.Server, Name: row.Name, Description: row.Description, Schema: row.Schema}), append(ids, row.ID)
	}
	return tools, ids
}

// TestRecall searches each step of each task for five tools, and counts the task's tools among them.
func TestRecall(t *testing.T) {
	tools, ids := corpus(t)
	index := search.New(tools)
	var hits, needed, tasks, shares float64
	for _, task := range rows[struct {
		Steps string `json:"steps"`
		Gold  []struct {
			IDs []string `json:"ids"`
		} `json:"gold"`
	}](t, "retrieval-queries.jsonl") {
		found, before := map[string]bool{}, hits
		for step := range strings.Lines(task.Steps) {
			for _, i := range index.Find(step, 5) {
				found[ids[i]] = true
			}
		}
		for _, gold := range task.Gold {
			if needed++; slices.ContainsFunc(gold.IDs, func(id string) bool { return found[id] }) {
				hits++
			}
		}
		tasks, shares = tasks+1, shares+(hits-before)/float64(len(task.Gold))
	}
	t.Logf("a task finds %.1f %% of its tools on average; %v of %v in all", 100*shares/tasks, hits, needed)
	if tasks == 0 || shares/tasks < 0.72 {
		t.Error("the target is 72 %")
	}
}

func BenchmarkIndex(b *testing.B) {
	tools, _ := corpus(b)
	for b.Loop() {
		search.New(tools).Find("Create a word document", 5)
	}
}
