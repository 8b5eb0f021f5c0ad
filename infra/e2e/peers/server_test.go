package peers_test

import (
	"compress/gzip"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/egress"
)

func hang(_ http.ResponseWriter, req rig.Request) { <-req.HTTP.Context().Done() }

func status(code int) func(http.ResponseWriter, rig.Request) {
	return func(w http.ResponseWriter, _ rig.Request) { w.WriteHeader(code) }
}

func TestListingHangs(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"at first contact": "server/discover", "at the list": "tools/list"}, func(t *testing.T, method string) {
		r, desk := setUp(t)
		r.Timing.Listing = 300 * time.Millisecond
		r.Restart()
		desk.On(method, hang)
		rig.Contains(t, "message", r.Chat(ask(desk)).Fails(424, "mcp_server_unreachable").Message, `"desk"`, "in time")
		rig.Equal(t, "prompts", len(r.Model.Prompts()), 0)
	})
}

func TestCallHangs(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		var r *rig.Rig
		var desk *rig.Server
		var reply *rig.Reply
		rig.WithLongerWaits(time.Second, func(timeout time.Duration) bool {
			r, desk = setUp(t) // Afresh, since an earlier attempt's call may yet arrive.
			desk.On("tools/call", hang)
			r.Set(api.SettingsPatch{CallTimeoutSeconds: new(int(timeout.Seconds()))})
			reply = r.Chat(ask(desk).With(mode)).OK()
			return len(desk.Calls()) > 0 // Otherwise the time ran out before the call had arrived.
		})
		rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket unknown"})
		rig.Contains(t, "result", lastResult(r), "in time", "unknown")
		rig.Equal(t, "calls", desk.Calls(), []string{oneCall})
	})
}

func TestCallFails(t *testing.T) {
	t.Parallel()
	type failure struct {
		serve          func(http.ResponseWriter, rig.Request)
		status, result string
	}
	reply := func(contentType, body string, then func()) func(http.ResponseWriter, rig.Request) {
		return func(w http.ResponseWriter, req rig.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, strings.ReplaceAll(body, "ID", string(req.ID)))
			_ = http.NewResponseController(w).Flush()
			if then != nil {
				then()
			}
		}
	}
	each(t, map[string]failure{
		"dropped":          {func(http.ResponseWriter, rig.Request) { drop() }, "unknown", "unknown"},
		"dropped in JSON":  {reply(plainJSON, `{"id":ID,"result":{`, drop), "unknown", "unknown"},
		"dropped in SSE":   {reply(eventStream, "id: 1\ndata: {}\n\n", drop), "unknown", "unknown"},
		"another's answer": {reply(plainJSON, `{"id":"other","result":{}}`, nil), "unknown", "not an MCP response"},
		"500":              {status(500), "unknown", "HTTP 500"},
		"503":              {status(503), "unknown", "HTTP 503"},
		"429":              {status(429), "error", "HTTP 429"},
		"protocol error":   {reply(plainJSON, `{"id":ID,"error":{"code":-32602,"message":"No such queue."}}`, nil), "error", "No such queue."},
		"tool error":       {reply(plainJSON, `{"id":ID,"result":{"isError":true,"content":[{"type":"text","text":"Locked."}]}}`, nil), "error", "Error: Locked."},
		"asks for input":   {reply(plainJSON, `{"id":ID,"result":{"resultType":"input_required"}}`, nil), "error", "further input"},
	}, func(t *testing.T, c failure) {
		each(t, map[string]int{"HTTP1": 1, "HTTP2": 2}, func(t *testing.T, version int) {
			r := rig.New(t)
			desk := r.NewServer("desk", rig.ServerOptions{HTTP2: version == 2, JSON: true}, rig.Helpdesk()...)
			r.Model.Plays(rig.Use(getTicket, ticket))
			desk.On("tools/call", c.serve)
			reply := r.Chat(ask(desk), "Idempotency-Key", "once").OK()
			rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket " + c.status})
			rig.Contains(t, "result", lastResult(r), c.result)
			rig.Equal(t, "calls", desk.Calls(), []string{oneCall})
			rig.Equal(t, "calls counted", reply.Usage.ServerToolUse["mcp_calls"], 1)
			rig.Equal(t, "HTTP version", desk.Requests()[0].HTTP.ProtoMajor, version)
		})
	})
}

