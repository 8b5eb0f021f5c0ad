package deploy_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
)

// answerTime is three times the least in which the doctor can tell that an answer streams.
const answerTime = 300 * time.Millisecond

// writing returns a rig whose model takes time over its answer, as real ones do.
func writing(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Model.WritesSlowly(answerTime)
	return r
}

// doctor runs the doctor on a gateway that streams, requires an exit status, and returns the report.
//
// The doctor judges streaming by the pauses between pieces, and a busy machine can run the pieces together.
// So if that check fails, the doctor is run again with a slower model.
func (s shell) doctor(want int, flags ...string) (report string) {
	s.t.Helper()
	var status int
	var stderr string
	rig.WithLongerWaits(answerTime, func(wait time.Duration) bool {
		if wait > answerTime && s.model != nil {
			s.model.WritesSlowly(wait)
		}
		status, report, stderr = s.try(append([]string{"doctor"}, flags...)...)
		return !strings.Contains(report, "the answer did not arrive event by event")
	})
	if status != want {
		s.t.Fatalf("doctor %q: status %d, want %d\n%s%s", flags, status, want, report, stderr)
	}
	return report
}

// diagnoses requires that one check fails, and no other.
func (s shell) diagnoses(check, remedy string) {
	s.t.Helper()
	var stdout string
	if check == "streaming" {
		stdout, _ = s.run(1, "doctor", "--json")
	} else {
		stdout = s.doctor(1, "--json")
	}
	var results []struct{ Check, Status, Remedy string }
	rig.Equal(s.t, "reading the JSON", json.Unmarshal([]byte(stdout), &results), nil)
	var failed []string
	for _, r := range results {
		if r.Status == "failed" {
			failed = append(failed, r.Check)
			rig.Contains(s.t, "the remedy", r.Remedy, remedy)
		}
	}
	rig.Equal(s.t, "the checks that failed in "+stdout, failed, []string{check})
}

func TestDoctorPassesAndLeavesNothingUsable(t *testing.T) {
	t.Parallel()
	r := writing(t)
	report := adminShell(t, r).behind(r, func(w http.ResponseWriter, req *http.Request, gateway http.Handler) {
		gateway.ServeHTTP(w, req)
	}).doctor(0)
	rig.Equal(t, "checks that passed in "+report, strings.Count("\n"+report, "\nok "), 13)
	rig.Equal(t, "routes", len(rig.All[api.ModelRoute](r, "/model-routes")), 1)
	rig.Equal(t, "secrets", rig.All[api.Secret](r, "/vault/secrets"), nil)
	for _, key := range rig.All[api.Key](r, "/keys") {
		rig.Equal(t, key.Name+" is revoked", key.RevokedAt != nil, key.Name == "toolgate doctor")
	}
}

// A buffer holds a reply until it is full, and then sends what it has.
type buffer struct {
	http.ResponseWriter
	held *bufio.Writer
}

func (b buffer) Write(p []byte) (int, error) { return b.held.Write(p) }

type flushing struct{ http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	defer f.ResponseWriter.(http.Flusher).Flush()
	return f.ResponseWriter.Write(p)
}

func TestDoctorFailsBehindAProxyThatBuffers(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"the whole reply": 1 << 20, "4 KiB": 4096, "1 KiB": 1024} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := writing(t)
			adminShell(t, r).behind(r, func(w http.ResponseWriter, req *http.Request, gateway http.Handler) {
				held := bufio.NewWriterSize(flushing{w}, size)
				gateway.ServeHTTP(buffer{w, held}, req)
				_ = held.Flush()
			}).diagnoses("streaming", "buffering")
		})
	}
}

