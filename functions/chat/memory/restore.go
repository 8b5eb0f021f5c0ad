package memory

import (
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
)

// A storedStretch is a stretch as the model saw it, put together from parts.
type storedStretch struct {
	messages []conv.Message
	lead     int
	asked    string
	said     []string
	ids      []string

	hidden, called bool
	// incomplete says that some of its messages were not kept, or that it stops at a call without a result.
	incomplete bool
}

// stretches returns the path's stretches.
func (p Path) stretches(h History) []*storedStretch {
	var all []*storedStretch
	var current *storedStretch
	begin := func(asked string, lead int) {
		current = &storedStretch{asked: asked, lead: lead}
		all = append(all, current)
	}
	for i, part := range p {
		if part.Link == NewStretch || current == nil {
			begin(part.Asked, part.Lead)
			current.incomplete = part.Link != NewStretch
		}
		if part.Link == Aside {
			current.ids = append(current.ids, part.ID)
			continue
		}
		kept := part.Turn != nil && !part.Brief
		for _, m := range part.history(kept) {
			switch {
			case inStretch(m):
				current.messages = append(current.messages, m)
			case len(current.messages) > 0: // The caller said more while the turn was paused.
				begin(h.digest(m.Role, textOf(m)), 0)
			}
		}
		resumed := i+1 < len(p) && p[i+1].Link == SameTurn
		current.incomplete = current.incomplete || !kept || part.Open && !resumed
		current.hidden = current.hidden || part.Hidden
		current.called = current.called || part.Called
		current.ids = append(current.ids, part.ID, part.LastCall)
		current.said = part.Said
	}
	return all
}

func (p *Part) history(kept bool) []conv.Message {
	switch {
	case !kept:
		return nil
	case p.Redacted:
		return conv.NeutralWhere(p.Turn.History, func(conv.Message) bool { return true })
	}
	return p.Turn.History
}

// Restored is what a path gives a request's history.
type Restored struct {
	Replacements []loop.Replacement // In order.
	// Missing says that the history has calls whose results the model cannot be shown. It is told so.
	Missing bool

	lost      []string // The digests of the stretches that have a note, for later turns to have it too.
	continues bool     // The history ends in the path's last stretch, so the request adds to that.
	asked     string   // As in Facts, for the request's own part.
	lead      int      // Likewise.
}

// Restore finds the stretches of a request's messages that the path's parts stand in for.
// It restores none if show is false. The lost digests are those of stretches that a Search could not place.
func (p Path) Restore(h History, messages []conv.Message, show bool, lost []string) Restored {
	stored := p.stretches(h)
	lost = slices.Concat(lost, p.Last().Lost)
	before, trailing := h.trailingStretch()
	r := Restored{asked: h.askedBefore(len(before)), lead: trailing.to - trailing.from}
	// Both are walked from the end, since an app that drops messages drops the earliest.
	remaining := stored
	for at, e := range slices.Backward(h.entries) {
		if !e.isStretch() {
			continue
		}
		own := messages[e.from:e.to]
		isTrailing := e.to == len(messages)
		match := lastMatch(remaining, e, h.askedBefore(at))
		if match < 0 {
			r.leave(e, own, slices.Contains(lost, e.digest), isTrailing)
			continue
		}
		s := remaining[match]
		remaining = remaining[:match]
		if s.incomplete || !show {
			r.leave(e, own, s.called, isTrailing)
			continue
		}
		r.continues = r.continues || isTrailing && match == len(stored)-1
		if s.hidden {
			r.Replacements = append(r.Replacements, s.replace(e, own))
		}
	}
	slices.Reverse(r.Replacements)
	return r
}

// lastMatch returns the index of the latest stored stretch that an entry is, or -1.
// An id settles that. Without one, the text and the question before it must both be the same.
func lastMatch(stored []*storedStretch, e entry, asked string) int {
	for i, s := range slices.Backward(stored) {
		if slices.ContainsFunc(e.ids, func(id string) bool { return slices.Contains(s.ids, id) }) {
			return i
		}
	}
	for i, s := range slices.Backward(stored) {
		if !e.onlyCalls && slices.Contains(s.said, e.digest) && (asked == "" || asked == s.asked) {
			return i
		}
	}
	return -1
}

