// Package deploy_test tests what is shipped: the template, the sample events, and the command and the Lambda
// binaries as separate processes. Files with the prefix cli run the command against the rig.
package deploy_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const (
	root = "../../.."

	// patience ends a process that has hung. Nothing that works comes near it.
	patience = 5 * time.Minute
)

func TestMain(m *testing.M) {
	holdNamespaceIfAsked()
	outside.MainUnlessShort(m)
}

// command inherits nothing of the test's environment, so no real key or AWS profile can reach it.
func command(t *testing.T, env []string, name string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience) // A job may outlast the test's last request.
	check.Cleanup(t, cancel)
	c := exec.CommandContext(ctx, name, args...)
	c.Dir = t.TempDir()
	c.Env = append([]string{"HOME=" + c.Dir, "PATH=" + os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true"}, env...)
	return c
}

type outcome struct {
	stdout, stderr string
	code           int
}

func run(t *testing.T, c *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	c.Stdout, c.Stderr = &stdout, &stderr
	if err := c.Run(); c.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), c.ProcessState.ExitCode()}
}

// toolgate runs the command to its end.
func toolgate(t *testing.T, env []string, args ...string) outcome {
	t.Helper()
	return run(t, command(t, env, outside.Program(t, "infra/toolgate"), args...))
}

func (o outcome) fails(t *testing.T, message ...string) {
	t.Helper()
	if o.code <= 0 {
		t.Errorf("want a failure, got %+v", o)
	}
	rig.Contains(t, "the error", o.stderr, message...)
	rig.Lacks(t, "the output", o.stdout+o.stderr, "goroutine ", "sk_live_")
}

// client uses the rig's requests and assertions on a gateway that runs elsewhere.
func client(t *testing.T, url, adminKey, appKey string) *rig.Rig {
	connections := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}
	r := &rig.Rig{T: t, URL: url, Admin: api.Client{URL: url, Key: adminKey, HTTP: connections}}
	r.App.Secret = appKey
	return r
}

func serve(t *testing.T, h http.Handler) *httptest.Server {
	server := httptest.NewServer(h)
	check.Cleanup(t, func() { server.CloseClientConnections(); server.Close() })
	return server
}

// newModel starts a scripted model on loopback.
func newModel(t *testing.T, answers ...rig.Say) *rig.Model {
	model := new(rig.Model)
	model.Plays(answers...)
	model.URL = serve(t, model).URL + "/v1"
	return model
}
