package peers_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/rawjson"
)

// outline returns a line for each thing that the deltas say, however they were cut.
func outline(deltas []conv.Delta) (lines []string) {
	add := func(kind, more string, joins bool) {
		switch last := len(lines) - 1; {
		case more == "" || more == "{}" && !joins:
		case joins && last >= 0 && strings.HasPrefix(lines[last], kind):
			lines[last] += more
		default:
			lines = append(lines, kind+more)
		}
	}
	for _, d := range deltas {
		if t := d.Thinking; t != nil {
			add("thinking ", t.Text, true)
			add("signature ", t.Signature, false)
			add("redacted ", t.Redacted, false)
		}
		add("block ", string(rawjson.Canonical(d.Block.Members.JSON())), false)
		add("native ", string(rawjson.Canonical(d.Native.In(conv.Messages).JSON())), false)
		add("text ", d.Text, true)
	}
	return lines
}

func randomText(random *rand.Rand) string {
	var text strings.Builder
	words := []string{"a", " ", "\n", "\r\n\r\n", `"`, `\`, "é", "日本", "🙂", "data: [DONE]", "}", "{", "\u2028", "null"}
	for range random.IntN(12) {
		text.WriteString(words[random.IntN(len(words))])
	}
	return text.String()
}

func randomSay(random *rand.Rand) rig.Say {
	say := rig.Say{Text: randomText(random)}
	for range random.IntN(3) {
		say.Thinking = append(say.Thinking, rig.Thought{Text: randomText(random), Redacted: random.IntN(4) == 0})
	}
	for i := range random.IntN(4) {
		arguments := rig.Object{"n": random.Uint64(), "q": randomText(random), "in": rig.Object{"deep": []rig.Object{{}}}}
		say.Calls = append(say.Calls, rig.Call{Name: "tool" + strconv.Itoa(i), Arguments: string(arguments.JSON())})
	}
	say.Cut = func(text string) (pieces []string) {
		for rest := []rune(text); len(rest) > 0; {
			n := min(random.IntN(9), len(rest))
			pieces, rest = append(pieces, string(rest[:n])), rest[n:]
		}
		return pieces
	}
	return say
}

// The model's text is cut into events at random, and the events' bytes into writes at random.
func TestHoweverAStreamIsCutItAgreesWithTheWholeReply(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, name string) {
		r := rig.New(t).Behind(name)
		model := direct(r, name)
		for seed := range long.Rounds(uint64(100)) {
			say := randomSay(rand.New(rand.NewPCG(seed, 1)))
			r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
				whole, random := httptest.NewRecorder(), rand.New(rand.NewPCG(seed, 2))
				say.Write(whole, p)
				w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
				for whole.Body.Len() > 0 {
					_, _ = w.Write(whole.Body.Next(1 + random.IntN(1<<random.IntN(10))))
					_ = http.NewResponseController(w).Flush()
				}
			})
			prompt, what := conv.Prompt{Messages: []conv.Message{says(conv.User, conv.Text("Go."))}}, "seed "+strconv.FormatUint(seed, 10)
			wholeDeltas, whole := complete(t, model, prompt)
			prompt.Stream = true
			deltas, answer := complete(t, model, prompt)
			rig.Equal(t, what+": deltas", outline(deltas), outline(wholeDeltas))
			rig.Equal(t, what+": answer", decoded(answer), decoded(whole))

			var text string
			for _, d := range deltas {
				text += d.Text
			}
			var calls []rig.Call
			for _, call := range answer.Message.Calls() {
				calls = append(calls, rig.Call{Name: call.Name, Arguments: call.Arguments})
			}
			rig.Equal(t, what+": text", text, say.Text)
			rig.Equal(t, what+": calls", calls, say.Calls)

			if seed%10 == 0 { // And as a caller sees it.
				collected, live := r.Chat(rig.Ask("Go.")).OK(), r.Chat(rig.Ask("Go.").With(streamed)).OK()
				rig.Equal(t, what+": replies", seen(live), seen(collected))
				rig.Equal(t, what+": usage", live.Usage, collected.Usage)
			}
		}
	})
}

// decoded gives native members one spelling of their escapes.
func decoded(answer conv.Answer) conv.Answer {
	answer.Message.Native.Members, _ = rawjson.Members(rawjson.Canonical(answer.Message.Native.Members.JSON()))
	return answer
}

func seen(reply *rig.Reply) []string {
	lines := []string{reply.Content, reply.Finish}
	for _, call := range reply.ToolCalls {
		lines = append(lines, call.Function.Name, call.Function.Arguments)
	}
	return lines
}

func TestUsageAndReasoningOfEachProvider(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, name string) {
		r, thought := rig.New(t), rig.Thought{Text: "Let me see."}
		r.Model.Plays(rig.Say{Thinking: []rig.Thought{thought}, Text: "Yes."})
		deltas, answer := complete(t, direct(r, name), conv.Prompt{Stream: true, Messages: []conv.Message{says(conv.User, conv.Text("Go."))}})
		lines := []string{"thinking Let me see.", "signature " + thought.Signature(), "text Yes."}
		usage := conv.Usage{Input: 100, Output: 10, Total: 110, InputDetails: map[string]int64{conv.CachedTokens: 40}, OutputDetails: map[string]int64{conv.ReasoningTokens: 3}}
		switch name {
		case openAI:
			lines = []string{lines[0], lines[2]}
			rig.Equal(t, "beside the thinking", deltas[0].Native.In(conv.Completions).Text("reasoning_content"), deltas[0].Thinking.Text)
		case converse:
			usage.OutputDetails = nil
		}
		rig.Equal(t, "deltas", outline(deltas), lines)
		rig.Equal(t, "usage", answer.Usage, usage)
	})
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 1<<20)
	eachClaude(t, func(t *testing.T, r *rig.Rig, name string) {
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			if name == claudeAPI {
				rig.WriteMessagesEvent(w, "content_block_start", rig.Object{"index": 0, "content_block": rig.Object{"type": "tool_use", "id": "a", "name": "b"}})
			}
			for p.HTTP.Context().Err() == nil {
				if name == claudeAPI {
					rig.WriteMessagesEvent(w, "content_block_delta", rig.Object{"index": 0, "delta": rig.Object{"type": "input_json_delta", "partial_json": long}})
				} else {
					rig.WriteConverseEvent(w, "contentBlockDelta", rig.Object{"contentBlockIndex": 0, "delta": rig.Object{"reasoningContent": rig.Object{"signature": long}}})
				}
			}
		})
		rig.Contains(t, "message", r.Chat(rig.Ask("Go.")).Fails(http.StatusBadGateway, "model_interrupted").Message, "8 MB")
		rig.Equal(t, "prompts", len(r.Model.Prompts()), 1)
	})
}
