package outside

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// root is the module's folder, as a package in a folder of infra/e2e finds it.
const root = "../../.."

// builds holds a func() (string, error) for each program, by its folder.
var builds sync.Map

// Program returns the binary of one of the project's main packages, such as "infra/toolgate".
// The tests of a package share one build.
func Program(t testing.TB, dir string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(dir, sync.OnceValues(func() (string, error) { return build(dir) }))
	binary, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("building %s: %v", dir, err)
	}
	return binary
}

// build puts the binary below the folder of the test's own, which `go test` cleans up.
func build(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if err := watchSources(); err != nil {
		return "", err
	}
	binary := filepath.Join(filepath.Dir(self), dir)
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary}
	command := exec.CommandContext(context.Background(), "go", args...)
	command.Dir = filepath.Join(root, dir)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return binary, nil
}

// watchSources lists the programs' folders, so that `go test` reuses no result after a change in them.
func watchSources() error {
	for _, dir := range []string{"functions", "shared", "infra/connector", "infra/local", "infra/toolgate"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}
