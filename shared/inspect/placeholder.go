package inspect

import (
	"regexp"
	"slices"
	"strings"
)

// A worth is what text in the form of a credential is taken to be. Each is judged alone, so a
// placeholder never excuses a credential beside it.
type worth uint8

const (
	genuine     worth = iota
	doubtful          // It reads as an example, and may yet open something. It stops no call, and is not stored.
	placeholder       // It opens nothing.
)

// template matches a variable, a slot or a mask where a password would be.
// %DB_PASS% is also met with its start read as a URL's escape.
var template = regexp.MustCompile(`^(?:\$\{.*\}|\$\(.*\)|\$[A-Z_]+|\$[A-Z]+_[A-Z0-9_]+|\{.*\}|<.*>|\[.*\]|` +
	`[*•.…]+|%[sv]|%\(\w+\)s|(?:%|[^ -~])[A-Z_]{3,}%)$`)

// The words of which people make placeholders, in lower case.
var (
	// standInWords say that something else belongs in their place.
	standInWords = []string{
		"your", "here", "example", "placeholder", "redacted", "dummy", "fake", "sample", "insert", "replace",
	}
	// secretWords name a credential. Some people also choose one as their password.
	secretWords = []string{
		"password", "passwd", "pass", "pwd", "pw", "secret", "token", "key", "credentials", "signature", "changeme", "pat",
	}
	userWords = []string{"username", "user", "login", "guest"}
	hostWords = []string{
		"localhost", "hostname", "host", "server", "address", "ip", "domain", "endpoint", "cluster", "broker", "proxy",
	}
	// linkingWords go with any of the others.
	linkingWords = []string{
		"my", "the", "some", "with", "goes", "actual", "real", "api", "access", "personal", "private", "auth", "bot",
		"app", "db", "database", "postgres", "mysql", "mongodb", "mongo", "redis", "rabbitmq", "github", "gitlab", "ghp",
	}

	// defaultAccounts come with software, and have their own name as their password.
	defaultAccounts = []string{"guest", "user", "postgres", "root", "admin", "test", "minioadmin"}
)

// publishedKeys are the secret parts of the keys that their issuers print in their manuals.
var publishedKeys = []string{
	"16C7e42F292c6912E7710c838347Ae178B4a",                 // GitHub.
	"4eC39HqLyjWDarjtT1zdp7dc", "BQokikJOvBiI2HlWgH4olfQ2", // Stripe.

	// The signatures of jwt.io's tokens.
	"SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV_adQssw5c", "KMUFsIDTnFmyG3nMiGM6H9FNFUROf3wh7SmqJp-QV30",
	// Azure's storage emulator.
	"Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==",
}

const (
	shortestFiller = 3 // Such as xxx.
	// mostLeftOver allows for what an example keeps of a key's form, such as "proj" or a team's number.
	// No issuer's key has so few characters of its own.
	mostLeftOver = 12
)

// worthOf judges the credential that a form has found at text[start:end].
func (f *form) worthOf(text string, start, end int) worth {
	secret := text[start:end]
	var isExample bool
	switch f.kind {
	case urlPassword:
		return worthOfLogin(text[:start], secret, text[end+len("@"):])
	case privateKey:
		isExample = !holdsKeyMaterial(secret)
	case "aws_access_key":
		isExample = strings.HasSuffix(secret, "EXAMPLE") || exampleKey(secret[len(f.prefix):])
	case "jwt": // Without its signature it is worth nothing.
		isExample = exampleKey(secret[strings.LastIndexByte(secret, '.')+1:])
	default:
		isExample = exampleKey(strings.TrimPrefix(secret, f.prefix))
	}
	if isExample {
		return placeholder
	}
	return genuine
}

// exampleKey reports whether a key is filler and words, or a published one, with too little else to be a secret.
func exampleKey(key string) bool {
	for _, published := range publishedKeys {
		if strings.HasSuffix(key, published) && len(key)-len(published) <= mostLeftOver {
			return true
		}
	}
	explained, leftOver := readAs(key, "x0", standInWords, secretWords, linkingWords)
	return leftOver <= mostLeftOver && explained > min(2*leftOver, mostLeftOver)
}

// readAs counts the characters of a text that are words of some lists or runs of a filler, and those
// that are left over. Separators count as neither.
func readAs(text, fillers string, lists ...[]string) (explained, leftOver int) {
	for rest := strings.ToLower(text); rest != "" && leftOver <= mostLeftOver; {
		size := longestWord(rest, lists)
		if strings.IndexByte(fillers, rest[0]) >= 0 {
			if run := len(rest) - len(strings.TrimLeft(rest, rest[:1])); run >= shortestFiller {
				size = run
			}
		}
		explained += size
		if size == 0 && strings.IndexByte("-_.=", rest[0]) < 0 {
			leftOver++
		}
		rest = rest[max(size, 1):]
	}
	return explained, leftOver
}

