package manage_test

import (
	"errors"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/jobs"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

func TestTheScheduleDeletesAValueThatADeletionCouldNot(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.PutSecret("desk", "a-token", deskURL)
	row := r.Rows(table.Registry, table.Partition("secret", r.Org))[0]
	binding := rig.Must(table.Decode[vault.Binding](row.Value))(t)

	r.Storage.Around(failing("vault"))
	asAdmin(r, "DELETE /vault/secrets/desk", "").OK()
	r.Storage.Around(nil)
	rig.Contains(t, "the log", r.Logs(), "a vault value waits for the sweep")

	r.Advance(vault.CleanupDelay)
	r.Stack.Wake(t.Context(), jobs.Job{Kind: jobs.Sweep})
	r.Jobs.Wait()
	_, err := r.Storage.Secrets().Get(t.Context(), binding.Location, binding.Version)
	rig.Equal(t, "the value is gone", errors.Is(err, vault.ErrNoValue), true)
}
