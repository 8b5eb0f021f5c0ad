package redact_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"toolgate/shared/redact"
)

var plainWord = regexp.MustCompile(`^[A-Za-z][a-z_]{0,11}$`)

// FuzzMask checks that an echoed secret is gone, whatever is around it, and that JSON stays JSON.
func FuzzMask(f *testing.F) {
	f.Add("s3cr3t/+<&>\"é", "Bearer ", " is refused")
	f.Add("12345678", `{"n":`, `}`)
	f.Add("abababab", "abab", "ab")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		// The mark's brackets could complete a secret that has one.
		if len(secret) < redact.Distinctive || !utf8.ValidString(secret) || strings.ContainsAny(secret, "[]") || strings.Contains(redact.Mark, secret) {
			return
		}
		if strings.EqualFold(secret, "undefined") { // It stands for no secret.
			return
		}
		mask := redact.NewMask(redact.NewSecret(secret))
		for _, echo := range []string{secret, url.QueryEscape(secret), html.EscapeString(secret), hex.EncodeToString([]byte(secret)), base64.RawURLEncoding.EncodeToString([]byte(secret))} {
			if masked := mask.Text(before + echo + after); strings.Contains(masked, echo) {
				t.Errorf("%q is still in %q", echo, masked)
			}
		}
		text := strings.ToValidUTF8(before, "") + secret + strings.ToValidUTF8(after, "")
		document, _ := json.Marshal(map[string]string{text: text})
		var got map[string]string
		name, value := mask.Text(text), mask.Text(text)
		if plainWord.MatchString(secret) { // In a name it is a coincidence.
			name = text
		}
		if holdsJSON := json.Valid([]byte(text)) && strings.IndexAny(strings.TrimSpace(text), "{[") == 0; holdsJSON {
			inner := string(mask.JSON([]byte(text)))
			if !strings.ContainsAny(secret, `{}",:\`) || !strings.Contains(inner, secret) {
				value = inner
			}
		}
		if err := json.Unmarshal(mask.JSON(document), &got); err != nil || len(got) != 1 || got[name] != value {
			t.Errorf("%s became %s: %v", document, mask.JSON(document), err)
		}
		if bare := []byte(before + secret + after); json.Valid(bare) && !json.Valid(mask.JSON(bare)) {
			t.Errorf("%s became %s", bare, mask.JSON(bare))
		}
	})
}

// FuzzMembers checks that no member with a secret's name keeps its value, and that JSON without one keeps its bytes.
func FuzzMembers(f *testing.F) {
	f.Add([]byte(`{"a": [{"API-Key" : {"b":1}}, "password"], "pass\u0077ord":"p", "max_tokens":1.0}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		masked := redact.Members(data)
		var value any
		if json.Unmarshal(data, new(any)) != nil {
			return
		}
		if err := json.Unmarshal(masked, &value); err != nil {
			t.Fatalf("it became %s: %v", masked, err)
		}
		var walk func(any)
		walk = func(v any) {
			list, _ := v.([]any)
			for _, element := range list {
				walk(element)
			}
			object, _ := v.(map[string]any)
			for name, member := range object {
				if walk(member); redact.SecretName(name) && member != redact.Mark {
					t.Errorf("%q keeps its value in %s", name, masked)
				}
			}
		}
		if walk(value); !bytes.Contains(masked, []byte(redact.Mark)) && !bytes.Equal(masked, data) {
			t.Errorf("nothing was masked, yet it became %s", masked)
		}
	})
}
