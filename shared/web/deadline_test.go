package web_test

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"toolgate/infra/e2e/pipes"
	"toolgate/shared/lambdahttp"
	"toolgate/shared/web"
)

const (
	limit = time.Minute
	grace = 2 * time.Second
)

// timed serves h within the limit. Its channel gets how long h took.
func timed(h http.HandlerFunc) (http.Handler, <-chan time.Duration) {
	took := make(chan time.Duration, 1)
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		h(w, r)
		took <- time.Since(start)
	})
	return web.ServeWithin(limit, slog.New(slog.DiscardHandler), mux), took
}

// A host sends one request to a handler. It reads nothing until body is called.
type host func(t *testing.T, h http.Handler) (body func() io.Reader)

func onServer(t *testing.T, h http.Handler) func() io.Reader {
	conn := pipes.Serve(t, h).Send(t, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	return func() io.Reader {
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // The connection is closed.
		if err != nil {
			t.Fatal(err)
		}
		return resp.Body
	}
}

func onLambda(t *testing.T, h http.Handler) func() io.Reader {
	reply, err := lambdahttp.Streaming(h)(t.Context(), events.APIGatewayProxyRequest{Path: "/"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reply.Close() })
	return func() io.Reader { return reply.Body }
}

func onBothHosts(t *testing.T, test func(*testing.T, host)) {
	t.Helper()
	for name, send := range map[string]host{"server": onServer, "lambda": onLambda} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, send) })
		})
	}
}

func returnsAfter(t *testing.T, took <-chan time.Duration, want time.Duration) {
	t.Helper()
	select {
	case got := <-took:
		if got != want {
			t.Errorf("the handler took %v, want %v", got, want)
		}
	case <-time.After(time.Hour):
		t.Fatal("the handler is still held after an hour")
	}
}

// readSlowly reads 4 KB at each interval, to the end.
func readSlowly(body io.Reader, interval time.Duration) (total int64, err error) {
	for err == nil {
		time.Sleep(interval)
		var n int64
		n, err = io.CopyN(io.Discard, body, 4<<10)
		total += n
	}
	return total, err
}

func TestAClientThatStopsReadingIsCutAtTheDeadline(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]func(http.ResponseWriter){
		"one body": func(w http.ResponseWriter) { web.WriteJSON(w, http.StatusOK, strings.Repeat("x", 1<<20)) },
		"events": func(w http.ResponseWriter) {
			stream := web.NewEventStream(w, 24*time.Hour)
			defer stream.Close()
			for range 100 {
				stream.Send([]byte("word"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothHosts(t, func(t *testing.T, send host) {
				h, took := timed(func(w http.ResponseWriter, r *http.Request) {
					reply(w)
					if r.Context().Err() == nil {
						t.Error("the request's context has not ended")
					}
				})
				send(t, h)
				returnsAfter(t, took, limit+grace)
			})
		})
	}
}

func TestASlowReaderHasUntilTheDeadline(t *testing.T) {
	t.Parallel()
	onBothHosts(t, func(t *testing.T, send host) {
		const size = 5 * 4 << 10
		h, _ := timed(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, size)) })
		if n, err := readSlowly(send(t, h)(), limit/6); n != size || !errors.Is(err, io.EOF) {
			t.Errorf("read %d bytes of %d, and then %v", n, size, err)
		}
	})
}

func TestATricklingReaderCannotRenewTheGrace(t *testing.T) {
	t.Parallel()
	onBothHosts(t, func(t *testing.T, send host) {
		h, took := timed(func(w http.ResponseWriter, _ *http.Request) {
			for range 1000 {
				_, _ = w.Write(make([]byte, 4<<10))
			}
		})
		if _, err := readSlowly(send(t, h)(), 700*time.Millisecond); errors.Is(err, io.EOF) {
			t.Error("a reply that was cut short ended as if it were whole")
		}
		returnsAfter(t, took, limit+grace)
	})
}

