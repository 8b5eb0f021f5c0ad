package connector_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/tunnel"
)

const offline = `not sent: its tunnel "office" is offline: no connector answers. Start ` + "`toolgate tunnel`" + ` beside the server`

func TestBodiesOfEverySizeKeepTheirBytes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.connect(echo)
		for _, size := range []int{0, 1, 100 << 10, tunnel.MaxPartBytes, tunnel.MaxPartBytes + 1, 2 << 20} {
			body := strings.Repeat("é\n\xff9007199254740993", size/20+1)[:size]
			got := w.call(body)
			check.Equal(w.t, fmt.Sprint("an echo of ", size, " bytes"), got.err == nil && got.body == body, true)
		}
		_, tooLarge := errors.AsType[*http.MaxBytesError](w.call(strings.Repeat("x", 2<<20+1)).err)
		check.Equal(w.t, "a reply past the limit is refused", tooLarge, true)
	})
}

func TestTheTablesHoldNoTokenRequestOrReply(t *testing.T) {
	inWorld(t, func(w *world) {
		w.connect(func(r *http.Request) (*http.Response, error) { return answer(r.Header.Get("Authorization")), nil })
		check.Equal(w.t, "what the server was sent", w.call("a private question").String(), "Bearer "+serverToken)
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, secret := range []string{serverToken, w.token, "a private question"} {
			for shift := range 3 { // In base64 a text has three spellings, by where it begins.
				encoded := base64.StdEncoding.EncodeToString([]byte(secret[shift:]))
				if written := w.written.String(); strings.Contains(written, secret) || strings.Contains(written, encoded[:16]) {
					t.Errorf("the tables hold %q", secret)
				}
			}
		}
	})
}

func TestAnAbsentConnectorIsNamedWithinTwoSeconds(t *testing.T) {
	inWorld(t, func(w *world) {
		expect := func(when string, within time.Duration, got outcome) {
			check.Equal(w.t, when, got.String(), offline)
			check.Equal(w.t, fmt.Sprint(when, ", took ", got.took), got.took < within, true)
		}
		expect("before any has run", 3*tripTime, w.call("1"))
		stopped := w.connect(echo)
		stopped.stop()
		<-stopped.ended
		expect("after one has stopped", 3*tripTime, w.call("2"))

		for range 3 {
			w.connect(echo).kill()
		}
		line := w.line()
		expect("after three were killed", 1900*time.Millisecond, callOn(line, callTimeout, "desk", "3"))
		expect("the same request's next message", tripTime, callOn(line, callTimeout, "desk", "4"))
		time.Sleep(time.Minute)
		expect("a minute later", 3*tripTime, w.call("5"))
	})
}

func TestSlowStorageIsNotTakenForAnAbsentConnector(t *testing.T) {
	inWorld(t, func(w *world) {
		slow := func(do func() error) error { time.Sleep(700 * time.Millisecond); return do() }
		w.doorTrip, w.funcTrip = slow, func(_ *invocation, do func() error) error { return slow(do) }
		w.connect(echo)
		time.Sleep(5 * time.Second)
		check.Equal(w.t, "the reply", w.call("hello").String(), "hello")
	})
}

func TestALargeRequestOnASlowLinkHoldsUpNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.link = func(_ *process, path string, do func() error) error {
			if path == tunnel.FetchPath {
				defer time.Sleep(3500 * time.Millisecond)
			}
			return do()
		}
		w.connect(func(r *http.Request) (*http.Response, error) { return answer(fmt.Sprint(r.ContentLength)), nil })
		large := make(chan outcome)
		go func() { large <- w.call(strings.Repeat("x", 4_000_000)) }()
		time.Sleep(time.Second)
		small := w.call("x")
		check.Equal(w.t, "the small one is answered at once", small.body == "1" && small.took < time.Second, true)
		check.Equal(w.t, "the large one", (<-large).String(), "4000000")
	})
}

func TestAServerThatNoConnectorHasIsNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.connect(echo)
		check.Equal(w.t, "the failure", callOn(w.line(), callTimeout, "http://10.0.0.1/", "").String(),
			`not sent: no connector of the tunnel "office" has a server called "http://10.0.0.1/"`)
	})
}

func TestAnIdleConnectorStaysOnline(t *testing.T) {
	inWorld(t, func(w *world) {
		w.connect(echo)
		for range 12 {
			time.Sleep(37 * time.Second)
			check.Equal(w.t, "the reply", w.call("hello").String(), "hello")
		}
	})
}

