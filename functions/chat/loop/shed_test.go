package loop

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/check"
)

// resultsOf returns a server's result of each length, oldest first.
func resultsOf(lengths ...int) []conv.Message {
	var messages []conv.Message
	for i, length := range lengths {
		r := conv.TextResult("call", strings.Repeat("é", length), false)
		r.ActionID = fmt.Sprint("act_", i)
		messages = append(messages, r.Message())
	}
	return messages
}

func TestResultsPastTheLimitAreShedDownToHalfOfIt(t *testing.T) {
	const limit = 100
	for name, c := range map[string]struct {
		lengths     []int
		shedThrough string
		want        string // A + for each result that stays.
	}{
		"at the limit, in characters":    {lengths: []int{50, 50}, want: "++"},
		"past it":                        {lengths: []int{25, 25, 25, 25, 25}, want: "---++"},
		"the newest is over half":        {lengths: []int{30, 80}, want: "-+"},
		"the newest is past it alone":    {lengths: []int{30, 101}, want: "--"},
		"what was shed no longer counts": {lengths: []int{90, 50, 50}, shedThrough: "act_0", want: "-++"},
	} {
		turn := &Turn{ShedThrough: c.shedThrough}
		messages := resultsOf(c.lengths...)

		turn.limitRestored(messages, limit)
		turn.shed(messages)

		got := ""
		for _, m := range messages {
			got += map[bool]string{true: "-", false: "+"}[m.Result().Blocks[0].Text == conv.ResultShed]
		}
		check.Equal(t, name, got, c.want)
	}
}

func TestTheCallersOwnResultsAreNeverShed(t *testing.T) {
	messages := []conv.Message{result("own", "Sunny.")}

	check.Equal(t, "something was shed", (&Turn{ShedThrough: "act_9"}).shed(messages), false)
}
