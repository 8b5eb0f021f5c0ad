package peers_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func functions(n int) rig.Object {
	tools := make([]rig.Object, n)
	for i := range tools {
		tools[i] = rig.Object{"type": "function", "function": rig.Object{"name": fmt.Sprint("own_", i)}}
	}
	return rig.Object{"tools": tools}
}

func TestMoreToolsThanOpenAITakesAreRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := newDesk(r)
	r.Model.Plays(rig.Use(closeTicket, ticket))
	ask := rig.Ask("Close it.", desk.Entry())
	pause := r.Chat(ask.With(functions(126))) // Another maker's model has no known limit.
	answer := ask.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))
	r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: new("gpt-5-mini")})

	for _, request := range []rig.Object{ask.With(functions(126)), answer.With(functions(126)), rig.Ask("Close it.", desk.Entry(rig.Object{"defer_loading": true})).With(functions(127))} {
		rig.Contains(t, "the refusal", r.Chat(request).Fails(http.StatusBadRequest, "too_many_tools").Message, "128", "defer_loading")
	}

	rig.Equal(t, "calls and prompts", []int{len(desk.Calls()), len(r.Model.Prompts())}, []int{0, 1})
	rig.Equal(t, "outcomes at the limit", r.Chat(answer.With(functions(125))).OK().Outcomes(), []string{"close_ticket ok"})
}

func TestSearchLoadsNoMoreThanFits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := newDesk(r)
	desk.Add(rig.Tool{Name: "get_user"}, rig.Tool{Name: "find_user"}, rig.Tool{Name: "list_user"})
	r.Model.Plays(rig.Use("tool_search", `{"query":"get","limit":1}`), rig.Use("tool_search", `{"query":"ticket"}`), rig.Use("tool_search", `{"query":"user ticket get","limit":20}`))

	r.Chat(rig.Ask("Look.", desk.Entry(rig.Object{"defer_loading": true})).With(functions(125))).OK()

	for _, prompt := range r.Model.Prompts()[2:] {
		results := prompt.Results()
		_, found, _ := strings.Cut(results[len(results)-1], ": ")
		rig.Equal(t, "tools on offer", len(prompt.Tools), 128)
		rig.Contains(t, "tools on offer", fmt.Sprint(prompt.ToolNames()), strings.Split(found, ", ")...)
	}
}

// camera returns a server whose one tool gives an image.
func camera(r *rig.Rig) *rig.Server {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		r.T.Fatal(err)
	}
	s := r.NewServer("camera", rig.ServerOptions{})
	s.SDK.AddTool(&mcp.Tool{Name: "get_photo", InputSchema: rig.Object{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "The lobby."}, &mcp.ImageContent{MIMEType: "image/png", Data: file.Bytes()}}}, nil
	})
	return s
}

func TestOnlyModelsThatTakeThemGetAToolsImagesOnBedrock(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(converse)
	server := camera(r)
	r.Model.Plays(rig.Use("camera__get_photo", "{}"))
	for model, sees := range map[string]bool{
		rig.BedrockModel: true, "us.amazon.nova-pro-v1:0": true,
		"amazon.nova-micro-v1:0": false, "us.anthropic.claude-3-5-haiku-20241022-v1:0": false, "openai.gpt-oss-120b-1:0": false,
	} {
		r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: &model})
		r.Chat(rig.Ask("Look.", server.Entry())).OK()
		body := r.Model.Last().Body
		rig.Equal(t, model+": the image and the note", []bool{strings.Contains(body, `"image":`), strings.Contains(body, "left out")}, []bool{sees, !sees})
	}
}

func TestAToolsImageThatIsRefusedIsLeftOut(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, _ string) {
		server := camera(r)
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			switch {
			case strings.Contains(p.Body, `"image"`):
				rig.Refuse(w, p, http.StatusBadRequest, "This model doesn't support the image content block that you provided.")
			case len(p.Results()) == 0:
				rig.Use("camera__get_photo", "{}").Write(w, p)
			default:
				rig.Say{Text: "Done."}.Write(w, p)
			}
		})

		r.Chat(rig.Ask("Look.", server.Entry())).OK()

		rig.Contains(t, "the last prompt", r.Model.Last().Body, "The lobby.", "left out")
		rig.Equal(t, "calls and prompts", []int{len(server.Calls()), len(r.Model.Prompts())}, []int{1, 3})
		own := rig.Decode[rig.Object](t, `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,`+pixels+`"}}]}]}`)
		r.Chat(rig.Ask("").With(own)).Fails(http.StatusBadRequest, "model_rejected_request")
		rig.Equal(t, "prompts, after one with the user's own image", len(r.Model.Prompts()), 4)
	})
}