func TestAConnectorReconnects(t *testing.T) {
	inWorld(t, func(w *world) {
		var down atomic.Bool
		w.link = func(_ *process, _ string, do func() error) error {
			if down.Load() {
				return errCut
			}
			return do()
		}
		w.connect(echo)
		down.Store(true)
		time.Sleep(10 * time.Minute)
		check.Equal(w.t, "while the link is down", w.call("1").String(), offline)
		down.Store(false)
		time.Sleep(6 * time.Second)
		check.Equal(w.t, "once it is up", w.call("2").String(), "2")
	})
}

// withSessions is a server that opens a session for each request that has none, and says who it is.
func withSessions(name string) server {
	return func(r *http.Request) (*http.Response, error) {
		if session := r.Header.Get(tunnel.SessionHeader); session != "" {
			return answer(name + " in " + session), nil
		}
		return answer(name, tunnel.SessionHeader, "s.1"), nil
	}
}

func TestASessionStaysWithItsConnector(t *testing.T) {
	inWorld(t, func(w *world) {
		connectors := map[string]*process{"a": w.connect(withSessions("a")), "b": w.connect(withSessions("b"))}
		first := w.call("")
		for range 20 {
			time.Sleep(333 * time.Millisecond)
			check.Equal(w.t, "the reply", w.call("", tunnel.SessionHeader, first.session).String(), first.body+" in s.1")
		}

		connectors[first.body].kill()
		other := w.call("")
		check.Equal(w.t, "the other takes over at once", other.err == nil && other.body != first.body && other.took < time.Second, true)
		check.Equal(w.t, "a silent connector's session", w.call("", tunnel.SessionHeader, first.session).String(), offline)
		time.Sleep(50 * time.Second)
		check.Equal(w.t, "a dead connector's session", w.call("", tunnel.SessionHeader, first.session).status, 404)
	})
}

func TestAConnectorThatCannotSendLeavesARequestToTheOthers(t *testing.T) {
	inWorld(t, func(w *world) {
		w.connect(func(*http.Request) (*http.Response, error) { return nil, tunnel.NotSent("it refused the connection") })
		healthy := w.connect(echo)
		for range 20 {
			time.Sleep(2345 * time.Millisecond)
			check.Equal(w.t, "the reply", w.call("hello").String(), "hello")
		}
		healthy.kill()
		check.Equal(w.t, "with no other left", w.call("hello").String(), "not sent: it refused the connection")
	})
}

func TestARequestThatMayHaveArrivedIsLeftToNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		var runs atomic.Int32
		for range 2 {
			w.connect(func(*http.Request) (*http.Response, error) { runs.Add(1); return nil, tunnel.Lost("its program ended") })
		}
		check.Equal(w.t, "the outcome", w.call("").String(), "unknown: its program ended")
		check.Equal(w.t, "runs", runs.Load(), 1)
	})
}

func TestEachStepOfAnExchangeOutlivesOneFailure(t *testing.T) {
	inWorld(t, func(w *world) {
		var failed sync.Map
		w.link = func(_ *process, path string, do func() error) error {
			if _, before := failed.LoadOrStore(path, true); !before {
				return errCut
			}
			return do()
		}
		w.connect(echo)
		large := strings.Repeat("x", 50<<10)
		check.Equal(w.t, "the reply is the request", w.call(large).String() == large, true)
	})
}

func TestAnOfferLeavesTheQueueOnceItIsClaimed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.connect(func(r *http.Request) (*http.Response, error) {
			queue := w.ref().Queue(time.Now())
			queue.Limit = 10
			offers, err := w.engine.Query(r.Context(), queue)
			return answer(fmt.Sprint(len(offers), " offers")), err
		})
		check.Equal(w.t, "while the tool runs", w.call("").String(), "0 offers")
	})
}

func TestALongCallIsKeptAliveAndItsStreamIsNotHeldBack(t *testing.T) {
	inWorld(t, func(w *world) {
		body, stream := io.Pipe()
		w.connect(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
		})
		go func() {
			_, _ = io.WriteString(stream, "progress")
			time.Sleep(4 * time.Minute)
			_, _ = io.WriteString(stream, "result")
			_ = stream.Close()
		}()
		ctx, cancel := context.WithTimeout(w.t.Context(), time.Hour)
		defer cancel()
		start := time.Now()
		resp, err := send(ctx, w.line(), "desk", "")
		check.Must(w.t, err)
		defer resp.Body.Close()
		_, err = io.ReadFull(resp.Body, make([]byte, len("progress")))
		check.Must(w.t, err)
		check.Equal(w.t, "progress comes at once", time.Since(start) < time.Second, true)
		rest, err := io.ReadAll(resp.Body)
		check.Must(w.t, err)
		check.Equal(w.t, "the rest", string(rest), "result")
	})
}

