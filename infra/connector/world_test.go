package connector_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	function "toolgate/functions/tunnel"
	"toolgate/infra/check"
	"toolgate/infra/connector"
	"toolgate/shared/egress"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

const (
	org         = "org_aaaaaaaaaaaaaaaaaaaaaaaaaa"
	serverToken = "hd-4b8e1d07c95a3f26d1e0"
	callTimeout = time.Minute
	tripTime    = 5 * time.Millisecond
)

var errCut = errors.New("cut")

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// A world is a door, the tunnel function and connectors, on the clock of testing/synctest.
// As on AWS they share only the tables, and a function goes on when its caller hangs up.
type world struct {
	t      *testing.T
	engine table.Engine
	token  string
	calls  sync.WaitGroup // Of the function.

	// These perform each trip to the tables and each request of a connector, and may disturb it.
	doorTrip func(do func() error) error
	funcTrip func(call *invocation, do func() error) error
	link     func(from *process, path string, do func() error) error

	mu      sync.Mutex
	written bytes.Buffer
}

// An invocation is one request at the function. Once it has been killed, it makes no trip and gives no answer.
type invocation struct{ killed atomic.Bool }

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, engine: check.Tables(t),
			doorTrip: func(do func() error) error { return do() },
			funcTrip: func(_ *invocation, do func() error) error { return do() },
			link:     func(_ *process, _ string, do func() error) error { return do() },
		}
		check.Cleanup(t, w.calls.Wait)
		w.create()
		test(w)
	})
}

// create makes the tunnel "office", in place of any earlier one.
func (w *world) create() {
	var row tunnel.Tunnel
	row, w.token = tunnel.New(org, "office", "key_1", time.Now())
	w.put(row)
}

func (w *world) revoke() {
	row, err := table.Load[tunnel.Tunnel](w.t.Context(), table.New(w.engine, time.Now), w.ref().Key())
	check.Must(w.t, err)
	row.Value.RevokedAt = time.Now()
	w.put(row.Value)
}

func (w *world) put(row tunnel.Tunnel) {
	check.Must(w.t, table.New(w.engine, time.Now).Write(w.t.Context(), table.Put(w.ref().Key(), row)))
}

func (w *world) ref() tunnel.Ref { return tunnel.Ref{Org: org, Name: "office"} }

// slowEngine makes each trip take time, and go through a function of the test's.
type slowEngine struct {
	w    *world
	pass func(do func() error) error
}

func (e slowEngine) trip(ctx context.Context, do func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	time.Sleep(tripTime / 2)
	defer time.Sleep(tripTime / 2)
	return e.pass(do)
}

func (e slowEngine) Get(ctx context.Context, keys []table.Key) (items []table.Item, err error) {
	err = e.trip(ctx, func() (err error) { items, err = e.w.engine.Get(ctx, keys); return err })
	return items, err
}

func (e slowEngine) Query(ctx context.Context, q table.Query) (items []table.Item, err error) {
	err = e.trip(ctx, func() (err error) { items, err = e.w.engine.Query(ctx, q); return err })
	return items, err
}

func (e slowEngine) Write(ctx context.Context, ops []table.Op, now time.Time) error {
	e.w.mu.Lock()
	for _, op := range ops {
		e.w.written.WriteString(op.Partition + op.Sort + string(op.Value))
	}
	e.w.mu.Unlock()
	return e.trip(ctx, func() error { return e.w.engine.Write(context.WithoutCancel(ctx), ops, now) })
}

// A process is a running connector.
type process struct {
	w      *world
	killed atomic.Bool
	stop   context.CancelFunc
	ended  chan struct{}
	err    error // What Run returned, once it has ended.
}

// A server is what a connector has behind it.
type server func(*http.Request) (*http.Response, error)

func (s server) RoundTrip(r *http.Request) (*http.Response, error) { return s(r) }

