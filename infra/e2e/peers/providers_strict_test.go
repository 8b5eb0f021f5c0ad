package peers_test

import (
	"errors"
	"slices"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// What the other tests pass would mean little if the stand-ins took anything.
func TestTheStandInsAreStrict(t *testing.T) {
	t.Parallel()
	thought := rig.Thought{Text: "Hm."}
	eachClaude(t, func(t *testing.T, r *rig.Rig, name string) {
		for problem, spoil := range map[string]func(*conv.Prompt){
			"tool name": func(p *conv.Prompt) { p.Tools[0].Name = "a.b" },
			"schema":    func(p *conv.Prompt) { p.Tools[0].Schema = rawjson.Value(`{"anyOf":[]}`) },
			"result":    func(p *conv.Prompt) { p.Messages = p.Messages[:3] },
			"its call":  func(p *conv.Prompt) { p.Messages[3].Result().CallID = "other" },
			"signature": func(p *conv.Prompt) {
				p.Messages[2].Blocks[0].Thinking = &conv.Thinking{Text: "Hm!", Signature: thought.Signature()}
			},
			"maximum of 4": func(p *conv.Prompt) { p.Messages = slices.Insert(p.Messages, 0, p.Messages[0], p.Messages[0]) },
			"forces tool use": func(p *conv.Prompt) {
				p.Messages, p.Options = p.Messages[:2], conv.Options{Reasoning: &conv.Reasoning{Budget: 2000}}
			},
		} {
			prompt := everything()
			spoil(&prompt)
			_, err := direct(r, name).Complete(bounded(t), prompt, func(conv.Delta) {})
			refusal, refused := errors.AsType[*api.Error](err)
			if !refused {
				t.Fatalf("%s: the prompt was taken: %v", problem, err)
			}
			rig.Contains(t, "refusal", refusal.Code+refusal.Message, "model_rejected_request", problem)
		}
	})
}
