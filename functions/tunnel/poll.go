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
	busyInterval = 2 * time.Millisecond

	maxOffers      = 32
	maxPolledBytes = 16 << 10 // A larger request is fetched by itself.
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
		offers, err := v.offersFor(in)
		if err != nil {
			return tunnel.Offers{}, v.unlessGone(err)
		}
		waited := time.Since(start)
		if len(offers) > 0 || in.NoWait || waited >= tunnel.PollTime {
			return tunnel.Offers{Offers: offers}, nil
		}
		idle := time.Duration(in.IdleMS)*time.Millisecond + waited
		select {
		case <-written:
		case <-time.After(min(max(idle/20, busyInterval), idleInterval)):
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

// offersFor returns the oldest offers that a poll wants.
func (v *visit) offersFor(in tunnel.Poll) ([]tunnel.Offer, error) {
	var wanted []tunnel.QueuedOffer
	err := table.Walk(v.ctx, v.store, v.ref.Queue(v.store.Now()), func(row *table.Row[tunnel.QueuedOffer]) bool {
		if row.Value.IsFor(in.Connector.ID) && !slices.Contains(in.Known, row.Value.ID) {
			wanted = append(wanted, row.Value)
		}
		return len(wanted) < maxOffers
	})
	if err != nil {
		return nil, err
	}
	offers := make([]tunnel.Offer, len(wanted))
	for i, queued := range wanted {
		if queued.Bytes > maxPolledBytes {
			offers[i] = tunnel.Offer{ID: queued.ID}
		} else if offers[i], err = v.wholeOffer(queued, in.Connector.ID); err != nil {
			return nil, err
		}
	}
	return offers, nil
}

func (v *visit) fetch(in tunnel.Fetch) (tunnel.Offer, error) {
	var b table.Batch
	queued := table.Want[tunnel.QueuedOffer](&b, v.ref.OfferKey(in.Exchange))
	if _, err := v.read(&b); err != nil || !queued.Row().Value.IsFor(in.ConnectorID) {
		return tunnel.Offer{}, err
	}
	offer, err := v.wholeOffer(queued.Row().Value, in.ConnectorID)
	if errors.Is(err, table.ErrBlobGone) { // It has just expired.
		return tunnel.Offer{}, nil
	}
	return offer, err
}

func (v *visit) wholeOffer(queued tunnel.QueuedOffer, connectorID string) (tunnel.Offer, error) {
	request, err := table.Unpack[[]byte](v.ctx, v.store, queued.Request)
	return tunnel.Offer{ID: queued.ID, Key: queued.Keys[connectorID], Request: request}, err
}
