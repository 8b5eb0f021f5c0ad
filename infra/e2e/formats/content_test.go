package formats_test

import (
	"path/filepath"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestAReviewOfFormat1StandsWhenContentIsFound(t *testing.T) {
	w := load(t, filepath.Join("testdata", "format-1"))
	before := w.Registered("desk")
	w.desk.SetInstructions("Close a ticket only when it is solved.")

	w.Discover(w.IDs["integration"])

	server := w.Registered("desk")
	rig.Equal(t, "the server", []any{server.TrustState, server.ToolsHash, server.AwaitsReview()},
		[]any{api.TrustApproved, before.CapabilityHash, true})
	rig.Equal(t, "the instructions are held", w.Tool("desk.@instructions").Held, true)
	rig.Equal(t, "a tool is held", w.Tool("desk.close_ticket").Held, false)
	w.PatchServer("desk", rig.Object{"trust_state": api.TrustApproved, "capability_hash": server.CapabilityHash})
	rig.Equal(t, "held after a review", w.Tool("desk.@instructions").Held, false)
}
