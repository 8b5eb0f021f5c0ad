package config

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
)

// syntaxError rewords the parser's error, which quotes a bad string whole, and adds the server.
func (s source) syntaxError(err error) error {
	var line, column int
	if _, unplaced := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); unplaced != nil {
		return fmt.Errorf("%s is not JSON", s.name)
	}
	cause := strings.SplitN(err.Error(), ": ", 3)[2]
	switch {
	case strings.HasPrefix(cause, `invalid literal: "`):
		cause = `a string is not closed on its line, or has a tab or a lone backslash: write \t and \\`
	case strings.HasPrefix(cause, "invalid literal"):
		cause = "text must be in double quotes"
	case strings.HasSuffix(cause, "unexpected EOF"):
		cause = "the file ends before a bracket, a string or a comment is closed"
	}
	offset := min(s.offset(line, column), len(strings.TrimRight(s.text, " \t\n")))
	broken := fault{offset, fmt.Errorf("this is not JSON: %s", cause)}
	return s.locate(broken, openServer(s.text[:offset]))
}

func (s source) offset(line, column int) int {
	rest := s.text
	for range line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return len(s.text) - len(rest) + column - 1
}

// stringCommentOrBrace finds the braces of a text, and passes over those in its strings and comments.
var stringCommentOrBrace = regexp.MustCompile(`"(?:\\.|[^"\\])*"|//.*|(?s:/\*.*?\*/)|[{}]`)

// openServer returns the name of the server within which the beginning of a file breaks off, or "".
func openServer(beginning string) string {
	var open []string // The key of each object that is not yet closed.
	lastString := ""
	for _, token := range stringCommentOrBrace.FindAllString(beginning, -1) {
		switch token[0] {
		case '"':
			lastString = hujson.Literal(token).String()
		case '{':
			open = append(open, lastString)
		case '}':
			open = open[:max(len(open)-1, 0)]
		}
	}
	for i := 1; i < len(open); i++ {
		if _, isSection := sections[open[i-1]]; isSection {
			return open[i]
		}
	}
	return ""
}
