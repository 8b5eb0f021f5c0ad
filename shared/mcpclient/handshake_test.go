package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/shared/egress"
)

func TestAProbeThatIsNeverAnswered(t *testing.T) {
	for _, revision := range []string{"2025-06-18", modernRevision} {
		var shaken atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var m struct {
				ID     int
				Method string
			}
			body, _ := io.ReadAll(r.Body)
			_ = json.Unmarshal(body, &m)
			switch {
			case m.Method == "server/discover" && !shaken.Load(): // It ignores the probe, or is still starting.
				<-r.Context().Done()
			case m.Method == "initialize" && revision == modernRevision:
				shaken.Store(true)
				w.WriteHeader(http.StatusBadRequest)
			default:
				_, _ = fmt.Fprintf(w, `{"id":%d,"result":{"protocolVersion":%q,"supportedVersions":[%[2]q]}}`,
					m.ID, revision)
			}
		}))
		t.Cleanup(server.Close)
		guard, err := egress.New(egress.Config{Exempt: []string{server.Listener.Addr().String()}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(guard.Close)
		u, _ := egress.Parse(server.URL)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		t.Cleanup(cancel)

		s := NewSession(guard, Endpoint{URL: u, Source: egress.Administrator}, State{})
		s.probeTimeout = 20 * time.Millisecond
		failure := s.negotiate(ctx)
		for failure != nil && !failure.reachedServer() && ctx.Err() == nil { // The time ran out before it had connected.
			s.probeTimeout *= 2
			failure = s.negotiate(ctx)
		}
		if failure != nil || s.State().Revision != revision {
			t.Errorf("with a server of %s, it speaks %q: %v", revision, s.State().Revision, failure)
		}
	}
}
