// Package check has what the unit tests of several packages share. Only tests import it.
package check

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"toolgate/shared/api"
	"toolgate/shared/table/bolt"
)

// Cleanup is t.Cleanup, except that it lets go of f once f has run. The testing package keeps the cleanups
// of a parallel test until the whole package has ended, and with them every gateway that a test has started.
func Cleanup(t testing.TB, f func()) {
	t.Cleanup(func() {
		f()
		f = nil
	})
}

// Tables returns empty tables that last until the test ends.
func Tables(t testing.TB) *bolt.Engine {
	t.Helper()
	engine, err := bolt.Open(filepath.Join(t.TempDir(), "tables.db"))
	Must(t, err)
	Cleanup(t, func() { _ = engine.Close() })
	return engine
}

// Outcome returns "ok", or else the code and any parameter of the refusal.
func Outcome(err error) string {
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case refused && refusal.Param != nil:
		return refusal.Code + " " + *refusal.Param
	case refused:
		return refusal.Code
	case err != nil:
		return err.Error()
	}
	return "ok"
}

// Must ends a test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails a test unless got is want.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}