func TestWhatIsWrittenAfterTheDeadlineReachesAClientThatReads(t *testing.T) {
	t.Parallel()
	for want, reply := range map[string]func(http.ResponseWriter){
		"data: first\n\ndata: error\n\n": func(w http.ResponseWriter) {
			stream := web.NewEventStream(w, time.Hour)
			defer stream.Close()
			stream.Send([]byte("first"))
			time.Sleep(limit + 4*grace)
			stream.Send([]byte("error"))
		},
		"buffered until the handler returns": func(w http.ResponseWriter) {
			_, _ = io.WriteString(w, "buffered until the handler returns")
			time.Sleep(limit + 4*grace)
		},
	} {
		onBothHosts(t, func(t *testing.T, send host) {
			h, _ := timed(func(w http.ResponseWriter, r *http.Request) {
				reply(w)
				if err := r.Context().Err(); err != nil {
					t.Errorf("the deadline was taken for a hang-up: %v", err)
				}
			})
			if got, err := io.ReadAll(send(t, h)()); string(got) != want || err != nil {
				t.Errorf("read %q and %v, want %q", got, err, want)
			}
		})
	}
}

func TestAHandlerCanSetItsOwnDeadline(t *testing.T) {
	t.Parallel()
	for _, own := range []time.Duration{limit / 2, 2 * limit} {
		onBothHosts(t, func(t *testing.T, send host) {
			h, took := timed(func(w http.ResponseWriter, r *http.Request) {
				web.SetReplyDeadline(r.Context(), time.Now().Add(own))
				_, _ = w.Write(make([]byte, 1<<20))
			})
			send(t, h)
			returnsAfter(t, took, own+grace)
		})
	}
}

func TestABodyMustArriveByTheDeadline(t *testing.T) {
	t.Parallel()
	const post = "POST / HTTP/1.1\r\nHost: a\r\n"
	for name, c := range map[string]struct {
		begun, rest string // The rest is sent just in time.
		unread      bool
		status      int
	}{
		"stalled":            {begun: "Content-Length: 2\r\n\r\n{", status: http.StatusBadRequest},
		"stalled in chunks":  {begun: "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n", status: http.StatusBadRequest},
		"stalled and unread": {begun: "Content-Length: 2\r\n\r\n{", unread: true, status: http.StatusForbidden},
		"slow":               {begun: "Content-Length: 2\r\n\r\n{", rest: "}", status: http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h, _ := timed(func(w http.ResponseWriter, r *http.Request) {
					if c.unread {
						w.WriteHeader(http.StatusForbidden)
						return
					}
					if _, err := web.ReadJSON(w, r); err != nil {
						web.WriteError(w, r, err)
						return
					}
					time.Sleep(limit)
					if err := r.Context().Err(); err != nil {
						t.Errorf("the body's deadline outlived the body: %v", err)
					}
				})
				conn := pipes.Serve(t, h).Send(t, post+c.begun)
				wait := limit + time.Millisecond
				if c.rest != "" {
					time.Sleep(limit - time.Second)
					_, _ = io.WriteString(conn, c.rest)
				}
				_ = conn.SetReadDeadline(time.Now().Add(wait))
				resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
				if err != nil {
					t.Fatal(err)
				}
				defer resp.Body.Close()
				if resp.StatusCode != c.status {
					t.Errorf("got %d, want %d", resp.StatusCode, c.status)
				}
			})
		})
	}
}

func TestADeadlineEndsWithItsRequest(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		h, took := timed(func(http.ResponseWriter, *http.Request) {})
		conn := pipes.Serve(t, h).Send(t, "")
		replies := bufio.NewReader(conn)
		for range 2 {
			_, _ = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{}")
			resp, err := http.ReadResponse(replies, nil)
			if err != nil {
				t.Fatal(err)
			}
			_ = resp.Body.Close()
			returnsAfter(t, took, 0)
			time.Sleep(2 * limit)
		}
	})
}
