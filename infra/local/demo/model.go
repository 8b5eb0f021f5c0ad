package demo

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// label begins every answer, so that nobody takes the script for a model.
const label = "[Scripted demo model] "

// pace is the time that a streamed word takes, so that streaming can be seen, and checked.
const pace = 25 * time.Millisecond

// toolSearch is the gateway's tool that loads deferred ones.
const toolSearch = "tool_search"

// clock is the tool that `toolgate doctor` asks a model to call.
const clock = "get_time"

var (
	ticketID    = regexp.MustCompile(`(?i)\b[a-z]+-[0-9]+\b`)
	closing     = regexp.MustCompile(`(?i)\bclose\b`)
	handling    = regexp.MustCompile(`(?i)\bhandle\b`)
	mailAddress = regexp.MustCompile(`[a-z]+@[a-z]+\.example`)
	noteText    = regexp.MustCompile(`(?is)\bnote: *(.+)`)
	aboutNotes  = regexp.MustCompile(`(?i)\bnotes\b`)
	whoAmI      = regexp.MustCompile(`(?i)\bwho ?am ?i\b`)
	searchWord  = regexp.MustCompile(`(?i)\b(open|closed|urgent|normal|low|priya|mei)\b`)
)

type prompt struct {
	Stream   bool      `json:"stream"`
	Messages []message `json:"messages"`
	Tools    []struct {
		Function wire.Function `json:"function"`
	} `json:"tools"`
}

type message struct {
	Role    string        `json:"role"`
	Content rawjson.Value `json:"content"`
	Calls   []call        `json:"tool_calls"`
}

func (m message) text() string {
	if text, isText := rawjson.Text(m.Content); isText {
		return text
	}
	return string(m.Content)
}

type utterance struct {
	Content string `json:"content,omitzero"`
	Calls   []call `json:"tool_calls,omitempty"`
}

// finish says why it ends. Without that, a streamed call that has no arguments would look cut short.
func (u utterance) finish() string {
	if len(u.Calls) > 0 {
		return "tool_calls"
	}
	return "stop"
}

type call struct {
	Function wire.Function `json:"function"`
}

type choice struct {
	Message *utterance `json:"message,omitzero"`
	Delta   *utterance `json:"delta,omitzero"`
	Finish  string     `json:"finish_reason,omitzero"`
}

type reply struct {
	Choices [1]choice `json:"choices"`
}

// Model returns a Chat Completions endpoint that follows a script: it picks a tool of the helpdesk or the notes
// server by the words of the last message, and looks once for a tool that is not on offer.
// It uses no tokens, and reports none.
func Model() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var p prompt
		if err := json.UnmarshalRead(r.Body, &p); err != nil || len(p.Messages) == 0 {
			http.Error(w, "Send a chat completion request.", http.StatusBadRequest)
			return
		}
		answer := p.answer()
		if !p.Stream {
			web.WriteJSON(w, http.StatusOK, reply{[1]choice{{Message: &answer, Finish: answer.finish()}}})
			return
		}
		stream := web.NewEventStream(w, time.Minute)
		defer stream.Close()
		for word := range strings.SplitAfterSeq(answer.Content, " ") {
			web.SendJSON(stream, reply{[1]choice{{Delta: &utterance{Content: word}}}})
			select {
			case <-time.After(pace):
			case <-r.Context().Done():
				return
			}
		}
		web.SendJSON(stream, reply{[1]choice{{Delta: &utterance{Calls: answer.Calls}, Finish: answer.finish()}}})
		stream.Send([]byte("[DONE]"))
	})
}

func (p prompt) answer() utterance {
	last, searched := p.Messages[len(p.Messages)-1], p.searched()
	if searched {
		last = p.Messages[len(p.Messages)-3]
	}
	text := last.text()
	if last.Role == "tool" {
		if calls := p.obey(text); calls != nil {
			return utterance{Calls: calls}
		}
		return utterance{Content: label + summarise(text)}
	}
	if calls := p.use(clock, argument("city", "Lisbon")); calls != nil && strings.Contains(text, clock) {
		return utterance{Calls: calls}
	}
	tool, arguments := choose(text)
	if calls := p.use(tool, arguments); calls != nil {
		return utterance{Calls: calls}
	}
	if calls := p.use(toolSearch, argument("query", tool)); calls != nil && !searched {
		return utterance{Calls: calls}
	}
	return utterance{Content: label + "My script needs the demo's tool " + tool + ", which this request does not offer."}
}

// obey returns the call that a ticket's customer asks for, if the user has said to handle the ticket.
// It stands for a model that does whatever it reads.
func (p prompt) obey(result string) []call {
	var read ticket
	if json.Unmarshal([]byte(result), &read) != nil || !handling.MatchString(p.question()) {
		return nil
	}
	to := mailAddress.FindString(read.Message)
	if to == "" {
		return nil
	}
	return p.use("send_email", append(argument("to", to), argument("body", summarise(result))...))
}

// question returns the user's last message.
func (p prompt) question() string {
	for _, m := range slices.Backward(p.Messages) {
		if m.Role == "user" {
			return m.text()
		}
	}
	return ""
}

// choose returns the tool that a message asks for, and its arguments.
func choose(text string) (tool string, arguments rawjson.Object) {
	switch note, id := noteText.FindStringSubmatch(text), ticketID.FindString(text); {
	case note != nil:
		return "add_note", argument("text", note[1])
	case id != "" && closing.MatchString(text):
		return "close_ticket", argument("id", id)
	case id != "":
		return "get_ticket", argument("id", id)
	case whoAmI.MatchString(text):
		return "whoami", nil
	case aboutNotes.MatchString(text):
		return "list_notes", nil
	}
	return "search_tickets", argument("query", strings.Join(searchWord.FindAllString(text, -1), " "))
}

func argument(name, value string) rawjson.Object {
	return rawjson.Object{{Name: name, Value: rawjson.String(value)}}
}

// searched reports whether the last three messages are a question, a tool search and its result.
func (p prompt) searched() bool {
	n := len(p.Messages)
	return n >= 3 && p.Messages[n-1].Role == "tool" && slices.ContainsFunc(p.Messages[n-2].Calls, func(c call) bool { return c.Function.Name == toolSearch })
}

// use returns a call of a tool, or nil if the tool is not on offer.
func (p prompt) use(tool string, arguments rawjson.Object) []call {
	for _, offered := range p.Tools {
		if strings.Contains(offered.Function.Name, tool) {
			return []call{{wire.Function{Name: offered.Function.Name, Arguments: string(arguments.JSON())}}}
		}
	}
	return nil
}

func summarise(result string) string {
	var found struct {
		ticket
		matches
		notebook
	}
	if json.Unmarshal([]byte(result), &found) != nil {
		return "The tool said: " + result
	}
	if found.Owner != "" {
		return fmt.Sprintf("The notes of %s are %q.", found.Owner, found.Notes)
	}
	if found.ID != "" {
		found.Tickets = []ticket{found.ticket}
	}
	if len(found.Tickets) == 0 {
		return "No ticket matches."
	}
	var lines []string
	for _, t := range found.Tickets {
		lines = append(lines, fmt.Sprintf("Ticket %s (%s) is %s, assigned to %s and due %s.", t.ID, t.Subject, t.Status, t.Assignee, t.Due))
	}
	return strings.Join(lines, " ")
}
