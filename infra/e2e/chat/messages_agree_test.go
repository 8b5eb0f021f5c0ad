package chat_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/rig"
)

// A script makes a model's answers from a seed.
type script struct{ *rand.Rand }

func (s script) text() string {
	words := []string{"ticket", " ", "\n\n", `"`, `\`, "é", "日本語", "🙂", "data: ", "event: ping", "<b>", "\u2028", "{"}
	var out strings.Builder
	for range s.IntN(8) {
		out.WriteString(words[s.IntN(len(words))])
	}
	return out.String()
}

// cut returns a way to cut text that depends on the text and the seed alone.
func cut(seed uint64) func(string) []string {
	return func(text string) (pieces []string) {
		random := rand.New(rand.NewPCG(seed, uint64(len(text))))
		for rest := []rune(text); len(rest) > 0; {
			n := min(len(rest), random.IntN(6))
			pieces, rest = append(pieces, string(rest[:n])), rest[n:]
		}
		return pieces
	}
}

func (s script) answers() []rig.Say {
	says := make([]rig.Say, 1+s.IntN(3))
	for i := range says {
		say := rig.Say{Text: s.text(), Cut: cut(s.Uint64())}
		for range s.IntN(3) {
			say.Thinking = append(say.Thinking, rig.Thought{Text: s.text(), Redacted: s.IntN(4) == 0})
		}
		names, calls := []string{getTicket, "helpdesk__search_tickets"}, 1+s.IntN(2)
		if i == len(says)-1 {
			names, calls = []string{"own", closeTicket}, s.IntN(3)
		}
		for range calls {
			say.Calls = append(say.Calls, rig.Call{Name: names[s.IntN(2)], Arguments: string(object{"id": s.text(), "n": 1<<53 + s.Uint64N(1000)}.JSON())})
		}
		says[i] = say
	}
	return says
}

// comparable returns a reply without what differs from one request to the next.
func (got *messagesReply) comparable() object {
	for _, block := range got.content {
		delete(member(block, "input"), "approval_id")
		for _, name := range []string{"id", "tool_use_id", "duration_ms"} {
			delete(block, name)
		}
	}
	return got.message.With(object{"id": nil, "content": got.content})
}

func TestStreamedAndCollectedRepliesAgree(t *testing.T) {
	t.Parallel()
	rig.EachProviderAndResponses(t, func(t *testing.T, provider string) {
		r, desk := helpdeskThatReads(t)
		r.Behind(provider)
		request := askMessages(desk.Entry()).With(object{"tools": list{tool("own")}})
		for seed := range long.Rounds(uint64(15)) {
			r.Model.Plays(script{rand.New(rand.NewPCG(seed, 0))}.answers()...)
			whole, streamed := send(r, request), send(r, request.With(object{"stream": true}))
			whole.OK()
			rig.Equal(t, fmt.Sprint("the stream of seed ", seed), streamed.stops(fmt.Sprint(whole.message["stop_reason"])).comparable(), whole.comparable())
		}
	})
}
