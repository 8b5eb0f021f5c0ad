package bridge

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

// Whatever is taken for a message becomes one line of JSON, in which every reader finds the bridge's id.
func FuzzMessage(f *testing.F) {
	f.Add([]byte(toolCall("t")))
	f.Add([]byte("[{\"id\":1,\"id\":2,\r\n\"result\":{\"a\":\n1}}] and more"))
	f.Fuzz(func(t *testing.T, data []byte) {
		messages, _ := parseMessages(data)
		for _, m := range messages {
			ours := rawjson.Value("77")
			line := m.with(ours, "id").with(ours, "params", "_meta", "progressToken").line()
			var members map[string]json.RawMessage
			if err := json.Unmarshal(line, &members); err != nil || bytes.ContainsAny(line, "\r\n") {
				t.Fatalf("%q is not one line of JSON: %v", line, err)
			}
			if id, hasID := members["id"]; hasID && string(id) != "77" {
				t.Errorf("%q has its own id", line)
			}
		}
	})
}

// However a stream is framed and cut into packets, it keeps its lines and loses the credential.
func FuzzMaskedStream(f *testing.F) {
	f.Add(`data: {"id":1,"result":"`, "\"}\r\n\r\n")
	f.Add("id: 1\rdata: {\ndata: \"a\": \"", "")
	secrets := mask{redact.NewMask(redact.NewSecret(testToken))}
	f.Fuzz(func(t *testing.T, before, after string) {
		sent := before + " " + testToken + " " + after
		got, err := io.ReadAll(secrets.stream(io.NopCloser(iotest.HalfReader(strings.NewReader(sent)))))
		keepsLines := bytes.Count(got, []byte("\n")) == strings.Count(sent, "\n")
		if err != nil || bytes.Contains(got, []byte(testToken)) || !keepsLines {
			t.Errorf("%q became %q: %v", sent, got, err)
		}
	})
}
