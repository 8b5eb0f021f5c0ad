package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/jobs"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
)

// A door uses a gate on real tables, with a call that its caller must approve.
type door struct {
	*Gate
	t        *testing.T
	call     Call
	session  *mcpclient.Session
	received atomic.Int32
}

func newDoor(t *testing.T) *door {
	t.Parallel()
	engine := must(bolt.Open(filepath.Join(t.TempDir(), "tables.db")))
	t.Cleanup(func() { _ = engine.Close() })
	store := table.New(engine, time.Now)
	d := &door{Gate: New(store, func(context.Context, jobs.Job) {}), t: t}

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.received.Add(1)
		request, _ := rawjson.Members(must(io.ReadAll(r.Body)))
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"content":[]}}`, request.Get("id"))
	}))
	t.Cleanup(server.Close)
	u := must(egress.Parse(server.URL))
	guard := must(egress.New(egress.Config{Exempt: []string{u.Host}, ExemptRequests: true}))
	t.Cleanup(guard.Close)
	d.session = mcpclient.NewSession(guard, mcpclient.Endpoint{URL: u}, mcpclient.State{Revision: "2025-06-18"})

	_, key, err := auth.CreateOrganisation(t.Context(), store, "acme")
	if err != nil {
		t.Fatal(err)
	}
	caller := d.identify(key.Secret)
	d.call = Call{
		Kind: ToolCall, Door: api.DoorChat, Caller: caller, Tool: updateTicket, Arguments: []byte(ticket), Operation: Invoke,
		Server: &Server{ID: registry.ServerID(caller.Org, u), Name: "desk", URL: u},
	}
	return d
}

func (d *door) identify(key string) *auth.Caller {
	return must(auth.NewVerifier(d.store, auth.WholeAPI).Identify(d.t.Context(), http.Header{"X-Api-Key": {key}}))
}

func (d *door) ask() *Recorded {
	return must(d.Record(d.t.Context(), Decide(must(d.Load(d.t.Context(), d.call)))))
}

func (d *door) approved() Ticket {
	asked, ctx := d.ask(), d.t.Context()
	must(approval.Give(ctx, d.store, d.call.Caller.Actor(ctx), asked.ApprovalID, true, ""))
	return asked.Ticket
}

func TestOneOfManyClaimsWinsAndRunsOnce(t *testing.T) {
	d := newDoor(t)
	approved := d.approved()
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			recorded, err := d.Claim(t.Context(), d.call, approved)
			if err != nil {
				if !errors.Is(err, ErrClaimed) {
					t.Errorf("a loser's error is %v", err)
				}
				return
			}
			outcome, err := d.Run(t.Context(), recorded, d.session, mcpclient.Options{})
			if err != nil || outcome.Write.Wait() != nil || outcome.Status != api.CallOK {
				t.Errorf("the winner's run gave %+v, %v", outcome, err)
			}
			if _, err := d.Run(t.Context(), recorded, d.session, mcpclient.Options{}); err == nil {
				t.Error("a call ran a second time")
			}
		})
	}
	all.Wait()
	if n := d.received.Load(); n != 1 {
		t.Errorf("the server received %d calls", n)
	}
}

func TestOnlyARecordedAllowRuns(t *testing.T) {
	d := newDoor(t)
	asked := d.ask()
	early := must(d.Claim(t.Context(), d.call, asked.Ticket))
	if asked.Verdict != api.RequireApproval || early.Verdict != api.RequireApproval {
		t.Errorf("before the answer, the verdicts are %s and %s", asked.Verdict, early.Verdict)
	}
	for _, recorded := range []*Recorded{asked, early, {Decision: Decide(usualFacts())}} {
		if _, err := d.Run(t.Context(), recorded, d.session, mcpclient.Options{}); err == nil {
			t.Error("the call ran")
		}
	}
	if _, err := d.Record(t.Context(), Decide(usualFacts(purpose(Listing)))); err == nil {
		t.Error("a listing's decision was recorded")
	}
	if n := d.received.Load(); n != 0 {
		t.Errorf("the server received %d calls", n)
	}
}

func TestOnlyItsOwnerClaimsAnApproval(t *testing.T) {
	d := newDoor(t)
	approved := d.approved()
	_, otherKey, err := auth.AddAdminKey(t.Context(), d.store, "acme")
	if err != nil {
		t.Fatal(err)
	}
	for who, caller := range map[string]*auth.Caller{
		"another key": d.identify(otherKey.Secret), "another end user": d.call.Caller.ActingFor("bo"),
	} {
		call := d.call
		call.Caller = caller
		_, err := d.Claim(t.Context(), call, approved)
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != http.StatusNotFound {
			t.Errorf("%s got %v", who, err)
		}
	}
	if verdict := must(d.Claim(t.Context(), d.call, approved)).Verdict; verdict != api.Allow {
		t.Errorf("its owner got %s", verdict)
	}
}

func TestLoadSeesARevocationSinceTheRequestBegan(t *testing.T) {
	d := newDoor(t)
	caller := d.call.Caller
	must(auth.RevokeKey(t.Context(), d.store, caller.Actor(t.Context()), caller.Key.ID, ""))
	if got := summary(d.ask().Decision); got != "deny UNAUTHENTICATED" {
		t.Errorf("got %q", got)
	}
}
