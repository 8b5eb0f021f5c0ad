package openai

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/check"
)

func TestStreamedCallsAreAssembled(t *testing.T) {
	t.Parallel()
	f := fragmentOf
	const one, two = `{"n":1}`, `{"n":2}`
	getOne, getBoth := []string{"get " + one}, []string{"get " + one, "get " + two}
	doubt := []string{"model_interrupted"}
	for name, c := range map[string]struct{ chunks, want []string }{
		"a new id for each fragment": {
			[]string{f("0", "a", "get", ""), f("0", "b", "", `{"n"`), f("0", "c", "", ":1}")}, getOne,
		},
		"new ids, and the name again": {
			[]string{f("0", "a", "get", ""), f("0", "b", "get", `{"o"`), f("0", "c", "get", ":"),
				f("0", "d", "get", one), f("0", "e", "get", "}")},
			[]string{`get {"o":{"n":1}}`},
		},
		"a placeholder": {
			[]string{f("0", "a", "get", "{}"), f("0", "", "", `{"n"`), f("0", "", "", ":1}")}, getOne,
		},
		"a placeholder, named again": {[]string{f("0", "a", "get", "{}"), f("0", "a", "get", one)}, getOne},
		"a placeholder, no labels":   {[]string{f("", "", "get", "{}"), f("", "", "get", one)}, getOne},
		"a placeholder of null":      {[]string{f("0", "a", "get", "null"), f("0", "", "", one)}, getOne},
		"a placeholder last":         {[]string{f("0", "a", "get", one), f("0", "", "", "{}")}, getOne},
		"all so far each time": {
			[]string{f("0", "a", "get", `{"`), f("0", "", "", `{"n":`), f("0", "", "", one)}, getOne,
		},
		"all again, respaced": {[]string{f("0", "a", "get", one), f("0", "", "", `{"n": 1}`)}, getOne},
		"all again, after a part": {
			[]string{f("0", "a", "get", `{"`), f("0", "", "", `n":`), f("0", "", "", one)}, getOne,
		},
		"all again, at a new index": {[]string{f("0", "a", "get", one), f("1", "a", "get", one)}, getOne},
		"a nested object like its start": {
			[]string{f("0", "a", "get", `{"n":`), f("0", "", "", one), f("0", "", "", "}")},
			[]string{`get {"n":{"n":1}}`},
		},
		"a shifting index": {[]string{f("0", "a", "get", ""), f("1", "", "", `{"n"`), f("2", "", "", ":1}")}, getOne},
		"a wrong index, right id": {
			[]string{f("0", "a", "get", one), f("1", "b", "get", ""), f("0", "b", "", two)}, getBoth,
		},
		"an index as text":   {[]string{f(`"0"`, "a", "get", ""), f("0", "", "", one)}, getOne},
		"the name last":      {[]string{f("0", "a", "", one), f("0", "", "get", "")}, getOne},
		"the name in pieces": {[]string{f("0", "a", "g", ""), f("0", "", "et", one)}, getOne},
		"empty labels": {
			[]string{f("0", "a", "get", ""), deltaOf(`"tool_calls":[{"index":0,"id":"","type":"",` +
				`"function":{"name":"","arguments":"{\"n\":1}"}}]`)},
			getOne,
		},
		"an empty call last": {[]string{f("0", "a", "get", one), f("1", "b", "", "")}, getOne},
		"all index 0":        {[]string{f("0", "a", "get", one), f("0", "b", "get", two)}, getBoth},
		"no index":           {[]string{f("", "a", "get", one), f("", "b", "get", two)}, getBoth},
		"the id null":        {[]string{f("0", "null", "get", one), f("0", "null", "get", two)}, getBoth},
		"one id for all":     {[]string{f("0", "a", "get", one), f("1", "a", "get", two)}, getBoth},
		"twins with ids": {
			[]string{f("0", "a", "get", one), f("0", "b", "get", one)}, []string{"get " + one, "get " + one},
		},
		"one without arguments": {
			[]string{f("0", "a", "list", ""), f("1", "b", "get", ""), f("1", "", "", one)},
			[]string{"list", "get " + one},
		},
		"the older member": {
			[]string{deltaOf(`"function_call":{"name":"get"}`), deltaOf(`"function_call":{"arguments":"{\"n\":1}"}`)},
			getOne,
		},
		"no list, and no nesting": {[]string{deltaOf(`"tool_calls":{"name":"get","arguments":{"n":1}}`)}, getOne},
		"a character cut in two": {
			[]string{
				deltaOf(`"tool_calls":[{"index":0,"function":{"name":"get","arguments":"{\"q\":\"\ud83d"}}]`),
				deltaOf(`"tool_calls":[{"index":0,"function":{"arguments":"\ude00\"}"}}]`),
			},
			[]string{`get {"q":"😀"}`},
		},
		"the whole message last": {
			[]string{f("0", "a", "get", one),
				`{"choices":[{"message":{"tool_calls":[{"id":"a","function":{"name":"get","arguments":{"n":1}}}]}}]}`},
			getOne,
		},

		// These are no JSON object, so the gate refuses them.
		"two versions": {
			[]string{f("0", "a", "get", one), f("0", "a", "get", two)}, []string{"get " + one + two},
		},
		"a placeholder, cut": {[]string{f("0", "a", "get", "{}"), f("0", "", "", `{"n":`)}, []string{`get {}{"n":`}},
		"only the nested end": {
			[]string{f("0", "a", "get", `{"o":`), f("0", "", "", one)}, []string{`get {"o":` + one},
		},

		"no name at all":     {[]string{f("0", "a", "", one)}, doubt},
		"no label in common": {[]string{f("0", "a", "get", ""), f("1", "b", "", one)}, doubt},
		"another's index":    {[]string{f("0", "a", "get", one), f("1", "b", "put", ""), f("0", "", "", two)}, doubt},
		"another's index, after {}": {
			[]string{f("0", "a", "list", "{}"), f("1", "b", "put", ""), f("0", "", "", two)}, doubt,
		},
		"either call's": {[]string{f("0", "a", "get", ""), f("1", "b", "put", ""), f("", "", "", one)}, doubt},
		"either call's end": {
			[]string{f("", "a", "get", `{"n":`), f("", "b", "put", `{"n":`), f("", "", "", "1}")}, doubt,
		},
		"a later call's, unnamed": {
			[]string{f("0", "a", "list", ""), f("1", "", "", one), f("1", "", "put", "")}, doubt,
		},
		"a nested object or a call": {
			[]string{f("0", "a", "get", `{"l":[`), f("0", "b", "get", one), f("0", "c", "get", "]}")}, doubt,
		},
		"no call after all": {nil, doubt},
	} {
		check.Equal(t, name, callingWith(c.chunks...).hear().calls(), c.want)
	}
}

