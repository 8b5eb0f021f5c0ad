package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/infra/check"
)

const testToken = "tok-4f9Kq2Zr8LmW"

func TestEachSessionHasItsOwnProcess(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	started := f.awaitNoted("start", 2) // The trial, and a spare.
	first, second := f.open(), f.open()

	check.Equal(t, "the first session's process", f.result(first, "pid"), started[1])
	if f.result(second, "pid") == f.result(first, "pid") {
		t.Error("two sessions share a process")
	}
	check.Equal(t, "DELETE", f.do(t.Context(), http.MethodDelete, inSession(first), "").status, http.StatusNoContent)
	check.Equal(t, "the ended session", f.post(first, ping).status, http.StatusNotFound)
	check.Equal(t, "the other session", f.post(second, ping).status, http.StatusOK)
	check.Equal(t, "a standing stream", f.do(t.Context(), http.MethodGet, inSession(second), "").status, 405)
	check.Equal(t, "a batch", f.post(second, "["+ping+"]").status, http.StatusBadRequest)
}

func TestAnOldProgramNeverSeesAMessageWithoutASession(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	for _, body := range []string{discover, toolCall("pid"), `{"method":"notifications/initialized"}`} {
		check.Equal(t, body, f.post("", body).status, http.StatusBadRequest)
	}
	f.result(f.open(), "pid")
	check.Equal(t, "crashes", len(f.noted("crash")), 0)
}

func TestCallersOfAModernProgramShareAProcessAndNothingElse(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "modern"), 0)
	check.Equal(t, "the probe", f.post("", discover).body, `{"jsonrpc":"2.0","id":1,"result":{}}`)
	refused := f.post("", initialize)
	has(t, "the answer to initialize", refused.body, "-32022")
	check.Equal(t, "its session", refused.header.Get("Mcp-Session-Id"), "")

	ctx, hangUp := context.WithCancel(t.Context())
	ann, bob := f.begin(t.Context(), "", "hold ann"), f.begin(t.Context(), "", "hold bob")
	eve := f.begin(ctx, "", "hold eve")
	hangUp()
	<-eve
	check.Equal(t, "cancelled", f.awaitNoted("cancelled", 1), []string{"hold eve"})
	check.Equal(t, "a cancellation by id",
		f.post("", `{"method":"notifications/cancelled","params":{"requestId":900}}`).status, http.StatusBadRequest)
	f.result("", "release")
	check.Equal(t, "Ann's reply", (<-ann).body, reportAndResult("hold ann"))
	check.Equal(t, "Bob's reply", (<-bob).body, reportAndResult("hold bob"))
	has(t, "a question in a shared process", f.result("", "ask"), `"error"`)
}

func reportAndResult(name string) string {
	return fmt.Sprintf(`data: {"jsonrpc":"2.0","method":"notifications/progress",`+
		`"params":{"progressToken":"call","message":%q}}`+"\n\n"+
		`data: {"jsonrpc":"2.0","id":900,"result":%[1]q}`+"\n\n", name)
}

func processOf(f *fixture, session string) (seen struct{ Env, Args, Dir []string }) {
	check.Must(f.t, json.Unmarshal([]byte(f.result(session, "process")), &seen))
	return seen
}

