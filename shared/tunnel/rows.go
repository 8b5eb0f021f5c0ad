package tunnel

import (
	"fmt"
	"time"

	"toolgate/shared/ids"
	"toolgate/shared/table"
)

// The rows of an exchange are all transient: see table.Relay.

const (
	exchangePrefix = "exch"

	// OfferLife is how long an offer can be claimed, if its door has died and cannot withdraw it.
	OfferLife = 30 * time.Second

	// claimLife is far longer than OfferLife and than any call, so that an offer cannot be claimed twice.
	claimLife = 30 * time.Minute

	// PartLife is how long a door has to read a part.
	PartLife = time.Minute

	claimSort = "claim" // It sorts before every part.
)

// A QueuedOffer is an offer's row, in its tunnel's queue.
type QueuedOffer struct {
	ID      string            `json:"id"`
	Keys    map[string][]byte `json:"keys"`    // By connector. No other is given the offer.
	Request table.Blob        `json:"request"` // Sealed, as a JSON string.
	Bytes   int               `json:"bytes"`   // Of the sealed request.
}

// IsFor reports whether a connector is to be given the offer.
func (o QueuedOffer) IsFor(connectorID string) bool { return o.Keys[connectorID] != nil }

// OfferKey addresses a QueuedOffer.
func (r Ref) OfferKey(exchange string) table.Key {
	return table.Key{Table: table.State, Partition: table.Partition(table.Relay, r.Org, r.Name), Sort: exchange}
}

// Queue is the query of the offers that may be open, oldest first. It starts
// past those that have expired, which DynamoDB would keep, and charge for, for days.
func (r Ref) Queue(now time.Time) table.Query {
	after := ids.Before(exchangePrefix, now.Add(-OfferLife))
	return table.Query{Table: table.State, Partition: r.OfferKey("").Partition, After: after}
}

// An ExchangeRow is the claim or a part. They share a partition, so that a door reads both with one query.
type ExchangeRow struct {
	Claimant string `json:"claimant,omitzero"` // The hash of the Claim's secret. It is "" if the door withdrew the offer.
	Closed   bool   `json:"closed,omitzero"`   // The door no longer waits for the reply.

	Sealed []byte `json:"sealed,omitzero"` // A part.
}

// HeldBy reports whether a claim's row says that this Claim is to go on.
func (row ExchangeRow) HeldBy(c Claim) bool {
	return !row.Closed && row.Claimant == hashToken(c.Secret)
}

// ClaimKey addresses the row that decides whether an exchange's request is sent.
func (r Ref) ClaimKey(exchange string) table.Key {
	return table.Key{Table: table.State, Partition: table.Partition(table.Relay, r.Org, r.Name, exchange), Sort: claimSort}
}

// PutClaim is the write that only one Claim, or else the door's withdrawal, succeeds with.
func (r Ref) PutClaim(c Claim, now time.Time) table.Op {
	return table.Put(r.ClaimKey(c.Exchange), ExchangeRow{Claimant: hashToken(c.Secret)}).IfAbsent().Until(now.Add(claimLife))
}

// putClosed says that the door has stopped waiting.
func (r Ref) putClosed(exchange string, now time.Time) table.Op {
	return table.Put(r.ClaimKey(exchange), ExchangeRow{Closed: true}).Until(now.Add(claimLife))
}

// PutPart stores a part for its door.
func (r Ref) PutPart(reply Reply, now time.Time) table.Op {
	key := r.ClaimKey(reply.Claim.Exchange)
	key.Sort = partSort(reply.Number)
	return table.Put(key, ExchangeRow{Sealed: reply.Sealed}).Until(now.Add(PartLife))
}

func partSort(number int) string { return fmt.Sprintf("part#%09d", number) }
