package adapter

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"toolgate/shared/egress"
)

const (
	maxRetries = 3
	firstPause = 250 * time.Millisecond
	maxPause   = 2 * time.Minute
)

// persist repeats a request through rate limits and passing faults. A rate
// limit that lasts is an *Error; any other last reply is returned as it is.
func (c *Client) persist(ctx context.Context, u *url.URL, form url.Values) (*Reply, error) {
	for retries := 0; ; retries++ {
		reply, err := c.once(ctx, u, form)
		pause, last := firstPause<<retries, retries == maxRetries
		switch {
		case err != nil:
			if last || lasting(err) || !fits(ctx, pause) {
				return nil, c.unreachable(u, err)
			}
		case limited(reply):
			pause = askedPause(reply, 4*pause)
			if last || !fits(ctx, pause) {
				return nil, Errorf("%s's rate limit is used up, and this run cannot wait any longer (%s more). Run discovery later, or raise schedule_minutes.",
					c.Provider, pause.Round(time.Second))
			}
		case reply.Status >= 500:
			if pause = askedPause(reply, pause); last || !fits(ctx, pause) {
				return reply, nil
			}
		default:
			return reply, nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, c.unreachable(u, ctx.Err())
		}
	}
}

func (c *Client) unreachable(u *url.URL, err error) error {
	return Errorf("%s cannot be read at %s: %s.", c.Provider, c.show(u), egress.Describe(err))
}

func lasting(err error) bool {
	_, refused := errors.AsType[*egress.Refusal](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return refused || tooLarge
}

func fits(ctx context.Context, pause time.Duration) bool {
	deadline, bounded := ctx.Deadline()
	return pause <= maxPause && (!bounded || pause < time.Until(deadline))
}

// limited reports whether a reply is a rate limit. GitHub sends some as 403.
func limited(reply *Reply) bool {
	return reply.Status == http.StatusTooManyRequests ||
		reply.Status == http.StatusForbidden && (reply.Header.Get("Retry-After") != "" || spent(reply) || secondary(reply))
}

func spent(reply *Reply) bool { return reply.Header.Get("X-Ratelimit-Remaining") == "0" }

func secondary(reply *Reply) bool {
	return strings.Contains(strings.ToLower(explanation(reply)), "secondary rate limit")
}

// askedPause returns how long a reply asks to be left alone. Times are measured
// against the provider's own clock.
func askedPause(reply *Reply, otherwise time.Duration) time.Duration {
	now, err := http.ParseTime(reply.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	after := reply.Header.Get("Retry-After")
	if after == "0" {
		return 0
	}
	if wait, ok := egress.RetryAfter(after, now); ok {
		return max(wait, firstPause) // A date is in whole seconds, so one that seems to have come may not have.
	}
	if reset, err := strconv.ParseInt(reply.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && spent(reply) {
		return max(time.Unix(reset, 0).Sub(now), firstPause)
	}
	if secondary(reply) {
		return time.Minute // The least that GitHub asks for.
	}
	return otherwise
}
