package search_test

import (
	"slices"
	"testing"

	"toolgate/shared/search"
)

// FuzzFind checks that a tool is found first by its name, and that results are distinct, repeatable and cut only at the end.
func FuzzFind(f *testing.F) {
	f.Add("getHTTPTicket_v2", "Fetch a ticket. 天気予報を取得", []byte(`{"properties":{"id":{"enum":["a"],"items":{"description":"Its id."}}}}`), "retrieve issues 天気")
	f.Fuzz(func(t *testing.T, name, description string, schema []byte, query string) {
		tools := []search.Tool{
			{Server: "desk", Name: name + "_twin", Description: description, Schema: schema},
			{Server: "desk", Name: name, Description: description, Schema: schema},
			{Server: "mail", Name: name + "_other", Description: "Send an email."},
		}
		index := search.New(tools)
		if found := index.Find(name, 1); !slices.Equal(found, []int{1}) {
			t.Errorf("its name finds %v", found)
		}
		found := index.Find(query, 10)
		if distinct := slices.Compact(slices.Sorted(slices.Values(found))); len(distinct) != len(found) || len(found) > len(tools) {
			t.Errorf("it finds %v", found)
		}
		if again := search.New(tools).Find(query, 2); !slices.Equal(again, found[:min(2, len(found))]) {
			t.Errorf("it finds %v, and then %v", found, again)
		}
	})
}