func longestWord(text string, lists [][]string) (size int) {
	for _, words := range lists {
		for _, word := range words {
			if strings.HasPrefix(text, word) {
				size = max(size, len(word))
			}
		}
	}
	return size
}

// madeOf reports whether a text is nothing but words of a list, and those that go with any.
func madeOf(text string, words []string) bool {
	explained, leftOver := readAs(text, "x", words, standInWords, linkingWords)
	return explained > 0 && leftOver == 0
}

// worthOfLogin judges a URL's password by itself and, if it is a plain word, by the user before it and
// the host after it. So "password" is an example's in user:password@host, and real in ann:password@db.acme.io.
func worthOfLogin(before, password, after string) worth {
	if namesItsPlace(password) {
		return placeholder
	}
	user := strings.TrimSuffix(before[strings.LastIndex(before, "://")+len("://"):], ":")
	isDefault := user == password && slices.Contains(defaultAccounts, user)
	if !isDefault && !madeOf(password, secretWords) {
		return genuine
	}
	anyUser := madeOf(user, userWords) && readsAsUser(user) || template.MatchString(user)
	switch anyHost := exampleHost(hostAt(after)); {
	case anyUser && anyHost:
		return placeholder
	case anyUser || anyHost:
		return doubtful
	}
	return genuine
}

// readsAsUser tells "dbuser" from "postgres" and "app", which are real accounts.
func readsAsUser(user string) bool { return containsAny(strings.ToLower(user), userWords) }

// namesItsPlace reports whether a password is written as only a placeholder would be:
// YOUR_API_KEY, your-password, $db_password or xxxx.
func namesItsPlace(password string) bool {
	name, isVariable := strings.CutPrefix(password, "$")
	lower := strings.ToLower(name)
	inCapitals := name == strings.ToUpper(name)
	marked := isVariable || inCapitals || strings.Contains(lower, "xxx") || containsAny(lower, standInWords)
	return marked && madeOf(name, secretWords) || isPlaceholderKey(name)
}

// isPlaceholderKey reports whether a whole text is an example in an issuer's form, such as ghp_xxxx….
// Without the form, a few characters after some stock words are a password that somebody chose.
func isPlaceholderKey(text string) bool {
	return slices.ContainsFunc(credentials(text), func(s span) bool {
		return s.worth == placeholder && s.start == 0 && s.end == len(text)
	})
}

func containsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// restOfAuthority returns the start of a text that goes on from within a URL's authority, as far as that does.
func restOfAuthority(text string) string {
	const longest = 300
	text = text[:min(len(text), longest)]
	if end := strings.IndexAny(text, " \t\r\n/?#&\"'`\\<>),;"); end >= 0 {
		return text[:end]
	}
	return text
}

// hostAt returns the host that starts a text, in lower case.
func hostAt(text string) string {
	host, _, _ := strings.Cut(restOfAuthority(text), ":")
	return strings.ToLower(strings.TrimRight(host, "."))
}

// exampleHost reports whether a host is one that manuals write, and so says nothing of where a password works.
func exampleHost(host string) bool {
	dotted := "." + host
	for _, reserved := range []string{".example", ".example.com", ".example.org", ".example.net", ".invalid"} {
		if strings.HasSuffix(dotted, reserved) {
			return true
		}
	}
	return host == "127.0.0.1" || madeOf(host, hostWords)
}

// holdsKeyMaterial reports whether what follows a PEM header has some of a key in it. A header alone, or one
// with prose or a slot after it, has none. Nor has the start of a key that is cut off with an ellipsis:
// it says only what kind of key it is.
func holdsKeyMaterial(block string) bool {
	const (
		shortestRun  = 8
		enough       = 16
		longestStart = 48
	)
	material := 0
	for rest := block; rest != "" && material < enough; {
		rest = strings.TrimLeftFunc(rest, func(r rune) bool { return !inBase64(r) })
		after := strings.TrimLeftFunc(rest, inBase64)
		run := rest[:len(rest)-len(after)]
		cutOff := len(run) <= longestStart && (strings.HasPrefix(after, "...") || strings.HasPrefix(after, "…"))
		if len(run) >= shortestRun && !cutOff && looksEncoded(run) {
			material += len(run)
		}
		rest = after
	}
	return material >= enough
}

func inBase64(r rune) bool { return r == '+' || r == '/' || r < 128 && letters[r] != 0 }

// looksEncoded tells base64 from a word, a path and a digest in hex.
func looksEncoded(run string) bool {
	mixesCases := run[1:] != strings.ToLower(run[1:]) && run != strings.ToUpper(run)
	return mixesCases && random(run)
}
