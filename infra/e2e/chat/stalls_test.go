package chat_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"toolgate/functions/chat"
	"toolgate/infra/check"
	"toolgate/infra/e2e/pipes"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/infra/local/demo"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
	"toolgate/shared/vault"
	"toolgate/shared/vault/filesecrets"
)

// In these tests the whole gateway runs in memory on the clock of testing/synctest,
// so minutes take no time, and deadlines are exact.

const (
	chatLimit = 100 * time.Second
	grace     = 2 * time.Second
	peers     = "127.0.0.1:1" // Only a name: the guard dials a pipe.
)

type gateway struct {
	t        *testing.T
	server   *pipes.Server
	store    *table.Store
	org, key string
	running  atomic.Int32  // Handlers.
	early    time.Duration // How much sooner than they ask the handlers' write deadlines come.
}

// A hurried writer brings its write deadlines forward.
type hurried struct {
	http.ResponseWriter
	by time.Duration
}

func (w hurried) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w hurried) SetWriteDeadline(deadline time.Time) error {
	return http.NewResponseController(w.ResponseWriter).SetWriteDeadline(deadline.Add(-w.by))
}

// start returns a gateway with the demo's helpdesk, and with model as the model "demo".
func start(t *testing.T, model http.Handler) *gateway {
	outside := http.NewServeMux()
	outside.Handle("/mcp", demo.Helpdesk(deskToken))
	outside.Handle("/v1/", model)
	config := egress.Config{Exempt: []string{peers}, ExemptRequests: true, Dial: pipes.Serve(t, outside).Dial}
	guard := rig.Must(egress.New(config))(t)

	dir := t.TempDir()
	engine := rig.Must(bolt.Open(filepath.Join(dir, "tables.db")))(t)
	g := &gateway{t: t, store: table.New(engine, time.Now)}
	s := stack.Stack{
		Store: g.store, Vault: vault.New(g.store, filesecrets.New(filepath.Join(dir, "vault.json")), guard),
		Signing: filesecrets.New(filepath.Join(dir, "signing.json")),
		Egress:  guard, Log: slog.New(slog.DiscardHandler), URL: "http://127.0.0.1:2",
	}
	background := local.NewJobs(&s)
	check.Cleanup(t, func() {
		background.Close()
		guard.Close()
		_ = engine.Close()
	})

	// No keep-alives: one that waits for a stream's lock would stop synctest's clock.
	routes := local.Handler(s, chat.Timing{Request: chatLimit, Listing: time.Minute, KeepAlive: 24 * time.Hour})
	g.server = pipes.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.running.Add(1)
		defer g.running.Add(-1)
		routes.ServeHTTP(hurried{w, g.early}, r)
	}))

	org, key, err := auth.CreateOrganisation(t.Context(), g.store, "acme")
	rig.Equal(t, "creating the organisation", err, nil)
	g.org, g.key = org, key.Secret
	route := rig.Object{"name": "demo", "provider": api.ProviderOpenAI, "base_url": "http://" + peers + "/v1"}
	rig.Equal(t, "adding the model", g.reply(g.send("POST /api/v1/model-routes", string(route.JSON())))[:3], "201")
	return g
}

// request returns the text of a request such as "GET /path".
func (g *gateway) request(line, body string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: 127.0.0.1:2\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n"+
		"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\r\n%s",
		line, g.key, len(body), body)
}

func (g *gateway) send(line, body string) net.Conn { return g.server.Send(g.t, g.request(line, body)) }

// reply reads a whole reply, and returns its status and body.
func (g *gateway) reply(conn net.Conn) string {
	g.t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		g.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.Status + "\n" + string(rig.Must(io.ReadAll(resp.Body))(g.t))
}

// holdsFor checks that one handler runs for just so long.
func (g *gateway) holdsFor(d time.Duration) {
	g.t.Helper()
	time.Sleep(d - time.Second)
	rig.Equal(g.t, "handlers a second before the end", g.running.Load(), 1)
	time.Sleep(time.Second)
	synctest.Wait()
	rig.Equal(g.t, "handlers at the end", g.running.Load(), 0)
}

// rows returns the values of a partition's rows, a line each.
func (g *gateway) rows(name table.Name, partition string) string {
	var text strings.Builder
	query := table.Query{Table: name, Partition: partition, Limit: 1000}
	for _, row := range rig.Must(g.store.Query(g.t.Context(), query))(g.t) {
		fmt.Fprintf(&text, "%s\n", row.Value)
	}
	return text.String()
}

