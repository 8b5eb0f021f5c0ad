package inspect

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

// HeaderCredentials returns the credentials in a header that is sent to a server: its whole value, and each part that
// the server might echo alone, such as the password of Basic or of a connection string.
//
// A header that is named like a credential is one. Under an ordinary name, such as X-Account-Id, only what is
// certainly a credential counts. Under any other name, so does whatever looks like a key.
func HeaderCredentials(name, value string) []redact.Secret {
	var s credentialSearch
	if strings.EqualFold(name, "Cookie") { // It is a list, in which some cookies are only preferences.
		s.inList(credentialName, strings.Split(value, ";"))
	} else {
		s.inValue(kindOfName(name), value)
	}
	return s.secrets()
}

// TokenCredentials returns a bearer token and, if it is composite like "id:secret", the credentials within it.
func TokenCredentials(token redact.Secret) []redact.Secret {
	var s credentialSearch
	s.inValue(credentialName, token.Reveal())
	return s.secrets()
}

// URLCredentials returns the credentials in a server's URL. A parameter is judged like a header.
func URLCredentials(u *url.URL) []redact.Secret {
	var s credentialSearch
	s.inURL(u)
	return s.secrets()
}

// maxNesting is enough for a URL with a password, in a list, in JSON, in base64, in a parameter.
const maxNesting = 8

// A credentialSearch takes a value apart, and collects its credentials.
type credentialSearch struct {
	found []string
	depth int

	unescaping bool // An outer list has been unescaped. To do so at each depth would double the work at each.
}

func (s *credentialSearch) add(text string) {
	if text != "" && !slices.Contains(s.found, text) {
		s.found = append(s.found, text)
	}
}

func (s *credentialSearch) secrets() (secrets []redact.Secret) {
	for _, text := range s.found {
		secrets = append(secrets, redact.NewSecret(text))
	}
	return secrets
}

var (
	withScheme = regexp.MustCompile(`^([A-Za-z][\w-]*) +(\S.*)$`)
	// A URL, or a database's address without a scheme: "user:password@tcp(host)/db". Passwords are often not escaped.
	withPassword = regexp.MustCompile(`://[^\s:/@]*:(\S+)@[\w\[]|^[^\s:/@]*:(\S+)@\w*[(/]`)
	// "name=value", but not base64 with its padding.
	assignment = regexp.MustCompile(`^\s*([\w.$ -]+?)\s*=\s*([^=\s].*)$`)
	listItem   = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s,&])+`)
	// An item between semicolons may hold spaces and commas, and semicolons too if it is quoted.
	semicolonItem = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\{[^}]*\}|[^;])+`)
)

// inValue searches a value whose name is of a kind.
func (s *credentialSearch) inValue(kind nameKind, value string) {
	value = strings.TrimSpace(value)
	if kind == credentialName {
		s.add(value)
	}
	if value == "" || s.depth == maxNesting {
		return
	}
	s.depth++
	defer func() { s.depth-- }()

	if isJSONContainer(value) {
		s.inJSON(kind, rawjson.Value(value))
		return
	}
	for _, known := range credentials(value) {
		s.add(value[known.start:known.end])
	}
	if s.afterScheme(kind, value) {
		return
	}
	items := listItem.FindAllString(value, -1)
	if strings.Contains(value, ";") {
		items = semicolonItem.FindAllString(value, -1)
	}
	switch u, err := url.Parse(value); {
	case err == nil && u.Host != "" && !strings.ContainsAny(value, " "):
		s.inURL(u)
	case len(items) > 1, assignment.MatchString(value):
		s.inList(kind, items)
	default:
		s.inWord(kind, value)
	}
}

func isJSONContainer(text string) bool {
	return strings.IndexAny(text, "{[") == 0 && rawjson.Value(text).IsValid(rawjson.Lenient)
}

// afterScheme searches what follows a scheme such as "Bearer", and reports whether the value has one.
func (s *credentialSearch) afterScheme(kind nameKind, value string) bool {
	match := withScheme.FindStringSubmatch(value)
	if match == nil {
		return false
	}
	scheme, rest := strings.ToLower(match[1]), match[2]
	switch {
	case scheme == "basic" && strings.Contains(fromBase64(rest), ":"):
	case scheme == "bearer":
	case kind == credentialName && (!strings.Contains(rest, " ") || assignment.MatchString(rest)):
	default:
		return false
	}
	s.inValue(credentialName, rest)
	return true
}

