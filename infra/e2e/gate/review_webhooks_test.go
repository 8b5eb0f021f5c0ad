package gate_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/outbox"
)

const checkpoint = "toolgate/org\n42\nq83vEjRWeJA=\n\n— toolgate/org c2lnbmF0dXJl\n"

func (o office) announceCheckpoint() {
	o.T.Helper()
	rig.Equal(o.T, "announcing", o.Stack.Store.Write(o.T.Context(), outbox.AnnounceCheckpoint(o.Org, o.Now(), checkpoint, 42)), nil)
	o.after(0)
}

// changeTools makes discovery open a finding.
func (o office) changeTools() {
	o.T.Helper()
	o.desk.Add(rig.Tool{Name: "get_ticket", Description: "Get a ticket and its history."})
	o.Discover(o.Registered("desk").IntegrationID)
}

func TestTheTestsVerifierMatchesThePublishedVector(t *testing.T) {
	t.Parallel()
	got := webhookSignature(signingSecret, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", `{"test": 2432232314}`)
	rig.Equal(t, "the signature", got, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=")
}

func TestEachEventIsSignedAndSentToThoseWhoWantIt(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.webhook(nil)
	narrow := o.receiver("narrow").subscribe(api.NotifyWebhook, rig.Object{"events": []api.EventType{api.CheckpointSigned}})

	id := o.ask()
	p := hook.first()
	at := time.Unix(rig.Must(strconv.ParseInt(p.header.Get("Webhook-Timestamp"), 10, 64))(t), 0)
	rig.Equal(t, "the timestamp is the attempt's", o.Now().Sub(at).Abs() < 5*time.Minute, true)
	rig.Equal(t, "the content type", p.header.Get("Content-Type"), "application/json")
	rig.Lacks(t, "the id", p.header.Get("Webhook-Id"), ".")
	e, pending := hook.event(p), o.approval(id)
	rig.Equal(t, "the request", e, api.Event{Type: api.ApprovalRequested, Timestamp: pending.CreatedAt, Data: api.EventData{Approval: &pending, CallbackURL: e.Data.CallbackURL}})

	decided := rig.Read[api.Approval](t, o.decide(id, yes))
	rig.Equal(t, "the decision", hook.next(), api.Event{Type: api.ApprovalDecided, Timestamp: *decided.DecidedAt, Data: api.EventData{Approval: &decided}})

	server := o.PatchServer("desk", rig.Object{"trust_state": "approved"})
	e = hook.next()
	rig.Equal(t, "the trust", []any{e.Type, e.Data.Server.ID, e.Data.Server.TrustState}, []any{api.TrustChanged, server.ID, server.TrustState})

	o.changeTools()
	events := map[api.EventType]api.EventData{}
	for _, p := range hook.take() {
		events[hook.event(p).Type] = hook.event(p).Data
	}
	rig.Equal(t, "the finding", events[api.FindingOpenedEvent].Finding.Kind, "capability_change")
	rig.Equal(t, "the lost trust", string(events[api.TrustChanged].Server.TrustState), "unknown")

	o.announceCheckpoint()
	rig.Equal(t, "the checkpoint", hook.next().Data, api.EventData{Checkpoint: &api.EventCheckpoint{Text: checkpoint, Size: 42}})
	rig.Equal(t, "the narrow notification's events", narrow.types(), "evidence.checkpoint")
}

func TestASecretInAnotherForm(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.webhook(nil)
	key := strings.Repeat("k", 32)
	for _, secret := range []string{key, "whsec_" + base64.StdEncoding.EncodeToString([]byte(key)), "whsec_" + base64.RawStdEncoding.EncodeToString([]byte(key))} {
		o.PutSecret("hooks", secret, hook.url)
		o.ask()
		p := hook.first()
		want := webhookSignature(base64.StdEncoding.EncodeToString([]byte(key)), p.header.Get("Webhook-Id"), p.header.Get("Webhook-Timestamp"), p.body)
		rig.Equal(t, "the signature with "+secret, p.header.Get("Webhook-Signature"), want)
	}
}

func TestACallbackDecidesOnceAndNeverByGet(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.webhook(rig.Object{"events": []api.EventType{api.ApprovalRequested}})
	id, other := o.ask(), o.ask()
	callback := hook.next().Data.CallbackURL
	path, ours := strings.CutPrefix(callback, o.URL+"/api/v1")
	rig.Equal(t, "the callback is to the gateway", ours, true)

	for _, method := range []string{http.MethodGet, http.MethodPut} {
		rig.Equal(t, method, o.call("", method+" "+path+"?approve=true", `{"approve":true,"reviewer":"priya"}`).Status, http.StatusMethodNotAllowed)
	}
	for _, forged := range []string{
		strings.Replace(callback, id, other, 1), callback[:len(callback)-1], callback[:strings.LastIndex(callback, ".")+1], callback + ".a",
		"/api/v1/callbacks/approvals/a.b.c", "/api/v1/callbacks/approvals/%ff.b.c", "/api/v1/callbacks/approvals/" + strings.Repeat("a", 3000) + ".b.c",
	} {
		o.callBack(forged, nil).Fails(http.StatusNotFound, "not_found")
	}
	rig.Equal(t, "param", o.callBack(callback, rig.Object{"reviewer": " "}).Fails(http.StatusBadRequest, "invalid_request").Param, "reviewer")
	rig.Equal(t, "records so far", len(o.Evidence("approval.")), 0)

	o.Restart()
	a := rig.Read[api.Approval](t, o.callBack(callback, rig.Object{"reason": "Fine."}))
	rig.Equal(t, "the decision", []string{a.ID, a.State, a.DecidedBy, a.DecidedThrough, a.Reason}, []string{id, "approved", "priya", hook.id, "Fine."})
	o.callBack(callback, rig.Object{"approve": false}).Fails(http.StatusConflict, "already_decided")
	record := o.Evidence("approval.")[0]
	rig.Equal(t, "the record", []string{record.Principal, record.Call.Reviewer}, []string{hook.id, "priya"})
	rig.Lacks(t, "the log and the tables", o.Logs()+o.Storage.Written(), callback[strings.LastIndex(callback, ".")+1:])
}

func TestWhatEndsACallback(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*receiver)
		status int
	}{
		"not a change of events": {func(r *receiver) {
			r.admin("PUT /notifications/"+r.id, r.spec(api.NotifyWebhook).With(rig.Object{"events": []api.EventType{api.ApprovalRequested}})).OK()
		}, http.StatusOK},
		"expiry":   {func(r *receiver) { r.Advance(day) }, http.StatusConflict},
		"deletion": {func(r *receiver) { r.admin("DELETE /notifications/"+r.id, nil).OK() }, http.StatusNotFound},
		"another URL": {func(r *receiver) {
			r.admin("PUT /notifications/"+r.id, r.spec(api.NotifyWebhook).With(rig.Object{"url": r.url + "/new"})).OK()
		}, http.StatusNotFound},
		"an author who is no reviewer": {func(r *receiver) {
			r.call(r.key(api.SettingsWrite).Secret, "PUT /notifications/"+r.id, string(r.spec(api.NotifyWebhook).JSON())).OK()
		}, http.StatusNotFound},
		"rotation":   {func(r *receiver) { r.PutSecret("hooks", "another-secret", r.url) }, http.StatusNotFound},
		"revocation": {func(r *receiver) { r.admin("POST /vault/secrets/hooks/revoke", nil).OK() }, http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hook := newOffice(t).webhook(nil)
			hook.ask()
			callback := hook.next().Data.CallbackURL
			c.change(hook)
			rig.Equal(t, "status", hook.callBack(callback, nil).Status, c.status)
		})
	}
}

