package config

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// maxContainers bounds the depth of the parser's recursion, which has no limit of its own.
const maxContainers = 20_000

// A source is the text of a file, with line feeds.
type source struct{ name, text string }

func (s source) line(offset int) int {
	return 1 + strings.Count(s.text[:min(offset, len(s.text))], "\n")
}

// parse reads JSON that may have comments and trailing commas.
func (s source) parse() (node, error) {
	if strings.Count(s.text, "{")+strings.Count(s.text, "[") > maxContainers {
		return node{}, fmt.Errorf("%s is over the limit of %d objects and lists", s.name, maxContainers)
	}
	// The parser wants a line feed after a comment on the last line.
	root, err := hujson.Parse([]byte(strings.TrimSuffix(s.text, "\n") + "\n"))
	if err != nil {
		return node{}, s.syntaxError(err)
	}
	return node{name: "the file", value: root.Value, offset: root.StartOffset}, nil
}

// A node is a value of the file. The zero node stands for one that is absent.
type node struct {
	name   string // Its key, or for an element of a list, what to call it.
	value  hujson.ValueTrimmed
	offset int
}

func (n node) faultf(format string, args ...any) error {
	return fault{n.offset, fmt.Errorf(format, args...)}
}

// absent is also true for null, which clients write for a field that is not set.
func (n node) absent() bool { return n.value == nil || n.value.Kind() == 'n' }

// empty reports whether a value asks for nothing: it is absent, false, "", [] or {}.
func (n node) empty() bool {
	switch value := n.value.(type) {
	case *hujson.Object:
		return len(value.Members) == 0
	case *hujson.Array:
		return len(value.Elements) == 0
	case hujson.Literal:
		return n.absent() || value.Kind() == 'f' || string(value) == `""`
	}
	return true
}

// children returns the members of an object in order, with any repeats. Any other value has none.
func (n node) children() []node {
	object, isObject := n.value.(*hujson.Object)
	if !isObject {
		return nil
	}
	children := make([]node, len(object.Members))
	for i, member := range object.Members {
		name := member.Name.Value.(hujson.Literal).String()
		children[i] = node{name: name, value: member.Value.Value, offset: member.Name.StartOffset}
	}
	return children
}

// child returns the first member with a name.
func (n node) child(name string) node {
	for _, child := range n.children() {
		if child.name == name {
			return child
		}
	}
	return node{}
}

func (n node) mustBeObject() error {
	if !n.absent() && n.value.Kind() != '{' {
		return n.faultf("%.80s must be an object, in { }", n.name)
	}
	return nil
}

// members is children for an object whose names must differ. A comment, such as "//", may repeat.
func (n node) members() ([]node, error) {
	members, seen := n.children(), map[string]bool{}
	for _, member := range members {
		if seen[member.name] && !isComment(member.name) {
			return nil, member.faultf("%.80q is there twice: remove one", member.name)
		}
		seen[member.name] = true
	}
	return members, n.mustBeObject()
}

// isComment reports whether a key is one of those that people use where JSON allows no comment.
func isComment(key string) bool {
	return strings.HasPrefix(key, "//") || strings.HasPrefix(key, "#") ||
		strings.HasPrefix(key, "_comment") || key == "$comment"
}

func (n node) elements() ([]node, error) {
	if n.absent() {
		return nil, nil
	}
	list, isList := n.value.(*hujson.Array)
	if !isList {
		return nil, n.faultf(`%s must be a list, such as ["one", "two"]`, n.name)
	}
	elements := make([]node, len(list.Elements))
	for i, element := range list.Elements {
		name := fmt.Sprintf("item %d of %s", i+1, n.name)
		elements[i] = node{name: name, value: element.Value, offset: element.StartOffset}
	}
	return elements, nil
}

// brokenWindowsPath matches what "C:\new" and "C:\\work\tools" mean in JSON.
var brokenWindowsPath = regexp.MustCompile(`(^|=)[A-Za-z]:(\\.*)?[\x08\f\n\r\t]`)

// pasted matches the no-break and zero-width spaces that come with text from a web page or a chat.
var pasted = regexp.MustCompile(`[\x{a0}\x{200b}\x{2060}\x{feff}]`)

// text returns a string, or "" for an absent value.
func (n node) text() (string, error) {
	if n.absent() {
		return "", nil
	}
	if n.value.Kind() != '"' {
		return "", n.faultf("%.80s must be text, in double quotes", n.name)
	}
	written := n.value.(hujson.Literal)
	text, err := jsontext.AppendUnquote(nil, written)
	switch {
	case pasted.Match(written):
		return "", n.faultf(`%.80s has a character that cannot be seen: retype it, or if it is meant, write %+q`,
			n.name, pasted.Find(written))
	case err != nil, strings.ContainsRune(string(text), 0):
		return "", n.faultf(`%.80s has a \u escape that is no character`, n.name)
	case brokenWindowsPath.Match(text):
		return "", n.faultf(`%.80s is a path with a lone backslash: write each as \\`, n.name)
	}
	return string(text), nil
}

// scalar is text that also takes a number or a boolean, exactly as it is written.
func (n node) scalar() (string, error) {
	literal, isLiteral := n.value.(hujson.Literal)
	switch {
	case !isLiteral, n.absent():
		return "", n.faultf("%.80s must be text, a number, true or false", n.name)
	case literal.Kind() != '"':
		return string(literal), nil
	}
	return n.text()
}

// is reports whether a value is that boolean. An absent value is neither.
func (n node) is(want bool) (bool, error) {
	if n.absent() {
		return false, nil
	}
	if kind := n.value.Kind(); kind != 't' && kind != 'f' {
		return false, n.faultf("%s must be true or false, without quotes", n.name)
	}
	return n.value.(hujson.Literal).Bool() == want, nil
}
