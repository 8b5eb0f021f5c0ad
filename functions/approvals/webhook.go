package approvals

import (
	"context"
	"crypto/hmac"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/table"
)

// webhookKey returns the key of the Standard Webhooks scheme: the base64 after
// whsec_, or the bytes of a secret that is not in that form.
func (t target) webhookKey() []byte {
	if encoded, ok := strings.CutPrefix(t.secret.Reveal(), "whsec_"); ok {
		if key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")); err == nil && len(key) > 0 {
			return key
		}
	}
	return []byte(t.secret.Reveal())
}

// callbackToken is the same on every retry, and is stored nowhere. It works
// once, because only a reviewer's first decision counts, and it ends with the
// approval, the notification, its URL or its secret.
func (t target) callbackToken(approvalID string) string {
	about := t.ID + "." + approvalID
	return about + "." + base64.RawURLEncoding.EncodeToString(sign(t.webhookKey(), "callback:"+t.Salt+":"+about+":"+t.URL))
}

func (f *Function) sendWebhook(ctx context.Context, t target, id string, event api.Event) error {
	if t.decidable(event) {
		callback := api.Callback{Token: t.callbackToken(event.Data.Approval.ID)}
		event.Data.CallbackURL = t.Gateway + api.WebhookCallback.Target(callback)
	}
	body, err := table.Encode(event)
	if err != nil {
		return err
	}
	at := strconv.FormatInt(f.Store.Now().Unix(), 10)
	signature := "v1," + base64.StdEncoding.EncodeToString(sign(t.webhookKey(), id+"."+at+"."+string(body)))
	return f.post(ctx, t.url, http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {at}, "Webhook-Signature": {signature}}, body)
}

func (f *Function) webhookCallback(ctx context.Context, _ *auth.Caller, in *api.Callback) (api.Approval, error) {
	unknown := api.Errorf(http.StatusNotFound, "not_found", "This callback URL is not one that the gateway sent, or its notification has since been deleted, or has another URL or secret.")
	parts := strings.Split(in.Token, ".")
	if len(parts) != 3 {
		return api.Approval{}, unknown
	}
	t, err := f.answering(ctx, parts[0], api.NotifyWebhook, unknown)
	if err != nil {
		return api.Approval{}, err
	}
	if !hmac.Equal([]byte(in.Token), []byte(t.callbackToken(parts[1]))) {
		return api.Approval{}, unknown
	}
	return f.review(ctx, t.judge(ctx, in.Body.Reviewer), parts[1], in.Body.Review)
}