func (g *gateway) leases() int {
	return strings.Count(g.rows(table.State, table.Partition(table.Lease, g.org)), "\n")
}

func (g *gateway) evidence() (text string) {
	for shard := range ids.Shards {
		text += g.rows(table.Evidence, evidence.Pending(g.org, shard))
	}
	return text
}

// talkForEver is a model whose answer never ends.
func talkForEver(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	for r.Context().Err() == nil {
		rig.WriteDelta(w, rig.Object{"content": "More."})
		select {
		case <-time.After(7 * time.Second):
		case <-r.Context().Done():
		}
	}
}

var streamedChat = string(rig.Object{
	"model": "demo", "stream": true, "messages": []rig.Object{{"role": "user", "content": "Who owns SUP-4412?"}},
	"mcp_servers": []rig.Object{{"name": "desk", "url": "http://" + peers + "/mcp", "authorization_token": deskToken}},
}.JSON())

func TestEveryDoorLetsGoOfAClientThatStopsReading(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		line, body string
		limit      time.Duration
		rotations  int // Of the signing key, to make an export longer than the server's buffer.
	}{
		{line: "POST /v1/chat/completions", body: streamedChat, limit: chatLimit},
		{line: "GET /api/v1/openapi.json", limit: 290 * time.Second},
		{line: "GET /api/v1/evidence/export", limit: 290 * time.Second, rotations: 10},
		{line: "GET /static/portal.css", limit: 295 * time.Second},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				g := start(t, demo.Model())
				for range c.rotations {
					g.reply(g.send("POST /api/v1/evidence/key/rotate", ""))
				}
				g.send(c.line, c.body)
				g.holdsFor(c.limit + grace)
			})
		})
	}
}

func TestMCPLetsGoOfAClientThatStopsReading(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := start(t, demo.Model())
		// The SDK's first keep-alive, after 10 s, would wait for the stream's lock, and that stops synctest's clock.
		g.early = 285 * time.Second
		g.send("POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		g.holdsFor(290*time.Second + grace - g.early)
	})
}

func TestEveryDoorLetsGoOfAClientThatStopsSending(t *testing.T) {
	t.Parallel()
	for line, limit := range map[string]time.Duration{
		"POST /v1/messages":    chatLimit,
		"POST /mcp":            290 * time.Second,
		"POST /api/v1/actions": 290 * time.Second,
		"POST /sign-in":        295 * time.Second,
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				g := start(t, demo.Model())
				began := time.Now()
				conn := g.server.Send(t, strings.TrimSuffix(g.request(line, "{}"), "}"))
				_ = conn.SetReadDeadline(began.Add(time.Hour))
				rig.Equal(t, "status", g.reply(conn)[:3], "400")
				rig.Equal(t, "the wait", time.Since(began), limit)
			})
		})
	}
}

func TestAChatWhoseClientStallsRecordsItsOutcomeAndFreesItsLease(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			prompt, _ := io.ReadAll(r.Body)
			if strings.Contains(string(prompt), "Priya") { // It has the tool's result.
				talkForEver(w, r)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(prompt))
			demo.Model().ServeHTTP(w, r)
		}))
		reply := bufio.NewReader(g.send("POST /v1/chat/completions", streamedChat))
		for line := ""; !strings.Contains(line, `"status":"ok"`); {
			line = rig.Must(reply.ReadString('\n'))(t)
		}
		rig.Equal(t, "leases during the stall", g.leases(), 1)
		g.holdsFor(chatLimit + grace)
		rig.Equal(t, "leases afterwards", g.leases(), 0)
		rig.Contains(t, "the evidence", g.evidence(), string(evidence.Outcome), string(evidence.RequestFinished))
	})
}

func TestAClientThatReadsGetsTheErrorAtTheDeadline(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := start(t, http.HandlerFunc(talkForEver))
		began := time.Now()
		reply := g.reply(g.send("POST /v1/chat/completions", streamedChat))
		rig.Contains(t, "the stream", reply, "200 OK", "More.", `"code":"request_timeout"`)
		rig.Equal(t, "the wait", time.Since(began), chatLimit)
	})
}
