// Package search ranks tools for a few words about a task, by BM25 over their
// names, descriptions and parameters.
package search

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

// BM25's saturation and length normalisation, at their usual values.
const k1, b = 1.2, 0.75

// A synonym, or a word that a term of the query abbreviates, counts for less than the term itself.
const (
	nearWeight      = 0.5
	minAbbreviation = 4
)

// A Tool is what is searched.
type Tool struct {
	Server, Name, Description string
	Schema                    rawjson.Value
}

// A field is a part of every tool, whose length is judged against the same part of the others.
type field struct {
	weight float64
	text   func(Tool) string
}

// summary is a description's first sentence, which says what the tool is for. The rest is mostly how to use it.
var summary = regexp.MustCompile(`\S.*?(?:\. |。|\n|$)`)

var fields = []field{
	{3, func(t Tool) string { return t.Name }},
	{1, func(t Tool) string { return t.Server }},
	{1, func(t Tool) string { return summary.FindString(t.Description) }},
	{0.3, func(t Tool) string { return t.Description }},
	{0.1, func(t Tool) string { return string(parameters(nil, t.Schema, 0)) }},
}

// An Index is immutable.
type Index struct {
	names []string
	terms []string // Sorted.
	// For each term, its weighted frequency in each tool that has it.
	postings map[string]map[int]float64
}

// New indexes tools.
func New(tools []Tool) *Index {
	index := &Index{postings: map[string]map[int]float64{}}
	for _, tool := range tools {
		index.names = append(index.names, tool.Name)
	}
	stems := stemmer{}
	for _, f := range fields {
		all, total := make([][]string, len(tools)), 0
		for i, tool := range tools {
			all[i] = stems.terms(f.text(tool))
			total += len(all[i])
		}
		for i, terms := range all {
			each := f.weight / (1 - b + b*float64(len(terms)*len(tools))/float64(total))
			for _, term := range terms {
				if index.postings[term] == nil {
					index.postings[term] = map[int]float64{}
				}
				index.postings[term][i] += each
			}
		}
	}
	index.terms = slices.Sorted(maps.Keys(index.postings))
	return index
}

// Find returns the positions of the best tools, best first. A tool that shares
// no term with the query is not found, and one that the query names comes first.
func (index *Index) Find(query string, limit int) []int {
	scores := make([]float64, len(index.names))
	for _, term := range slices.Compact(slices.Sorted(slices.Values(stemmer{}.terms(query)))) {
		best := map[int]float64{} // A tool gains nothing by saying one thing in several words.
		index.match(best, term, 1)
		for _, other := range synonyms()[term] {
			index.match(best, other, nearWeight)
		}
		from, _ := slices.BinarySearch(index.terms, term)
		for _, longer := range index.terms[from:] {
			if len(term) < minAbbreviation || !strings.HasPrefix(longer, term) {
				break
			}
			index.match(best, longer, nearWeight)
		}
		for i, score := range best {
			scores[i] += score
		}
	}
	var found []int
	for i, name := range index.names {
		if name == query {
			scores[i] = math.Inf(1)
		}
		if scores[i] > 0 {
			found = append(found, i)
		}
	}
	slices.SortStableFunc(found, func(x, y int) int { return cmp.Compare(scores[y], scores[x]) })
	return found[:min(len(found), limit)]
}

// match raises each tool's score to what a term gives it.
func (index *Index) match(best map[int]float64, term string, weight float64) {
	holders := index.postings[term]
	rarity := math.Log(1 + (float64(len(index.names)-len(holders))+0.5)/(float64(len(holders))+0.5))
	for i, frequency := range holders {
		best[i] = max(best[i], weight*rarity*frequency/(k1+frequency))
	}
}
