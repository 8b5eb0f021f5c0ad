package peers_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

const (
	nodeDir = "../node"

	// nodeTimeout only keeps a program that hangs from outliving its test. A
	// server's subtests may first wait their turn behind every other test.
	nodeTimeout = 30 * time.Minute
)

func needNode(t *testing.T) {
	t.Helper()
	outside.Node(t)
}

// node returns a command that ends with the test, listens on loopback only, and
// has nothing of the test's environment.
func node(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), nodeTimeout)
	check.Cleanup(t, cancel)
	cmd := exec.CommandContext(ctx, "node", append([]string{"--import", "./loopback.js"}, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = nodeDir, []string{"PATH=" + filepath.Dir(cmd.Path)}, time.Second
	return cmd
}

// allow restarts the gateway with an exemption for one HOST:PORT on loopback.
func allow(r *rig.Rig, hostPort string) {
	r.Exempt = []string{hostPort}
	r.Restart()
}
