// Package memory gives a chat request the turns that came before it, and keeps its own for those that follow.
//
// An app sends back what it was told: text, and perhaps some ids. The calls, results and thinking behind that
// are stored as the parts of a conversation. A request goes through these stages:
//
//	search := memory.NewSearch(&batch, ...) // Reads the pointers that its history may have.
//	found := search.Choose(targets)         // Which conversation and part it goes on from, if any.
//	path := memory.ReadPath(thread, id)     // That part, and those before it.
//	restored := path.Restore(messages)      // Which stretches of its history they stand in for.
//	path.Next(ending)                       // Its own part, to be stored.
//
// A stretch is a run of assistant and tool messages between two of the caller's own.
package memory

import (
	"context"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/once"
	"toolgate/shared/conversation"
	"toolgate/shared/table"
)

// A Part is what one request added to its conversation, as it is stored.
type Part struct {
	ID string `json:"-"` // That of the request's reply.
	Facts

	// Turn is the turn as the request left it. Its History has only what the request added.
	// It is nil if the request kept no history, or ran no turn.
	Turn *loop.Turn `json:"turn,omitzero"`
	// Reply is set if the request can be repeated, or its response read again.
	Reply    *once.Reply      `json:"reply,omitzero"`
	Response *responses.Saved `json:"response,omitzero"`
}

// Facts are what is kept of every part, even where no history is. They hold none of its content.
type Facts struct {
	Link Link `json:"link,omitzero"`
	// Lead is how many messages of the part's stretch the caller supplied before it. Only a NewStretch has any.
	Lead int `json:"lead,omitzero"`

	Asked    string   `json:"asked,omitzero"`     // The digest of the caller's message before its stretch.
	Said     []string `json:"said,omitempty"`     // The digests of its stretch's text, as apps may keep it.
	LastCall string   `json:"last_call,omitzero"` // The id of the last call that its reply reported.
	Hidden   bool     `json:"hidden,omitzero"`    // It holds more than its text: calls, or thinking.
	Called   bool     `json:"called,omitzero"`    // It called an MCP server.
	Open     bool     `json:"open,omitzero"`      // It ended in a pause, or in a failure.
	Brief    bool     `json:"brief,omitzero"`     // Its content was kept only for a pause or a repeat.
	Redacted bool     `json:"redacted,omitzero"`  // Its texts are changed, so its thinking cannot be replayed.

	// These cover the parts before it too.
	Exposure    conversation.Exposure `json:"exposure,omitzero"`
	Servers     []Server              `json:"servers,omitempty"`
	ShedThrough string                `json:"shed_through,omitzero"` // See loop.Turn.
	Lost        []string              `json:"lost,omitempty"`        // The Said of stretches that could not be restored.
	// HasReadings is false for a part from before an Exposure had any.
	HasReadings bool `json:"has_readings,omitzero"`
}

// A Link says how a part follows its parent.
type Link string

// The links.
const (
	NewStretch  Link = ""
	SameStretch Link = "stretch" // The caller sent the reply back for the model to go on, as after pause_turn.
	SameTurn    Link = "turn"    // It answers its parent's pause.
	Aside       Link = "aside"   // It only gives its parent's pause again.
)

// Decode reads a part's stored content.
func Decode(id string, content []byte) (*Part, error) {
	part, err := table.Decode[*Part](content)
	if err == nil {
		part.ID = id
	}
	return part, err
}

// A Path is a part and those that led to it, oldest first. It is empty for a request that goes on from none.
type Path []*Part

// ReadPath returns the path to a part of a thread, which is empty if the thread lacks the part.
func ReadPath(ctx context.Context, thread *conversation.Thread, id string) (Path, error) {
	var path Path
	for _, id := range thread.Path(id) {
		part, err := ReadPart(ctx, thread, id)
		if err != nil {
			return nil, err
		}
		path = append(path, part)
	}
	path.fillInResults()
	return path, nil
}

// ReadPart returns a part that a thread has.
func ReadPart(ctx context.Context, thread *conversation.Thread, id string) (*Part, error) {
	content, err := thread.Content(ctx, id)
	if err != nil {
		return nil, err
	}
	return Decode(id, content)
}

// EndOfTurn returns the id of the last part of the turn that a part is in.
func EndOfTurn(ctx context.Context, thread *conversation.Thread, id string) (string, error) {
	for _, next := range slices.Backward(thread.Followers(id)) {
		part, err := ReadPart(ctx, thread, next)
		if err != nil {
			return "", err
		}
		if part.Link == SameTurn {
			return EndOfTurn(ctx, thread, next)
		}
	}
	return id, nil
}

// fillInResults completes the histories that follow a pause. The results that a round had
// when it paused are stored with that pause, and the next part has an empty message for each.
func (p Path) fillInResults() {
	for i := 1; i < len(p); i++ {
		paused, resumed := p[i-1].Turn, p[i].Turn
		if p[i].Link != SameTurn || paused == nil || resumed == nil {
			continue
		}
		for at, slot := range paused.Open {
			if at < len(resumed.History) && len(resumed.History[at].Blocks) == 0 && slot.Result != nil {
				resumed.History[at] = slot.Result.Message()
			}
		}
	}
}

// Last returns the facts of the part that the path leads to, which are zero if it is empty.
func (p Path) Last() Facts {
	if len(p) == 0 {
		return Facts{}
	}
	return p[len(p)-1].Facts
}

// Backlog returns what the readings of the path must be worked out from, or nil if it has them.
func (p Path) Backlog() *loop.Backlog {
	if len(p) == 0 || p.Last().HasReadings {
		return nil
	}
	backlog := new(loop.Backlog)
	for _, part := range p {
		if part.Turn != nil {
			backlog.Sources = append(backlog.Sources, loop.StoredIn(part.Turn, nil, nil).Sources()...)
		}
	}
	return backlog
}

// lastID returns the id of that part, or "".
func (p Path) lastID() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1].ID
}

// SplitTurn divides a path into the parts of earlier turns, and those of its last turn.
func (p Path) SplitTurn() (earlier, turn Path) {
	first := max(0, len(p)-1)
	for first > 0 && p[first].Link == SameTurn {
		first--
	}
	return p[:first], p[first:]
}

// IDs returns the ids of the parts.
func (p Path) IDs() []string {
	ids := make([]string, len(p))
	for i, part := range p {
		ids[i] = part.ID
	}
	return ids
}

// NewTurn returns a turn that follows the path. With history, it has the tools that earlier turns have loaded.
func (p Path) NewTurn(withHistory bool) *loop.Turn {
	turn := &loop.Turn{Exposure: p.Last().Exposure, ShedThrough: p.Last().ShedThrough}
	if withHistory && len(p) > 0 && p[len(p)-1].Turn != nil {
		turn.Loaded = slices.Clone(p[len(p)-1].Turn.Loaded)
	}
	return turn
}

// Resume returns the turn that the path ends in, with its whole history. It is nil if any of that is gone.
func (p Path) Resume() *loop.Turn {
	_, parts := p.SplitTurn()
	if len(parts) == 0 || parts[0].Link == SameTurn {
		return nil
	}
	var history []conv.Message
	for _, part := range parts {
		if part.Turn == nil {
			return nil
		}
		history = append(history, part.Turn.History...)
	}
	turn := *parts[len(parts)-1].Turn
	turn.History = history
	// The run changes the slots, and Next compares them with those that were stored.
	turn.Open = slices.Clone(turn.Open)
	for i, slot := range turn.Open {
		turn.Open[i] = new(*slot)
	}
	return &turn
}
