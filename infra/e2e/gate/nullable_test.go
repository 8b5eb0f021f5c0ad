package gate_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestNullableArgumentsAtEveryDoor(t *testing.T) {
	t.Parallel()
	w := &world{Rig: rig.New(t)}
	w.hr = w.NewServer(hr, rig.ServerOptions{}, rig.Tool{
		Name: "list_teams", Description: "List the teams.",
		Schema: `{"type":"object","properties":{"site":{"type":"string","nullable":true},"name":{"type":"string"}}}`,
	})
	w.register(w.hr, api.TrustApproved)
	key := w.key()
	w.atEveryDoor(key, "list_teams", `{"site":null}`, "allow")
	w.atEveryDoor(key, "list_teams", `{"name":null}`, "deny INVALID_ARGUMENTS")
}
