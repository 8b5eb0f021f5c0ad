// Package web is what every function's HTTP side has in common: request ids,
// the access log, the error envelope, bounded bodies, deadlines and event streams.
package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/ids"
)

type exchangeKey struct{}

// exchange is one request, as the access log will describe it.
type exchange struct {
	http.ResponseWriter
	id      string
	log     *slog.Logger
	status  int
	failure *api.Error
	client  clientDeadline
}

func (x *exchange) WriteHeader(status int) {
	if x.status == 0 {
		x.status = status
		x.ResponseWriter.WriteHeader(status)
	}
}

func (x *exchange) Write(p []byte) (int, error) {
	x.WriteHeader(http.StatusOK)
	began := x.client.beforeWrite()
	defer x.client.afterWrite(began)
	return x.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls to flush. A flush can wait for the client, as a write can.
func (x *exchange) FlushError() error {
	x.WriteHeader(http.StatusOK)
	began := x.client.beforeWrite()
	defer x.client.afterWrite(began)
	return x.client.conn.Flush()
}

func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// Serve wraps a function's routes. It gives each request an id and one line in
// the log, which names the route and never a path, header or body. A panic, an
// unknown route and a wrong method get the usual error envelope.
//
// A client has 290 seconds to send its body and to read the reply. See ServeWithin.
func Serve(log *slog.Logger, mux *http.ServeMux) http.Handler {
	return ServeWithin(defaultTimeLimit, log, mux)
}

// ServeWithin is Serve for routes whose deadline is limit after a request arrives.
//
// The deadline bounds only the time spent waiting for the client: a handler must bound its own work. A read of the
// body fails at the deadline. Writes may wait two seconds more in all, so a client that reads still gets the error
// that ends a late reply. Once a write has failed, so does every later one, and the request's context ends.
func ServeWithin(limit time.Duration, log *slog.Logger, mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		x := &exchange{ResponseWriter: w, id: ids.New("req")}
		x.client.begin(w, r, start.Add(limit))
		x.log = log.With("request_id", x.id)
		r = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x))
		w.Header().Set("X-Request-Id", x.id)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		defer x.finish(r, start)

		if _, pattern := mux.Handler(r); pattern == "" {
			WriteError(x, r, noRoute(x, r, mux))
			return
		}
		mux.ServeHTTP(x, r)
	})
}

func (x *exchange) finish(r *http.Request, start time.Time) {
	if problem := recover(); problem != nil {
		err := fmt.Errorf("panic: %v\n%s", problem, debug.Stack())
		if x.status == 0 {
			WriteError(x, r, err)
		} else {
			x.failure = Explain(r.Context(), err)
		}
	}
	level, fields := slog.LevelInfo, []any{"route", r.Pattern, "status", x.status, "duration_ms", time.Since(start).Milliseconds()}
	if x.failure != nil {
		fields = append(fields, "code", x.failure.Code)
		if x.failure.Status != x.status { // A stream had begun.
			fields = append(fields, "late_status", x.failure.Status)
		}
		if x.failure.Cause != nil {
			level, fields = slog.LevelError, append(fields, "error", x.failure.Cause.Error())
		}
	}
	x.log.Log(r.Context(), level, "request", fields...)
	x.client.beforeWrite() // The server is about to send what it has buffered.
}

func noRoute(w http.ResponseWriter, r *http.Request, mux *http.ServeMux) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return api.NotFound("route", r.URL.Path)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return api.Errorf(http.StatusMethodNotAllowed, "method_not_allowed", "This route takes %s.", strings.Join(allowed, ", "))
}

// RequestID returns the id of the request that ctx belongs to, or "".
func RequestID(ctx context.Context) string {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x.id
	}
	return ""
}

// Log returns a logger that names the request that ctx belongs to.
func Log(ctx context.Context) *slog.Logger {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x.log
	}
	return slog.Default()
}
