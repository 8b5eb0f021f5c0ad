package vault_test

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/api"
)

func TestRotationRevocationAndDeletion(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, f *fixture) {
		first := f.put("\uFEFF bearer  first\r\n")
		f.elapsed.Add(int64(time.Hour))
		second := f.put("second")
		check.Equal(t, "values before and after a rotation", []string{f.value(first), f.value(second)}, []string{"first", "second"})
		check.Equal(t, "a rotation keeps the epoch", second.Epoch, first.Epoch)
		check.Equal(t, "times", []time.Time{second.CreatedAt, second.UpdatedAt}, []time.Time{first.CreatedAt, f.store.Now()})

		revokedAt := f.store.Now()
		for range 2 {
			revoked, err := f.Revoke(t.Context(), actor, name, "leaked")
			check.Must(t, err)
			check.Equal(t, "revoked_at", revoked.RevokedAt, &revokedAt)
			f.elapsed.Add(int64(time.Hour))
		}
		check.Equal(t, "a revoked secret may be sent", f.binding().Covers(parse(t, desk)), false)
		check.Equal(t, "restoring it without a value", f.try(api.SecretSpec{AllowedURLs: []string{desk}}), "value_required value")
		third := f.put("third")
		check.Equal(t, "restored", third.Covers(parse(t, desk)) && third.Epoch != second.Epoch, true)

		_, err := f.Delete(t.Context(), actor, name, "")
		check.Must(t, err)
		_, err = f.Describe(t.Context(), org, name)
		check.Equal(t, "a deleted secret", outcome("found", err), "not_found")
		fourth := f.put("fourth")
		check.Equal(t, "values before and after re-creation", []string{f.value(third), f.value(fourth)}, []string{"vault_secret_not_allowed", "fourth"})
		check.Equal(t, "re-creation changes the epoch", fourth.Epoch != third.Epoch, true)
	})
}

func TestRacingRotationsKeepEachValueWithItsOwnBinding(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, f *fixture) {
		var writers sync.WaitGroup
		for i := range 5 {
			writers.Go(func() {
				own := desk + "/" + strconv.Itoa(i)
				check.Equal(t, "put", f.try(api.SecretSpec{Value: own, AllowedURLs: []string{own}}), "stored")
			})
		}
		writers.Wait()
		b := f.binding()
		check.Equal(t, "value", []string{f.value(b)}, b.AllowedURLs)
	})
}

func TestOnlyAModelKeyIsKeptAndOnlyForAMinute(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, f *fixture) {
		modelKey := func() string {
			value, err := f.ModelKey(t.Context(), org, f.binding())
			return outcome(value.Reveal(), err)
		}
		f.put("first")
		check.Equal(t, "key", modelKey(), "first")
		b := f.put("second")
		check.Equal(t, "the key after a rotation", modelKey(), "second")

		check.Must(t, f.backend.Delete(t.Context(), b.Location))
		check.Equal(t, "an MCP token", f.value(b), "vault_secret_not_allowed")
		f.elapsed.Add(int64(59 * time.Second))
		check.Equal(t, "the key after 59 s", modelKey(), "second")
		f.elapsed.Add(int64(time.Second))
		check.Equal(t, "the key after 60 s", modelKey(), "vault_secret_not_allowed")
	})
}
