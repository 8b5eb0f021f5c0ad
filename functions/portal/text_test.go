package portal

import (
	"bytes"
	"encoding/json"
	"testing"

	"toolgate/shared/rawjson"
)

// A reviewer approves what the page shows, so laying it out must change only white space.
func TestIndentingKeepsWhatTheJSONSays(t *testing.T) {
	for _, text := range []string{
		`{"z":1.0,"a":[1e400,-0,12345678901234567890123],"empty":{},"none":[]}`,
		`{"escaped":"\u0041\/\u003c","bare":"<é>","half":"\ud800"}`,
		`{"twice":1,"twice":2}`,
		"[\"\xff\"]",
	} {
		var want bytes.Buffer
		if err := json.Indent(&want, []byte(text), "", "  "); err != nil {
			t.Fatal(err)
		}
		raw := rawjson.Value(text)
		if got := indented(raw); got != marked(want.String()) {
			t.Errorf("%s is shown as\n%s", text, got)
		}
		if string(raw) != text {
			t.Errorf("showing %s changed it to %s", text, raw)
		}
	}
}

func TestTextThatIsNotJSONIsShownAsItIs(t *testing.T) {
	if got := indented(rawjson.Value(`[1, 2`)); got != `[1, 2` {
		t.Errorf("it is shown as %s", got)
	}
}
