package memory

import (
	"slices"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/once"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/upstream"
)

var org = auth.Organisation{HashKey: "key"}

// chat returns a message for each line, such as "user: Hello.".
func chat(lines ...string) []conv.Message {
	var messages []conv.Message
	for _, line := range lines {
		role, text, _ := strings.Cut(line, ": ")
		messages = append(messages, conv.Message{Role: conv.Role(role), Blocks: []conv.Block{conv.Text(text)}})
	}
	return messages
}

func TestWhichHistoriesHaveTheSameHash(t *testing.T) {
	unnamed := Asker{Owner: auth.Owner{Principal: "key"}}
	amy := Asker{Owner: auth.Owner{Principal: "key", EndUser: "amy"}}
	thread := Asker{Owner: unnamed.Owner, Named: conversation.Ref{ID: "conv_1"}}
	hash := func(asker Asker, lines ...string) string {
		h := ReadHistory(org, chat(lines...))
		return h.textHash(asker, h.entries)
	}
	whole := []string{"system: Be brief.", "user: Hi.", "assistant: Hello.", "user: Read it.", "assistant: One moment. Done."}

	for name, c := range map[string]struct {
		lines                []string
		sameUnnamed, sameAmy bool
	}{
		"other white space":     {append(slices.Clone(whole[:4]), "assistant: One moment.\n\nDone.\n"), true, true},
		"a message for a round": {append(slices.Clone(whole[:4]), "assistant: One moment.", "assistant: Done."), true, true},
		"another system prompt": {slices.Concat([]string{"system: Be kind."}, whole[1:]), false, true},
		"early messages gone":   {whole[3:], false, true},
		"another question":      {slices.Concat(whole[:3], []string{"user: Drop it."}, whole[4:]), false, false},
		"another answer":        {append(slices.Clone(whole[:4]), "assistant: No."), false, false},
	} {
		sameUnnamed, sameAmy := hash(unnamed, c.lines...) == hash(unnamed, whole...), hash(amy, c.lines...) == hash(amy, whole...)
		if sameUnnamed != c.sameUnnamed || sameAmy != c.sameAmy {
			t.Errorf("%s: the same for an unnamed user: %v, and for a named one: %v", name, sameUnnamed, sameAmy)
		}
	}
	if hash(amy, whole...) == hash(thread, whole...) || hash(thread, whole...) == hash(unnamed, whole...) {
		t.Error("two askers have one hash")
	}
}

// target returns the server hr, with an inline token.
func target(token string) []*upstream.Target {
	hr := new(upstream.Target)
	hr.Name = "hr"
	hr.Destination = approval.Destination{Address: "hr", Credential: approval.InlineToken(token)}
	return []*upstream.Target{hr}
}

func TestWhoseResultsAConversationHolds(t *testing.T) {
	used := []Server{{Name: "hr", Destination: target("amy")[0].Destination, Personal: true, Used: true}}
	mixed := withServers(used, target("bob"), nil, "")
	refreshed := withServers(used, target("new"), nil, "amy")

	for name, c := range map[string]struct {
		servers  []Server
		targets  []*upstream.Target
		endUser  string
		anothers bool
	}{
		"the same token":                      {used, target("amy"), "", false},
		"another token":                       {used, target("bob"), "", true},
		"another token of a named user":       {used, target("new"), "amy", false},
		"no server":                           {used, nil, "", true},
		"no server, for a named user":         {used, nil, "amy", false},
		"the first token of two":              {mixed, target("amy"), "", true},
		"the second token of two":             {mixed, target("bob"), "", true},
		"a named user's token, after a third": {refreshed, target("newer"), "amy", false},
	} {
		if got := UsedByAnother(c.servers, c.targets, c.endUser); got != c.anothers {
			t.Errorf("%s: another's: %v", name, got)
		}
	}
}

// afterTurn returns the path with a turn that answers a history by calling a tool, and then says "Done.".
func afterTurn(t *testing.T, p Path, history []conv.Message, result string, keep bool) Path {
	t.Helper()
	h := ReadHistory(org, history)
	turn := &loop.Turn{Servers: []string{"hr"}, History: []conv.Message{
		{Role: conv.Assistant, Blocks: []conv.Block{{Kind: conv.KindCall, Call: &conv.Call{ID: "call", Arguments: "{}"}}}},
		conv.TextResult("call", result, false).Message(),
		chat("assistant: Done.")[0],
	}}
	stored, err := p.Next(Ending{History: h, Restored: p.Restore(h, history, true, nil), Turn: turn, Keep: keep})
	if err != nil {
		t.Fatal(err)
	}
	part, err := Decode(result, stored.Outline)
	if err != nil {
		t.Fatal(err)
	}
	return append(p, part)
}

func TestRepliesThatReadAlikeGetTheirOwnResults(t *testing.T) {
	history := chat("user: Next.", "assistant: Done.", "user: Next.", "assistant: Done.", "user: Bye.")
	path := afterTurn(t, afterTurn(t, nil, history[:1], "first", true), history[:3], "second", true)

	for from, want := range map[int][]string{0: {"first", "second"}, 2: {"second"}} {
		var got []string
		for _, r := range path.Restore(ReadHistory(org, history[from:]), history[from:], true, nil).Replacements {
			got = append(got, r.Messages[1].Result().Blocks[0].Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("from message %d on, the results are %v, want %v", from, got, want)
		}
	}
}

func TestATurnThatWasNotKeptGetsANote(t *testing.T) {
	history := chat("user: Next.", "assistant: Done.", "user: Bye.")
	path := afterTurn(t, nil, history[:1], "result", false)

	restored := path.Restore(ReadHistory(org, history), history, true, nil)

	if got := textOf(restored.Replacements[0].Messages...); !restored.Missing || got != "Done."+conv.CallsMissing {
		t.Errorf("the reply is %q, and missing: %v", got, restored.Missing)
	}
}

func TestAPauseThatIsGivenAgainKeepsNoSecretInItsOutline(t *testing.T) {
	var reply once.Reply
	question := conv.Call{ID: "call", Approval: &conv.Approval{Arguments: `{"password":"hunter2"}`}}
	reply.Add(conv.Event{End: &conv.End{Calls: []conv.Call{question}}})

	stored, err := Path{}.Next(Ending{Reply: &reply, Keep: true})

	if outline := string(stored.Outline); err != nil || strings.Contains(outline, "hunter2") || !strings.Contains(outline, "password") {
		t.Errorf("the outline is %s (%v)", outline, err)
	}
}
