package memory

import (
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/infra/check"
	"toolgate/shared/gate"
)

func TestAPathWithoutReadingsHasABacklog(t *testing.T) {
	source := gate.Source{Server: "hr", Tool: "get_employee"}
	shed := (&conv.Result{CallID: "a", ActionID: "act_1", Source: &source}).Shed()
	old := Path{{Turn: &loop.Turn{History: []conv.Message{shed.Message()}}}, {Facts: Facts{Brief: true}}}

	check.Equal(t, "an old path", old.Backlog(), &loop.Backlog{Sources: []gate.Source{source}})
	check.Equal(t, "after a new turn", append(old, &Part{Facts: Facts{HasReadings: true}}).Backlog(), nil)
	check.Equal(t, "no path", Path{}.Backlog(), nil)
}