func answer(text string, header ...string) *http.Response {
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(text))}
	if header != nil {
		resp.Header.Set(header[0], header[1])
	}
	return resp
}

func echo(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	return answer(string(body)), err
}

// connect starts a connector whose one server is called desk, and waits until it has connected.
func (w *world) connect(desk server) *process {
	p := w.start(desk)
	time.Sleep(time.Second)
	return p
}

func (w *world) start(desk server) *process {
	ctx, stop := context.WithCancel(context.Background())
	p := &process{w: w, stop: stop, ended: make(chan struct{})}
	whileAlive := func(r *http.Request) (*http.Response, error) {
		if p.killed.Load() {
			return nil, errCut
		}
		return desk(r)
	}
	config := connector.Config{
		URL: "https://gateway.example.com", Token: w.token, Transport: p, Log: slog.New(slog.DiscardHandler),
		Servers: map[string]http.RoundTripper{"desk": server(whileAlive)},
	}
	go func() {
		defer close(p.ended)
		p.err = connector.Run(ctx, config)
	}()
	check.Cleanup(w.t, func() { stop(); <-p.ended })
	return p
}

// kill leaves the connector no time to say or do anything more.
func (p *process) kill() {
	p.killed.Store(true)
	p.stop()
}

// RoundTrip is the link to the function.
func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.killed.Load() {
		return nil, errCut
	}
	recorder, done := httptest.NewRecorder(), make(chan error, 1)
	p.w.calls.Go(func() {
		done <- p.w.link(p, r.URL.Path, func() error { return p.w.invoke(recorder, r.WithContext(context.Background())) })
	})
	select {
	case <-r.Context().Done():
		return nil, r.Context().Err()
	case err := <-done:
		if err != nil || p.killed.Load() {
			return nil, errCut
		}
		return recorder.Result(), nil
	}
}

func (w *world) invoke(recorder http.ResponseWriter, r *http.Request) error {
	call := new(invocation)
	engine := slowEngine{w, func(do func() error) error {
		if call.killed.Load() {
			return errCut
		}
		return w.funcTrip(call, do)
	}}
	function.New(stack.Stack{Store: table.New(engine, time.Now), Log: slog.New(slog.DiscardHandler)}).ServeHTTP(recorder, r)
	if call.killed.Load() {
		return errCut
	}
	return nil
}

func (w *world) line() *tunnel.Line {
	return tunnel.NewLine(table.New(slowEngine{w, func(do func() error) error { return w.doorTrip(do) }}, time.Now), org)
}

// send posts a body to a server. The caller closes the reply.
func send(ctx context.Context, line *tunnel.Line, name, body string, header ...string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, egress.TunnelURL("office", name).String(), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+serverToken)
	if header != nil {
		req.Header.Set(header[0], header[1])
	}
	return line.Do(req, 2<<20)
}

// An outcome is what a door has of an exchange.
type outcome struct {
	status  int
	session string
	body    string
	err     error
	took    time.Duration
}

func (o outcome) notSent() bool {
	failure, worded := errors.AsType[*tunnel.Failure](o.err)
	return worded && failure.NotSent
}

// String is the body, or else the failure.
func (o outcome) String() string {
	switch {
	case o.notSent():
		return "not sent: " + o.err.Error()
	case o.err != nil:
		return "unknown: " + o.err.Error()
	}
	return o.body
}

// call makes one exchange with desk, on a line of its own.
func (w *world) call(body string, header ...string) outcome {
	return callOn(w.line(), callTimeout, "desk", body, header...)
}

func callOn(line *tunnel.Line, timeout time.Duration, name, body string, header ...string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	start := time.Now()
	resp, err := send(ctx, line, name, body, header...)
	if err != nil {
		return outcome{err: err, took: time.Since(start)}
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return outcome{resp.StatusCode, resp.Header.Get(tunnel.SessionHeader), string(text), err, time.Since(start)}
}
