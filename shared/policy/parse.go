package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	cedarast "github.com/cedar-policy/cedar-go/ast"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

// parse returns a policy's rules, or a *SyntaxError.
func parse(s Source, baseline bool) ([]rule, error) {
	if len(s.Cedar) > MaxBytes {
		return nil, errorAt(s.Cedar, 0, fmt.Sprintf("the policy is longer than the limit of %d bytes", MaxBytes))
	}
	if at := strings.IndexFunc(s.Cedar, func(r rune) bool { return r == 0 || r == utf8.RuneError }); at >= 0 {
		return nil, errorAt(s.Cedar, at, "the policy holds a NUL or broken UTF-8")
	}
	var rules []rule
	for _, tokens := range splitRules(s.Cedar) {
		c := compiler{cursor: cursor{text: s.Cedar, tokens: tokens}, baseline: baseline}
		if len(rules) == MaxRules {
			return nil, c.errorf(tokens[0].offset, "the policy holds more than the limit of %d rules", MaxRules)
		}
		tree, err := c.tree()
		if err != nil {
			return nil, err
		}
		rule, err := c.rule(s.ID, tree)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	if len(rules) == 0 {
		return nil, errorAt(s.Cedar, 0, "the policy holds no rule: write forbid (principal, action, resource) when { … };")
	}
	return rules, nil
}

func (c *cursor) ruleText() string {
	first, last := c.tokens[0], c.tokens[len(c.tokens)-1]
	return c.text[first.offset : last.offset+len(last.text)]
}

// tree parses one rule. cedar-go's parser of whole documents also compiles
// them, in time that doubles with each nested "has a.b", so it is not used.
func (c *cursor) tree() (*ast.Policy, error) {
	text := c.ruleText()
	var tree cedarast.Policy
	if err := tree.UnmarshalCedar([]byte(text)); err != nil {
		return nil, c.explain(text, err)
	}
	return (*ast.Policy)(&tree), nil
}

var (
	parserError  = regexp.MustCompile(`(?s)^(parse error at )?\S*?(\d+):(\d+)(?: "(?:\\.|[^"\\])*")?: (.*)$`)
	wantedToken  = regexp.MustCompile(`(?s)^(exact )?got .* want (\S+)$`)
	expectations = map[string]string{
		"invalid primary": "a value, or principal, action, resource or context", "unexpected effect": "forbid",
		"expected ident": "a name", "expected string": "a string", "unexpected token": "a name or a string",
	}
)

// explain turns cedar-go's error for a rule's text into a *SyntaxError.
func (c *cursor) explain(text string, err error) error {
	start := c.tokens[0].offset
	parts := parserError.FindStringSubmatch(err.Error())
	if parts == nil { // A literal's error has no position.
		return c.errorf(c.badLiteral(), "this literal is not valid: %v", err)
	}
	line, _ := strconv.Atoi(parts[2])
	column, _ := strconv.Atoi(parts[3])
	offset, message := start+offsetOf(text, line, column), parts[4]
	if parts[1] == "" {
		return c.errorf(offset, "%s", message)
	}

	// The parser names the token after the one that it refused, except in a list.
	at := slices.IndexFunc(c.tokens, func(t token) bool { return t.offset >= offset })
	if at < 0 {
		at = len(c.tokens)
	}
	at, expected := max(at-1, 0), ""
	for prefix, expectation := range expectations {
		if strings.HasPrefix(message, prefix) {
			expected = expectation
		}
	}
	if wanted := wantedToken.FindStringSubmatch(message); wanted != nil {
		if expected = strconv.Quote(wanted[2]); strings.Contains(message, "got  want") {
			return c.errorf(start+len(text), "expected %s, but the policy ends", expected)
		}
		if wanted[1] == "" {
			at = min(at+1, len(c.tokens)-1)
		}
	}
	switch t := c.tokens[at]; {
	case t.isNumber() && strings.Contains(t.text, "."):
		return c.errorf(t.offset, "write a number with a point as decimal(%.40q)", t.text)
	case expected != "":
		return c.errorf(t.offset, "expected %s, but found %.40s", expected, t.text)
	default:
		return c.errorf(t.offset, "%s", message)
	}
}

// badLiteral returns the offset of the first literal that does not parse alone.
func (c *cursor) badLiteral() int {
	for i, t := range c.tokens {
		if !t.isString() && !t.isNumber() {
			continue
		}
		text := t.text
		if i > 0 && c.tokens[i-1].text == "like" {
			text = `"" like ` + text
		}
		if new(cedarast.Policy).UnmarshalCedar([]byte("forbid(principal,action,resource)when{"+text+"};")) != nil {
			return t.offset
		}
	}
	return c.tokens[0].offset
}

func offsetOf(text string, line, column int) int {
	for offset, r := range text {
		switch {
		case line == 1 && column == 1:
			return offset
		case r == '\n':
			line--
		case line == 1:
			column--
		}
	}
	return len(text)
}
