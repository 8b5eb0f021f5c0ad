package search

import "sync"

// alike are words that tools and the people who look for them use for one thing.
var alike = []string{
	"get fetch retrieve obtain", "read open load", "search find query lookup", "list enumerate browse",
	"create make generate new", "add insert append", "write save store", "update edit modify change", "delete remove erase",
	"send post publish", "run execute", "start launch", "stop cancel kill", "calculate compute", "convert transform export",
	"analyse analyze analysis", "show display view", "navigate visit", //nolint:misspell // Tools use both spellings.
	"image picture photo", "folder directory", "chart graph plot diagram", "mail email", "ticket issue", "repository repo",
	"presentation slides powerpoint ppt pptx", "spreadsheet workbook excel xlsx", "document doc docx", "website webpage site",
	"information info details", "database db", "settings configuration config", "article paper", "meeting event appointment",
}

// synonyms returns, for each stem, the stems of its group.
var synonyms = sync.OnceValue(func() map[string][]string {
	groups := map[string][]string{}
	for _, words := range alike {
		group := stemmer{}.terms(words)
		for _, stem := range group {
			groups[stem] = group
		}
	}
	return groups
})
