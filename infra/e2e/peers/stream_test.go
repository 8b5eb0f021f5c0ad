package peers_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
)

// open starts a streamed request, and returns a function that reads on to the next line with a text.
func open(t *testing.T, r *rig.Rig, request rig.Object) (await func(text string)) {
	t.Helper()
	req := rig.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, r.URL+"/v1/chat/completions", bytes.NewReader(request.With(streamed).JSON())))(t)
	req.Header.Set("Authorization", "Bearer "+r.App.Secret)
	resp, err := r.Admin.HTTP.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	check.Cleanup(t, func() { _ = resp.Body.Close() })
	lines := bufio.NewScanner(resp.Body)
	return func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("the stream ended without %q", text)
	}
}

func wait(req *http.Request, release <-chan struct{}) {
	select {
	case <-release:
	case <-req.Context().Done():
	}
}

func TestTokensArriveBeforeTheModelHasFinished(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	release := make(chan struct{})
	afterOneCall(r, func(w http.ResponseWriter, p rig.Prompt) {
		rig.WriteDelta(w, rig.Object{"content": "Early"})
		wait(p.HTTP, release)
		rig.Say{Text: "Late"}.Write(w, p)
	})
	await := open(t, r, ask(desk))
	await(`"status":"ok"`)
	await("Early")
	close(release)
	await("Late")
	await("[DONE]")
}

func TestKeepAlives(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"listing": "tools/list", "call": "tools/call"}, func(t *testing.T, method string) {
		r, desk := setUp(t)
		r.Timing.KeepAlive = 5 * time.Millisecond
		r.Restart()
		r.Model.Plays(rig.Say{Text: "Looking.", Calls: rig.Use(getTicket, ticket).Calls})
		release := make(chan struct{})
		desk.Intercept(func(_ http.ResponseWriter, req rig.Request) bool {
			if req.Method == method {
				wait(req.HTTP, release)
			}
			return false
		})
		await := open(t, r, ask(desk))
		if method == "tools/call" {
			await("Looking.")
		}
		for range 3 {
			await(": keep-alive")
		}
		close(release)
		await("Done.")
		await("[DONE]")
	})
}

func TestSloppyProviderJSON(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40)
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r := rig.New(t)
		r.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) {
			rig.WriteEvent(w, `{"choices":[],"system_fingerprint":"fp_1","error":null}`)
			rig.WriteEvent(w, `{"choices":[{"delta":{"content":[{"type":"text","text":"A"},{"type":"text","text":"B"}],"x":1,"x":2,"y":"`+"\xff"+`","deep":`+deep+`}}]}`)
			rig.WriteEvent(w, `{"choices":[{"delta":null,"finish_reason":"stop"}],"usage":{"prompt_tokens":2,"completion_tokens":3,"cost":0.1}}`)
		})
		reply := r.Chat(rig.Ask("Hello.").With(mode)).OK()
		rig.Equal(t, "text and tokens", fmt.Sprint(reply.Content, reply.Usage.Total), "AB5")
		rig.Contains(t, "reply", reply.Body, `"system_fingerprint":"fp_1"`, deep)
	})
}

// A habit is how a provider labels the fragments of its calls.
type habit struct {
	index                      string // "own", "zero" or "none".
	noID, repeatID, repeatName bool
	interleave, sendAgain      bool
}

func cutUp(random *rand.Rand, text string) (pieces []string) {
	for rest := []rune(text); len(rest) > 0; {
		n := 1 + random.IntN(min(len(rest), 12))
		pieces, rest = append(pieces, string(rest[:n])), rest[n:]
	}
	return pieces
}

func (h habit) fragments(random *rand.Rand, i int, call rig.Call) (deltas []rig.Object) {
	pieces := append(make([]string, random.IntN(2)), cutUp(random, call.Arguments)...)
	if h.sendAgain {
		pieces = append(pieces, call.Arguments)
	}
	for n, piece := range pieces {
		function := rig.Object{"arguments": piece}
		fragment, opening := rig.Object{"function": function}, n == 0 || h.sendAgain && n == len(pieces)-1
		if index, ok := map[string]int{"own": i, "zero": 0}[h.index]; ok {
			fragment["index"] = index
		}
		if !h.noID && (opening || h.repeatID) {
			fragment["id"] = fmt.Sprint("call_", i)
		}
		if opening || h.repeatName {
			function["name"] = call.Name
		}
		deltas = append(deltas, rig.Object{"tool_calls": []rig.Object{fragment}})
	}
	return deltas
}