// leave keeps a stretch as the caller sent it. If it is known to have called
// a server, and shows no sign of that, the model gets a note at its end.
func (r *Restored) leave(e entry, own []conv.Message, called, isTrailing bool) {
	echoed := false
	for _, m := range own {
		for _, block := range m.Blocks {
			echoed = echoed || block.Echo != nil
			r.Missing = r.Missing || block.Echo != nil && block.Echo.Missing
		}
	}
	if at := endsInServerQuestion(own); at >= 0 && !isTrailing {
		r.addNote(e.from+at, own[at], conv.QuestionLapsed)
		return
	}
	last := own[len(own)-1]
	// The model goes on from a trailing stretch, so a note there would be words in its mouth.
	if !called || echoed || isTrailing || last.Role != conv.Assistant {
		return
	}
	r.Missing = true
	r.lost = append(r.lost, e.digest)
	r.addNote(e.to-1, last, conv.CallsMissing)
}

// addNote ends the caller's message at an index with a note.
func (r *Restored) addNote(at int, m conv.Message, note string) {
	m.Blocks = append(slices.Clip(m.Blocks), conv.Text(note))
	r.Replacements = append(r.Replacements,
		loop.Replacement{From: at, To: at + 1, Messages: []conv.Message{m}, Supplied: true})
}

// endsInServerQuestion returns the index of a stretch's last reply if that has a server's question, and otherwise -1.
func endsInServerQuestion(stretch []conv.Message) int {
	at := loop.LastAssistant(stretch)
	if at < 0 || !slices.ContainsFunc(stretch[at].Calls(), loop.IsServerQuestion) {
		return -1
	}
	return at
}

// replace returns the stored stretch in place of the caller's account of it.
func (s *storedStretch) replace(e entry, own []conv.Message) loop.Replacement {
	replacement := loop.Replacement{From: e.from, To: e.to, Messages: slices.Clone(s.messages)}
	if s.lead < len(own) { // What the caller supplied before the turn stays.
		replacement.From += s.lead
	} else if prefill, ok := strings.CutSuffix(e.text, textOf(s.messages...)); ok && prefill != "" {
		// The app has joined that and the reply in one message.
		lead := conv.Message{Role: conv.Assistant, Blocks: []conv.Block{conv.Text(prefill)}}
		replacement.Messages = slices.Insert(replacement.Messages, 0, lead)
	}
	if e.text != "" && !slices.Contains(s.said, e.digest) {
		replacement.Messages = withText(replacement.Messages, textOf(own[replacement.From-e.from:]...))
	}
	// The caller's mark for the provider's cache stays at the end of the stretch.
	if mark := lastCacheMark(own); mark != nil && len(replacement.Messages) > 0 {
		last := &replacement.Messages[len(replacement.Messages)-1]
		last.Blocks = slices.Clone(last.Blocks)
		last.Blocks[len(last.Blocks)-1].Cache = mark
	}
	return replacement
}

// withText returns a stretch whose text the caller has edited: its calls and results, and then the new text.
func withText(stored []conv.Message, text string) []conv.Message {
	var edited []conv.Message
	for _, m := range stored {
		if m.Role == conv.Assistant && len(m.Calls()) == 0 {
			continue
		}
		m.Blocks = slices.DeleteFunc(slices.Clone(m.Blocks), func(b conv.Block) bool { return b.Kind == conv.KindText })
		edited = append(edited, m)
	}
	return append(edited, conv.Message{Role: conv.Assistant, Blocks: []conv.Block{conv.Text(text)}})
}

func lastCacheMark(messages []conv.Message) *conv.Cache {
	var mark *conv.Cache
	for _, m := range messages {
		for _, block := range m.Blocks {
			if block.Cache != nil {
				mark = block.Cache
			}
		}
	}
	return mark
}
