package deploy_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestARoutesHeadersAndFormatFromTheCommand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	want := map[string]string{"X-Title": "Help, desk", "HTTP-Referer": "https://app.example.com"}
	sh.ok("models", "add", "small", "--provider", "openai", "--url", r.Model.URL,
		"--header", "X-Title: Help, desk", "--header", "HTTP-Referer: https://app.example.com")

	route := asJSON[api.ModelRoute](sh, "models", "update", "small", "--provider", "openai_responses")

	rig.Equal(t, "the URL", route.BaseURL, r.Model.URL)
	rig.Equal(t, "headers", route.Headers, want)
	rig.Equal(t, "headers left", len(asJSON[api.ModelRoute](sh, "models", "update", "small", "--header", "").Headers), 0)
}

func TestDoctorFailsAModelThatCannotUseTools(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	refuses := func(out http.ResponseWriter, p rig.Prompt) { rig.Refuse(out, p, http.StatusBadRequest, "No.") }
	for says, withTools := range map[string]func(http.ResponseWriter, rig.Prompt){
		"to call a tool": refuses,
		"did not call":   func(out http.ResponseWriter, p rig.Prompt) { rig.Say{Text: "Noon."}.Write(out, p) },
		"tool's result": func(out http.ResponseWriter, p rig.Prompt) {
			if len(p.Results()) > 0 {
				refuses(out, p)
				return
			}
			rig.Use(p.ToolNames()[0], `{"city":"Lisbon"}`).Write(out, p)
		},
	} {
		r.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
			if len(p.Tools) > 0 {
				withTools(out, p)
				return
			}
			rig.Say{Text: "1 2 3"}.Write(out, p)
		})
		report, _ := adminShell(t, r).run(1, "doctor")
		rig.Contains(t, "the report", report, says, "a model that calls tools")
	}
}
