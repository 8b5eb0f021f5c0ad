package chat_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/e2e/rig"
)

// A recordedMessage is one of a conversation in which an app ran the tools itself.
type recordedMessage struct {
	Role, Content string
	ToolCalls     []rig.ToolCall `json:"tool_calls"`
}

// A recording plays the model's and the tools' parts of a conversation.
type recording struct {
	mu   sync.Mutex
	rest []recordedMessage
}

// next returns the following message, if it has a role.
func (r *recording) next(role string) (recordedMessage, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.rest) == 0 || r.rest[0].Role != role {
		return recordedMessage{}, false
	}
	m := r.rest[0]
	r.rest = r.rest[1:]
	return m, true
}

func (r *recording) say(rig.Prompt) rig.Say {
	r.next("tool") // The result of a call that the gate has denied.
	m, recorded := r.next("assistant")
	if !recorded {
		return rig.Say{Text: "Goodbye."}
	}
	say := rig.Say{Text: m.Content}
	for _, call := range m.ToolCalls {
		say.Calls = append(say.Calls, rig.Use("recorded__"+call.Function.Name, call.Function.Arguments).Calls...)
	}
	return say
}

func (r *recording) run(string) string {
	m, _ := r.next("tool")
	return m.Content
}

func TestNoRecordedConversationIsInterrupted(t *testing.T) {
	folder := os.Getenv("TOOLGATE_CONVERSATION_CORPUS")
	if folder == "" {
		t.Skip("TOOLGATE_CONVERSATION_CORPUS does not name a folder of conversations and their tools")
	}
	t.Parallel()
	read := func(name string) string { return string(rig.Must(os.ReadFile(filepath.Join(folder, name)))(t)) }
	listing := rig.Decode[struct {
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage
		}
	}](t, read("conversations-tools.json"))

	r, played := rig.NewLarge(t), new(recording)
	r.Model.Script(played.say)
	server := r.NewServer("recorded", rig.ServerOptions{})
	for _, tool := range listing.Tools {
		server.Add(rig.Tool{
			Name: tool.Name, Description: tool.Description, Schema: string(tool.InputSchema), Run: played.run,
		})
	}

	var conversations, interruptions int
	for line := range strings.Lines(read("conversations.jsonl")) {
		conversations++
		played.rest = rig.Decode[struct{ Messages []recordedMessage }](t, line).Messages
		system, _ := played.next("system")
		a := &app{
			r: r, dialect: completions, system: system.Content, fields: object{"user": fmt.Sprint(conversations)},
			servers: []object{server.Entry(object{"require_approval": "never"})},
		}
		for user, more := played.next("user"); more; user, more = played.next("user") {
			if a.say(user.Content).question != "" {
				interruptions++
			}
		}
		rig.Equal(t, "messages that were not played", len(played.rest), 0)
	}
	t.Logf("%d conversations, %d calls, %d interruptions", conversations, len(server.Calls()), interruptions)
	rig.Equal(t, "interruptions", interruptions, 0)
}
