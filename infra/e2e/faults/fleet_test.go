//go:build unix

package faults_test

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/rpc"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
)

// A fleet starts a process for a function when it has none, as Lambda does. They share a
// rig's storage. The rig's own gateway meets no faults: it sets things up, and reads the results.
type fleet struct {
	*rig.Rig
	weather *weather
	memory  uint64
	woken   chan jobs.Job

	mu        sync.Mutex
	processes map[string]*process
}

type process struct {
	name, url string
	cmd       *exec.Cmd
	stderr    bytes.Buffer
	killed    atomic.Bool
	exited    chan struct{}
	gone      chan struct{} // Closed once its last trip has ended too.
}

// newFleet routes the model "scripted" to the rig's model. Call Restart once every peer is added.
func newFleet(t *testing.T) *fleet {
	f := &fleet{Rig: rig.New(t), weather: new(weather), woken: make(chan jobs.Job, 1000), processes: map[string]*process{}}
	check.Cleanup(t, func() {
		for _, p := range f.processes {
			p.kill()
			<-p.gone
		}
	})
	model := f.peer("model", f.Model)
	f.Restart()
	rig.Must(f.Admin.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: "scripted", Provider: api.ProviderOpenAI, BaseURL: model + "/v1"}))(t)
	return f
}

// peer starts a server that instances may reach, and at which they may die.
func (f *fleet) peer(name string, h http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.weather.arrive(name)
		h.ServeHTTP(w, r)
	}))
	check.Cleanup(f.T, func() { server.CloseClientConnections(); server.Close() })
	f.Exempt = append(f.Exempt, server.Listener.Addr().String())
	return server.URL
}

func (f *fleet) server(name string, stateful bool, tools ...rig.Tool) *rig.Server {
	s := &rig.Server{Name: name, SDK: mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, nil)}
	s.Add(tools...)
	s.URL = f.peer(name, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.SDK }, &mcp.StreamableHTTPOptions{Stateless: !stateful})) + "/mcp"
	return s
}

// instance returns a live process. Its name is a function's, with a suffix such as "#2" for a further instance.
func (f *fleet) instance(name string) *process {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p := f.processes[name]; p != nil && !p.killed.Load() {
		return p
	} else if p != nil {
		<-p.gone
	}
	f.processes[name] = f.start(name)
	return f.processes[name]
}

func (f *fleet) start(name string) *process {
	t := f.T
	listener := rig.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	socket := rig.Must(listener.File())(t)
	defer func() { _, _ = listener.Close(), socket.Close() }()
	kind, _, _ := strings.Cut(name, "#")
	p := &process{name: name, url: "http://" + listener.Addr().String(), exited: make(chan struct{}), gone: make(chan struct{})}
	// Unlike a deployed binary, a test's has cgo, whose threads each reserve a stack of this size: 8 MiB by default.
	// That counts against a memory cap, and how many threads there are depends on how busy the machine is.
	p.cmd = exec.CommandContext(t.Context(), "/bin/sh", "-c", `ulimit -s 512 && exec "$0"`, rig.Must(os.Executable())(t))
	p.cmd.Env = []string{"GOMAXPROCS=2", instanceVariable + "=" + string(rig.Must(json.Marshal(settings{kind, f.Exempt, f.memory}))(t))}
	p.cmd.ExtraFiles, p.cmd.Stderr = []*os.File{socket}, &p.stderr
	link, cloud := pipes{rig.Must(p.cmd.StdoutPipe())(t), rig.Must(p.cmd.StdinPipe())(t)}, rpc.NewServer()
	if err := cloud.Register(Cloud{f, p}); err != nil {
		t.Fatal(err)
	}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	go func() {
		cloud.ServeConn(link)
		<-p.exited
		close(p.gone)
	}()
	return p
}

func (p *process) kill() {
	p.killed.Store(true)
	_ = p.cmd.Process.Signal(syscall.SIGKILL) // It may be dead already.
	<-p.exited
}