// HTTP clients like to try again when a connection that has served before is closed under them.
func TestConnectionClosedOnReuse(t *testing.T) {
	t.Parallel()
	type connKey struct{}
	each(t, map[string]bool{"HTTP1": false, "HTTP2": true}, func(t *testing.T, http2 bool) {
		r := rig.New(t)
		desk := r.NewServer("desk", rig.ServerOptions{JSON: true}, rig.Helpdesk()...)
		r.Model.Plays(rig.Use(getTicket, ticket))
		front := httptest.NewUnstartedServer(relay(t, r, desk.URL, func(req *http.Request) {
			if conn, ok := req.Context().Value(connKey{}).(net.Conn); ok && len(desk.Calls()) > 0 {
				_ = conn.Close()
			}
		}))
		connections := make(chan struct{}, 100)
		front.EnableHTTP2 = http2
		front.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
			connections <- struct{}{}
			return context.WithValue(ctx, connKey{}, conn)
		}
		front.StartTLS()
		check.Cleanup(t, front.Close)
		r.Exempt = []string{front.Listener.Addr().String()}
		r.Restart()

		reply := r.Chat(ask(desk, rig.Object{"url": front.URL})).OK()
		rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket unknown"})
		rig.Equal(t, "calls", desk.Calls(), []string{oneCall})
		rig.Equal(t, "connections", len(connections), 1)
	})
}

// relay passes requests on to one of the rig's servers, and calls before ahead of each answer.
func relay(t *testing.T, r *rig.Rig, target string, before func(*http.Request)) http.Handler {
	t.Helper()
	guard, to := rig.Must(egress.New(r.Net.Egress()))(t), rig.Must(url.Parse(target))(t)
	check.Cleanup(t, guard.Close)
	return rig.BodyFirst(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		ctx, cancel := context.WithTimeout(req.Context(), time.Minute)
		defer cancel()
		out := req.Clone(ctx)
		out.URL, out.Host, out.RequestURI = to, "", ""
		resp, err := guard.Do(out, egress.Request, 1<<20)
		if err != nil {
			t.Error(err)
			return
		}
		defer resp.Body.Close()
		before(req)
		w.Header().Set("Content-Type", plainJSON)
		_, _ = io.Copy(w, resp.Body)
	}))
}

// A gzipBomb sends about as many bytes as it is given, which unpack to hundreds of times more.
type gzipBomb struct {
	w      io.Writer
	member []byte
}

func (z *gzipBomb) Write(p []byte) (int, error) {
	if z.member == nil && len(p) > 0 {
		var packed strings.Builder
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(p)
		_ = packer.Close()
		z.member = []byte(strings.Repeat(packed.String(), len(p)/packed.Len()))
	}
	_, err := z.w.Write(z.member)
	return len(p), err
}

