package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	articleTool = "get_article" // A server's tool, which returns another text for each id.
	ownFunction = "ask_user"    // The app's own function.

	articleBytes = 50_000
)

// A script tells the model what to do in each turn of a conversation. It is sent as the system message.
type script struct {
	Name   string   // Tells conversations apart, so that no two have the same text.
	Calls  []string // The tools to call, one in each round.
	Repeat int      // How many times to go through Calls before answering.
	Links  int      `json:",omitzero"` // How many a search asks for.
}

func (s script) String() string {
	text, _ := json.Marshal(s) // Strings and numbers always encode.
	return string(text)
}

// answer is what the model says at the end of a turn. It counts the results of
// earlier turns too, so it is right only if the gateway has restored their calls.
func (s script) answer(results, lastBytes int) string {
	return fmt.Sprintf("In %s I was shown %d results. The last has %d bytes.", s.Name, results, lastBytes)
}

// arguments returns those of a tool's call. A link is never in the script itself, which would vouch for it.
func (s script) arguments(tool string, results int) string {
	switch tool {
	case searchTool:
		return fmt.Sprintf(`{"query":"exports","count":%d}`, s.Links)
	case fetchTool:
		return fmt.Sprintf(`{"url":%q}`, link(0))
	}
	return fmt.Sprintf(`{"id":"SUP-%s-%d"}`, s.Name, results)
}

// followScript returns the model's next step in the script that a prompt begins with.
func followScript(p prompt) choice {
	say := func(text string) choice {
		return choice{Message: message{Role: "assistant", Content: text}, Finish: "stop"}
	}
	var s script
	if err := json.Unmarshal([]byte(p.Messages[0].Content), &s); err != nil {
		return say("The system message is not a script: " + err.Error())
	}
	var results, inTurn int
	for _, m := range p.Messages {
		switch m.Role {
		case "user":
			inTurn = 0
		case "tool":
			results++
			inTurn++
		}
	}
	if inTurn >= len(s.Calls)*s.Repeat {
		return say(s.answer(results, len(p.Messages[len(p.Messages)-1].Content)))
	}
	name := s.Calls[inTurn%len(s.Calls)]
	offered := slices.IndexFunc(p.Tools, func(t tool) bool { return strings.HasSuffix(t.Function.Name, name) })
	if offered < 0 {
		return say("I was not shown " + name)
	}
	call := tool{ID: fmt.Sprint("call_", results), Type: "function", Function: function{
		Name:      p.Tools[offered].Function.Name,
		Arguments: s.arguments(name, results),
	}}
	return choice{Message: message{Role: "assistant", Calls: []tool{call}}, Finish: "tool_calls"}
}

func getArticle(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	text := randomWords(string(call.Params.Arguments), articleBytes)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
}

// randomWords returns words of random letters, which compress less well than English. The same seed gives the same text.
func randomWords(seed string, bytes int) string {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(seed))))
	var text []byte
	for len(text) < bytes {
		for range 2 + random.IntN(8) {
			text = append(text, byte('a'+random.IntN(26)))
		}
		text = append(text, ' ')
	}
	return string(text[:bytes-1]) + "."
}
