package bridge

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"toolgate/infra/check"
)

func TestASpareNeverUndoesACall(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "old")
	spec.Env["STORE"] = filepath.Join(t.TempDir(), "store")
	f := openSpec(t, spec, 0)
	first := f.open()
	spare := f.awaitNoted("start", 3)[2] // After the trial and the first session.
	check.Equal(t, "the first write", f.result(first, "add"), `"x"`)

	second := f.open()
	check.Equal(t, "the second write", f.result(second, "add"), `"xx"`)
	if f.result(second, "pid") == spare {
		t.Error("the second session has a process that is older than the first write")
	}
	f.awaitNoted("start", 5) // There is a spare again.
}

func TestSessionsOfAProgramWithALockTakeTurns(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "old")
	spec.Env["LOCK"] = filepath.Join(t.TempDir(), "lock")
	f := openSpec(t, spec, 0)
	first := f.open()
	f.result(first, "pid")

	second := f.open()
	check.Equal(t, "the idle holder", f.post(first, ping).status, http.StatusNotFound)
	has(t, "the log", f.logged(), "sessions take turns")
	f.begin(t.Context(), second, "hold")
	has(t, "beside a busy holder", f.post("", initialize).failure, "not sent: its program runs only 1 at a time")
}

func TestAProgramThatHasRunSideBySideKeepsItsSessionsWhenItBreaks(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "old")
	spec.Env["BROKEN"] = filepath.Join(t.TempDir(), "broken")
	f := openSpec(t, spec, 0)
	kept, ended := f.open(), f.open()
	f.do(t.Context(), http.MethodDelete, inSession(ended), "")
	check.Must(t, os.WriteFile(spec.Env["BROKEN"], nil, 0o600))
	f.result(kept, "pid") // No spare from before is left.

	has(t, "a new session", f.post("", initialize).failure, "exit status 3")
	check.Equal(t, "the idle session", f.post(kept, ping).status, http.StatusOK)
}
