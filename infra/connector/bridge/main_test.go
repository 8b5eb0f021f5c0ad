package bridge

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/tunnel"
)

// The test binary is also the stdio program, if this variable names one of its ways.
const wayVariable = "BRIDGE_TEST_WAY"

func TestMain(m *testing.M) {
	if way := os.Getenv(wayVariable); way != "" {
		runProgram(way)
		syscall.Exit(0) // Under -race, os.Exit(0) would sleep for a second.
	}
	os.Exit(m.Run())
}

type rpc struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		RequestID json.RawMessage
		Meta      struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
	Result json.RawMessage
}

// runProgram is an MCP server. The ways are:
//
//	old        it shakes hands, and crashes on any other first message
//	modern     it refuses the handshake
//	stubborn   it is old, has a child, and both ignore TERM and the end of their input
//	connector  it is no server, but opens a stubborn one
//
// It writes its pid to the file JOURNAL when it starts, and each tool's name when that is called.
// It exits at once while the file BROKEN exists, and does not begin until the file GATE does.
// It also exits if another process holds LOCK.
func runProgram(way string) {
	switch way {
	case "child":
		signal.Ignore(syscall.SIGTERM)
		note("child %d", os.Getpid())
		time.Sleep(5 * time.Minute)
		return
	case "connector":
		Open([]Spec{programSpec("stubborn", os.Getenv("JOURNAL"))}, Options{})
		time.Sleep(5 * time.Minute)
		return
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		child := exec.CommandContext(context.Background(), os.Args[0])
		child.Env = append(os.Environ(), wayVariable+"=child")
		_ = child.Start()
		defer time.Sleep(5 * time.Minute)
	}
	note("start %d", os.Getpid())
	if exists(os.Getenv("BROKEN")) {
		fmt.Fprintln(os.Stderr, "cannot sign in with", os.Getenv("API_TOKEN"))
		os.Exit(3)
	}
	if lock := os.Getenv("LOCK"); lock != "" {
		if os.Mkdir(lock, 0o700) != nil {
			os.Exit(6)
		}
		defer func() { _ = os.Remove(lock) }()
	}
	loaded, _ := os.ReadFile(os.Getenv("STORE"))
	for os.Getenv("GATE") != "" && !exists(os.Getenv("GATE")) {
		time.Sleep(5 * time.Millisecond)
	}
	fmt.Println("Server is listening on stdio!")
	p := &testProgram{way: way, store: string(loaded)}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 8<<20)
	for lines.Scan() {
		p.take(lines.Text())
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func note(format string, args ...any) {
	file, _ := os.OpenFile(os.Getenv("JOURNAL"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	_, _ = fmt.Fprintf(file, format+"\n", args...)
	_ = file.Close()
}

type testProgram struct {
	way    string
	shaken bool
	store  string // The file STORE, as it was at the start.
	held   []rpc  // Calls of "hold" and "ask".
}

const changed = `"method":"notifications/tools/list_changed"`

func say(format string, args ...any) { fmt.Printf(`{"jsonrpc":"2.0",`+format+"}\n", args...) }

func (p *testProgram) take(line string) {
	var m rpc
	if json.Unmarshal([]byte(line), &m) != nil {
		os.Exit(4)
	}
	switch {
	case m.Method == "initialize" && p.way == "modern":
		say(`"id":%s,"error":{"code":-32022,"message":"No.","data":{"supported":["2026-07-28"]}}`, m.ID)
	case m.Method == "initialize":
		p.shaken = true
		say(`"id":%s,"result":{"protocolVersion":"2025-06-18"}`, m.ID)
	case !p.shaken && p.way != "modern":
		note("crash")
		os.Exit(5)
	case m.Method == "notifications/cancelled":
		for _, held := range p.held {
			if bytes.Equal(held.ID, m.Params.RequestID) {
				note("cancelled %s", held.Params.Name)
			}
		}
	case m.Method == "": // The answer to a question, whose id is "q" and that of the call.
		note("answer %s", line)
		say(`"id":%s,"result":{"answer":%s}`, strings.Trim(string(m.ID), `"q`), line)
	case m.Method == "tools/call":
		note("call %s", m.Params.Name)
		p.call(m, line)
	case m.ID != nil:
		say(`"id":%s,"result":{}`, m.ID)
	}
}

func (p *testProgram) call(m rpc, line string) {
	switch name, _, _ := strings.Cut(m.Params.Name, " "); name {
	case "pid":
		say(`"id":%s,"result":%d`, m.ID, os.Getpid())
	case "echo":
		fmt.Printf(`{"result":%s,"id":%s}`+"\n", line, m.ID)
	case "process":
		dir, _ := os.Getwd()
		result, _ := json.Marshal(map[string][]string{"env": os.Environ(), "args": os.Args[1:], "dir": {dir}})
		say(`"id":%s,"result":%s`, m.ID, result)
	case "add":
		p.store += "x"
		_ = os.WriteFile(os.Getenv("STORE"), []byte(p.store), 0o600)
		say(`"id":%s,"result":%q`, m.ID, p.store)
	case "hold":
		p.held = append(p.held, m)
	case "release": // It ends the held calls, newest first, each after a report.
		say(`"method":"notifications/message","params":{"data":"releasing"}`)
		for i := len(p.held) - 1; i >= 0; i-- {
			held := p.held[i]
			say(`"method":"notifications/progress","params":{"progressToken":%s,"message":%q}`,
				held.Params.Meta.ProgressToken, held.Params.Name)
			say(`"id":%s,"result":%q`, held.ID, held.Params.Name)
		}
		say(`"id":%s,"result":{}`, m.ID)
	case "ask":
		say(`"id":"q%s","method":"elicitation/create","params":{"message":%q}`, m.ID, m.Params.Name)
	case "withdraw":
		say(`"id":"w","method":"elicitation/create","params":{}`)
		say(`"method":"notifications/cancelled","params":{"requestId":"w"}`)
		say(`"id":%s,"result":{}`, m.ID)
	case "afterwards":
		say(`"id":%s,"result":{}`, m.ID)
		say(changed)
		say(changed)
		say(`"id":"q0","method":"ping"`)
	case "confused":
		say(`"id":null,"error":{"code":-32700,"message":"Parse error"}`)
		fmt.Printf(`[{"id":"%s","result":"in a batch"}]`+"\r\n", m.ID)
	case "chatter":
		for range 5000 {
			fmt.Fprintln(os.Stderr, "chatter")
		}
		say(`"id":%s,"result":{}`, m.ID)
	case "flood":
		say(`"id":%s,"result":%q`, m.ID, strings.Repeat("x", maxMessageBytes))
	case "deaf":
		_ = os.Stdin.Close()
		say(`"id":%s,"result":{}`, m.ID)
		time.Sleep(5 * time.Minute)
	case "die":
		os.Exit(7)
	}
}

func programSpec(way, journal string) Spec {
	self, _ := os.Executable()
	env := map[string]string{wayVariable: way, "JOURNAL": journal}
	return Spec{Name: "s", Transport: Stdio, Command: self, Env: env}
}

// A fixture is one open server, and what its programs and the connector have written.
type fixture struct {
	t       *testing.T
	servers *Servers
	journal string

	mu  sync.Mutex
	log bytes.Buffer
}

func (f *fixture) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(p)
}

func (f *fixture) logged() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.String()
}

func openSpec(t *testing.T, spec Spec, limit int) *fixture {
	f := &fixture{t: t, journal: spec.Env["JOURNAL"]}
	spec.Name = "s"
	f.servers = Open([]Spec{spec}, Options{MaxProcesses: limit, Log: slog.New(slog.NewTextHandler(f, nil))})
	check.Cleanup(t, f.servers.Close)
	return f
}

func newSpec(t *testing.T, way string) Spec { return programSpec(way, t.TempDir()+"/journal") }

// noted returns the rest of each line of the journal that begins with a word.
func (f *fixture) noted(word string) (found []string) {
	data, _ := os.ReadFile(f.journal)
	for line := range strings.Lines(string(data)) {
		if rest, has := strings.CutPrefix(line, word); has {
			found = append(found, strings.TrimSpace(rest))
		}
	}
	return found
}

func (f *fixture) awaitNoted(word string, count int) []string {
	f.t.Helper()
	await(f.t, fmt.Sprintf("%d of %q in the journal", count, word), func() bool { return len(f.noted(word)) >= count })
	return f.noted(word)
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (f *fixture) roundTrip(
	ctx context.Context, method string, header http.Header, body string,
) (*http.Response, error) {
	req, _ := http.NewRequestWithContext(ctx, method, "/", strings.NewReader(body))
	req.Header = header
	return f.servers.ByName()["s"].RoundTrip(req)
}

// An outcome is a whole reply, or a failure as "not sent: TEXT" or "lost: TEXT".
type outcome struct {
	status  int
	header  http.Header
	body    string
	failure string
}

func outcomeOf(resp *http.Response, err error) (o outcome) {
	if err == nil {
		defer resp.Body.Close()
		var body []byte
		body, err = io.ReadAll(resp.Body)
		o = outcome{status: resp.StatusCode, header: resp.Header, body: string(body)}
	}
	switch failure, worded := errors.AsType[*tunnel.Failure](err); {
	case worded && failure.NotSent:
		o.failure = "not sent: " + failure.Text
	case err != nil:
		o.failure = "lost: " + err.Error()
	}
	return o
}

func (f *fixture) do(ctx context.Context, method string, header http.Header, body string) outcome {
	return outcomeOf(f.roundTrip(ctx, method, header, body))
}

func inSession(id string) http.Header {
	if id == "" {
		return http.Header{}
	}
	return http.Header{tunnel.SessionHeader: {id}}
}

func (f *fixture) post(session, body string) outcome {
	return f.do(f.t.Context(), http.MethodPost, inSession(session), body)
}

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`
	discover   = `{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{}}`
	ping       = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	listTools  = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
)

// toolCall returns a call. All have the same id and progress token.
func toolCall(name string) string {
	return fmt.Sprintf(`{"id":900,"method":"tools/call","params":{"name":%q,"_meta":{"progressToken":"call"}}}`, name)
}

func (f *fixture) open() string {
	f.t.Helper()
	o := f.post("", initialize)
	if o.header.Get(tunnel.SessionHeader) == "" {
		f.t.Fatalf("no session was opened: %+v", o)
	}
	return o.header.Get(tunnel.SessionHeader)
}

// result calls a tool, and returns its result.
func (f *fixture) result(session, tool string) string {
	f.t.Helper()
	o := f.post(session, toolCall(tool))
	var m rpc
	if json.Unmarshal([]byte(o.body), &m) != nil || m.Result == nil || string(m.ID) != "900" {
		f.t.Fatalf("%s has no result: %+v", tool, o)
	}
	return string(m.Result)
}

// begin calls a tool, and returns once the program has the call.
func (f *fixture) begin(ctx context.Context, session, tool string) <-chan outcome {
	f.t.Helper()
	done := make(chan outcome, 1)
	go func() { done <- f.do(ctx, http.MethodPost, inSession(session), toolCall(tool)) }()
	f.awaitNoted("call "+tool, 1)
	return done
}

func has(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %.2000s", what, part, text)
		}
	}
}

func lacks(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q: %.2000s", what, part, text)
		}
	}
}
