package redact_test

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"
)

func TestAWeakSecretBreaksNoStructure(t *testing.T) {
	t.Parallel()
	const listing = `{"tools":[{"name":"search","inputSchema":{"type":"object","required":["password"],` +
		`"properties":{"password":{"type":["string"],"minLength":1,"maxLength":1234},"in":{"enum":["test"]}}}},` +
		`{"name":"reset_password"},{"name":"run-test"}],"nextCursor":"test"}`
	const result = `{"content":[{"type":"text","text":"{\"test\": 1234, \"ok\": true, \"n\": 912345678}"},` +
		`{"type":"text","text":"1 ticket, and none is late."},{"type":"image","data":"AA/test+A"}],"n":[1,1.5,1234]}`
	for _, secret := range []string{
		"search", "password", "test", "text", "name", "object", "string", "properties", "1", "1234", "true", "none",
		"12345678",
	} {
		for _, data := range []string{listing, result} {
			if got := string(mask(secret).JSON([]byte(data))); got != data {
				t.Errorf("%s: %s", secret, got)
			}
		}
	}
}

func TestAWeakSecretIsMaskedWhereItIsEchoed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ secret, data, want string }{
		{"hunter2", `{"text":"hunter2 is wrong","name":"hunter2"}`, `{"text":"[redacted] is wrong","name":"[redacted]"}`},
		{"hunter2", `{"hunter2":{"type":"hunter2"}}`, `{"[redacted]":{"type":"[redacted]"}}`},
		{"password", `{"password":"Bearer password"}`, `{"password":"Bearer [redacted]"}`},
		{"1234", `{"n":1234,"api_key":1234}`, `{"n":1234,"api_key":"[redacted]"}`},
		{"493817", `{"got":493817}`, `{"got":"[redacted]"}`},
		{"493817", `{"text":"{\"got\": 493817}"}`, `{"text":"{\"got\": \"[redacted]\"}"}`},
		{"7", `["7 of 7","Bearer 7","X-Api-Key: 7"]`, `["7 of 7","Bearer [redacted]","X-Api-Key: [redacted]"]`},
		{"7", `{"n":"7","token":"7"}`, `{"n":"7","token":"[redacted]"}`},
	} {
		if got := string(mask(c.secret).JSON([]byte(c.data))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.secret, got, c.want)
		}
	}
}

func TestAStrongSecretIsMaskedInStructureToo(t *testing.T) {
	t.Parallel()
	const secret = "Qm7vXk2pZr9T"
	const listing = `{"tools":[{"name":"as_` + secret + `","` + secret + `":{"enum":["` + secret + `"]}}]}`
	got := mask("test", secret).JSON([]byte(listing))
	if want := `{"tools":[{"name":"as_[redacted]","[redacted]":{"enum":["[redacted]"]}}]}`; string(got) != want {
		t.Errorf("got %s", got)
	}
	const whole = `{"key":"a","id":2}`
	if got := mask(whole).JSON([]byte(`["{\"key\":\"a\",\"id\":2}"]`)); string(got) != `["[redacted]"]` {
		t.Errorf("a secret that is itself JSON: got %s", got)
	}
}

func TestMaskFindsASecretInJSONThatIsQuotedAgainOrInASCII(t *testing.T) {
	t.Parallel()
	for secret, echo := range map[string]string{
		`my"pass\word`: `my\\\"pass\\\\word`,
		"pässwört🔑":    `p\u00e4ssw\u00f6rt\ud83d\udd11`,
	} {
		if got := mask(secret).Text("got " + echo); got != "got [redacted]" {
			t.Errorf("%s: %s", secret, got)
		}
	}
}

// Telling a coincidence from an echo takes a token's whole path, and another pass for JSON within text.
func TestMaskingTakesBoundedWork(t *testing.T) {
	const secret = "Qm7vXk2pZr9T"
	nested := `["` + secret + strings.Repeat(" ", 50_000) + `"]`
	for range 100 {
		nested = `["` + strings.NewReplacer(`\`, `\u005c`, `"`, `\u0022`).Replace(nested) + `"]`
	}
	longName := `{"` + strings.Repeat("n", 50_000) + `":[` + strings.Repeat(`"`+secret+`",`, 1000) + `0]}`
	for name, data := range map[string]string{"JSON in text": nested, "a long name": longName} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := mask(secret).JSON([]byte(data))
		runtime.ReadMemStats(&after)
		if times := int(after.TotalAlloc-before.TotalAlloc) / len(data); times > 200 {
			t.Errorf("%s: it allocated %d times its input", name, times)
		}
		if strings.Contains(string(got), secret) || !json.Valid(got) {
			t.Errorf("%s: it became %.200s", name, got)
		}
	}
}

func TestASecretWithABackslashIsMaskedInTextThatReadsAsJSON(t *testing.T) {
	t.Parallel()
	got := mask(`open\/sesame`).JSON([]byte(`{"text":"[\"open\\/sesame\"]"}`))
	if want := `{"text":"[\"[redacted]\"]"}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