func TestAProgramGetsOnlyItsOwnEnvironment(t *testing.T) {
	for _, name := range inherited() {
		t.Setenv(name, os.Getenv(name))
	}
	for _, name := range []string{"TOOLGATE_TUNNEL_TOKEN", "AWS_SECRET_ACCESS_KEY", "HTTPS_PROXY", "NODE_OPTIONS"} {
		t.Setenv(name, "the connector's")
	}
	spec := newSpec(t, "old")
	spec.Env["LANG"] = "its own"
	f := openSpec(t, spec, 0)

	want := []string{wayVariable + "=old", "JOURNAL=" + f.journal, "LANG=its own"}
	for _, name := range []string{"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"} {
		want = append(want, name+"="+os.Getenv(name))
	}
	got := processOf(f, f.open()).Env
	check.Equal(t, "the environment", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func TestOnlyTheSpecSaysWhatIsRun(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "old")
	bin := t.TempDir()
	check.Must(t, os.Symlink(spec.Command, filepath.Join(bin, "only-here")))
	spec.Command, spec.Env["PATH"] = "only-here", bin
	spec.Args = []string{"two words", "$HOME; *"}
	spec.Dir, _ = filepath.EvalSymlinks(t.TempDir())
	f := openSpec(t, spec, 0)

	header := http.Header{"Command": {"other"}, "Path": {"/other"}, "Other": {"other"}}
	body := `{"id":1,"method":"initialize","command":"other","params":{"args":["other"],"env":{"OTHER":"other"}}}`
	seen := processOf(f, f.do(t.Context(), http.MethodPost, header, body).header.Get("Mcp-Session-Id"))
	check.Equal(t, "the arguments", seen.Args, spec.Args)
	check.Equal(t, "the directory", seen.Dir, []string{spec.Dir})
	lacks(t, "the environment", strings.Join(seen.Env, " "), "=other", "=/other")
}

func TestAtTheLimitTheCheapestIdleSessionEnds(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 3)
	alive := func(session string) bool { return f.post(session, ping).status == http.StatusOK }
	older, newer, listed := f.open(), f.open(), f.open()
	has(t, "while all are opening", f.post("", initialize).failure, "not sent: all 3 of its processes are busy")
	f.result(older, "pid")
	f.result(newer, "pid")
	f.post(listed, listTools)

	fourth := f.open()
	check.Equal(t, "alive", []bool{alive(older), alive(newer), alive(listed)}, []bool{true, true, false})
	f.begin(t.Context(), fourth, "hold 4")
	fifth := f.open()
	check.Equal(t, "alive", []bool{alive(older), alive(newer), alive(fourth)}, []bool{false, true, true})

	f.begin(t.Context(), newer, "hold 2")
	f.begin(t.Context(), fifth, "hold 5")
	has(t, "while all have a call", f.post("", initialize).failure, "not sent: all 3 of its processes are busy")
	open, _ := f.servers.byName["s"].(*program).pool.count()
	check.Equal(t, "processes", open, 3)
}

func TestManyShortSessionsAtOnce(t *testing.T) {
	t.Parallel()
	const callers, rounds = 4, 5
	f := openSpec(t, newSpec(t, "old"), callers)
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for range rounds {
				opened := f.post("", initialize)
				session := opened.header.Get("Mcp-Session-Id")
				if o := f.post(session, toolCall("pid")); o.status != http.StatusOK {
					t.Errorf("a call got %+v after %+v", o, opened)
				}
				f.do(t.Context(), http.MethodDelete, inSession(session), "")
			}
		})
	}
	all.Wait()
	check.Equal(t, "calls", len(f.noted("call")), callers*rounds)
}

func TestAProgramThatDiesLosesItsCallsAndStartsAgain(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	for round := range 3 { // Deaths in a call bring no backoff.
		session := f.open()
		held := f.begin(t.Context(), session, fmt.Sprint("hold ", round))
		has(t, "the call", f.post(session, toolCall("die")).failure, "lost: its program has ended (exit status 7)")
		has(t, "the call beside it", (<-held).failure, "lost: its program has ended")
		check.Equal(t, "the session", f.post(session, toolCall("pid")).status, http.StatusNotFound)
	}
	check.Equal(t, "calls that arrived", len(f.noted("call")), 6)
}

