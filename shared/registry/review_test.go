package registry

import (
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/classify"
)

func TestWhatAPersonRaisedOutlastsFurtherChangesAndAReturn(t *testing.T) {
	t.Parallel()
	server := &api.Server{TrustState: api.TrustApproved, Generation: 1}
	server.BeginReview()
	tool := Tool{RuleClass: "write", Generation: 1}
	tool.Present, tool.Digest, tool.Class = true, "reviewed", "write"
	tool.FollowFlowRules(classify.FlowResult{}, false)
	changeTo := func(digest string) {
		tool.KeepReviewed(server)
		server.Generation++
		tool.Digest, tool.Generation, tool.ClassSetBy = digest, server.Generation, ""
		tool.FollowFlowRules(classify.FlowResult{Facts: api.FlowFacts{ReadsOutside: true}}, true)
	}

	changeTo("second")
	tool.Class, tool.ClassSetBy = "destructive", "key_1"
	tool.CorrectFlow(api.FlowPatch{SendsOutside: new(true)}, "key_1", "It mails customers.")
	changeTo("third")
	tool.KeepReviewed(server)
	tool.ReturnToReviewed()

	if tool.Class != "destructive" || tool.ClassSetBy != "key_1" {
		t.Errorf("its class is %s, set by %q", tool.Class, tool.ClassSetBy)
	}
	if want := (api.FlowFacts{SendsOutside: true}); tool.FlowFacts != want || tool.FlowSetBy != "key_1" {
		t.Errorf("its facts are %+v, set by %q; want only the person's", tool.FlowFacts, tool.FlowSetBy)
	}
}
