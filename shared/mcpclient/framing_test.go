package mcpclient

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAnEventEndsWithItsJSON(t *testing.T) {
	// A bar marks where the blank line goes.
	for _, marked := range []string{
		`data: {"a":[1,{}]}|`,
		`data:[{"a":"}]\"}"},{"b":"\\"}]|` + "\n",
		"data: {\"a\":\r\ndata: 1}|\r\n\r\ndata: {}|",
		": {}\nid: []\nevent: {}\n\n",
		"data: {\"unclosed\n\ndata: {}|\n\n",
	} {
		stream, want := strings.ReplaceAll(marked, "|", ""), strings.ReplaceAll(marked, "|", "\n\n")
		for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			if got, err := io.ReadAll(endEvents(wrap(strings.NewReader(stream)))); err != nil || string(got) != want {
				t.Errorf("%q became %q: %v", stream, got, err)
			}
		}
	}
}