func TestADoorThatStopsWaitingHangsUpOnTheServer(t *testing.T) {
	inWorld(t, func(w *world) {
		arrived, hungUp := make(chan struct{}), make(chan time.Time, 1)
		w.connect(func(r *http.Request) (*http.Response, error) {
			close(arrived)
			<-r.Context().Done()
			hungUp <- time.Now()
			return nil, r.Context().Err()
		})
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		go func() { <-arrived; cancel() }()
		_, err := send(ctx, w.line(), "desk", "") //nolint:bodyclose // There is no reply.
		check.Equal(w.t, "the outcome", outcome{err: err}.String(), "unknown: context canceled")
		stopped := time.Now()
		check.Equal(w.t, "the server hears of it soon", (<-hungUp).Sub(stopped) < 2*tunnel.KeepAlive, true)
	})
}

func TestAServersFailureKeepsItsKindAndNoOtherTextLeaves(t *testing.T) {
	for want, failure := range map[string]error{
		"not sent: it refused the connection":                      tunnel.NotSent("it refused the connection"),
		"unknown: its program ended":                               tunnel.Lost("its program ended"),
		"unknown: it closed the connection before it had answered": errors.New("read tcp 10.0.0.7:443: reset"),
	} {
		inWorld(t, func(w *world) {
			w.connect(func(*http.Request) (*http.Response, error) { return nil, failure })
			check.Equal(w.t, "the outcome", w.call("").String(), want)
		})
	}
}

func TestAConnectorThatDiesInACallLeavesItUnknown(t *testing.T) {
	inWorld(t, func(w *world) {
		running := make(chan *process, 1)
		running <- w.connect(func(*http.Request) (*http.Response, error) { (<-running).kill(); return answer("done"), nil })
		got := w.call("")
		check.Equal(w.t, "the outcome", got.String(), `unknown: the connector of its tunnel "office" stopped answering`)
		check.Equal(w.t, "it is known long before the timeout", got.took < 11*time.Second, true)
	})
}

func TestAStoppingConnectorFinishesItsCalls(t *testing.T) {
	inWorld(t, func(w *world) {
		running := make(chan *process, 1)
		running <- w.connect(func(*http.Request) (*http.Response, error) {
			(<-running).stop()
			time.Sleep(5 * time.Second)
			return answer("done"), nil
		})
		check.Equal(w.t, "the outcome", w.call("").String(), "done")
	})
}

func TestRevocationIsImmediateAndANewTunnelHasNoOldConnector(t *testing.T) {
	inWorld(t, func(w *world) {
		old := w.connect(echo)
		line := w.line()
		check.Equal(w.t, "before", callOn(line, callTimeout, "desk", "hello").String(), "hello")
		w.revoke()
		check.Equal(w.t, "once revoked", callOn(line, callTimeout, "desk", "").String(), `not sent: its tunnel "office" has been revoked`)
		w.create()
		check.Equal(w.t, "with a new token", w.call("").String(), offline)
		<-old.ended
		check.Equal(w.t, "why the old connector ended", check.Outcome(old.err), "invalid_tunnel_token")
	})
}

func TestAnOfferCannotBeClaimedOnceItsTunnelIsRevoked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.link = func(_ *process, path string, do func() error) error {
			if path == tunnel.ClaimPath {
				w.revoke()
			}
			return do()
		}
		w.connect(func(*http.Request) (*http.Response, error) { t.Error("the request was sent"); return answer(""), nil })
		check.Equal(w.t, "the outcome", w.call("").String(), offline)
	})
}

func TestManyCallsAtOnceEachRunOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		var runs atomic.Int32
		slow := func(r *http.Request) (*http.Response, error) {
			runs.Add(1)
			time.Sleep(3 * time.Second)
			return echo(r)
		}
		w.connect(slow)
		w.connect(slow)
		var calls sync.WaitGroup
		for i := range 150 {
			calls.Go(func() { check.Equal(w.t, "the reply", w.call(fmt.Sprint(i)).String(), fmt.Sprint(i)) })
		}
		calls.Wait()
		check.Equal(w.t, "runs", runs.Load(), 150)
	})
}
