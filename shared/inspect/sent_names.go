package inspect

import (
	"regexp"
	"slices"
	"strings"

	"toolgate/shared/redact"
)

// A nameKind is what the name of a header, parameter, cookie or member says about its value.
type nameKind int

const (
	ordinaryName   nameKind = iota // It holds an id or a setting, however random that looks.
	unclearName                    // The value's form decides.
	credentialName                 // It holds a credential, however plain that looks.
)

// Each list is of the words that such a name ends in. A plural counts too.
var (
	// These add to redact.SecretName, which must also suit the arguments of tools, where "key" is seldom a secret.
	credentialWords = strings.Fields(`
		key auth authentication bearer cookie cred hmac otp totp pass passcode pat pin psk pw sig`)

	// credentialPair matches two words that name a credential together, whatever each says alone.
	credentialPair = regexp.MustCompile(
		`(auth|access)(code|header)$|(app|application|client|user|account|licen[cs]e)key$`)

	// A key of one of these is what a record is found by.
	recordWords = strings.Fields(`primary foreign object record ticket`)

	// A session's id may open the session, or only label it.
	sessionWord = regexp.MustCompile(`sess(ion)?(id)?$|^sid$`)

	// These say where a request goes, or as whom it acts.
	steeringWords = append(strings.Fields(`
		url uri host hostname domain subdomain endpoint address addr origin port server instance site cluster cloud
		tenant account org organisation customer company workspace team project subscription
		database db namespace user username email login role group scope as of`),
		"organization") //nolint:misspell // As headers spell it.

	settingWords = strings.Fields(`
		id identifier uuid guid ref name slug number label tag title type kind mode method scheme provider format version
		env environment stage region zone location country language locale lang timezone tz currency theme
		toolset tool feature flag beta readonly only enabled required debug level limit budget size timeout ttl expiry
		agent client app application source platform model branch repo repository owner schema catalog warehouse
		index collection bucket dataset space channel folder path prefix partition routing sort cache issue
		traceparent tracestate trace baggage request correlation conversation referer date time timestamp`)

	nameWord    = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	joinedWords = regexp.MustCompile(`^(.+)(id|url|name|key)$`)
)

// wordsOfName splits a name at its separators and capitals, and lowers its case.
// Headers lose their capitals on the way, so it also splits two ordinary words that are joined, as in "tenantid".
func wordsOfName(name string) (words []string) {
	for _, word := range nameWord.FindAllString(name, -1) {
		word = strings.ToLower(word)
		if joined := joinedWords.FindStringSubmatch(word); joined != nil && ordinaryWord(joined[1]) {
			words = append(words, joined[1], joined[2])
		} else {
			words = append(words, word)
		}
	}
	return words
}

func listed(list []string, word string) bool {
	return slices.Contains(list, word) || slices.Contains(list, strings.TrimSuffix(word, "s"))
}

func ordinaryWord(word string) bool { return listed(settingWords, word) || listed(steeringWords, word) }

func hasPlainKeys(word string) bool { return ordinaryWord(word) || listed(recordWords, word) }

func kindOfName(name string) nameKind {
	words := wordsOfName(name)
	if len(words) == 0 {
		return unclearName
	}
	last, earlier := words[len(words)-1], words[:len(words)-1]
	switch {
	case redact.SecretName(name), credentialPair.MatchString(strings.Join(words, "")):
		return credentialName
	case last == "key" && len(earlier) > 0 && hasPlainKeys(earlier[len(earlier)-1]):
		return unclearName // X-Project-Key may be "ENG", or a credential.
	case listed(credentialWords, last):
		return credentialName
	case !ordinaryWord(last) && beginsWithSecretName(words):
		return credentialName // X-Api-Key-Jira.
	case ordinaryWord(last) && !slices.ContainsFunc(earlier, hintsAtCredential):
		return ordinaryName
	}
	return unclearName
}

func beginsWithSecretName(words []string) bool {
	for end := 1; end < len(words); end++ {
		if redact.SecretName(strings.Join(words[:end], "")) {
			return true
		}
	}
	return false
}

func hintsAtCredential(word string) bool {
	return redact.SecretName(word) || listed(credentialWords, word) || sessionWord.MatchString(word)
}

// kindWithin is kindOfName for a part of a value, such as one cookie of a Cookie header.
// Within a credential, a session is what signs in, and a bare "id" or "user" may be.
func kindWithin(outer nameKind, name string) nameKind {
	kind, words := kindOfName(name), wordsOfName(name)
	switch {
	case outer != credentialName:
		return kind
	case sessionWord.MatchString(strings.Join(words, "")), slices.Contains(words, "sid"):
		return credentialName
	case kind == ordinaryName && len(words) == 1:
		return unclearName
	}
	return kind
}