func TestDoctorNamesWhatIsBroken(t *testing.T) {
	t.Parallel()
	for check, c := range map[string]struct {
		remedy string
		damage func(*rig.Rig)
	}{
		"gateway": {"init --new-key", func(r *rig.Rig) { r.Admin.Key += "x" }},
		"sealing": {"schedule", func(r *rig.Rig) { r.Advance(6 * time.Minute) }},
		"model": {"Rotate", func(r *rig.Rig) {
			r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) { rig.Refuse(w, p, http.StatusUnauthorized, "No.") })
		}},
		"vault": {"Secrets Manager", func(r *rig.Rig) { failing(r, func(trip rig.Trip) bool { return trip.Kind == "vault" }) }},
		"tunnels": {"STACK-tunnel", func(r *rig.Rig) {
			isPresence := func(key table.Key) bool { return strings.HasPrefix(key.Partition, "presence#") }
			failing(r, func(trip rig.Trip) bool { return slices.ContainsFunc(trip.Keys, isPresence) })
		}},
		"tables": {"STACK-state", func(r *rig.Rig) {
			failing(r, func(trip rig.Trip) bool { return trip.Kind == "query" && trip.Keys[0].Table == table.State })
		}},
	} {
		t.Run(check, func(t *testing.T) {
			t.Parallel()
			r := writing(t)
			c.damage(r)
			adminShell(t, r).diagnoses(check, c.remedy)
		})
	}
}

func failing(r *rig.Rig, fails func(rig.Trip) bool) {
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if fails(trip) {
			return errors.New("access denied")
		}
		return do()
	})
}

func TestDoctorHasChatReadASecretAndSendItNowhere(t *testing.T) {
	t.Parallel()
	r := writing(t)
	r.Net.Point("doctor.invalid", "93.184.215.200")
	var inChat, cutOff atomic.Bool
	failing(r, func(trip rig.Trip) bool { return trip.Kind == "vault" && inChat.Load() && cutOff.Load() })
	sh := adminShell(t, r).behind(r, func(w http.ResponseWriter, req *http.Request, gateway http.Handler) {
		inChat.Store(strings.HasPrefix(req.URL.Path, "/v1/"))
		gateway.ServeHTTP(w, req)
	})
	sh.doctor(0)
	cutOff.Store(true)
	sh.diagnoses("vault", "a route to Secrets Manager")
	rig.Lacks(t, "what the gateway dialled", strings.Join(r.Net.Dialled(), " "), "93.184.215.200")
	rig.Equal(t, "secrets and routes", []int{len(rig.All[api.Secret](r, "/vault/secrets")), len(rig.All[api.ModelRoute](r, "/model-routes"))}, []int{0, 1})
}

func TestDoctorFailsOnAReplyThatDoesNotEndWell(t *testing.T) {
	t.Parallel()
	for check, status := range map[string]int{"mcp": http.StatusAccepted, "portal": http.StatusSeeOther} {
		t.Run(check, func(t *testing.T) {
			t.Parallel()
			r := writing(t)
			adminShell(t, r).behind(r, func(w http.ResponseWriter, req *http.Request, gateway http.Handler) {
				gateway.ServeHTTP(unending{w.(flushWriter), status}, req)
			}).diagnoses(check, "STACK-"+check)
		})
	}
}

type flushWriter interface {
	http.ResponseWriter
	http.Flusher
}

// unending sends the headers of replies with one status, and never their last chunk.
type unending struct {
	flushWriter
	status int
}

func (u unending) WriteHeader(status int) {
	if status != u.status {
		u.flushWriter.WriteHeader(status)
		return
	}
	u.Header().Del("Content-Length")
	u.flushWriter.WriteHeader(status)
	u.Flush()
	panic(http.ErrAbortHandler)
}

func TestDoctorAsksForAModelWhenEveryRouteIsAWildcard(t *testing.T) {
	t.Parallel()
	r := writing(t)
	route := rig.All[api.ModelRoute](r, "/model-routes")[0]
	rig.Must(r.Admin.UpdateModelRoute(t.Context(), route.ID, api.ModelRoutePatch{Name: new("*")}))(t)
	adminShell(t, r).diagnoses("model", "toolgate doctor --model NAME")
	adminShell(t, r).doctor(0, "--model", "any")
}

func TestDoctorTellsOfBedrocksSubscription(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		r := rig.New(t)
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) { rig.Refuse(w, p, status, "No.") })
		adminShell(t, r).diagnoses("model", "subscribe the account")
	}
}
