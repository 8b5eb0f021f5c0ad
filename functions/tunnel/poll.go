package tunnel

import (
	"errors"
	"slices"
	"time"

	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

const (
	// idleInterval sets both what an idle tunnel costs, and how long its first request waits.
	idleInterval = 100 * time.Millisecond

	// A conversation's calls come in bursts, and a handshake is several requests.
	busyInterval = 15 * time.Millisecond
	busyTime     = 5 * time.Second

	maxOffers     = 32
	maxOfferBytes = 1 << 20 // Of one answer, unless it has only one offer.
)

// poll waits for offers. It does not claim them, because the connector may have hung up.
func (v *visit) poll(in tunnel.Poll) (tunnel.Offers, error) {
	if err := checkConnector(in.Connector); err != nil {
		return tunnel.Offers{}, err
	}
	written, stop := v.store.Watch(v.ref.OfferKey("").Partition)
	defer stop()
	start := time.Now()
	if err := v.announce(in.Connector); err != nil {
		return tunnel.Offers{}, err
	}
	for {
		queued, err := v.offersFor(in)
		if err != nil {
			return tunnel.Offers{}, v.unlessGone(err)
		}
		waited := time.Since(start)
		if len(queued) > 0 || in.NoWait || waited >= tunnel.PollTime {
			offers, err := v.unpack(queued, in.Connector.ID)
			return offers, v.unlessGone(err)
		}
		interval := idleInterval
		if in.Busy && waited < busyTime {
			interval = busyInterval
		}
		select {
		case <-written:
		case <-time.After(interval):
		case <-v.ctx.Done():
			return tunnel.Offers{}, nil
		}
	}
}

// unlessGone drops the error of a poll whose connector has hung up, which is how every connector's last poll ends.
func (v *visit) unlessGone(err error) error {
	if v.ctx.Err() != nil {
		return nil
	}
	return err
}

// offersFor returns the oldest offers that a poll wants, as many as fit its answer.
func (v *visit) offersFor(in tunnel.Poll) (offers []tunnel.QueuedOffer, err error) {
	now, bytes := v.store.Now(), 0
	err = table.Walk(v.ctx, v.store, v.ref.Queue(now), func(row *table.Row[tunnel.QueuedOffer]) bool {
		offer := row.Value
		if !offer.IsFor(in.Connector.ID, now) || slices.Contains(in.Known, offer.ID) {
			return true
		}
		bytes += offer.Bytes
		if len(offers) > 0 && bytes > maxOfferBytes {
			return false
		}
		offers = append(offers, offer)
		return len(offers) < maxOffers
	})
	return offers, err
}

func (v *visit) unpack(queued []tunnel.QueuedOffer, connectorID string) (out tunnel.Offers, err error) {
	for _, offer := range queued {
		request, err := table.Unpack[[]byte](v.ctx, v.store, offer.Request)
		if errors.Is(err, table.ErrBlobGone) { // The offer has just expired.
			continue
		}
		if err != nil {
			return tunnel.Offers{}, err
		}
		out.Offers = append(out.Offers, tunnel.Offer{ID: offer.ID, Key: offer.Keys[connectorID], Request: request})
	}
	return out, nil
}
