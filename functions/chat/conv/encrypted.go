package conv

import (
	"strings"

	"toolgate/shared/rawjson"
)

// Encrypted reasoning is a Responses provider's. A caller is given it as a token, in the place that its dialect has
// for the signature of thinking. In a message it is native data instead, so that no other provider takes it for a
// signature of its own.
const (
	encryptedPrefix = "tgr1."
	encryptedMember = "encrypted_reasoning"
)

// EncryptedToken returns the token for encrypted reasoning. The origin says which model can read it, and has no dot.
func EncryptedToken(origin, content string) string { return encryptedPrefix + origin + "." + content }

// IsEncryptedToken reports whether a signature is such a token.
func IsEncryptedToken(signature string) bool { return strings.HasPrefix(signature, encryptedPrefix) }

// Block returns thinking, as a caller was given it, as a block of a message.
func (t Thinking) Block() Block {
	for _, token := range []string{t.Signature, t.Redacted} {
		if IsEncryptedToken(token) {
			native := NewNative(Responses, rawjson.Object{{Name: encryptedMember, Value: rawjson.String(token)}})
			return Block{Kind: KindThinking, Thinking: &Thinking{Text: t.Text}, Native: native}
		}
	}
	return Block{Kind: KindThinking, Thinking: &t}
}

// Encrypted returns the block's encrypted reasoning if that is from an origin, and otherwise "".
func (b Block) Encrypted(origin string) string {
	content, found := strings.CutPrefix(b.Native.In(Responses).Text(encryptedMember), EncryptedToken(origin, ""))
	if !found || b.Kind != KindThinking {
		return ""
	}
	return content
}
