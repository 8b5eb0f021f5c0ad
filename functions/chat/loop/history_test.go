package loop

import (
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/gate"
)

func TestClean(t *testing.T) {
	type history = []conv.Message
	marked := call("b", "")
	marked.Call.Approval = &conv.Approval{}
	const missing = "tool: error: " + noResult
	for name, c := range map[string]struct {
		history history
		want    []string
	}{
		"results keep their order": {
			history{assistant(call("a", "f"), call("b", "g")), result("b", "B"), result("a", "A")},
			[]string{"assistant: <f> <g>", "tool: B", "tool: A"},
		},
		"every call gets a result": {
			history{assistant(call("a", "f")), user("Stop."), assistant(call("b", "g"))},
			[]string{"assistant: <f>", missing, "user: Stop.", "assistant: <g>", missing},
		},
		"a second or stray result goes": {
			history{assistant(call("a", "f")), result("a", "A"), result("a", "again"), result("z", "stray")},
			[]string{"assistant: <f>", "tool: A"},
		},
		"approvals and their answers go": {
			history{
				assistant(conv.Text("Wait."), call(approvalID, ""), marked), result(approvalID, yes), result("b", no),
			},
			[]string{"assistant: Wait."},
		},
		"so does a message that holds nothing else": {
			history{user("Go."), assistant(conv.Text(""), marked), result("b", yes)},
			[]string{"user: Go."},
		},
		"echoes become calls and results": {
			history{assistant(
				conv.Text("First."), echo("desk", "A", api.CallOK),
				echo("desk", "B", api.CallDenied), conv.Text("Last."),
			)},
			[]string{
				"assistant: First. <desk__get_ticket>", "tool: A",
				"assistant: <desk__get_ticket>", "tool: error: B", "assistant: Last.",
			},
		},
		"a function stays next to its result": {
			history{assistant(call("a", "f"), echo("desk", "A", api.CallOK)), result("a", "noon")},
			[]string{"assistant: <desk__get_ticket>", "tool: A", "assistant: <f>", "tool: noon"},
		},
	} {
		check.Equal(t, name, transcript(Clean(c.history)), c.want)
	}
}

func TestAnEchoHasAnIDOfItsOwnThatNeverChanges(t *testing.T) {
	history := []conv.Message{assistant(echo("desk", "A", api.CallOK)), assistant(echo("desk", "A", api.CallOK))}
	cleaned := Clean(history)
	first, second := cleaned[0].Calls()[0], cleaned[2].Calls()[0]
	check.Equal(t, "two have one id", first.ID == second.ID, false)
	check.Equal(t, "the result's id", cleaned[1].Result().CallID, first.ID)
	check.Equal(t, "arguments that were not an object", first.Arguments, "{}")
	check.Equal(t, "in a longer history", Clean(append(history, user("More.")))[:4], cleaned)
}

func TestTruncate(t *testing.T) {
	const note = "\n[Truncated: only the first 3 of this result's 4 characters are shown.]"
	for text, want := range map[string]string{
		"":        "",
		"abc":     "abc",
		"é世🙂":     "é世🙂",
		"abcd":    "abc" + note,
		"é世🙂!":    "é世🙂" + note,
		"a\xffcd": "a\xffc" + note,
	} {
		check.Equal(t, text, truncate(text, 3), want)
	}
}

func TestWithholdReachesEveryCopyOfAResult(t *testing.T) {
	blocked, fine := gate.Source{Server: "hr", Tool: "get"}, gate.Source{Server: "desk", Tool: "get"}
	from := func(source gate.Source) *conv.Result {
		image := conv.Block{Kind: conv.KindMedia, Media: &conv.Media{Data: "AAAA"}}
		return &conv.Result{Blocks: []conv.Block{conv.Text(source.Server), image}, ActionID: "act_1", Source: &source}
	}
	turn := &Turn{
		History:    []conv.Message{from(blocked).Message(), from(fine).Message(), result("f", "noon")},
		Open:       []*Slot{{Result: from(blocked)}, {}},
		Unreported: []conv.ServerCall{{Result: "hr", Source: &blocked}, {Result: "desk", Source: &fine}, {}},
		Exposure:   exposure("hr", true),
	}
	stored := StoredIn(turn, nil, nil)
	check.Equal(t, "sources", stored.Sources(), []gate.Source{blocked, fine, blocked, blocked, fine})

	stored.Withhold(map[gate.Source]bool{blocked: true})
	check.Equal(t, "history", transcript(turn.History), []string{"tool: " + conv.ResultWithheld, "tool: desk", "tool: noon"})
	check.Equal(t, "an open result, image and all", turn.Open[0].Result.Blocks, []conv.Block{conv.Text(conv.ResultWithheld)})
	check.Equal(t, "an unreported call", turn.Unreported[0].Result, conv.ResultWithheld)
	check.Equal(t, "sources afterwards", stored.Sources(), []gate.Source{fine, fine})
	check.Equal(t, "exposure", turn.Exposure, exposure("hr", true))
}
