package claude

import "testing"

func TestAReleaseIsReadFromAnyFormOfItsName(t *testing.T) {
	for name, want := range map[string]release{
		"claude-opus-5-6":                              {"opus", 506},
		"claude-sonnet-5":                              {"sonnet", 500},
		"claude-sonnet-4-20250514":                     {"sonnet", 400},
		"claude-3-7-sonnet-latest":                     {"sonnet", 307},
		"claude-4.5-sonnet":                            {"sonnet", 405},
		"anthropic/claude-haiku-4.5":                   {"haiku", 405},
		"claude-opus-4-1@20250805":                     {"opus", 401},
		"claude-opus-4-5[1m]":                          {"opus", 405},
		"claude-opus-5-1m":                             {"opus", 500},
		"Claude-Fable-5-2":                             {"fable", 502},
		"global.anthropic.claude-opus-4-6-v1":          {"opus", 406},
		"eu.anthropic.claude-3-haiku-20240307-v1:0":    {"haiku", 300},
		"inference-profile/us.anthropic.claude-opus-6": {"opus", 600},
		"claude-mythos-preview":                        {},
		"deepseek-v4-pro":                              {},
	} {
		if got := releaseOf(name); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}
