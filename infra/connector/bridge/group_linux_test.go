package bridge

import (
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"toolgate/infra/check"
)

// runs reports whether a process is there, and not merely waiting to be reaped.
func runs(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestAStubbornProgramIsKilledWithItsChildren(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out the grace before each signal")
	}
	t.Parallel()
	f := openSpec(t, newSpec(t, "stubborn"), 1)
	session := f.open()
	pid := f.result(session, "pid")
	all := slices.Concat(f.awaitNoted("child", 2), f.awaitNoted("start", 2)) // The trial and the session.

	f.do(t.Context(), http.MethodDelete, inSession(session), "")
	check.Equal(t, "it runs when DELETE has been answered", runs(pid), true)
	f.servers.Close()
	check.Equal(t, "it runs after Close", runs(pid), false)
	await(t, "the end of all", func() bool { return !slices.ContainsFunc(all, runs) })
}

func TestAProgramDiesWithAKilledConnector(t *testing.T) {
	t.Parallel()
	f := &fixture{t: t, journal: t.TempDir() + "/journal"}
	connector := exec.CommandContext(t.Context(), os.Args[0])
	connector.Env = []string{wayVariable + "=connector", "JOURNAL=" + f.journal}
	check.Must(t, connector.Start())
	program := f.awaitNoted("start", 1)[0]
	child, _ := strconv.Atoi(f.awaitNoted("child", 1)[0])
	orphan, _ := os.FindProcess(child)
	defer func() { _ = orphan.Signal(syscall.SIGKILL) }() // Linux ends only the program itself.

	check.Must(t, connector.Process.Kill())
	_ = connector.Wait()
	await(t, "the program's end", func() bool { return !runs(program) })
}

func TestProcessesThatDieTogetherBringNoBackoff(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	for range 5 {
		f.open()
	}
	for _, text := range f.awaitNoted("start", 7)[1:] { // All but the trial.
		pid, _ := strconv.Atoi(text)
		check.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	await(t, "six failures", func() bool { return strings.Count(f.logged(), "signal: killed") == 6 })
	await(t, "the spare's end", func() bool {
		p := f.servers.byName["s"].(*program)
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.spare.hasEnded()
	})
	f.result(f.open(), "pid")
}
