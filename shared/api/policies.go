package api

import "time"

// PolicySpec is the text of one policy.
type PolicySpec struct {
	Cedar     string `json:"cedar" minLength:"1"`
	IfVersion *int   `json:"if_version,omitzero" minimum:"0" doc:"The policy's version when it was read, or 0 for a new policy. If it is another now, nothing changes."`
	Reason
}

// A Policy is Cedar text that every decision is held to.
type Policy struct {
	ID        string     `json:"id"`
	Cedar     string     `json:"cedar"`
	Baseline  bool       `json:"baseline" doc:"It is the gateway's own, and cannot be changed."`
	Version   int        `json:"version" doc:"The organisation's policy version in which it last changed."`
	UpdatedAt *time.Time `json:"updated_at,omitzero"`
	UpdatedBy string     `json:"updated_by,omitzero"`
}

// ExemptionSpec frees tools from a baseline rule.
type ExemptionSpec struct {
	Rule string `json:"rule" enum:"POL-005,POL-008,POL-009,POL-010"`
	Tool string `json:"tool" minLength:"1" maxLength:"640" doc:"The key of a tool in the inventory."`
	Justified
}

// An Exemption is a stored ExemptionSpec.
type Exemption struct {
	ID string `json:"id"`
	ExemptionSpec
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
}

// A PolicyVersion is an organisation's own policies and exemptions at one time. Version 0 has none.
type PolicyVersion struct {
	Version    int         `json:"version"`
	Policies   []Policy    `json:"policies"`
	Exemptions []Exemption `json:"exemptions"`
}

// A DraftExemption is an exemption to try on recent actions.
type DraftExemption struct {
	Rule string `json:"rule" enum:"POL-005,POL-008,POL-009,POL-010"`
	Tool string `json:"tool" minLength:"1" maxLength:"640" doc:"The key of a tool in the inventory."`
}

// A Draft is a policy, an exemption or both, to try on recent actions.
type Draft struct {
	ID    string `json:"id,omitzero" doc:"The policy that it would replace. Without it, it would be added."`
	Cedar string `json:"cedar,omitzero" doc:"Without it, the policy would be deleted."`
	Days  int    `json:"days,omitzero" minimum:"1" maximum:"3650" doc:"How far back to look. By default 7."`

	Exemption *DraftExemption `json:"exemption,omitzero" doc:"An exemption that would be added."`
}

// A Simulation is what a draft would have changed.
type Simulation struct {
	Evaluated int               `json:"evaluated" doc:"Actions that reached the policy step."`
	Changed   int               `json:"changed"`
	Changes   []ChangedDecision `json:"changes" doc:"The latest of them."`
	Truncated bool              `json:"truncated" doc:"There were more actions than it could replay."`
	Undecided
}

// Undecided are the actions that a change may or may not affect, because their records lack something.
type Undecided struct {
	CannotTell int             `json:"cannot_tell" doc:"Actions whose records lack something on which the answer depends."`
	Calls      []UndecidedCall `json:"undecided" doc:"The latest of them."`
}

// An UndecidedCall is an action that cannot be decided again.
type UndecidedCall struct {
	ActionID  string    `json:"action_id"`
	Principal string    `json:"principal"`
	Email     string    `json:"email,omitzero" doc:"Set if the principal is a person."`
	Tool      string    `json:"tool"`
	Rules     []string  `json:"rules" doc:"Those that may or may not apply."`
	Reason    string    `json:"reason" doc:"What the record lacks, for the first of them."`
	At        time.Time `json:"at"`
}

// A ChangedDecision is an action that the draft decides differently from the policies in force.
type ChangedDecision struct {
	ActionID  string    `json:"action_id"`
	Principal string    `json:"principal"`
	Tool      string    `json:"tool"`
	From      string    `json:"from"`
	To        string    `json:"to"`
	Rules     []string  `json:"rules" doc:"Those that would apply."`
	At        time.Time `json:"at"`

	Email          string   `json:"email,omitzero" doc:"Set if the principal is a person."`
	ReviewerGroups []string `json:"reviewer_groups,omitempty" doc:"The groups that would have to approve it."`
}
