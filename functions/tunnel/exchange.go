package tunnel

import (
	"errors"
	"regexp"

	"toolgate/shared/api"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

const (
	maxSealedBytes = tunnel.MaxPartBytes + 64<<10 // With the reply's headers.
	maxParts       = 100_000
)

var exchangeID = regexp.MustCompile(`^[a-z0-9_]{1,64}$`)

func checkClaim(c tunnel.Claim) error {
	if !exchangeID.MatchString(c.Exchange) || c.Secret == "" {
		return api.Invalid("", "A claim needs the id of an exchange, and a secret.")
	}
	return nil
}

// claim says yes to one Claim of an offer, however often that one asks, and no to every other.
func (v *visit) claim(in tunnel.Claim) (out tunnel.Proceed, err error) {
	if err := checkClaim(in); err != nil {
		return out, err
	}
	err = table.Retry(v.ctx, func() error {
		var b table.Batch
		offer := table.Want[struct{}](&b, v.ref.OfferKey(in.Exchange))
		earlier := table.Want[tunnel.ExchangeRow](&b, v.ref.ClaimKey(in.Exchange))
		if _, err := v.read(&b); err != nil {
			return err
		}
		if earlier.Row().Found() || !offer.Row().Found() {
			out.Proceed = earlier.Row().Value.HeldBy(in)
			return nil
		}
		err := table.Together(
			// Every poll reads the queue, so the offer leaves it now. If it stays, nobody else can claim it.
			func() error { _ = v.store.Write(v.ctx, table.Delete(offer.Row().Key)); return nil },
			func() error { return v.store.WriteWithRetry(v.ctx, v.ref.PutClaim(in, v.store.Now())) },
		)
		out.Proceed = err == nil
		return err
	})
	if errors.Is(err, table.ErrConflict) {
		return tunnel.Proceed{}, nil
	}
	return out, err
}

// reply stores a part for the door, if the door still waits for it.
func (v *visit) reply(in tunnel.Reply) (tunnel.Proceed, error) {
	if err := checkClaim(in.Claim); err != nil {
		return tunnel.Proceed{}, err
	}
	if in.Number < 0 || in.Number >= maxParts || len(in.Sealed) > maxSealedBytes {
		return tunnel.Proceed{}, api.Invalid("", "A reply has up to %d parts of %d bytes.", maxParts, maxSealedBytes)
	}
	var b table.Batch
	claim := table.Want[tunnel.ExchangeRow](&b, v.ref.ClaimKey(in.Claim.Exchange))
	if _, err := v.read(&b); err != nil || !claim.Row().Value.HeldBy(in.Claim) {
		return tunnel.Proceed{}, err
	}
	return tunnel.Proceed{Proceed: true}, v.store.Write(v.ctx, v.ref.PutPart(in, v.store.Now()))
}
