//go:build unix

// Package faults_test runs each function as a process of its own, to kill it,
// to fail its storage, and to cap its memory.
package faults_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/rpc"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"toolgate/functions/actions"
	"toolgate/functions/admin"
	"toolgate/functions/approvals"
	"toolgate/functions/chat"
	"toolgate/functions/discovery"
	"toolgate/functions/mcp"
	"toolgate/functions/sealer"
	"toolgate/functions/tunnel"
	"toolgate/infra/e2e/outside"
	"toolgate/shared/egress"
	"toolgate/shared/jobs"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

const (
	instanceVariable = "TOOLGATE_TEST_INSTANCE"
	aheadHeader      = "X-Clock-Ahead"
	gatewayURL       = "https://gateway.example.com" // It appears in links, and is never dialled.
)

// settings are all that an instance is told.
type settings struct {
	Function string
	Peers    []string // The test's servers, as HOST:PORT.
	Memory   uint64   // If not 0, the kernel refuses it more bytes than this.
}

// TestMain makes this binary an instance of a function, when a test starts it as one.
func TestMain(m *testing.M) {
	if text := os.Getenv(instanceVariable); text != "" {
		log.Fatal(beInstance(text))
	}
	if text := os.Getenv(connectorVariable); text != "" {
		log.Fatal(beConnector(text))
	}
	outside.MainUnlessShort(m)
}

// beInstance serves on the listener that it inherits. Its storage is at the other end of its standard input and output.
func beInstance(text string) error {
	var s settings
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return err
	}
	if s.Memory != 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: s.Memory, Max: s.Memory}); err != nil {
			return err
		}
	}
	noNames := func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no such host") }
	guard, guardErr := egress.New(egress.Config{Exempt: s.Peers, ExemptRequests: true, Resolve: noNames})
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err := cmp.Or(guardErr, err); err != nil {
		return err
	}
	var ahead atomic.Int64
	far := remote{rpc.NewClient(pipes{lifeline{os.Stdin}, os.Stdout})}
	store := table.New(far, func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) })
	routes := function(s.Function, stack.Stack{
		Store: store, Vault: vault.New(store, remoteSecrets{remote: far}, guard), Signing: remoteSecrets{far, true},
		Egress: guard, Jobs: far, URL: gatewayURL, Log: slog.New(slog.NewJSONHandler(io.Discard, nil)),
	})
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d, _ := time.ParseDuration(r.Header.Get(aheadHeader))
		ahead.Store(int64(d))
		routes.ServeHTTP(w, r)
	}))
}

// function returns a function's routes. A job arrives as a POST to /job.
func function(name string, s stack.Stack) http.Handler {
	mux := http.NewServeMux()
	works := func(handle func(context.Context, jobs.Job) error) {
		mux.HandleFunc("POST /job", func(w http.ResponseWriter, r *http.Request) {
			var job jobs.Job
			err := json.NewDecoder(r.Body).Decode(&job)
			if err == nil {
				err = handle(r.Context(), job)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	switch name {
	case "chat":
		return chat.New(s, chat.DefaultTiming())
	case "mcp":
		return mcp.New(s)
	case "actions":
		return actions.New(s)
	case "tunnel":
		return tunnel.New(s)
	case "admin":
		return admin.New(s)
	case "approvals":
		f := approvals.New(s)
		mux.Handle("/", f.Handler())
		works(f.Handle)
	case "sealer":
		f := sealer.New(s)
		mux.Handle("/", f.Handler())
		works(f.Handle)
	case "discovery":
		works(discovery.New(s).Handle)
	case "glutton": // It keeps all that it is sent, which shows that a cap is real.
		mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) })
	}
	return mux
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// A lifeline ends the instance when the test has gone.
type lifeline struct{ io.Reader }

func (l lifeline) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if err != nil {
		os.Exit(0)
	}
	return n, nil
}
