package peers_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

// Every recipe holds the same conversation: a read, a write that needs approval, and a question about the read.
const (
	whoOwns, priyaDoes = "Who owns SUP-4412?", "Priya does."
	closeIt, dealtWith = "Close it.", "I have dealt with it."
	whenDue, onFriday  = "When was it due?", "On Friday."

	nowClosed = "The ticket is now closed."
	handOver  = "transfer_to_Closer" // The function that the Agents SDK makes of a handoff.
)

// A recipe is a file of node/recipes, with the options that its chat is started with.
type recipe struct {
	file    string
	options rig.Object
	env     []string // Further variables of its environment.
}

// A turnSeen is what node/frameworks.js saw of one turn.
type turnSeen struct {
	Asked []string // What the user was asked to confirm.
	Shown string   // The text that was streamed.
	Reply string
}

// A support is a gateway with a helpdesk server, and a model that plays its part in the conversation.
type support struct {
	*rig.Rig
	desk *rig.Server
	url  string // Where the recipe finds the gateway.
}

func newSupport(t *testing.T, provider string) *support {
	t.Helper()
	r := rig.New(t)
	route := r.RouteTo(r.Model, provider)
	route.Name = "gpt"
	rig.Must(r.Admin.CreateModelRoute(t.Context(), route))(t)
	r.Model.Script(supportModel)
	return &support{Rig: r, desk: r.NewServer("helpdesk", rig.ServerOptions{}, rig.Helpdesk()...), url: r.URL}
}

// supportModel goes by the latest question and the calls made since. It thinks first, so that each framework has
// reasoning items to carry.
func supportModel(p rig.Prompt) rig.Say {
	var question string
	var called []string
	for _, m := range p.Messages {
		if m.Role == "user" {
			question, called = m.Text(), nil
		}
		for _, call := range m.ToolCalls {
			called = append(called, call.Function.Name)
		}
	}
	say := rig.Say{Text: map[string]string{whoOwns: priyaDoes, closeIt: dealtWith, whenDue: onFriday}[question]}
	switch {
	case question == whoOwns && len(called) == 0:
		say = rig.Use(helpdeskGet, helpdeskTicket)
	case question == closeIt && slices.Contains(p.ToolNames(), handOver):
		say = rig.Use(handOver, "{}")
	case question == closeIt && !slices.Contains(called, helpdeskClose):
		say = rig.Use(helpdeskClose, helpdeskTicket)
	}
	say.Thinking = []rig.Thought{{Text: "Hm."}}
	return say
}

// talk holds the conversation through a recipe, whose user gives the same answer to every approval.
func (s *support) talk(t *testing.T, recipe recipe, approve bool) []turnSeen {
	t.Helper()
	input := rig.Object{
		"recipe": "recipes/" + recipe.file, "options": recipe.options,
		"questions": []string{whoOwns, closeIt, whenDue}, "approve": approve,
	}
	var stderr bytes.Buffer
	cmd := node(t, "frameworks.js")
	cmd.Env = append(cmd.Env, "TOOLGATE_URL="+s.url, "TOOLGATE_API_KEY="+s.App.Secret, "HELPDESK_URL="+s.desk.URL)
	cmd.Env = append(cmd.Env, recipe.env...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input.JSON()), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("the recipe failed: %v\n%.4000s", err, &stderr)
	}
	return rig.Decode[[]turnSeen](t, string(out))
}

// promptsSeen returns the lines of each prompt that the model got, without the instructions.
func (s *support) promptsSeen(t *testing.T) [][]string {
	t.Helper()
	var prompts [][]string
	for _, p := range s.Model.Prompts() {
		var lines []string
		for _, m := range p.Messages {
			if text := plainText(t, m); m.Role != "system" && text != "" {
				lines = append(lines, m.Role+": "+text)
			}
			for _, call := range m.ToolCalls {
				lines = append(lines, fmt.Sprintf("call: %s %s", call.Function.Name, call.Function.Arguments))
			}
		}
		prompts = append(prompts, lines)
	}
	return prompts
}

// plainText returns a message's text, whether that is one string or in parts.
func plainText(t *testing.T, m rig.PromptMessage) string {
	t.Helper()
	if !bytes.HasPrefix(m.Content, []byte("[")) {
		return m.Text()
	}
	var text strings.Builder
	for _, part := range rig.Decode[[]struct{ Text string }](t, string(m.Content)) {
		text.WriteString(part.Text)
	}
	return text.String()
}