// stream writes an answer in random pieces, which it sends in other random pieces.
func (h habit) stream(w http.ResponseWriter, random *rand.Rand, say rig.Say) {
	queues := make([][]rig.Object, 2+len(say.Calls))
	for _, piece := range cutUp(random, say.Text) {
		queues[0] = append(queues[0], rig.Object{"content": piece})
	}
	for i, call := range say.Calls {
		fragments, queue := h.fragments(random, i, call), 1
		if h.interleave { // Calls still begin in order.
			queues[1], fragments, queue = append(queues[1], fragments[0]), fragments[1:], 2+i
		}
		queues[queue] = append(queues[queue], fragments...)
	}
	var body strings.Builder
	end := []string{"\n\n", "\r\n\r\n", "\n\n: working\n\n"}[random.IntN(3)]
	for slices.ContainsFunc(queues, func(q []rig.Object) bool { return len(q) > 0 }) {
		if i := random.IntN(len(queues)); len(queues[i]) > 0 && (i < 2 || len(queues[1]) <= len(queues)-1-i) {
			fmt.Fprintf(&body, "data: %s%s", rig.Object{"choices": []rig.Object{{"delta": queues[i][0]}}}.JSON(), end)
			queues[i] = queues[i][1:]
		}
	}
	fmt.Fprintf(&body, `data: {"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"total_tokens":110}}%sdata: [DONE]%[1]s`, end)
	w.Header().Set("Content-Type", eventStream)
	for piece := range slices.Chunk([]byte(body.String()), 30+random.IntN(500)) {
		_, _ = w.Write(piece)
		_ = http.NewResponseController(w).Flush()
	}
}

func TestStreamedAndCollectedRepliesAgree(t *testing.T) {
	t.Parallel()
	each(t, map[string]habit{
		"orderly":               {index: "own"},
		"interleaved":           {index: "own", interleave: true},
		"interleaved, no ids":   {index: "own", interleave: true, noID: true},
		"interleaved by id":     {index: "none", interleave: true, repeatID: true},
		"all index 0":           {index: "zero"},
		"all index 0, repeated": {index: "zero", interleave: true, repeatID: true, repeatName: true},
		"no index":              {index: "none"},
		"no index and no ids":   {index: "none", noID: true},
		"only names":            {index: "none", noID: true, repeatName: true},
		"finished calls again":  {index: "own", sendAgain: true},
	}, func(t *testing.T, h habit) {
		r, desk := setUp(t)
		request := ask(desk).With(rig.Object{"tools": []rig.Object{function("mine")}, "mcp_include_results": true})
		for seed := range uint64(6) {
			random := rand.New(rand.NewPCG(seed, 1))
			rounds := []rig.Say{{Text: "First, 漢字 😀."}, {Text: "Then \"yours\".\n"}}
			want := []string{rounds[0].Text + "\n\n" + rounds[1].Text, "tool_calls", "220"}
			for round, names := range [][]string{{getTicket, "desk__search_tickets"}, {"mine"}} {
				for i := range 1 + random.IntN(3) {
					call := rig.Call{Name: names[random.IntN(len(names))], Arguments: fmt.Sprintf(`{"id":"é}{%d","o":{"n":%d}}%s`, i, random.Uint64(), strings.Repeat(" ", i))}
					rounds[round].Calls, want = append(rounds[round].Calls, call), append(want, call.Name+" "+call.Arguments)
				}
			}
			r.Model.Plays(rounds...)
			rig.Equal(t, "the reply to whole answers", gist(r.Chat(request).OK()), want)
			r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
				round := min(1, len(p.Results()))
				h.stream(w, rand.New(rand.NewPCG(seed, uint64(round))), rounds[round])
			})
			rig.Equal(t, fmt.Sprint("streamed, seed ", seed), gist(r.Chat(request.With(streamed)).OK()), want)
			rig.Equal(t, fmt.Sprint("collected, seed ", seed), gist(r.Chat(request).OK()), want)
		}
	})
}

// gist returns a reply's text, finish, tokens and calls.
func gist(reply *rig.Reply) []string {
	lines := []string{reply.Content, reply.Finish, fmt.Sprint(reply.Usage.Total)}
	for _, call := range reply.ServerCalls {
		lines = append(lines, call.Server+"__"+call.Tool+" "+*call.Arguments)
	}
	for _, call := range reply.ToolCalls {
		lines = append(lines, call.Function.Name+" "+call.Function.Arguments)
	}
	return lines
}
