// Package console is all that the command prints, asks and reads. Whatever goes
// through it shows terminal escapes and invisible characters as text.
package console

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/inspect"
)

// A Console puts results on standard output, and progress, questions and errors on standard error.
type Console struct {
	JSON bool `help:"Print results, and errors, as JSON."`

	failed error // The first failure to write a result.
	lines  chan string
}

// Aside returns standard error, on which to show what a question is about.
func (c *Console) Aside() Page { return Page{os.Stderr} }

// Write adds to the result.
func (c *Console) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	c.failed = cmp.Or(c.failed, err)
	return n, err
}

// Result prints a value as JSON, or has forPeople print it.
func (c *Console) Result(value any, forPeople func(Page)) error {
	if !c.JSON {
		forPeople(Page{c})
		return c.failed
	}
	return writeJSON(c, value)
}

// Done prints a value as JSON, or a line that says what happened to it.
func (c *Console) Done(value any, format string, args ...any) error {
	return c.Result(value, func(p Page) { p.Line(format, args...) })
}

// Note prints a line that is no part of the result. With --json there are none.
func (c *Console) Note(format string, args ...any) {
	if !c.JSON {
		c.Aside().Line(format, args...)
	}
}

// NoteLink prints the link with which to connect an account, if there is one, on a line of its own.
func (c *Console) NoteLink(connectURL string) {
	if connectURL != "" {
		c.Note("Open this link to connect, and then ask again:")
		c.Note("%s", connectURL)
	}
}

// List prints members as a JSON array or a table. For none, people are told what to do next.
func List[T any](c *Console, members []T, none, header string, row func(T) []string) error {
	return c.Result(members, func(p Page) {
		if len(members) == 0 {
			c.Note("%s", none)
		}
		Table(p, members, header, row)
	})
}

func writeJSON(w io.Writer, value any) error {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = io.WriteString(w, visibleJSON(string(text))+"\n")
	}
	return err
}

// A Page is output for people.
type Page struct{ w io.Writer }

// NewPage returns a page for a command that has no result in JSON.
func NewPage(w io.Writer) Page { return Page{w} }

// Line prints exactly one line, whatever its arguments hold.
func (p Page) Line(format string, args ...any) {
	_, _ = io.WriteString(p.w, inspect.Visible(fmt.Sprintf(format, args...))+"\n")
}

// Text prints text with its line breaks and tabs.
func (p Page) Text(text string) { _, _ = io.WriteString(p.w, visibleText(text)) }

// Block prints each line of a text after a margin, so that none can pass for the command's own.
func (p Page) Block(margin, text string) {
	for line := range strings.Lines(text) {
		p.Text(margin + strings.TrimSuffix(line, "\n") + "\n")
	}
}

// Value prints JSON as an indented Block, with every digit and escape as it is.
func (p Page) Value(margin string, raw []byte) {
	value := jsontext.Value(raw).Clone()
	_ = value.Indent(jsontext.WithIndent("  ")) // What is not JSON stays as it is.
	p.Block(margin, visibleJSON(string(value)))
}

// Fields prints pairs of label and value, but for empty values.
func (p Page) Fields(pairs ...string) {
	var rows [][]string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, pairs[i:i+2])
		}
	}
	p.align(rows)
}

// Table prints a row for each member, under a header of words.
func Table[T any](p Page, members []T, header string, row func(T) []string) {
	if len(members) == 0 {
		return
	}
	rows := [][]string{strings.Fields(header)}
	for _, member := range members {
		rows = append(rows, row(member))
	}
	p.align(rows)
}

func (p Page) align(rows [][]string) {
	table := tabwriter.NewWriter(p.w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(inspect.Visible(cell), "-")
		}
		_, _ = io.WriteString(table, strings.Join(cells, "\t")+"\n")
	}
	_ = table.Flush() // The Console keeps the error.
}

// Time returns a time in UTC, or "" for none.
func Time(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// Join returns words with commas between them.
func Join[Word ~string](words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}
