package peers_test

import (
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestJSSDKsAnswerTheQuestionsOfATypeScriptServer(t *testing.T) {
	t.Parallel()
	address := startNode(t, "asking-server.js")
	r := rig.New(t)
	allow(r, address)
	r.Model.Script(func(p rig.Prompt) rig.Say {
		if p.Messages[len(p.Messages)-1].Role == "user" {
			return rig.Use("travel__book_seat", `{"flight":"TG42"}`)
		}
		return rig.Say{Text: strings.Join(p.Results(), " ")}
	})
	cmd := node(t, "asking-app.js", rig.ModelName, "http://"+address+"/mcp")
	cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+r.URL+"/v1", "OPENAI_API_KEY="+r.App.Secret,
		"ANTHROPIC_BASE_URL="+r.URL, "ANTHROPIC_API_KEY="+r.App.Secret)
	cmd.Stderr = t.Output()
	report := rig.Decode[map[string][]string](t, string(rig.Must(cmd.Output())(t)))

	const form, booked = "travel.book_seat seat,bags", "Booked 14A on TG42."
	rig.Equal(t, "ways", len(report), 10)
	for way, seen := range report {
		rig.Equal(t, way, seen, []string{
			form, "travel.book_seat https://pay.example.com/7", booked,
			form, booked + " No seat was chosen.\n" +
				"[During this call the server asked the user a question, and the user declined to answer it.]",
		})
	}
	for _, prompt := range r.Model.Prompts() {
		rig.Lacks(t, "a prompt", prompt.Body, "mcp_elicitation", "pay.example.com")
	}
}
