package outside

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"toolgate/infra/e2e/long"
)

var recentNode = sync.OnceValue(func() bool {
	const script = "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)"
	return exec.CommandContext(context.Background(), "node", "--eval", script).Run() == nil
})

// Node requires Node and the packages of infra/e2e/node, and returns that folder's absolute path.
// It makes the test a long one.
func Node(t *testing.T) (dir string) {
	t.Helper()
	long.Only(t)
	if !recentNode() {
		Missing(t, "Node 22 or later on PATH")
	}
	dir, err := filepath.Abs(filepath.Join(root, "infra/e2e/node"))
	if err != nil {
		t.Fatal(err)
	}
	// Listing the directory also makes go test's cache depend on the scripts in it.
	if _, err := os.ReadDir(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		Missing(t, "the packages that `npm ci` installs in infra/e2e/node")
	}
	return dir
}
