package main

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	tunnelfunction "toolgate/functions/tunnel"
	"toolgate/shared/api"
	"toolgate/shared/stack"
	"toolgate/shared/table"
)

const (
	storeTrip = 5 * time.Millisecond

	// A tunnel that has had no request for this long is polled at its slowest.
	idleAfter = 2200 * time.Millisecond

	month             = 730 * time.Hour
	tunnelFunctionGB  = 0.125
	gigabyteSecondUSD = 0.0000133334
)

// tunnel measures what a tunnel adds to a conversation, and what it costs while nothing goes through it.
func (b *bench) tunnel(ctx context.Context) error {
	if err := b.localTunnel(ctx); err != nil {
		return err
	}
	var token string
	setUp := func(g *gateway) error {
		return b.upstream.withTunnel(ctx, g, func(created string) error { token = created; return nil })
	}
	return b.deployAfter(ctx, setUp, func(d *deployment) error {
		d.aws.tripTime = storeTrip
		f := startTunnelFunction(d.aws.engine)
		defer f.Close()
		return d.withInstance(ctx, func(_ *instance, e endpoint) error {
			return b.deployedTunnel(ctx, e, f, token)
		})
	})
}

// added returns the medians of a conversation with a server directly, and of how much longer it takes through a tunnel.
func (b *bench) added(ctx context.Context, e endpoint, w workload, rounds int) (direct, more float64, err error) {
	times, err := medians(ctx, rounds, b.upstream.through(e, w), b.upstream.through(e, w.behindTunnel()))
	if err != nil {
		return 0, 0, err
	}
	return ms(times[0]), ms(times[1] - times[0]), nil
}

func (b *bench) localTunnel(ctx context.Context) error {
	return b.withGateway(ctx, "tunnel", b.Disk, func(g *gateway) error {
		if _, err := g.admin.UpdateSettings(ctx, api.SettingsPatch{MaxResultChars: &largest.result}); err != nil {
			return err
		}
		return b.upstream.withTunnel(ctx, g, func(string) error {
			for _, w := range []workload{usual, stateful} {
				direct, more, err := b.added(ctx, g.endpoint, w, b.Rounds)
				if err != nil {
					return err
				}
				b.addFor(w, "A tunnel adds, locally", under(more, 5, " ms"), "%.2f ms to %.2f ms", more, direct)
			}
			direct, more, err := b.added(ctx, g.endpoint, largest, max(1, b.Rounds/25))
			if err == nil {
				b.add("The same for a result of 2 MB", target{"it arrives whole", true}, "%.0f ms to %.0f ms", more, direct)
			}
			return err
		})
	})
}

func (b *bench) deployedTunnel(ctx context.Context, e endpoint, f *tunnelFunction, token string) error {
	return b.upstream.withConnector(ctx, f.URL, token, func() error {
		for _, w := range []workload{usual, stateful} {
			direct, more, err := b.added(ctx, e, w, max(2, b.Rounds/10))
			if err != nil {
				return err
			}
			figure := "It adds, when a store trip takes 5 ms"
			b.addFor(w, figure, under(more, 150, " ms"), "%.0f ms to %.0f ms", more, direct)
			if w == usual {
				if err := b.afterIdling(ctx, e, direct); err != nil {
					return err
				}
			}
		}
		b.idleCost(f)
		return b.offline(ctx, e, f)
	})
}

// afterIdling times conversations that each meet a tunnel at rest, at any moment between two of its looks.
func (b *bench) afterIdling(ctx context.Context, e endpoint, direct float64) error {
	converse := b.upstream.through(e, usual.behindTunnel())
	times := make([]time.Duration, 1+b.Rounds/25)
	for i := range times {
		time.Sleep(idleAfter + rand.N(100*time.Millisecond))
		start := time.Now()
		if err := converse(ctx); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	more := ms(median(times)) - direct
	b.add("The same for the first call after a rest", under(more, 150, " ms"), "%.0f ms, at the median of %d", more, len(times))
	return nil
}

// idleCost counts the calls of a connector that has nothing to do, and prices a month of them.
func (b *bench) idleCost(f *tunnelFunction) {
	time.Sleep(idleAfter)
	window := time.Duration(b.Rounds) * 200 * time.Millisecond // By default four whole polls.
	for _, count := range []*atomic.Int64{&f.requests, &f.readUnits, &f.writeUnits} {
		count.Store(0)
	}
	time.Sleep(window)
	millions := func(count *atomic.Int64) float64 {
		return float64(count.Load()) * float64(month) / float64(window) / 1e6
	}
	reads, writes := millions(&f.readUnits)*readUnitPrice, millions(&f.writeUnits)*writeUnitPrice
	requests := millions(&f.requests) * (restCallPrice + invocationPrice)
	running := month.Seconds() * tunnelFunctionGB * gigabyteSecondUSD
	sum := reads + writes + requests + running
	b.add("An idle connector costs, in a month", target{"under $10", sum < 10},
		"$%.2f: Lambda's time %.2f, reads %.2f, requests %.2f, writes %.2f", sum, running, reads, requests, writes)
}

// offline cuts the connector off without a word, which is the case that takes longest to notice.
func (b *bench) offline(ctx context.Context, e endpoint, f *tunnelFunction) error {
	f.cutOff.Store(true)
	f.CloseClientConnections()
	start := time.Now()
	err := b.upstream.through(e, stateful.behindTunnel())(ctx)
	took := time.Since(start).Seconds()
	if err == nil || !strings.Contains(err.Error(), "offline") || !strings.Contains(err.Error(), tunnelName) {
		return errors.Join(errors.New("the tunnel was not reported as offline"), err)
	}
	b.add("A connector that has vanished is reported by name", atMost(took, 2, " s"), "after %.2f s", took)
	return nil
}

// A tunnelFunction shares only the tables with the chat binary, as on AWS. It counts what it would be billed for.
type tunnelFunction struct {
	*httptest.Server
	engine table.Engine
	cutOff atomic.Bool

	requests, readUnits, writeUnits atomic.Int64
}

func startTunnelFunction(engine table.Engine) *tunnelFunction {
	f := &tunnelFunction{engine: engine}
	routes := tunnelfunction.New(stack.Stack{Store: table.New(f, time.Now), Log: slog.New(slog.DiscardHandler)})
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.cutOff.Load() {
			http.Error(w, "Cut off.", http.StatusBadGateway)
			return
		}
		f.requests.Add(1)
		routes.ServeHTTP(w, r)
	}))
	return f
}

func (f *tunnelFunction) Get(ctx context.Context, keys []table.Key) ([]table.Item, error) {
	time.Sleep(storeTrip)
	items, err := f.engine.Get(ctx, keys)
	f.readUnits.Add(int64(len(keys) - len(items)))
	for _, item := range items {
		f.readUnits.Add(int64(units(size(item), 4096)))
	}
	return items, err
}

func (f *tunnelFunction) Query(ctx context.Context, q table.Query) ([]table.Item, error) {
	time.Sleep(storeTrip)
	items, err := f.engine.Query(ctx, q)
	bytes := 0
	for _, item := range items {
		bytes += size(item)
	}
	f.readUnits.Add(int64(units(bytes, 4096)))
	return items, err
}

func (f *tunnelFunction) Write(ctx context.Context, ops []table.Op, now time.Time) error {
	time.Sleep(storeTrip)
	for _, op := range ops {
		f.writeUnits.Add(int64(units(size(op.Item), 1024)))
	}
	return f.engine.Write(ctx, ops, now)
}
