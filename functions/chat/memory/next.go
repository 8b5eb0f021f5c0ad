package memory

import (
	"slices"
	"strings"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/once"
	"toolgate/shared/conversation"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
)

// smallResultBytes is the size up to which a part's results stay in its outline, which saves a row.
const smallResultBytes = 4 << 10

// An Ending is how a request ended, and what may be kept of it.
type Ending struct {
	conversation.PartRef
	Large bool // Of the conversation so far. See conversation.Extent.

	Asker    Asker
	History  History // As the caller sent it.
	Restored Restored
	Targets  []*upstream.Target

	Turn    *loop.Turn // With its whole history. It is nil if the request only gave a pause again.
	Resumed bool       // The turn is the one that the path ends in.
	Calls   []conv.ServerCall
	Failed  bool

	Reply    *once.Reply      // Set if the request can be repeated, or its response read again.
	Response *responses.Saved // Set if the response is stored.
	// ItemsHaveID says that what the caller is given has the reply's id in it, and may come back with that.
	ItemsHaveID bool

	// Keep says that the content is kept for later turns. Otherwise it is kept only until NeededUntil.
	Keep        bool
	NeededUntil time.Time
	// ExactUntil is how long a stored response keeps secrets that were in its calls' arguments.
	ExactUntil time.Time
	Now        time.Time
}

// Next returns the part that a request adds to the path that it went on from.
func (p Path) Next(e Ending) (conversation.Part, error) {
	part := Part{Facts: p.nextFacts(e), Reply: e.Reply, Response: e.Response}
	if e.Turn != nil {
		part.Turn = p.added(e)
	}
	stored := conversation.Part{ID: e.Part, Parent: p.lastID(), NeededUntil: e.NeededUntil}
	var concealed map[string]string
	if e.Keep {
		concealed = e.concealedArguments()
	}

	// The outline lasts as long as the conversation. What may not last so long, or is bulky, is only in the Full.
	outline := part
	var err error
	switch results := part.results(); {
	case part.Brief:
		outline = Part{Facts: part.Facts}
		if !part.Open && !e.Resumed { // A repeat needs only the reply.
			part.Turn = nil
		}
		stored.FullUntil = e.NeededUntil
	case len(concealed) > 0:
		if outline, err = part.conceal(concealed); err != nil {
			return stored, err
		}
		stored.FullUntil = e.NeededUntil
		if e.Response != nil && e.ExactUntil.After(e.NeededUntil) {
			stored.FullUntil = e.ExactUntil
		}
	case sizeOf(results) > smallResultBytes:
		outline = part.withoutResults()
		stored.FullOrder = slices.MaxFunc(results, byAction).ActionID
	}
	if !stored.FullUntil.IsZero() {
		stored.FullOrder = briefOrder
	}
	if stored.FullOrder != "" {
		if stored.Full, err = table.Encode(part); err != nil {
			return stored, err
		}
	}
	if stored.Outline, err = table.Encode(outline); err != nil {
		return stored, err
	}
	stored.Pointers, err = pointers(e, &part)
	return stored, err
}

// briefOrder sorts after the id of every action, so that what a pause needs is always read.
const briefOrder = "z"

func (p Path) nextFacts(e Ending) Facts {
	last := p.Last()
	if e.Turn == nil {
		last.Link = Aside
		last.Brief = !e.Keep
		return last
	}
	added := p.addedHistory(e)
	facts := Facts{
		Asked: e.Restored.asked, Said: e.said(added),
		Hidden: len(added) > 1 || slices.ContainsFunc(added, conv.Message.HasMoreThanText),
		Called: len(e.Turn.Servers) > 0,
		Open:   e.Turn.Waiting() || e.Failed, Brief: !e.Keep,

		Exposure: e.Turn.Exposure, HasReadings: true, ShedThrough: e.Turn.ShedThrough, Lost: e.Restored.lost,
		Servers: withServers(last.Servers, e.Targets, e.Turn.Servers, e.Asker.Owner.EndUser),
	}
	if len(e.Calls) > 0 {
		facts.LastCall = e.Calls[len(e.Calls)-1].ID
	}
	switch {
	case e.Resumed:
		facts.Link = SameTurn
		facts.Hidden = true
	case e.Restored.continues:
		facts.Link = SameStretch
	default:
		facts.Lead = e.Restored.lead
	}
	return facts
}

