package search

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"

	"toolgate/shared/rawjson"
)

// What lies beyond these is not indexed.
const (
	maxFieldChars  = 4000
	maxSchemaDepth = 3
)

var (
	// A run of a script that has no spaces, an acronym, or a word, which ends where camelCase begins another.
	word     = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+|\p{Lu}*[\p{Ll}\p{M}]+|\p{Lu}+|\p{Nd}{2,}|[\p{Lo}\p{M}]+`)
	unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai}

	stopWords = strings.Fields("a an and are as at be by for from i in into is it its me my of on or please that the their them then these this to use using with you your")
)

// A stemmer remembers the stem of each word, since tools repeat few words often.
type stemmer map[string]string

// terms splits a text into stems. A script without spaces gives each pair of characters.
func (s stemmer) terms(text string) (terms []string) {
	for _, found := range word.FindAllString(norm.NFKC.String(fmt.Sprintf("%.*s", maxFieldChars, text)), -1) {
		if runes := []rune(found); len(runes) > 1 && unicode.In(runes[0], unspaced...) {
			for i := range len(runes) - 1 {
				terms = append(terms, string(runes[i:i+2]))
			}
		} else if stem := s.stem(strings.ToLower(found)); stem != "" {
			terms = append(terms, stem)
		}
	}
	return terms
}

func (s stemmer) stem(word string) string {
	if len(s) == 0 {
		for _, stop := range stopWords {
			s[stop] = ""
		}
	}
	stem, known := s[word]
	if !known {
		env := snowballstem.NewEnv(word)
		english.Stem(env)
		stem = env.Current()
		s[word] = stem
	}
	return stem
}

// parameters appends the names, descriptions and choices of a schema's properties.
func parameters(text []byte, schema rawjson.Value, depth int) []byte {
	members, isObject := rawjson.Members(schema)
	if !isObject || depth > maxSchemaDepth {
		return text
	}
	text = fmt.Appendf(text, "%s %s ", members.Text("description"), members.Get("enum"))
	properties, _ := rawjson.Members(members.Get("properties"))
	for _, property := range properties {
		text = parameters(append(text, property.Name+" "...), property.Value, depth+1)
	}
	return parameters(text, members.Get("items"), depth+1)
}
