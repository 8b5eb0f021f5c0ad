package chat_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/rig"
)

func randomText(random *rand.Rand) string {
	alphabet := []string{"a", "word ", " ", "\n\n", `"`, `\`, "é", "😀", "data: ", "\u2028", "</b>"}
	var text strings.Builder
	for range random.IntN(12) {
		text.WriteString(alphabet[random.IntN(len(alphabet))])
	}
	return text.String()
}

// randomTurn returns a model's answers: rounds of reads, and then an answer, a pause or a cut.
func randomTurn(random *rand.Rand) []rig.Say {
	says := make([]rig.Say, 1+random.IntN(3))
	for i := range says {
		say := &says[i]
		for range random.IntN(3) {
			say.Thinking = append(say.Thinking, rig.Thought{Text: randomText(random), Redacted: random.IntN(4) == 0})
		}
		say.Text = "So" + randomText(random)
		tools := []string{getTicket, "helpdesk__search_tickets", "no_such_tool"}
		count := 1 + random.IntN(2)
		if i == len(says)-1 {
			tools, count = []string{closeTicket, "get_weather"}, random.IntN(3)
			say.Finish = []string{"", "", "", "length"}[random.IntN(4)]
		}
		for range count {
			say.Calls = append(say.Calls, rig.Call{Name: tools[random.IntN(len(tools))], Arguments: string(object{"id": randomText(random)}.JSON())})
		}
	}
	return says
}

func cutAtRandom(seed uint64) func(string) []string {
	return func(text string) (pieces []string) {
		random := rand.New(rand.NewPCG(seed, uint64(len(text))))
		for runes := []rune(text); len(runes) > 0; {
			n := 1 + random.IntN(min(len(runes), 6))
			pieces, runes = append(pieces, string(runes[:n])), runes[n:]
		}
		return pieces
	}
}

// minted matches what differs between any two responses.
var minted = regexp.MustCompile(`_[a-z0-9]{26,35}|"(created_at|duration_ms)":\d+`)

func TestStreamedAndCollectedAgree(t *testing.T) {
	t.Parallel()
	rig.EachProviderAndResponses(t, func(t *testing.T, provider string) {
		w := newResponsesWorld(t)
		w.Behind(provider)
		request := askResponses(mcpTool(w.desk, object{"require_approval": []string{"close_ticket"}}), weather).With(object{"store": false})
		for seed := range long.Rounds(uint64(20)) {
			says := randomTurn(rand.New(rand.NewPCG(seed, 1)))
			for i := range says {
				says[i].Cut = cutAtRandom(seed)
			}
			w.Model.Plays(says...)

			whole, streamed := w.respond(request), w.respond(request.With(object{"stream": true}))

			whole.OK()
			rig.Equal(t, fmt.Sprint("seed ", seed), minted.ReplaceAllString(string(streamed.raw)+"\n", ""), minted.ReplaceAllString(whole.Body, ""))
			rig.Contains(t, "the output", strings.Join(whole.lines(), "\n"), "message "+says[0].Text, "message "+says[len(says)-1].Text)
		}
	})
}
