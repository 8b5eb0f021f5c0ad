package openai

import (
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/check"
	"toolgate/shared/rawjson"
)

func TestInstructionsGoWhereAChatTemplateShowsThem(t *testing.T) {
	t.Parallel()
	p := conv.Prompt{InCompletions: true, Messages: []conv.Message{
		{Role: conv.System, Blocks: []conv.Block{conv.Text("A"), conv.Text("B")}},
		{Role: conv.Developer, Blocks: []conv.Block{conv.Text("C")}},
		{Role: conv.User, Blocks: []conv.Block{conv.Text("Hi")}},
		{Role: conv.System, Blocks: []conv.Block{conv.Text("D")}},
	}}
	const hi, late = `{"role":"user","content":"Hi"}`, `{"role":"system","content":"D"}`
	for model, want := range map[string]string{
		"local":       `[{"role":"system","content":"A\n\nB\n\nC"},` + hi + `,` + late + `]`,
		"gpt-oss:20b": `[{"role":"system","content":"A\n\nB\n\nC\n\nD"},` + hi + `]`,
		"gpt-4.1": `[{"role":"system","content":[{"type":"text","text":"A"},{"type":"text","text":"B"}]},` +
			`{"role":"developer","content":"C"},` + hi + `,` + late + `]`,
	} {
		body, err := encodePrompt(model, p)
		if err != nil {
			t.Fatal(err)
		}
		check.Equal(t, model, string(rawjson.Object(body).Get("messages")), want)
	}
}