func TestArgumentsThatAWholeReplyRepeatsAreTakenOnce(t *testing.T) {
	t.Parallel()
	reply := served{body: `{"choices":[{"message":{"tool_calls":[
		{"function":{"name":"get","arguments":"{\"n\":1}{\"n\":1}"}},
		{"function":{"name":"roll","arguments":"{}"}},{"function":{"name":"roll","arguments":"{}"}}]}}]}`}
	check.Equal(t, "calls", reply.hear().calls(), []string{`get {"n":1}`, "roll {}", "roll {}"})
}

func TestAStreamWithNoStopReasonMakesOnlyCallsThatAreComplete(t *testing.T) {
	t.Parallel()
	for arguments, want := range map[string]string{
		`{"n":1}`: `get {"n":1}`, `{"n":`: "model_interrupted", "": "model_interrupted", "{}": "model_interrupted",
	} {
		call := fragmentOf("0", "a", "get", arguments)
		check.Equal(t, "with an end: "+arguments, eventsOf(call, "[DONE]").hear().calls(), []string{want})
		check.Equal(t, "with none: "+arguments, eventsOf(call).hear().calls(), []string{"model_interrupted"})
	}
}

// A habit is how a provider streams calls.
type habit struct {
	index       string // "own", "zero", "none" or "shifting".
	id          string // "first", "every", "none", "shared" or "changing".
	repeatName  bool
	placeholder bool
	resend      bool
	interleave  bool
}