func TestAProgramThatKeepsDyingIsLeftAlone(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "old")
	spec.Env["BROKEN"], spec.Env["API_TOKEN"] = filepath.Join(t.TempDir(), "broken"), testToken
	check.Must(t, os.WriteFile(spec.Env["BROKEN"], nil, 0o600))
	f := openSpec(t, spec, 0)

	var failure string
	await(t, "the backoff", func() bool {
		failure = f.post("", discover).failure
		has(t, "the failure", failure, "not sent: its program has ended (exit status 3)")
		return strings.Contains(failure, "it is not started again for")
	})
	lacks(t, "the failure", failure, "cannot sign in", testToken)
	has(t, "the failure", failure, fmt.Sprintf("%d failures in a row", len(f.noted("start"))))
	await(t, "stderr in the log", func() bool { return strings.Contains(f.logged(), "cannot sign in with [redacted]") })

	check.Must(t, os.Remove(spec.Env["BROKEN"]))
	await(t, "a new start", func() bool { return f.post("", initialize).status == http.StatusOK })
}

func TestACallThatCannotBeWrittenIsNotSent(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits to see whether the program exits")
	}
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	session := f.open()
	f.result(session, "deaf")
	check.Equal(t, "the call", f.post(session, toolCall("pid")).failure, "not sent: its program has closed its input")
	check.Equal(t, "the session", f.post(session, ping).status, http.StatusNotFound)
}

func TestBackoff(t *testing.T) {
	for failures, seconds := range map[int]float64{1: 0, 2: 1, 3: 2, 6: 16, 7: 30, 1000: 30} {
		check.Equal(t, fmt.Sprint(failures, " failures"), backoff(failures).Seconds(), seconds)
	}
}

func TestAProgramThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	plain := filepath.Join(t.TempDir(), "private-file")
	check.Must(t, os.WriteFile(plain, nil, 0o600))
	for _, c := range []struct{ command, dir, why string }{
		{"private-command", "", "no such command"},
		{plain + "-missing", "", "no such command"},
		{plain, "", "its command may not be run"},
		{os.Args[0], plain + "-missing", "its working directory does not exist"},
	} {
		f := openSpec(t, Spec{Transport: Stdio, Command: c.command, Dir: c.dir, Args: []string{"private-argument"}}, 0)
		failure := f.post("", initialize).failure
		has(t, "the failure", failure, "not sent: its program could not be started: "+c.why)
		lacks(t, "the failure", failure, "private")
		has(t, "Started", fmt.Sprint(f.servers.Started(t.Context(), "s")), c.why)
		has(t, "the log", f.logged(), "private")
	}
}

func TestASlowFirstStartOutlastsTheRequestsThatWaitForIt(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "old")
	spec.Env["GATE"] = filepath.Join(t.TempDir(), "gate")
	f := openSpec(t, spec, 0)
	f.awaitNoted("start", 1)
	for body, want := range map[string]string{
		discover:   "lost: context deadline exceeded",
		initialize: "not sent: its program is still starting",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		has(t, body, f.do(ctx, http.MethodPost, inSession(""), body).failure, want)
		cancel()
	}
	check.Equal(t, "starts", len(f.noted("start")), 1)
	check.Must(t, os.WriteFile(spec.Env["GATE"], nil, 0o600))
	check.Must(t, f.servers.Started(t.Context(), "s"))
	f.result(f.open(), "pid")
}

func TestAProgramsOutputIsBounded(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	session := f.open()
	has(t, "the log", f.logged(), "skipped output that is not JSON-RPC", "Server is listening on stdio!")

	began := time.Now()
	f.result(session, "chatter")
	await(t, "stderr in the log", func() bool { return strings.Contains(f.logged(), "chatter") })
	if n := strings.Count(f.logged(), "chatter"); n > linesAtOnce+int(time.Since(began).Seconds()+1)*linesPerSecond {
		t.Errorf("%d lines were logged", n)
	}
	check.Equal(t, "a flood", f.post(session, toolCall("flood")).failure, "lost: it sent a message of more than 16 MB")
}

func TestAClosedServerStartsNothing(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	held := f.begin(t.Context(), f.open(), "hold")
	f.servers.Close()
	has(t, "the call", (<-held).failure, "lost: its connector was stopped")
	check.Equal(t, "a new session", f.post("", initialize).failure, "not sent: its connector is stopping")
}
