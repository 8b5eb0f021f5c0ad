package approvals

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"toolgate/shared/egress"
)

const postTimeout = 15 * time.Second

// An obstacle is a failure that is the receiver's or the notification's, in words that are safe to show.
type obstacle string

func (o obstacle) Error() string { return string(o) }

// A refusedPost is a receiver's answer with a status other than 2xx.
type refusedPost struct {
	status     int
	retryAfter time.Duration
}

func (r *refusedPost) Error() string { return fmt.Sprintf("it answered HTTP %d", r.status) }

// passing reports whether the fault is the receiver's of the moment, and not the event's.
func (r *refusedPost) passing() bool {
	return r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests || r.status == http.StatusRequestTimeout
}

// describe words a failure for the notification's owner.
func describe(failure error) string {
	if !errors.As(failure, new(obstacle)) && !errors.As(failure, new(*refusedPost)) {
		return "the gateway's storage failed"
	}
	return failure.Error()
}

// post sends JSON. Its error holds nothing of the URL or the reply, since Slack's URLs are secrets.
func (f *Function) post(ctx context.Context, to *url.URL, header http.Header, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), bytes.NewReader(body))
	if err != nil {
		return obstacle("its URL is not valid")
	}
	maps.Copy(req.Header, header)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "toolgate")
	resp, err := f.Egress.Do(req, egress.Administrator, 64<<10)
	if err != nil {
		return obstacle(egress.Describe(err))
	}
	defer resp.Body.Close()
	egress.Drain(resp.Body)
	if resp.StatusCode/100 == 2 {
		return nil
	}
	wait, _ := egress.RetryAfter(resp.Header.Get("Retry-After"), f.Store.Now())
	return &refusedPost{status: resp.StatusCode, retryAfter: min(wait, longestWait)}
}