func TestServerFloods(t *testing.T) {
	t.Parallel()
	type torrent struct {
		contentType, head, unit string
		gzip                    bool
	}
	each(t, map[string]torrent{
		"JSON":     {contentType: plainJSON, head: `{"result":"`, unit: "x"},
		"one line": {contentType: eventStream, head: "data: ", unit: "x"},
		"events":   {contentType: eventStream, unit: `data: {"method":"notifications/message","params":{"data":"` + strings.Repeat("x", 500) + "\"}}\n\n"},
		"comments": {contentType: eventStream, unit: ": still working on it\n\n"},
		"gzip":     {contentType: plainJSON, unit: " ", gzip: true},
	}, func(t *testing.T, c torrent) {
		each(t, map[string]string{"listing": "tools/list", "call": "tools/call"}, func(t *testing.T, method string) {
			r, desk := setUp(t)
			stopped := make(chan bool, 10)
			desk.On(method, func(w http.ResponseWriter, _ rig.Request) {
				w.Header().Set("Content-Type", c.contentType)
				var out io.Writer = w
				if c.gzip {
					w.Header().Set("Content-Encoding", "gzip")
					out = &gzipBomb{w: w}
				}
				stopped <- flood(out, c.head, c.unit, 2<<20)
			})
			if reply := r.Chat(ask(desk)); method == "tools/list" {
				rig.Contains(t, "message", reply.Fails(424, "mcp_server_unreachable").Message, `"desk"`, "limit of 2 MB")
			} else {
				rig.Equal(t, "outcomes", reply.OK().Outcomes(), []string{"get_ticket unknown"})
				rig.Contains(t, "result", lastResult(r), "limit of 2 MB")
			}
			rig.Equal(t, "the server was cut off", <-stopped, true)
			rig.Equal(t, "requests", count(desk, method), 1)
		})
	})
}

func TestServerCannotBeUsed(t *testing.T) {
	t.Parallel()
	type outage struct {
		begin func(*rig.Rig, *rig.Server)
		code  string
	}
	refuse := func(code int) func(*rig.Rig, *rig.Server) {
		return func(_ *rig.Rig, s *rig.Server) {
			s.Intercept(func(w http.ResponseWriter, _ rig.Request) bool { w.WriteHeader(code); return true })
		}
	}
	each(t, map[string]outage{
		"down": {func(r *rig.Rig, _ *rig.Server) { r.Net.Point("desk.example.com"); r.Restart() }, "mcp_server_unreachable"},
		"401":  {refuse(401), "mcp_server_unauthorized"},
		"403":  {refuse(403), "mcp_server_unauthorized"},
	}, func(t *testing.T, c outage) {
		token, optional := rig.Object{"authorization_token": "tok-0123456789abcdef"}, rig.Object{"optional": true}
		warm := func(t *testing.T) (*rig.Rig, *rig.Server) {
			t.Helper()
			r, desk := setUp(t)
			r.Chat(ask(desk, token)).OK()
			c.begin(r, desk)
			return r, desk
		}
		rig.BothWays(t, func(t *testing.T, mode rig.Object) {
			r, desk := warm(t)
			reply := r.Chat(ask(desk, token).With(mode))
			rig.Contains(t, "message with a warm cache", reply.Fails(424, c.code).Message, `"desk"`)
			rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket error"})
			rig.Equal(t, "x-should-retry, when nothing ran", reply.Header.Get("X-Should-Retry"), "")

			asked := len(r.Model.Prompts())
			reply = r.Chat(ask(desk, token).With(mode))
			rig.Contains(t, "message with a cold cache", reply.Fails(424, c.code).Message, `"desk"`)
			rig.Equal(t, "status", reply.Status, 424)
			rig.Equal(t, "prompts", len(r.Model.Prompts()), asked)
		})
		t.Run("optional", func(t *testing.T) {
			t.Parallel()
			r, desk := warm(t)
			wiki := r.NewServer("wiki", rig.ServerOptions{}, rig.Tool{Name: "get_page"})
			request := rig.Ask("Go on.", desk.Entry(token, optional), wiki.Entry())
			rig.Equal(t, "outcomes with a warm cache", r.Chat(request).OK().Outcomes(), []string{"get_ticket error"})

			reply := r.Chat(request).OK()
			rig.Equal(t, "warnings with a cold cache", reply.WarningCodes(), []string{"mcp_server_skipped"})
			rig.Contains(t, "warning", string(rig.Object{"warnings": reply.Warnings}.JSON()), `"Server":"desk"`)
			rig.Equal(t, "tools", r.Model.Last().ToolNames(), []string{"wiki__get_page"})
		})
	})
}
