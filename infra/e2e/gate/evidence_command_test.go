package gate_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// toolgate runs the command with nothing of the test's environment.
func toolgate(t testing.TB, env []string, args ...string) (stdout, stderr string, state *os.ProcessState) {
	t.Helper()
	var out, errs bytes.Buffer
	c := exec.CommandContext(t.Context(), outside.Program(t, "infra/toolgate"), args...)
	c.Env, c.Stdout, c.Stderr = append([]string{"AWS_EC2_METADATA_DISABLED=true"}, env...), &out, &errs
	if err := c.Run(); c.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), c.ProcessState
}

func save(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestVerifyReadsFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	earlier := seal(r)
	old := export(r)
	rotate(r)
	whole, _, _ := toolgate(t, []string{"TOOLGATE_URL=" + r.URL, "TOOLGATE_ADMIN_KEY=" + r.Admin.Key}, "export")
	rig.Equal(t, "what export printed", whole, export(r))
	trusted, keys, all := key(r), get(r, "/evidence/key").Body, pages(r, "?limit=3", func() {})
	verified := func(what string, args ...string) {
		t.Helper()
		stdout, stderr, state := toolgate(t, nil, append([]string{"verify"}, args...)...)
		rig.Equal(t, what+": exit code, and error", fmt.Sprint(state.ExitCode(), stderr), "0")
		rig.Contains(t, what, stdout, fmt.Sprintf("Verified %d records of toolgate/%s.", earlier.Size+2, r.Org), trusted, fmt.Sprintf("only grown since the checkpoint of %d records", earlier.Size))
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for how, saved := range map[string]func(string) string{
		"as they came":       func(text string) string { return text },
		"BOM and CRLF":       func(text string) string { return "\uFEFF" + crlf(text) },
		"a blank line after": func(text string) string { return text + "\n" },
		"UTF-16": func(text string) string {
			return rig.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text)))(t)
		},
	} {
		var joined strings.Builder
		for _, page := range all {
			joined.WriteString(saved(page))
		}
		verified(how, save(t, joined.String()), "--key", save(t, saved(keys)), "--since", save(t, saved(earlier.Checkpoint)))
	}
	event := api.Event{Data: api.EventData{Checkpoint: &api.EventCheckpoint{Text: earlier.Checkpoint}}}
	for holder, text := range map[string]string{
		"no last newline": strings.TrimSpace(earlier.Checkpoint), "an export": old,
		"a seal's reply": string(rig.Object{"checkpoint": earlier.Checkpoint}.JSON()), "a webhook": string(rig.Object{"data": event.Data}.JSON()),
	} {
		verified(holder, save(t, strings.TrimSpace(whole)), "--key", trusted, "--since", save(t, text))
	}
}

func TestASavedReplyTrustsNoKeyThatWasRetiredByThen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	seal(r)
	old, before, stolen := export(r), get(r, "/evidence/key").Body, privateKey(r)
	rotate(r)
	forged := forge(t, []string{`{"id":"false"}`}, signAs(r, r.Org, stolen))
	stdout, stderr, _ := toolgate(t, nil, "verify", save(t, forged), "--key", save(t, get(r, "/evidence/key").Body))
	rig.Contains(t, "a thief's export, with today's reply", stdout+stderr, "not signed by the key given")
	stdout, _, _ = toolgate(t, nil, "verify", save(t, old), "--key", save(t, before))
	rig.Contains(t, "an old export, with the reply of its time", stdout, "Verified", "Without --since")
}

func TestVerifyNamesTheFault(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	seal(r)
	whole, trusted := export(r), key(r)
	file, all := save(t, whole), pages(r, "?limit=2", func() {})
	route := rig.All[api.AuditRecord](r, "/audit", "kind", "model_route.created")[0]
	for want, args := range map[string][]string{
		fmt.Sprintf("record %d (line %d, %s) has been changed", route.Seq, route.Seq+1, route.ID): {save(t, strings.Replace(whole, "scripted", "Scripted", 1)), "--key", trusted},

		"record 3 is missing: the export ends after 2": {save(t, all[0]), "--key", trusted},
		"record 3 is missing or out of place":          {save(t, all[0]+all[2]), "--key", trusted},
		"line 1: it is not the header":                 {save(t, all[1]), "--key", trusted},
		"the export is empty":                          {save(t, ""), "--key", trusted},
		"line 2 is longer than the limit":              {save(t, whole[:strings.Index(whole, "\n")+1]+strings.Repeat("x", 3<<20)), "--key", trusted},
		"no such file":                                 {file + "x", "--key", trusted},
		"--key: it is neither a key":                   {file, "--key", trusted[:len(trusted)-1]},
		"is damaged":                                   {file, "--key", strings.Replace(trusted, "org_", "org_x", 1)},
		"holds no key":                                 {file, "--key", save(t, "{}")},
		"cannot vouch for itself":                      {file, "--key", file},
		"not a Toolgate checkpoint":                    {file, "--key", trusted, "--since", save(t, "")},
		"--since: open":                                {file, "--key", trusted, "--since", ""},
	} {
		stdout, stderr, state := toolgate(t, nil, append([]string{"verify"}, args...)...)
		rig.Equal(t, want+": exit code, and output", fmt.Sprint(state.ExitCode(), stdout), "1")
		rig.Contains(t, "the error", stderr, want)
	}
}
