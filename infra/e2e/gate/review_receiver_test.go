package gate_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
)

// signingSecret is the one of the test vector that Standard Webhooks publishes.
const signingSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

func mac(key []byte, text string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}

type receivedPost struct {
	target string
	header http.Header
	body   string
}

// A receiver keeps what is posted to it.
type receiver struct {
	office
	name, url string
	id        string // Of its notification.

	mu     sync.Mutex
	posts  []receivedPost
	answer func(http.ResponseWriter, receivedPost)
}

// receiver starts one, and stores a signing secret of the same name for it.
func (o office) receiver(name string) *receiver {
	r := &receiver{office: o, name: name}
	r.url = o.Net.Serve(name, r)
	o.PutSecret(name, signingSecret, r.url)
	return r
}

func (r *receiver) spec(kind string) rig.Object {
	return rig.Object{"kind": kind, "url": r.url + "/services/path-7c1e", "vault_secret": r.name}
}

func (r *receiver) subscribe(kind string, more rig.Object) *receiver {
	r.T.Helper()
	r.id = rig.Read[api.Notification](r.T, r.admin("POST /notifications", r.spec(kind).With(more))).ID
	return r
}

func (o office) webhook(more rig.Object) *receiver {
	o.T.Helper()
	return o.receiver("hooks").subscribe(api.NotifyWebhook, more)
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	p := receivedPost{req.URL.RequestURI(), req.Header, string(body)}
	r.mu.Lock()
	r.posts = append(r.posts, p)
	answer := r.answer
	r.mu.Unlock()
	if answer != nil {
		answer(w, p)
	}
}

func (r *receiver) answers(f func(http.ResponseWriter, receivedPost)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = f
}

func (r *receiver) answersWith(status int, retryAfter string) {
	r.answers(func(w http.ResponseWriter, _ receivedPost) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
	})
}

// take returns the posts that no test has seen yet.
func (r *receiver) take() (posts []receivedPost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	posts, r.posts = r.posts, nil
	return posts
}

func (r *receiver) first() (p receivedPost) {
	r.T.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.posts) == 0 {
		r.T.Fatal("nothing was posted")
	}
	p, r.posts = r.posts[0], r.posts[1:]
	return p
}

func webhookSignature(secret, id, timestamp, body string) string {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	return "v1," + base64.StdEncoding.EncodeToString(mac(key, strings.Join([]string{id, timestamp, body}, ".")))
}

// event verifies a webhook, and reads it.
func (r *receiver) event(p receivedPost) (e api.Event) {
	r.T.Helper()
	rig.Equal(r.T, "the signature", p.header.Get("Webhook-Signature"), webhookSignature(signingSecret, p.header.Get("Webhook-Id"), p.header.Get("Webhook-Timestamp"), p.body))
	rig.Equal(r.T, "reading the event", json.Unmarshal([]byte(p.body), &e), nil)
	return e
}

func (r *receiver) next() api.Event {
	r.T.Helper()
	return r.event(r.first())
}

// types takes the events, and names them.
func (r *receiver) types() string {
	r.T.Helper()
	var types []string
	for _, p := range r.take() {
		types = append(types, string(r.event(p).Type))
	}
	return strings.Join(types, " ")
}

func (o office) callBack(url string, more rig.Object) *rig.Reply {
	o.T.Helper()
	_, path, _ := strings.Cut(url, "/api/v1")
	return o.call("", "POST "+path, string(rig.Object{"approve": true, "reviewer": "priya"}.With(more).JSON()))
}

func (o office) outbox() int { return len(o.Rows(table.State, table.Partition("outbox", o.Org))) }
