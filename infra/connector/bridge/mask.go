package bridge

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

// A mask hides the credentials of a Spec in what its server sends. The gateway cannot, since it never has them.
// Other values are left alone: results are full of a folder's path or an account's id.
type mask struct{ *redact.Mask }

func (k mask) isEmpty() bool { return k.Mask == nil }

// programMask covers the credentials in a program's variables and arguments. Each is judged like a header.
func programMask(spec Spec) mask {
	secrets := slices.Clone(spec.Hidden)
	judge := func(name, value string) {
		if _, err := os.Stat(value); err != nil { // A file's name is no credential, even that of a file of them.
			secrets = append(secrets, inspect.HeaderCredentials(name, value)...)
		}
	}
	for name, value := range spec.Env {
		judge(name, value)
	}
	flag := ""
	for _, argument := range spec.Args {
		switch named := namedArgument.FindStringSubmatch(argument); {
		case named != nil && !strings.HasPrefix(named[2], "//"): // That would be a URL.
			judge(named[1], named[2])
			fallthrough
		case !strings.HasPrefix(argument, "-"):
			judge(flag, argument)
			flag = ""
		case strings.HasPrefix(argument, "--no-"): // It takes no value.
			flag = ""
		default:
			flag = strings.TrimLeft(argument, "-")
		}
	}
	return mask{redact.NewMask(secrets...)}
}

// namedArgument matches --token=VALUE, NAME=VALUE and "Header: VALUE".
var namedArgument = regexp.MustCompile(`^-*([\w.-]+)[=:] *(.+)$`)

// remoteSecrets returns the credentials in a server's URL and configured headers.
func remoteSecrets(u *url.URL, header http.Header) []redact.Secret {
	secrets := inspect.URLCredentials(u)
	for name := range header {
		secrets = append(secrets, inspect.HeaderCredentials(name, header.Get(name))...)
	}
	return secrets
}

// addressOf returns the pieces of a URL that an error page or a challenge may quote.
func addressOf(u *url.URL) []redact.Secret {
	pieces := []redact.Secret{redact.NewSecret(u.Host), redact.NewSecret(u.Hostname())}
	if len(u.Path) >= redact.Distinctive {
		pieces = append(pieces, redact.NewSecret(u.Path))
	}
	return pieces
}

// message masks all of a message but what routes it. Each member is masked
// alone, since a redact.Mask knows the keywords of MCP by their path in a result.
func (k mask) message(m message) message {
	if k.isEmpty() {
		return m
	}
	members := slices.Clone(m.Object)
	for i, member := range members {
		if member.Name != "jsonrpc" && member.Name != "id" && member.Name != "method" {
			members[i].Value = k.JSON(member.Value)
		}
	}
	return message{members}
}

// data masks a body or an event's data, which may be anything.
func (k mask) data(data []byte) []byte {
	if k.isEmpty() {
		return data
	}
	if m, isMessage := parseMessage(data); isMessage && rawjson.Value(data).IsValid(rawjson.Lenient) {
		return k.message(m).JSON()
	}
	return k.JSON(data)
}

// A maskedStream masks an event stream line by line, and so leaves its ids and its framing as they are.
type maskedStream struct {
	io.Closer
	mask   mask
	lines  *bufio.Scanner
	masked bytes.Buffer
}

func (k mask) stream(body io.ReadCloser) io.ReadCloser {
	s := &maskedStream{Closer: body, mask: k, lines: bufio.NewScanner(body)}
	s.lines.Buffer(nil, maxMessageBytes)
	searched := 0 // Of a line that has not ended yet.
	s.lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexAny(data[searched:], "\r\n")
		switch {
		case end >= 0:
			end += searched + 1
		case atEOF && len(data) > 0 && s.lines.Err() == nil: // After an error, it may end in half of a credential.
			end = len(data)
		case isWholeEvent(data):
			end = len(data)
		default:
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return end, data[:end], nil
	})
	return s
}

func (s *maskedStream) Read(p []byte) (int, error) {
	switch {
	case s.masked.Len() > 0:
	case s.lines.Scan():
		s.add(s.lines.Bytes())
	case errors.Is(s.lines.Err(), bufio.ErrTooLong):
		return 0, errTooLarge
	case s.lines.Err() != nil:
		return 0, s.lines.Err()
	}
	return s.masked.Read(p) // With nothing left, this is io.EOF.
}

var dataField = regexp.MustCompile(`^data: ?`)

// isWholeEvent reports whether a line that has not ended holds a whole object. Some servers never end the last one.
func isWholeEvent(line []byte) bool {
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	return isData && bytes.HasSuffix(data, []byte("}")) && rawjson.Value(data).IsValid(rawjson.Lenient)
}

func (s *maskedStream) add(line []byte) {
	text := bytes.TrimRight(line, "\r\n")
	if field := dataField.Find(text); field != nil {
		s.masked.Write(field)
		s.masked.Write(s.mask.data(text[len(field):]))
	} else {
		s.masked.WriteString(s.mask.Text(string(text)))
	}
	s.masked.Write(line[len(text):])
}
