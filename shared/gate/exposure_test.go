package gate

import (
	"fmt"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/table"
)

func TestWhatADoorKnowsIsKeptOnlyInANamedConversation(t *testing.T) {
	d := newDoor(t)
	many := conversation.Exposure{Tainted: true, TaintedBy: []string{"web"}}
	for i := range 2*table.MaxWriteItems + 50 {
		many.ReadFrom = append(many.ReadFrom, fmt.Sprint("server-", i))
	}
	keptIn := func(in conversation.Ref) conversation.Exposure {
		d.call.Conversation, d.call.Exposure = in, many
		d.ask()
		d.call.Exposure = conversation.Exposure{}
		return must(d.Load(t.Context(), d.call)).exposure()
	}
	named := keptIn(conversation.Named(d.call.Caller.Credential.Owner(""), "payroll"))
	if len(named.ReadFrom) != len(many.ReadFrom) || !named.Tainted {
		t.Errorf("a named conversation keeps %d servers, and tainted is %t", len(named.ReadFrom), named.Tainted)
	}
	if unnamed := keptIn(conversation.New()); unnamed.ReadFrom != nil || unnamed.Tainted {
		t.Errorf("an unnamed chat keeps %+v", unnamed)
	}
}

func TestAProposalWithoutAConversationHasTheDigestOfFormat1(t *testing.T) {
	caller := newDoor(t).call.Caller
	request := api.ActionRequest{Tool: "desk.get_ticket", Target: "T-1", Justification: "Asked."}
	want := caller.Org.Fingerprint("desk.get_ticket", "invoke", "T-1", "Asked.", "{}")
	if got := proposalDigest(proposedCall(caller, request)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
