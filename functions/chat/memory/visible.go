package memory

import (
	"crypto/sha256"
	"slices"
	"strings"
	"unicode"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/shared/auth"
)

// A History is a request's messages as any app keeps them: who spoke, and what text.
type History struct {
	org     auth.Organisation
	entries []entry
}

// An entry is one of the caller's messages, or one stretch.
type entry struct {
	role     conv.Role // conv.Assistant for a stretch.
	from, to int       // Its messages.
	text     string
	digest   string
	ids      []string // The ids of ours in it, in order: of parts, and of calls.
	// onlyCalls says that a stretch has calls and no text. Its text would match every other such stretch.
	onlyCalls bool
}

func (e entry) isStretch() bool { return e.role == conv.Assistant }

func inStretch(m conv.Message) bool { return m.Role == conv.Assistant || m.Role == conv.ToolRole }

// HasStretch reports whether messages have anything that an earlier request may have added.
func HasStretch(messages []conv.Message) bool { return slices.ContainsFunc(messages, inStretch) }

// HasIDs reports whether messages have an id by which a part can be found.
func HasIDs(messages []conv.Message) bool { return len(ourIDs(messages)) > 0 }

// ReadHistory divides messages into entries. Digests are keyed, so the organisation needs only its HashKey.
func ReadHistory(org auth.Organisation, messages []conv.Message) History {
	h := History{org: org}
	for from := 0; from < len(messages); {
		e := entry{role: messages[from].Role, from: from, to: from + 1}
		if inStretch(messages[from]) {
			e.role = conv.Assistant
			for e.to < len(messages) && inStretch(messages[e.to]) {
				e.to++
			}
			e.ids = ourIDs(messages[from:e.to])
		}
		e.text = textOf(messages[from:e.to]...)
		e.digest = h.digest(e.role, e.text)
		e.onlyCalls = strings.TrimSpace(e.text) == "" && slices.ContainsFunc(messages[from:e.to], conv.Message.HasMoreThanText)
		h.entries = append(h.entries, e)
		from = e.to
	}
	return h
}

// textOf returns what messages say. An image or a file counts by its hash.
func textOf(messages ...conv.Message) string {
	var text strings.Builder
	for _, m := range messages {
		for _, block := range m.Blocks {
			switch {
			case block.Kind == conv.KindText:
				text.WriteString(block.Text)
			case block.Media != nil:
				hash := sha256.Sum256([]byte(block.Media.URL + block.Media.Data))
				text.Write(hash[:])
			}
		}
	}
	return text.String()
}

// digestChars keeps 64 bits. A digest only tells apart the messages of one owner.
const digestChars = 16

// digest identifies a text. White space does not count: apps trim it, and dialects join rounds differently.
func (h History) digest(role conv.Role, text string) string {
	withoutSpace := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
	return h.org.Fingerprint(string(role), withoutSpace)[:digestChars]
}

// ourIDs returns the ids by which a stretch names parts: their own, and those of their calls.
func ourIDs(stretch []conv.Message) []string {
	var ids []string
	for _, m := range stretch {
		for _, block := range m.Blocks {
			if block.Echo != nil && conv.IsCallID(block.Echo.ID) {
				ids = append(ids, block.Echo.ID)
			}
		}
		if m.ReplyID != "" {
			ids = append(ids, m.ReplyID)
		}
		if pause := loop.PauseOf(m); pause != "" {
			ids = append(ids, pause)
		}
	}
	return slices.Compact(ids)
}

// askedBefore returns the digest of the user's last message before an entry, or "" if the history has none.
func (h History) askedBefore(at int) string {
	for _, e := range slices.Backward(h.entries[:at]) {
		if e.role == conv.User {
			return e.digest
		}
	}
	return ""
}

// trailingStretch returns the stretch that the history ends in, if it does, and the entries before that.
func (h History) trailingStretch() (before []entry, trailing entry) {
	last := len(h.entries) - 1
	if last >= 0 && h.entries[last].isStretch() {
		return h.entries[:last], h.entries[last]
	}
	return h.entries, entry{}
}