func randomHabit(random *rand.Rand) habit {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	sometimes := func() bool { return random.IntN(3) == 0 }
	h := habit{
		index: pick("own", "own", "zero", "none", "shifting"), id: pick("first", "every", "none", "shared", "changing"),
		repeatName: sometimes(), placeholder: sometimes(), resend: sometimes(), interleave: sometimes(),
	}
	// These streams would be, byte for byte, those of further calls.
	if h.index == "shifting" && (h.id == "none" || h.id == "changing") {
		h.repeatName = false
	}
	if h.id == "changing" && h.repeatName {
		h.placeholder, h.resend = false, false
	}
	// Nor could anyone tell that calls of one name take turns.
	if h.repeatName && h.index != "own" && (h.id == "none" || h.id == "changing") {
		h.interleave = false
	}
	return h
}

// isPlain reports whether the habit's labels leave no room for doubt.
func (h habit) isPlain() bool {
	if h.index == "own" {
		return h.id != "changing" || !h.repeatName
	}
	return h.id == "every" && h.index != "shifting"
}

// chunks returns those of the call at a position.
func (h habit) chunks(random *rand.Rand, position int, name, arguments string) (chunks []string) {
	pieces := []string{""}
	if h.placeholder {
		pieces[0] = "{}"
	}
	for rest := arguments; rest != ""; {
		n := 1 + random.IntN(len(rest))
		pieces, rest = append(pieces, rest[:n]), rest[n:]
	}
	if h.resend {
		pieces = append(pieces, arguments)
	}
	for n, piece := range pieces {
		own := strconv.Itoa(position)
		index := map[string]string{"own": own, "zero": "0", "shifting": strconv.Itoa(100*position + n)}[h.index]
		id := map[string]string{"every": "c" + own, "shared": "c", "changing": fmt.Sprint("c", own, "-", n)}[h.id]
		if h.id == "first" && n == 0 {
			id = "c" + own
		}
		chunks = append(chunks, fragmentOf(index, id, name, piece))
		if !h.repeatName {
			name = ""
		}
	}
	return chunks
}

// stream returns an answer of up to three calls, and a line for each of them.
func (h habit) stream(random *rand.Rand) (chunks, calls []string) {
	var queues [][]string
	for position := range 1 + random.IntN(3) {
		name := []string{"get", "put"}[random.IntN(2)]
		arguments := fmt.Sprintf(`{"id":"}\"{%d","l":[{"n":%[1]d},{}],"end":%[1]d}`, position)
		calls = append(calls, name+" "+arguments)
		own := h.chunks(random, position, name, arguments)
		if h.interleave { // The calls still begin in order.
			chunks, queues = append(chunks, own[0]), append(queues, own[1:])
		} else {
			chunks = append(chunks, own...)
		}
	}
	for len(queues) > 0 {
		i := random.IntN(len(queues))
		chunks, queues[i] = append(chunks, queues[i][0]), queues[i][1:]
		queues = slices.DeleteFunc(queues, func(queue []string) bool { return len(queue) == 0 })
	}
	return chunks, calls
}

// Whatever the habit, a call that could run is one that the model made, once. With plain labels, all of them run.
func TestNoHabitOfStreamingRunsACallThatTheModelDidNotMake(t *testing.T) {
	t.Parallel()
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 1))
		h := randomHabit(random)
		chunks, made := h.stream(random)
		got := callingWith(chunks...).hear()
		what := fmt.Sprintf("seed %d, %+v:\n%s\n", seed, h, strings.Join(chunks, "\n"))
		if h.isPlain() && !slices.Equal(got.calls(), made) {
			t.Errorf("%sgot %q, want %q", what, got.calls(), made)
		}
		for _, line := range got.calls() {
			name, arguments, _ := strings.Cut(line, " ")
			couldRun := (name == "get" || name == "put") && (arguments == "" || conv.IsObject(arguments))
			at := slices.Index(made, line)
			if couldRun && at < 0 {
				t.Errorf("%s%q would run", what, line)
			}
			if at >= 0 {
				made = slices.Delete(made, at, at+1)
			}
		}
	}
}