// said returns the digests of the texts that an app may keep of the stretch that the request ends:
// all of it, with or without what the app had kept so far; this request's; or only the last round's.
func (e Ending) said(added []conv.Message) []string {
	_, trailing := e.History.trailingStretch()
	whole, own := lastStretch(e.Turn.History), lastStretch(added)
	texts := []string{trailing.text + textOf(own...), textOf(whole...), textOf(own...)}
	if len(own) > 0 {
		texts = append(texts, textOf(own[len(own)-1]))
	}
	var digests []string
	for i, text := range texts {
		if digest := e.History.digest(conv.Assistant, text); (i == 0 || text != "") && !slices.Contains(digests, digest) {
			digests = append(digests, digest)
		}
	}
	return digests
}

func lastStretch(messages []conv.Message) []conv.Message {
	from := len(messages)
	for from > 0 && inStretch(messages[from-1]) {
		from--
	}
	return messages[from:]
}

// addedHistory returns the messages of the turn that no earlier part holds.
func (p Path) addedHistory(e Ending) []conv.Message {
	stored := 0
	if e.Resumed {
		_, parts := p.SplitTurn()
		for _, part := range parts {
			stored += len(part.Turn.History)
		}
	}
	return e.Turn.History[stored:]
}

// added returns the turn with only what no earlier part holds. Path.fillInResults undoes the rest.
func (p Path) added(e Ending) *loop.Turn {
	turn := *e.Turn
	turn.History = slices.Clone(p.addedHistory(e))
	if e.Resumed {
		for at, slot := range p[len(p)-1].Turn.Open {
			if at < len(turn.History) && slot.Result != nil {
				turn.History[at].Blocks = nil
			}
		}
	}
	return &turn
}

// results returns those results of MCP calls that the part holds.
func (p *Part) results() []*conv.Result {
	if p.Turn == nil {
		return nil
	}
	return p.Turn.ServerResults()
}

func byAction(a, b *conv.Result) int { return strings.Compare(a.ActionID, b.ActionID) }

func sizeOf(results []*conv.Result) int {
	size := 0
	for _, result := range results {
		size += result.Size()
	}
	return size
}

// withoutResults returns a copy of the part with a note in place of each result.
func (p *Part) withoutResults() Part {
	outline := *p
	outline.Turn = p.Turn.WithoutResults()
	if p.Reply != nil {
		outline.Reply = p.Reply.WithoutResults()
	}
	return outline
}

// pointers returns the ways in which a later request can find a part.
func pointers(e Ending, part *Part) ([]conversation.Pointer, error) {
	pointer := Pointer{
		PartRef: e.PartRef, Servers: part.Servers, ShedThrough: part.ShedThrough,
		Large: e.Large, Open: part.Open, Response: e.Response != nil,
	}
	value, err := table.Encode(pointer)
	if err != nil {
		return nil, err
	}
	var all []conversation.Pointer
	if e.ItemsHaveID || part.Open {
		all = append(all, conversation.PointerByID(e.Asker.Owner, e.Part, value))
	}
	if e.Turn == nil || e.Failed {
		return all, nil
	}
	if part.LastCall != "" {
		all = append(all, conversation.PointerByID(e.Asker.Owner, part.LastCall, value))
	}
	if len(e.Targets) == 0 && len(part.Servers) == 0 {
		return all, nil
	}

	// Even a part that hides nothing has these. Without them, whoever was told
	// the same would be taken for its caller, and would be given the other's part.
	before, _ := e.History.trailingStretch()
	pointer.Called, pointer.Exposure = part.Called, part.Exposure
	for _, said := range part.Said {
		if part.Open && said == e.History.digest(conv.Assistant, "") { // It has only questions, and those have ids.
			continue
		}
		entries := append(slices.Clip(before), entry{role: conv.Assistant, digest: said})
		if e.Asker.identified() {
			pointer.Recent = recentDigests(entries)
		}
		if value, err = table.Encode(pointer); err != nil {
			return nil, err
		}
		remains, err := table.Encode(Pointer{Called: pointer.Called, Exposure: pointer.Exposure, Recent: pointer.Recent})
		if err != nil {
			return nil, err
		}
		all = append(all, conversation.PointerByHash(e.History.textHash(e.Asker, entries), e.Now, value, remains))
	}
	return all, nil
}
