package peers_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

// responsesSeen is what node/responses.js saw of one conversation.
type responsesSeen struct {
	Items            []string
	Tokens           int
	Parsed           map[string]string
	Retrieved, Error string
}

func runResponsesApp(t *testing.T, r *rig.Rig, way string, conversations []rig.Object) (report []responsesSeen) {
	t.Helper()
	cmd := node(t, "responses.js")
	var stderr bytes.Buffer
	cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+r.URL+"/v1", "OPENAI_API_KEY="+r.App.Secret)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(rig.Object{"way": way, "conversations": conversations}.JSON()), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("the application failed: %v\n%s", err, &stderr)
	}
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return report
}

// answerByQuestion lets one model serve all of a test's conversations. One that runs out of answers fails.
func answerByQuestion(turns map[string][]rig.Say) func(http.ResponseWriter, rig.Prompt) {
	return func(w http.ResponseWriter, p rig.Prompt) {
		for question, says := range turns {
			if round := len(p.Results()); round < len(says) && strings.Contains(p.Body, question) {
				says[round].Write(w, p)
				return
			}
		}
		rig.Refuse(w, p, http.StatusInternalServerError, "Down.")
	}
}

func TestOpenAISDKUsesResponses(t *testing.T) {
	t.Parallel()
	needNode(t)
	const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	think := func(say rig.Say) rig.Say { say.Thinking = []rig.Thought{{Text: "Hm."}}; return say }
	turns := map[string][]rig.Say{
		"Who has it?":  {rig.Use(helpdeskGet, helpdeskTicket), {Text: "Priya has it."}},
		"Close it.":    {think(rig.Use(helpdeskClose, helpdeskTicket)), think(rig.Use("get_weather", `{"city":"Pune"}`)), {Text: "All done."}},
		"Who is this?": {rig.Use(helpdeskGet, helpdeskTicket), {Text: `{"assignee":"Priya"}`}},
		"Break off.":   {rig.Use(helpdeskGet, helpdeskTicket)},
	}
	for _, way := range []string{create, parse, rawStream, streamHelper} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			rig.EachProvider(t, func(t *testing.T, provider string) {
				r, desk := helpdesk(t, rig.ServerOptions{})
				r.Behind(provider).Model.Handle(answerByQuestion(turns))
				request := func(content any) rig.Object {
					return rig.Object{"model": rig.ModelName, "instructions": "Be kind.", "input": []rig.Object{{"role": "user", "content": content}}, "tools": []rig.Object{
						{"type": "mcp", "server_label": desk.Name, "server_url": desk.URL, "require_approval": rig.Object{"never": rig.Object{"read_only": true}}},
						{"type": "function", "name": "get_weather", "strict": false, "parameters": rig.Object{"type": "object"}},
					}}
				}
				const listed, read = "mcp_list_tools 3", "mcp_call get_ticket " + owner
				conversations := []rig.Object{{"request": request("Who has it?")}, {"request": request("Break off.")}}
				want := []responsesSeen{
					{Items: []string{listed, read, "message Priya has it."}, Tokens: 220, Retrieved: "Priya has it."},
					{Error: "model_provider_error after get_ticket"},
				}
				for _, store := range []bool{true, false} {
					for approve, result := range map[bool]string{true: "The ticket is now closed.", false: "mcp_tool_execution_error"} {
						conversations = append(conversations, rig.Object{"approve": approve, "request": request("Close it.").With(rig.Object{"store": store, "reasoning": rig.Object{"effort": "low"}})})
						want = append(want, responsesSeen{Tokens: 330, Retrieved: map[bool]string{true: "All done."}[store], Items: []string{
							listed, "reasoning Hm.", "mcp_approval_request close_ticket", "mcp_call close_ticket " + result, "reasoning Hm.", "function_call get_weather", "message All done.",
						}})
					}
				}
				schema := rig.Object{"type": "object", "properties": rig.Object{"assignee": rig.Object{"type": "string"}}, "required": []string{"assignee"}, "additionalProperties": false}
				conversations = append(conversations, rig.Object{"request": request([]rig.Object{
					{"type": "input_text", "text": "Who is this?"}, {"type": "input_image", "detail": "auto", "image_url": "data:image/png;base64," + png},
				}).With(rig.Object{
					"store": false, "tool_choice": rig.Object{"type": "mcp", "server_label": desk.Name, "name": "get_ticket"},
					"text": rig.Object{"format": rig.Object{"type": "json_schema", "name": "answer", "strict": true, "schema": schema}},
				})})
				structured := responsesSeen{Items: []string{listed, read, `message {"assignee":"Priya"}`}, Tokens: 220}
				if way == parse || way == streamHelper {
					structured.Parsed = map[string]string{"assignee": "Priya"}
				}

				got := runResponsesApp(t, r, way, conversations)

				rig.Equal(t, "what the application saw", got, append(want, structured))
				rig.Equal(t, "closings", len(slices.DeleteFunc(desk.Calls(), func(call string) bool { return call != "close_ticket "+helpdeskTicket })), 2)
				forced := r.Model.Prompts()[len(r.Model.Prompts())-2]
				rig.Contains(t, "the prompt", forced.Body, "Be kind.", png, "json_schema", "assignee", `"name":"`+helpdeskGet+`"}`)
			})
		})
	}
}
