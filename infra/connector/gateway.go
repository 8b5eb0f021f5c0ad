package connector

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/shared/api"
	"toolgate/shared/tunnel"
)

const (
	maxAnswerBytes = 8 << 20
	maxPause       = 5 * time.Second

	// A link can die without a word. These bound how long a connector then waits before it tries another.
	pollTimeout    = tunnel.PollTime + 7*time.Second
	attemptTimeout = 4 * time.Second

	// attemptsTime is how long a step of an exchange is tried for. The door has given up by then.
	attemptsTime = 15 * time.Second
)

// gateway is a client of the tunnel function.
type gateway struct {
	url, token string
	http       *http.Client
}

func newGateway(config Config) gateway {
	transport := config.Transport
	if transport == nil {
		pooled := http.DefaultTransport.(*http.Transport).Clone()
		pooled.MaxIdleConnsPerHost = 32 // Each exchange that is under way takes one, unless the link has HTTP/2.
		pooled.HTTP2 = &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: attemptTimeout}
		transport = pooled
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return gateway{
		url: strings.TrimRight(config.URL, "/"), token: config.Token,
		http: &http.Client{Transport: transport, CheckRedirect: stay},
	}
}

func (g gateway) poll(ctx context.Context, poll tunnel.Poll) ([]tunnel.Offer, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	answer, err := post[tunnel.Offers](ctx, g, tunnel.PollPath, poll)
	return answer.Offers, err
}

func (g gateway) fetch(ctx context.Context, fetch tunnel.Fetch) (tunnel.Offer, error) {
	return postUntilAnswered[tunnel.Offer](ctx, g, tunnel.FetchPath, fetch, attemptsTime) // It can be megabytes.
}

// mayProceed posts a claim or a part.
func mayProceed[In any](ctx context.Context, g gateway, path string, in In) (bool, error) {
	answer, err := postUntilAnswered[tunnel.Proceed](ctx, g, path, in, attemptTimeout)
	return answer.Proceed, err
}

// postUntilAnswered is post for a request that is safe to make again. Each attempt has its timeout.
func postUntilAnswered[Out, In any](
	ctx context.Context, g gateway, path string, in In, timeout time.Duration,
) (Out, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptsTime)
	defer cancel()
	for failures := 1; ; failures++ {
		attempt, cancelAttempt := context.WithTimeout(ctx, timeout)
		answer, err := post[Out](attempt, g, path, in)
		cancelAttempt()
		if err == nil || isRefusal(err) || ctx.Err() != nil {
			return answer, err
		}
		pause(ctx, failures)
	}
}

// post makes one request. An error that the gateway itself has worded is an *api.Error.
func post[Out, In any](ctx context.Context, g gateway, path string, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	req.Header.Set("Authorization", "Bearer "+g.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := g.http.Do(req)
	if err != nil {
		return out, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return out, err
	}
	if resp.StatusCode != http.StatusOK {
		return out, statusError(resp.StatusCode, answer)
	}
	var decoded Out // Half of an answer must not count as one.
	if json.Unmarshal(answer, &decoded) != nil {
		return out, fmt.Errorf("what answers at %s is not a Toolgate gateway", g.url)
	}
	return decoded, nil
}

func statusError(status int, body []byte) error {
	var envelope struct {
		Error *api.Error `json:"error"`
	}
	if json.Unmarshal(body, &envelope) != nil || envelope.Error == nil || envelope.Error.Code == "" {
		return fmt.Errorf("it answered HTTP %d", status) // It may be a proxy's.
	}
	envelope.Error.Status = status
	return envelope.Error
}

// pause waits a random time that grows with the failures in a row.
func pause(ctx context.Context, failures int) {
	most := min(25*time.Millisecond<<min(failures, 10), maxPause)
	select {
	case <-time.After(most/2 + rand.N(most/2)):
	case <-ctx.Done():
	}
}