// inList searches items that may each be "name=value".
func (s *credentialSearch) inList(outer nameKind, items []string) {
	for _, item := range items {
		kind, value := min(outer, unclearName), item // One word of a passphrase is not the credential.
		if match := assignment.FindStringSubmatch(item); match != nil {
			kind, value = kindWithin(outer, match[1]), unquoted(match[2])
		}
		s.inValue(kind, value)
		if decoded, err := url.PathUnescape(value); err == nil && decoded != value && !s.unescaping {
			s.unescaping = true
			s.inValue(kind, decoded)
			s.unescaping = false
		}
	}
}

func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if len(text) < 2 || isJSONContainer(text) {
		return text
	}
	if ends := text[:1] + text[len(text)-1:]; ends == `""` || ends == `''` || ends == `{}` {
		return text[1 : len(text)-1]
	}
	return text
}

// inJSON judges each member by its own name, and each element by its array's.
func (s *credentialSearch) inJSON(kind nameKind, value rawjson.Value) {
	search := func(kind nameKind, part rawjson.Value) {
		if text, isText := rawjson.Text(part); isText {
			s.inValue(kind, text)
		} else {
			s.inValue(kind, string(part))
		}
	}
	members, _ := rawjson.Members(value)
	for _, member := range members {
		search(kindWithin(kind, member.Name), member.Value)
	}
	elements, _ := rawjson.Elements(value)
	for _, element := range elements {
		search(kind, element)
	}
}

// inWord searches a value that is no list.
func (s *credentialSearch) inWord(kind nameKind, word string) {
	if match := withPassword.FindStringSubmatch(word); match != nil {
		s.add(cmp.Or(match[1], match[2]))
		return
	}
	if kind == unclearName && opaque(word) || callsItselfAKey(word) {
		s.add(word)
	}
	decoded := fromBase64(word)
	if isJSONContainer(decoded) {
		before := len(s.found)
		s.inValue(min(kind, unclearName), decoded)
		if len(s.found) > before {
			s.add(word)
		}
		return
	}
	if kind == credentialName {
		s.inLogin(word)
		s.inLogin(decoded)
	}
}

// inLogin searches "user:password". Some services take the key as the user, with any password or none.
func (s *credentialSearch) inLogin(login string) {
	user, password, isLogin := strings.Cut(login, ":")
	if !isLogin {
		return
	}
	s.add(login)
	s.add(password)
	if password == "" || opaque(user) {
		s.add(user)
	}
}

// fromBase64 returns the text that a word encodes, or "" if it encodes none.
func fromBase64(word string) string {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		data, err := encoding.DecodeString(strings.TrimRight(word, "="))
		binary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
		if err == nil && utf8.Valid(data) && !strings.ContainsFunc(string(data), binary) {
			return string(data)
		}
	}
	return ""
}

func (s *credentialSearch) inURL(u *url.URL) {
	if password, has := u.User.Password(); has {
		s.add(password)
	}
	s.inValue(unclearName, u.User.Username())
	s.inPath(u.Path)

	// url.ParseQuery would drop a parameter that has a semicolon or a stray percent sign.
	for parameter := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, hasName := strings.Cut(parameter, "=")
		if !hasName {
			name, value = "", parameter
		}
		kind := kindOfName(unescaped(url.QueryUnescape, name))
		s.inValue(kind, unescaped(url.PathUnescape, value))
		if strings.Contains(value, "+") { // Servers differ on whether it is a space.
			s.inValue(kind, unescaped(url.QueryUnescape, value))
		}
	}
}

func unescaped(unescape func(string) (string, error), text string) string {
	if decoded, err := unescape(text); err == nil {
		return decoded
	}
	return text
}

// slug matches a name in a path, such as "key-vault-reader".
var slug = regexp.MustCompile(`^[a-z_-]+$`)

// inPath takes each segment to be named by the one before it, as in /projects/ID.
// No segment is a credential by that name alone, since /auth/mcp holds none.
func (s *credentialSearch) inPath(path string) {
	segments := strings.Split("/"+path, "/")
	for i, segment := range segments {
		if len(segment) < redact.Distinctive || slug.MatchString(segment) && !random(segment) {
			continue
		}
		kind := kindOfName(segments[i-1])
		if kind == unclearName && hexIdentifier.MatchString(segment) {
			// It may be the key, or a tenant's id that results are full of. So it is masked only as part of this path.
			s.add(strings.Trim(path, "/"))
		} else {
			s.inValue(min(kind, unclearName), segment)
		}
	}
}
