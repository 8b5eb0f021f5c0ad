package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/gate"
	"toolgate/shared/history"
	"toolgate/shared/mcpclient"
	"toolgate/shared/policy"
	"toolgate/shared/principal"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

const (
	dryRunActions = 100_000
	shownDenials  = 100
)

// An InventoryChange is what a discovery run would do.
type InventoryChange struct {
	Before, After *registry.Inventory
	Listed        []*mcpclient.Tool // Definitions of After's tools that may not be stored yet.
}

// DryRun takes the calls since a time that were allowed. It previews the latest of those that the policies
// in force allow before the change and deny after it, and of those for which that cannot be told.
func DryRun(ctx context.Context, store *table.Store, change InventoryChange, since time.Time) (api.Preview, error) {
	r, err := newDryRun(ctx, store, change)
	if err != nil {
		return api.Preview{}, err
	}
	truncated, err := history.Recent(ctx, store, r.org.ID, since, dryRunActions, func(action *history.Action) error {
		return r.replay(ctx, action)
	})
	if err != nil {
		return api.Preview{}, err
	}
	slices.SortFunc(r.denied, func(a, b api.DeniedCall) int { return strings.Compare(b.ActionID, a.ActionID) })
	return api.Preview{
		WouldDeny: r.denied[:min(len(r.denied), shownDenials)],
		Undecided: latestUndecided(r.undecided, shownDenials),
		Truncated: truncated || max(len(r.denied), len(r.undecided)) > shownDenials,
	}, nil
}

type dryRun struct {
	store         *table.Store
	org           auth.Organisation
	policies      *gate.Policies
	directory     *auth.Directory
	before, after side

	// Many calls share these, so each is read once.
	groups      history.PastGroups
	definitions map[string]*mcpclient.Tool // By digest.
	keys        map[string]api.Key

	denied    []api.DeniedCall
	undecided []api.UndecidedCall
}

// A side is the inventory before the change, or after it.
type side struct {
	agents   registry.Set[api.Agent]
	snapshot *gate.Snapshot
}

func newDryRun(ctx context.Context, store *table.Store, change InventoryChange) (*dryRun, error) {
	org := change.After.Org
	inForce, err := registry.CurrentPolicies(ctx, store, org.ID)
	if err != nil {
		return nil, err
	}
	policies, err := gate.CompilePolicies(inForce)
	if err != nil {
		return nil, err
	}
	directory, err := auth.LoadDirectory(ctx, store, org.ID)
	if err != nil {
		return nil, err
	}
	r := &dryRun{
		store: store, org: org, policies: policies, directory: directory, groups: history.PastGroups{},
		before:      side{change.Before.Agents, gate.NewSnapshot(change.Before)},
		after:       side{change.After.Agents, gate.NewSnapshot(change.After)},
		definitions: map[string]*mcpclient.Tool{},
		keys:        map[string]api.Key{},
	}
	for _, tool := range change.Listed {
		r.definitions[tool.Digest] = tool
	}
	return r, nil
}

// replay notes an action if the change would stop it, or might.
func (r *dryRun) replay(ctx context.Context, action *history.Action) error {
	if !action.Allowed() {
		return nil
	}
	past, usable, err := loadPastCall(ctx, r.store, r.groups, action)
	if !usable {
		return err
	}
	after, err := r.decide(ctx, r.after, past)
	if err != nil {
		return err
	}
	doubts := possibleDenials(after)
	if after.Verdict != api.Deny && len(doubts) == 0 && after.UncheckedSchema() == "" {
		return nil
	}
	before, err := r.decide(ctx, r.before, past)
	if err != nil || before.Verdict == api.Deny {
		return err
	}
	if after.Verdict == api.Deny {
		r.denied = append(r.denied, api.DeniedCall{
			ActionID: action.ID, Principal: action.Principal, Tool: action.Call.Tool,
			ReasonCode: after.Reasons[0].Code, At: action.CreatedAt,
		})
		return nil
	}

	if after.SameInput(before) { // A rule then does what it did before the change, whatever that is.
		doubts = notIn(doubts, possibleDenials(before))
	}
	if schema := after.UncheckedSchema(); schema != "" && schema != before.UncheckedSchema() {
		doubts = append(doubts, schemaInDoubt)
	}
	if len(doubts) > 0 {
		r.undecided = append(r.undecided, undecidedCall(action, doubts))
	}
	return nil
}

