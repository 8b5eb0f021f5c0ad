package deploy_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
)

var providerKeys = []string{"OPENAI_API_KEY=key-for-openai", "ANTHROPIC_API_KEY=key-for-anthropic"}

func stored(t *testing.T, data string, names ...string) (text string) {
	t.Helper()
	for _, name := range names {
		text += string(rig.Must(os.ReadFile(filepath.Join(data, name)))(t))
	}
	return text
}

func TestModelURLRoutesAndReadsNoKey(t *testing.T) {
	t.Parallel()
	data, model := t.TempDir(), newModel(t, rig.Say{Text: "Hello to you."})
	d := startDev(t, data, providerKeys, "--model-url", model.URL, "--model", rig.ModelName)

	rig.Equal(t, "answer", d.Chat(rig.Ask("Hello.")).OK().Content, "Hello to you.")
	rig.Equal(t, "model and key", []string{model.Last().Model, model.Last().HTTP.Header.Get("Authorization")}, []string{rig.ModelName, ""})
	d.Chat(rig.Ask("Hello.").With(rig.Object{"model": "demo"})).Fails(http.StatusNotFound, "model_not_found")
	rig.Lacks(t, "files and output", d.stop(syscall.SIGTERM)+stored(t, data, "env", "tables.db", "vault.json"), "key-for-")
}

func TestThePrintedRequestNamesAModelThatHasARoute(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		`it's "odd"`: {"--model", `it's "odd"`},
		"gpt-5-mini": {"--provider", "openai"},
	} {
		model := newModel(t, rig.Say{Text: "Hello to you."})
		d := startDev(t, t.TempDir(), providerKeys, append(flags, "--model-url", model.URL)...)
		commands := d.pasted(`    "messages"`)
		rig.Contains(t, "the reply", runScript(t, strings.Join(commands, "")+`"messages": [{"role": "user", "content": "Hello."}]}'`), "Hello to you.")
		rig.Equal(t, "model", model.Last().Model, want)
	}
}

func TestProviderReadsOnlyItsOwnKey(t *testing.T) {
	t.Parallel()
	for provider, other := range map[string]string{"openai": "anthropic", "anthropic": "openai"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			data, model := t.TempDir(), newModel(t)
			d := startDev(t, data, providerKeys, "--provider", provider, "--model-url", model.URL)

			d.Chat(rig.Ask("Hello.").With(rig.Object{"model": "any/name"})).OK()
			rig.Equal(t, "model and key", []string{model.Last().Model, model.Last().HTTP.Header.Get("Authorization")}, []string{"any/name", "Bearer key-for-" + provider})
			rig.Lacks(t, "tables and output", d.stop(syscall.SIGTERM)+stored(t, data, "env", "tables.db"), "key-for-")
			rig.Lacks(t, "the vault", stored(t, data, "vault.json"), "key-for-"+other)
		})
	}
}

func TestAKeyDoesNotFollowItsRouteToAnotherServer(t *testing.T) {
	t.Parallel()
	data, first, second := t.TempDir(), newModel(t), newModel(t)
	startDev(t, data, providerKeys, "--provider", "openai", "--model-url", first.URL, "--model", rig.ModelName).stop(syscall.SIGTERM)

	startDev(t, data, providerKeys, "--model-url", second.URL, "--model", rig.ModelName).Chat(rig.Ask("Hello.")).OK()
	rig.Equal(t, "prompts", []int{len(first.Prompts()), len(second.Prompts())}, []int{0, 1})
	rig.Equal(t, "key", second.Last().HTTP.Header.Get("Authorization"), "")
}

func TestAllowHostOpensOnlyThoseHosts(t *testing.T) {
	t.Parallel()
	first, second, other := newHelpdesk(t), newHelpdesk(t), newHelpdesk(t)
	d := startDev(t, t.TempDir(), nil, "--demo", "--allow-host", first.host, "--allow-host", second.host)
	ask := func(desk *helpdesk) *rig.Reply {
		return d.Chat(rig.Ask("Who owns SUP-4412?", desk.entry(rig.Object{"authorization_token": deskToken})).With(rig.Object{"model": "demo"}))
	}
	for _, desk := range []*helpdesk{first, second} {
		rig.Equal(t, "outcomes", ask(desk).OK().Outcomes(), []string{"get_ticket ok"})
		rig.Equal(t, "calls", desk.calls.Load(), 1)
	}
	ask(other).Fails(http.StatusBadRequest, "url_not_allowed")
	rig.Equal(t, "requests to the other", other.requests.Load(), 0)
}

func TestSIGTERMLetsARunningRequestFinish(t *testing.T) {
	t.Parallel()
	model, started := newModel(t), make(chan *dev, 1)
	model.Script(func(rig.Prompt) rig.Say {
		d := <-started
		rig.Equal(t, "signalling", d.process.Process.Signal(syscall.SIGTERM), nil)
		for { // Until it has stopped listening.
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(d.URL, "http://"))
			if err != nil {
				return rig.Say{Text: "Just in time."}
			}
			_ = conn.Close()
			time.Sleep(10 * time.Millisecond)
		}
	})
	d := startDev(t, t.TempDir(), nil, "--model-url", model.URL, "--model", rig.ModelName)
	started <- d
	rig.Equal(t, "answer", d.Chat(rig.Ask("Hello.")).OK().Content, "Just in time.")
	rig.Lacks(t, "the output", d.wait(), "level=ERROR")
}

func TestBadFlagsSayWhatToChange(t *testing.T) {
	t.Parallel()
	url := newModel(t).URL
	for want, flags := range map[string][]string{
		"--nonsense":                {"--nonsense"},
		"--model-url needs --model": {"--model-url", url},
		"--model needs --model-url": {"--model", "m"},
		"--provider must be":        {"--provider", "nobody", "--model-url", url},
		"OPENAI_API_KEY":            {"--provider", "openai", "--model-url", url},
		"ANTHROPIC_API_KEY":         {"--provider", "anthropic", "--model-url", url},
		"the model's URL":           {"--model", "m", "--model-url", strings.TrimPrefix(url, "http://")},
		"HOST:PORT":                 {"--allow-host", url},
		"--addr":                    {"--addr", "127.0.0.1"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			data := t.TempDir()
			toolgate(t, nil, devArgs(data, flags...)...).fails(t, want)
			if _, err := os.Stat(filepath.Join(data, "env")); err == nil {
				t.Error("it wrote an env file")
			}
		})
	}
	toolgate(t, nil).fails(t, "dev", "init")
}
