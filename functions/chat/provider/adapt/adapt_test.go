package adapt

import (
	"reflect"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

var mends = map[string]Mend{
	"ThinkingOff": ThinkingOff, "ThinkBetweenTools": ThinkBetweenTools, "ThinkLeast": ThinkLeast,
	"ThinkByEffort": ThinkByEffort, "ThinkInBudget": ThinkInBudget, "WithoutEffort": WithoutEffort,
	"WithoutExtraHigh": WithoutExtraHigh, "EffortUpToHigh": EffortUpToHigh, "EffortWithoutThinking": EffortWithoutThinking,
	"WithoutReasoning": WithoutReasoning, "ForceWithoutThinking": ForceWithoutThinking, "WithoutSampling": WithoutSampling,
	"ThinkWithoutSampling": ThinkWithoutSampling, "WithoutTopP": WithoutTopP, "TemperatureUpToOne": TemperatureUpToOne,
	"WithoutStop": WithoutStop, "LimitTo": LimitTo(4096), "AskForTool": AskForTool, "AskToContinue": AskToContinue,
	"AskForFormat": AskForFormat, "WithoutStrict": WithoutStrict, "SystemFirst": SystemFirst,
}

// demanding returns a prompt that came as Messages, and asks for everything that some model refuses.
func demanding(thinking string, r conv.Reasoning) conv.Prompt {
	fields, _ := rawjson.Members(rawjson.Value(`{"thinking":` + thinking + `,"output_config":{"effort":"xhigh"},` +
		`"temperature":1.5,"top_p":0.5,"stop_sequences":["END"],"max_tokens":9000}`))
	says := func(role conv.Role) conv.Message {
		return conv.Message{Role: role, Blocks: []conv.Block{conv.Text("Hm.")}}
	}
	return conv.Prompt{
		Messages: []conv.Message{says(conv.User), says(conv.System), says(conv.Assistant)},
		Tools:    []conv.Tool{{Name: "lookup", Strict: true}},
		Choice:   conv.Choice{Mode: conv.Required},
		Options: conv.Options{
			MaxTokens: 9000, Temperature: new(1.5), TopP: new(0.5), Stop: []string{"END"}, Reasoning: &r,
			Format: &conv.Format{Schema: rawjson.Value(`{"type":"object"}`)},
		},
		Native: conv.NewNative(conv.Messages, fields,
			"thinking", "output_config", "temperature", "top_p", "stop_sequences", "max_tokens"),
	}
}

// A remedy is remembered and applied to every request, and a fallback gets the prompt that the first model got.
func TestAMendSpeaksJustWhenItChangesItsOwnCopyAndOnlyOnce(t *testing.T) {
	for name, mend := range mends {
		applied := false
		for thinking, r := range map[string]conv.Reasoning{
			`{"type":"disabled"}`:                     {Effort: "none"},
			`{"type":"between_tools"}`:                {Effort: "none"},
			`{"type":"adaptive"}`:                     {Effort: "xhigh"},
			`{"type":"enabled","budget_tokens":8000}`: {Effort: "xhigh", Budget: 8000},
		} {
			original := demanding(thinking, r)
			mended := original
			spoke := mend(&mended) != ""
			applied = applied || spoke
			switch {
			case !reflect.DeepEqual(original, demanding(thinking, r)):
				t.Errorf("%s, with %s, changed what the prompt shares", name, thinking)
			case spoke == reflect.DeepEqual(mended, original):
				t.Errorf("%s, with %s: spoke is %t, and so is unchanged", name, thinking, spoke)
			case mended.Fits(conv.Converse) != nil:
				t.Errorf("%s, with %s: %v", name, thinking, mended.Fits(conv.Converse))
			case mend(&mended) != "":
				t.Errorf("%s, with %s, changed the prompt twice", name, thinking)
			}
		}
		if !applied {
			t.Errorf("%s changed no prompt", name)
		}
	}
}

func TestALowerLimitLeavesRoomBesideABudget(t *testing.T) {
	p := demanding(`{"type":"enabled","budget_tokens":8000}`, conv.Reasoning{Budget: 8000})
	LimitTo(4096)(&p)
	got := string(p.Native.Members.Get("max_tokens")) + " " + string(sent(&p, "thinking").Get("budget_tokens"))
	if got != "4096 2048" || p.Options.Reasoning.Budget != 2048 {
		t.Errorf("the limit and the budget are %s, and the neutral budget is %d", got, p.Options.Reasoning.Budget)
	}
}