var schemaInDoubt = policy.Doubt{
	Hit: policy.Hit{Rule: "POL-004"}, Why: "the schema would change, and some of the arguments are stored redacted",
}

func possibleDenials(d *gate.Decision) []policy.Doubt {
	return slices.DeleteFunc(d.Doubts(), func(doubt policy.Doubt) bool { return !doubt.MayDeny })
}

func (r *dryRun) decide(ctx context.Context, s side, past gate.PastCall) (*gate.Decision, error) {
	caller, err := r.caller(ctx, s, past)
	if err != nil {
		return nil, err
	}
	facts, err := s.snapshot.DryRunFacts(gate.DryRunCall{
		PastCall: past, Caller: caller, Policies: r.policies, Current: r.before.snapshot,
		Definition: func(tool *registry.Tool) (*mcpclient.Tool, error) { return r.definition(ctx, tool) },
	})
	if err != nil {
		return nil, err
	}
	return gate.Decide(facts), nil
}

// caller returns the principal of a past call as one side has it.
func (r *dryRun) caller(ctx context.Context, s side, past gate.PastCall) (*auth.Caller, error) {
	caller, then := &auth.Caller{Org: r.org}, past.Action.PolicyInput.Principal
	switch then.Kind {
	case principal.Key:
		key, err := r.key(ctx, then.ID)
		caller.Principal = auth.PrincipalOf(key, nil)
		return caller, err
	case principal.Agent:
		// An action does not say which of the agent's tokens was used, so no token's scope applies.
		agent, _ := s.agents.Stored(then.ID)
		caller.Agent = &agent
		caller.Principal = auth.PrincipalOf(api.Key{}, &agent)
		return caller, nil
	case principal.Person:
		return caller, r.setPerson(ctx, caller, past)
	}
	return nil, fmt.Errorf("simulation: a call by a principal of the kind %q cannot be decided again", then.Kind)
}

// setPerson makes a caller the person of a past call: in the groups of that time, with what those give now.
func (r *dryRun) setPerson(ctx context.Context, caller *auth.Caller, past gate.PastCall) error {
	then := cmp.Or(past.Action.Person, &api.ActingPerson{})
	caller.Person = &api.Person{ID: past.Action.Principal, Email: then.Email, Groups: past.Groups}
	caller.Principal = r.directory.PrincipalOf(caller.Person)
	if !strings.HasPrefix(then.Credential, "key_") {
		return nil
	}
	key, err := r.key(ctx, then.Credential)
	caller.Principal.Scope.Tools = caller.Principal.Scope.Tools.Within(key.Tools)
	return err
}

func (r *dryRun) key(ctx context.Context, id string) (api.Key, error) {
	if key, known := r.keys[id]; known {
		return key, nil
	}
	key, err := auth.GetKey(ctx, r.store, r.org.ID, id)
	if err == nil {
		r.keys[id] = key
	}
	return key, err
}

func (r *dryRun) definition(ctx context.Context, tool *registry.Tool) (*mcpclient.Tool, error) {
	if parsed := r.definitions[tool.Digest]; parsed != nil {
		return parsed, nil
	}
	stored, err := registry.Definitions(ctx, r.store, r.org.ID, &tool.Tool)
	if err != nil {
		return nil, err
	}
	parsed, err := mcpclient.ParseTool(stored[0].JSON())
	if err == nil {
		r.definitions[tool.Digest] = parsed
	}
	return parsed, err
}
