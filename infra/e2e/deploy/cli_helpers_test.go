package deploy_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

// hostile would clear a screen, set its title, overwrite a line, reverse text and hide a character.
const hostile = "a\x1b[2J\x1b]0;t\a\u009b\r\u202e\u200b\U000e0041z"

// A shell has a directory, and nothing of the test's environment.
type shell struct {
	t     *testing.T
	dir   string
	env   []string
	input string
	model *rig.Model // Of its gateway, if that is a rig.
}

func adminShell(t *testing.T, r *rig.Rig) shell {
	sh := shell{t: t, dir: t.TempDir(), model: r.Model}
	return sh.with("AWS_EC2_METADATA_DISABLED=true", "TOOLGATE_URL="+r.URL, "TOOLGATE_ADMIN_KEY="+r.Admin.Key)
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) piping(input string) shell {
	s.input = input
	return s
}

func (s shell) save(name, text string) string {
	s.t.Helper()
	rig.Equal(s.t, "saving "+name, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600), nil)
	return name
}

func (s shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	check.Cleanup(s.t, cancel)
	c := exec.CommandContext(ctx, outside.Program(s.t, "infra/toolgate"), args...)
	c.Dir, c.Env = s.dir, s.env
	return c
}

// try returns the command's exit status, and requires that nothing printed can act on a terminal or hide.
func (s shell) try(args ...string) (status int, stdout, stderr string) {
	s.t.Helper()
	var out, errs bytes.Buffer
	c := s.command(args...)
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader(s.input), &out, &errs
	if err := c.Run(); c.ProcessState == nil {
		s.t.Fatalf("%q: %v", args, err)
	}
	rig.Lacks(s.t, fmt.Sprintf("the output of %q", args), out.String()+errs.String(),
		"\x1b", "\a", "\r", "\u009b", "\u202e", "\u200b", "\U000e0041")
	return c.ProcessState.ExitCode(), out.String(), errs.String()
}

// run is try, and requires an exit status.
func (s shell) run(want int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	status, stdout, stderr := s.try(args...)
	if status != want {
		s.t.Fatalf("%q: status %d, want %d\n%s%s", args, status, want, stdout, stderr)
	}
	return stdout, stderr
}

func (s shell) ok(args ...string) string {
	s.t.Helper()
	stdout, _ := s.run(0, args...)
	return stdout
}

func (s shell) fails(status int, message string, args ...string) {
	s.t.Helper()
	_, stderr := s.run(status, args...)
	rig.Contains(s.t, fmt.Sprintf("the error of %q", args), stderr, message)
}

func asJSON[T any](s shell, args ...string) (value T) {
	s.t.Helper()
	rig.Equal(s.t, fmt.Sprintf("reading the JSON of %q", args), json.Unmarshal([]byte(s.ok(append(args, "--json")...)), &value), nil)
	return value
}

// behind returns the shell with a proxy before the gateway, under a stage prefix.
func (s shell) behind(r *rig.Rig, serve func(w http.ResponseWriter, req *http.Request, gateway http.Handler)) shell {
	gateway := rig.BodyFirst(httputil.NewSingleHostReverseProxy(rig.Must(url.Parse(r.URL))(s.t)))
	server := httptest.NewServer(http.StripPrefix("/live", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { serve(w, req, gateway) })))
	check.Cleanup(s.t, server.Close)
	return s.with("TOOLGATE_URL=" + server.URL + "/live/")
}
