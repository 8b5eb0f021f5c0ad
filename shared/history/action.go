// Package history keeps the actions: one row for each call that the gate has decided, from any door.
//
// An action holds, for the organisation's retention period, what evidence must not keep for ever:
// the redacted arguments, what the policies saw, and the salt of the evidence's digests.
// The gate writes actions. This package defines them, reads them, and closes those that were abandoned.
package history

import (
	"context"
	"slices"
	"strconv"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/policy"
	"toolgate/shared/table"
)

const idPrefix = "act"

// maxEvidenceIDs keeps an action whose claim is refused again and again within its row.
const maxEvidenceIDs = 100

// An Action is a decided call, as it is stored.
type Action struct {
	ID         string `json:"action_id"`
	ApprovalID string `json:"approval_id,omitzero"`
	evidence.Actor

	ConversationID string `json:"conversation_id,omitzero"`
	Conversation   string `json:"conversation,omitzero"` // The caller's name for it, redacted.
	Taints         bool   `json:"taints,omitzero"`       // The gate knows that its result taints what follows.

	Call   evidence.Call `json:"call"`           // As the latest evidence describes it.
	Ruling api.Ruling    `json:"ruling"`         // The first decision.
	Claim  *api.Ruling   `json:"claim,omitzero"` // The decision when its approval was last claimed.
	Input  InputStage    `json:"input,omitzero"` // Zero unless it has waited for input.

	Operation     string     `json:"operation"`
	Target        string     `json:"target,omitzero"`
	Justification string     `json:"justification,omitzero"`
	Arguments     table.Blob `json:"arguments"` // Redacted.

	// These let the call be decided again. They are set only if it got as far as the policy step.
	PolicyInput   *policy.Input `json:"policy_input,omitzero"` // Without the arguments.
	OtherPrefixes []string      `json:"other_prefixes,omitempty"`
	OtherGroups   string        `json:"other_groups,omitzero"` // A digest of the groups that Person leaves out.
	CallerAsks    bool          `json:"caller_asks,omitzero"`  // The request wanted to approve the call itself.

	Salt        string    `json:"salt"`
	EvidenceIDs []string  `json:"evidence_ids"`
	DurationMS  int64     `json:"duration_ms,omitzero"`
	CreatedAt   time.Time `json:"created_at"`
	ExpiresAt   time.Time `json:"expires_at"`
}

// NewID returns the id of an action that is decided now. Ids sort by time.
func NewID(now time.Time) string { return ids.Ordered(idPrefix, now) }

func partition(org string, shard int) string {
	return table.Partition("action", org, strconv.Itoa(shard))
}

// Key addresses an action's row.
func Key(org, id string) table.Key {
	return table.Key{Table: table.State, Partition: partition(org, ids.Shard(id)), Sort: id}
}

// Put returns the op that stores the action.
func (a *Action) Put() table.Op { return table.Put(Key(a.Org, a.ID), a).Until(a.ExpiresAt) }

// Allowed reports whether the call was allowed, at once or by the claim of its approval.
func (a *Action) Allowed() bool { return a.Call.Decision == string(api.Allow) }

// AddEvidence returns a new record of the action as it stands, and notes the record's id in the action.
func (a *Action) AddEvidence(by evidence.Actor, kind evidence.Kind, now time.Time) evidence.Record {
	record := evidence.New(by, now, kind, a.ID, "")
	record.ConversationID = a.ConversationID
	record.Call = new(a.Call)
	kept := a.EvidenceIDs[:min(len(a.EvidenceIDs), maxEvidenceIDs-1)]
	a.EvidenceIDs = append(kept, record.ID)
	return record
}

// An Ending is what became of an allowed call, and who says so.
type Ending struct {
	Status api.CallStatus
	By     evidence.Actor
	At     time.Time
	Reason string
}

// Finish gives the action its outcome. It returns the put of the action, and the ops that must be in the same
// write: the evidence, and the end of the approval that the call claimed. That is nil if there was none.
func (a *Action) Finish(end Ending, claimed *table.Row[approval.Approval]) (put table.Op, others []table.Op) {
	a.Call.Status = string(end.Status)
	record := a.AddEvidence(end.By, evidence.Outcome, end.At)
	record.Reason = end.Reason
	others = []table.Op{record.Op()}
	if claimed != nil && claimed.Found() {
		ended := claimed.Value
		ended.State = approval.Done
		if end.Status == api.CallUnknown {
			ended.State = approval.Unknown
		}
		others = append(others, ended.Put(a.Org, claimed.Version))
	}
	return a.Put(), others
}

// Load reads an action's row and its approval's, which need not exist. A missing action is a 404.
func Load(
	ctx context.Context, store *table.Store, org, id string,
) (*table.Row[Action], *table.Row[approval.Approval], error) {
	row, err := table.Load[Action](ctx, store, Key(org, id))
	if err != nil {
		return nil, nil, err
	}
	if !row.Found() {
		return nil, nil, api.NotFound("action", id)
	}
	itsApproval, err := table.Load[approval.Approval](ctx, store, approval.Key(org, row.Value.ApprovalID))
	return row, itsApproval, err
}

// Get returns one action as the API shows it, with its redacted arguments and its approval's state.
func Get(ctx context.Context, store *table.Store, org, id string) (api.Action, error) {
	row, itsApproval, err := Load(ctx, store, org, id)
	if err != nil {
		return api.Action{}, err
	}
	arguments, err := store.GetBlob(ctx, row.Value.Arguments)
	if err != nil {
		return api.Action{}, err
	}
	shown := row.Value.Show()
	shown.ApprovalState = string(row.Value.ApprovalState(itsApproval, store.Now()))
	if len(arguments) > 0 {
		shown.Parameters = arguments
	}
	return shown, nil
}

// ApprovalState returns the state of the action's approval, or "" if it needed none.
// An action outlives its approval's row. Without that row, the state follows from the action alone.
func (a *Action) ApprovalState(row *table.Row[approval.Approval], now time.Time) approval.State {
	switch {
	case a.ApprovalID == "":
		return ""
	case row != nil && row.Found():
		return row.Value.StateAt(now)
	case a.Call.Status == string(api.CallUnknown):
		return approval.Unknown
	case a.Call.Status != "":
		return approval.Done
	case a.Allowed():
		return approval.Claimed
	case slices.Contains(a.Call.ReasonCodes, approval.CodeDenied):
		return approval.Denied
	}
	return approval.Expired
}

// Show returns the action as a list shows it: without its arguments and its approval's state.
func (a *Action) Show() api.Action {
	shown := api.Action{
		ID: a.ID, Ruling: a.Ruling, Claim: a.Claim, Status: a.Call.Status,
		Door: a.Call.Door, Principal: a.Principal, Person: a.Person, EndUser: a.EndUser,
		Tool: a.Call.Tool, Class: a.Call.Class, TrustState: a.Call.Trust,
		Operation: a.Operation, Target: a.Target, Justification: a.Justification, CreatedAt: a.CreatedAt,
		ConversationID: a.ConversationID, Conversation: a.Conversation, Taints: a.Taints,
	}
	if then := a.PolicyInput; then != nil {
		shown.ReadFrom, shown.Tainted, shown.TaintedBy = then.ReadFrom, then.Tainted, then.TaintedBy
		shown.ReadOutside, shown.ReadPrivate = then.Flow.ReadOutside, then.Flow.ReadPrivate
		shown.Destinations = then.Flow.Send.Destinations
	}
	if a.ApprovalID != "" {
		shown.ApprovalID = &a.ApprovalID
	}
	return shown
}
