// Package outside finds and runs the programs that some tests need besides Go.
package outside

import (
	"flag"
	"os"
	"runtime/debug"
	"testing"
)

// Missing skips a test that lacks a program. In CI, which installs them all, it fails the test.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s, and cannot be skipped in CI", what)
	}
	t.Skipf("this test needs %s", what)
}

// Main is the TestMain of a package whose tests use the rig or AWS. It stops the emulator after them.
func Main(m *testing.M) {
	flag.Parse()
	if !benchmarking() {
		// Tests make much garbage and keep little, so by default a fifth of their time goes on collecting it.
		debug.SetGCPercent(400)
		// Packages run side by side, and the race detector multiplies what each one holds.
		debug.SetMemoryLimit(1 << 30)
	}
	code := m.Run()
	stopMoto()
	os.Exit(code)
}

// MainUnlessShort is Main for a package that -short leaves out.
func MainUnlessShort(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		// Main must still run, or `go test` would not cache the result and would link the package every time.
		_ = flag.Set("test.run", "^$") // It fails only for a flag that does not exist.
	}
	Main(m)
}

func benchmarking() bool { return flag.Lookup("test.bench").Value.String() != "" }
