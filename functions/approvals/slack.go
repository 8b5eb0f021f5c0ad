package approvals

import (
	"context"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

const (
	// slackSkew is how old a signed request may be, so that a recorded one is of no use later.
	slackSkew = 5 * time.Minute
	// slackPatience is within the three seconds that Slack waits for an answer.
	slackPatience = 2 * time.Second
)

// click is what Slack sends for a button.
type click struct {
	User struct {
		ID string `json:"id"`
	} `json:"user"`
	Actions []struct {
		ID    string `json:"action_id"`
		Value string `json:"value"`
	} `json:"actions"`
	ResponseURL string `json:"response_url"`
}

func (f *Function) sendSlack(ctx context.Context, t target, event api.Event) error {
	if event.Type == api.ApprovalRequested && event.Data.Approval.State != string(approval.Pending) {
		return nil // Nobody need be asked any more.
	}
	body, err := table.Encode(slackEvent(event, t.decidable(event) && len(t.Reviewers) > 0))
	if err != nil {
		return err
	}
	return f.post(ctx, t.url, nil, body)
}

func (f *Function) slackCallback(ctx context.Context, _ *auth.Caller, in *api.SlackClick) (none struct{}, err error) {
	unsigned := api.Errorf(http.StatusUnauthorized, "invalid_signature", "The request is not a recent one that Slack has signed for this notification.")
	t, err := f.answering(ctx, in.ID, api.NotifySlack, unsigned)
	if err != nil {
		return none, err
	}
	seconds, err := strconv.ParseInt(in.Timestamp, 10, 64)
	expected := "v0=" + hex.EncodeToString(sign([]byte(t.secret.Reveal()), "v0:"+in.Timestamp+":"+string(in.RawBody)))
	if err != nil || f.Store.Now().Sub(time.Unix(seconds, 0)).Abs() > slackSkew || !hmac.Equal([]byte(in.Signature), []byte(expected)) {
		return none, unsigned
	}
	var c click
	form, err := url.ParseQuery(string(in.RawBody))
	if err != nil || json.Unmarshal([]byte(form.Get("payload")), &c, rawjson.Lenient) != nil || len(c.Actions) != 1 || c.Actions[0].ID != approveButton && c.Actions[0].ID != denyButton {
		return none, api.Invalid("payload", "payload must be a click on Approve or Deny.")
	}
	var shown api.Approval
	if slices.Contains(t.Reviewers, c.User.ID) {
		review := api.Review{Approve: c.Actions[0].ID == approveButton, Reason: api.Reason{Reason: "Decided in Slack."}}
		shown, err = f.review(ctx, t.judge(ctx, "slack:"+c.User.ID), c.Actions[0].Value, review)
	} else {
		err = api.Errorf(http.StatusForbidden, "not_a_reviewer", "You are not among this notification's reviewers.")
	}
	f.respond(ctx, t, c, shown, err)
	if _, refused := errors.AsType[*api.Error](err); refused {
		return none, nil // To Slack, any status but 200 means that the app is broken.
	}
	return none, err
}

// respond replaces the message with the decision, or tells only the one who clicked why there is none.
func (f *Function) respond(ctx context.Context, t target, c click, shown api.Approval, failure error) {
	to, err := egress.Parse(c.ResponseURL)
	if err != nil || to.Scheme != t.url.Scheme || to.Host != t.url.Host {
		return
	}
	var message slackMessage
	if refusal, ok := errors.AsType[*api.Error](failure); ok {
		message = slackMessage{Text: "Nothing was decided.", Blocks: facts("Nothing was decided", refusal.Message), ResponseType: "ephemeral", Replace: new(false)}
	} else if failure == nil {
		message = slackDecision(&shown)
		message.Replace = new(true)
	} else {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, slackPatience)
	defer cancel()
	body, err := table.Encode(message)
	if err == nil {
		err = f.post(ctx, to, nil, body)
	}
	if err != nil {
		web.Log(ctx).Warn("a Slack message was not updated", "notification_id", t.ID, "error", err.Error())
	}
}
