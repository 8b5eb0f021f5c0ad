package peers_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/anthropic"
	"toolgate/functions/chat/provider/bedrock"
	"toolgate/functions/chat/provider/openai"
	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
)

const (
	openAI    = api.ProviderOpenAI
	claudeAPI = api.ProviderAnthropic
	converse  = api.ProviderBedrock

	pixels = "iVBORw0KGgo="
)

var (
	modes  = []rig.Object{{}, streamed}
	lookup = rig.Object{"tools": []rig.Object{{"type": "function", "function": rig.Object{"name": "lookup"}}}}
)

func newDesk(r *rig.Rig) *rig.Server {
	return r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
}

// eachClaude runs a test for the two providers that sign thinking.
func eachClaude(t *testing.T, test func(t *testing.T, r *rig.Rig, name string)) {
	t.Helper()
	for _, name := range []string{claudeAPI, converse} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, rig.New(t).Behind(name), name)
		})
	}
}

// direct returns the rig's model as the loop has it, without retries.
func direct(r *rig.Rig, name string) conv.Model {
	spec := r.RouteTo(r.Model, name)
	to := provider.Route{Egress: r.Stack.Egress, Endpoint: rig.Must(registry.Endpoint(spec))(r.T), Name: spec.UpstreamModel}
	return map[string]conv.Model{openAI: openai.Model(to), claudeAPI: anthropic.Model(to), converse: bedrock.Model(to)}[name]
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	check.Cleanup(t, cancel)
	return ctx
}

func complete(t *testing.T, m conv.Model, prompt conv.Prompt) (deltas []conv.Delta, answer conv.Answer) {
	t.Helper()
	answer = rig.Must(m.Complete(bounded(t), prompt, func(d conv.Delta) { deltas = append(deltas, d) }))(t)
	return deltas, answer
}

func says(role conv.Role, blocks ...conv.Block) conv.Message {
	return conv.Message{Role: role, Blocks: blocks}
}

func native(dialect, object string) conv.Native {
	members, _ := rawjson.Members(rawjson.Value(object))
	return conv.NewNative(dialect, members)
}

// sent checks that the model's latest request has exactly these members, besides the ones to ignore.
func sent(t *testing.T, r *rig.Rig, want string, ignore ...string) {
	t.Helper()
	got, _ := rawjson.Members(rawjson.Value(r.Model.Last().Body))
	want = strings.ReplaceAll(want, "PIXELS", pixels)
	rig.Equal(t, "what the provider was sent", string(rawjson.Canonical(got.Without(ignore...).JSON())), string(rawjson.Canonical(rawjson.Value(want))))
}
