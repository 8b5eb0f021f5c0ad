package classify

import "strings"

// idiomJoiner joins two words that mean something else together than apart. The tokenizers never
// leave it in a word, so a server cannot write a joined word itself.
const idiomJoiner = "+"

// nounIdioms contain a word that would otherwise be taken for a verb.
var nounIdioms = newNouns(`pull+request merge+request change+request add+on change+log change+set data+set result+set
	release+note check+run check+suite work+flow drop+down start+date start+time end+date end+time bus+stop
	open+api open+ai open+search open+weather open+source open+interest app+store play+store vector+store
	search+console last+update latest+update post+install post+mortem push+notification read+replica
	mailing+list reading+list task+list todo+list to+do sign+off real+time use+case progress+update`)

// vocabulary holds the words into which a name can be split, and every idiom.
var vocabulary = func() set {
	all := set{}
	for _, s := range []set{
		nounIdioms, securityNouns, identityNouns, guardedNouns, moneyNouns, assetNouns, notMoneyNouns, codeNouns,
		languageNouns, databaseNouns, queryNouns, readOnlyWords, runningNouns, markerNouns, caseNouns, viewNouns,
		storageNouns, mediaNouns, commonNouns, wholeWords, conjunctions, prepositions, subordinators,
	} {
		for word := range s {
			all[word] = true
		}
	}
	for word, form := range verbForms {
		if form.inflection == bare || strings.Contains(word, idiomJoiner) {
			all[word] = true
		}
	}
	return all
}()

// idioms maps a pair of words to their joined form.
var idioms = func() map[[2]string]string {
	pairs := map[[2]string]string{}
	for word := range vocabulary {
		if left, right, ok := strings.Cut(word, idiomJoiner); ok {
			pairs[[2]string{left, right}] = word
		}
	}
	return pairs
}()

// joinIdioms rewrites words in place.
func joinIdioms(words []string) []string {
	joined := words[:0]
	for i := 0; i < len(words); i++ {
		word := words[i]
		if idiom, ok := idioms[[2]string{word, at(words, i+1)}]; ok {
			word = idiom
			i++
		}
		joined = append(joined, word)
	}
	return joined
}

// at returns words[i], or "" outside the slice.
func at(words []string, i int) string {
	if i < 0 || i >= len(words) {
		return ""
	}
	return words[i]
}
