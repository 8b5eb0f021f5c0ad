package peers_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

const (
	nodeDir = "../node"

	// nodeTimeout only keeps a program that hangs from outliving its test. A
	// server's subtests may first wait their turn behind every other test.
	nodeTimeout = 30 * time.Minute
)

var recentNode = sync.OnceValue(func() bool {
	check := exec.CommandContext(context.Background(), "node", "--eval", "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)")
	return check.Run() == nil
})

func needNode(t *testing.T) {
	t.Helper()
	long.Only(t)
	if !recentNode() {
		outside.Missing(t, "Node 22 or later on PATH")
	}
	// Listing the directory also makes go test's cache depend on the scripts in it.
	rig.Must(os.ReadDir(nodeDir))(t)
	if _, err := os.Stat(filepath.Join(nodeDir, "node_modules")); err != nil {
		outside.Missing(t, "the packages that `npm ci` installs in infra/e2e/node")
	}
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
