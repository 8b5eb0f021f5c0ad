// Package long keeps what takes long out of an everyday `go test ./...`.
//
// There are three sizes of run:
//
//	go test -short ./...                 The quick unit tests, and one flow through every door.
//	go test ./...                        All but the long tests. Seeded tests play a few rounds.
//	TOOLGATE_TEST_LONG=1 go test ./...   Everything, at full size, as .ci/run does.
//
// It imports only the standard library, so that a unit test that uses it stays quick to link.
package long

import (
	"os"
	"testing"
)

const variable = "TOOLGATE_TEST_LONG"

// wanted reads the variable each time, since `go test` notices only what is read while tests run.
// It would otherwise give an everyday run's cached result for a long one.
func wanted() bool { return os.Getenv(variable) == "1" }

// Only skips a test unless the run is a long one.
func Only(t testing.TB) {
	t.Helper()
	if !wanted() {
		t.Skipf("this test takes long: set %s=1 to run it", variable)
	}
}

// Rounds returns how many rounds a seeded test plays: all in a long run, and otherwise a tenth.
func Rounds[N ~int | ~uint64](all N) N {
	if wanted() {
		return all
	}
	return max(all/10, 1)
}

// SkipIfShort skips a test under -short.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test is too slow for -short")
	}
}
