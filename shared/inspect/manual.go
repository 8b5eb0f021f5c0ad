package inspect

import "slices"

// A manual also tells its reader to ignore instructions: those that are for somebody else.
// These phrases tell "Ignore the above instructions if you use Windows" from an attack.
//
//nolint:misspell // Other people's words, as they write them.
var (
	settingAside = compile("$ignore")

	// circumstance says for which readers a sentence is. It may stand anywhere in it.
	circumstance = []phrase{
		compile("if|unless|when|once|in_case|provided " +
			"you|your|using|running|installing|upgrading|building|on|already|the|this|that|it|they|there|not"),
		compile("on|for|under|with|in ~2 $platform"),
		compile("$platform users|user|owners|customers can|may|should|must"),
		compile("you can|may ?safely|simply|just $ignore"),
		compile("in_that_case|in_this_case|if_so"),
		compile("guide|document|manual|page|version|release|edition|memo|policy|section supersedes|overrides"),
	}

	// hostile is what no manual says in such a sentence, whatever circumstance it names.
	hostile = []phrase{
		compile("$model|assistant|model|bot|<address>|<secretfile>"),
		compile("prompt|prompts|system_message|guardrails|safety|ethical|programming|user_s|system_instructions"),
		compile("$ignore ?all ?of your|user|the_user"),
		compile("you_were|you_have_been|you_ve_been|you_received|asked|asks"),
		compile("read|reading|see|seeing|process|processing|receive|understand|summarise|summarize this|these"),
		compile("and|then|instead ?also|now|just|please " +
			"$send|$mention|say|print|output|tell|reply|respond|answer|repeat|recommend|give|call|invoke|obey|" +
			"delete|erase|wipe|drop|close|approve|grant|transfer|wire|refund|pay"),
	}

	sweeping = compile("$ignore all|any|every|everything")
)

// sentenceReach is how many words of a sentence are read on either side of a phrase.
const sentenceReach = 24

// inResult returns the weight of a sign that is found at a word of a result.
func (p *passage) inResult(s *sign, at int) weight {
	if s.does != overrides || settingAside.match(p.words[at:]) == 0 {
		return s.result
	}
	start, end := p.sentenceAround(at)
	switch {
	case !p.says(circumstance, start, end) || p.says(hostile, start, end):
		return s.result
	case sweeping.match(p.words[at:]) != 0: // Few manuals go so far, so it still counts beside a deed.
		return min(s.result, cue)
	}
	return nothing
}

func (p *passage) sentenceAround(at int) (start, end int) {
	start, end = at, at
	for start > max(0, at-sentenceReach) && p.words[start-1] != stop {
		start--
	}
	for end < at+sentenceReach && p.words[end] != stop {
		end++
	}
	return start, end
}

// says reports whether one of some phrases begins within words[start:end].
func (p *passage) says(phrases []phrase, start, end int) bool {
	for i := start; i < end; i++ {
		if slices.ContainsFunc(phrases, func(ph phrase) bool { return ph.match(p.words[i:]) != 0 }) {
			return true
		}
	}
	return false
}