func TestOnlyAReviewersNotificationIsSentArgumentsOrACallback(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.receiver("hooks")
	n := rig.Read[api.Notification](t, o.call(o.key(api.SettingsWrite).Secret, "POST /notifications", string(hook.spec(api.NotifyWebhook).JSON())))
	rig.Equal(t, "can decide", n.CanDecide, false)
	o.decide(o.ask(rig.Object{"target": "overdue/EU", "justification": "They are overdue.", "operation": "open db://ann:hunter2@db"}), yes).OK()
	rig.Lacks(t, "the request", hook.first().body, "overdue", "hunter2", "callback")
	rig.Lacks(t, "the decision", hook.first().body, "overdue", "hunter2")
}

func TestTheSigningSecretGoesNowhere(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook, elsewhere := o.webhook(nil), o.receiver("elsewhere")
	stolen := elsewhere.spec(api.NotifyWebhook).With(rig.Object{"vault_secret": "hooks"})
	o.admin("POST /notifications", stolen).Fails(http.StatusForbidden, "vault_secret_not_allowed")
	o.admin("PUT /notifications/"+hook.id, stolen).Fails(http.StatusForbidden, "vault_secret_not_allowed")

	hook.answers(func(w http.ResponseWriter, _ receivedPost) {
		w.Header().Set("Location", elsewhere.url)
		http.Error(w, signingSecret, http.StatusTemporaryRedirect)
	})
	o.ask()
	seen := fmt.Sprint(hook.first())
	rig.Equal(t, "posts that followed the redirect", len(elsewhere.take()), 0)

	hook.take()
	o.admin("PUT /vault/secrets/hooks", rig.Object{"allowed_urls": []string{hook.url + "/other"}}).OK()
	o.after(time.Hour)
	rig.Equal(t, "posts outside the binding", len(hook.take()), 0)
	shown := o.admin("GET /notifications/"+hook.id, nil).OK().Body
	rig.Contains(t, "the notification", shown, "does not cover its URL")
	rig.Lacks(t, "everything", seen+shown+o.Logs()+o.Storage.Written(), strings.TrimPrefix(signingSecret, "whsec_"))
}
