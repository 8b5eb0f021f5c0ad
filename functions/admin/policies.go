package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/gate"
	"toolgate/shared/policy"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
	"toolgate/shared/simulation"
)

const simulatedDays = 7

var policyID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

func (s *service) policyRoutes() {
	rest.Serve(s.api, api.PutPolicy, s.putPolicy)
	rest.Serve(s.api, api.DeletePolicy, s.deletePolicy)
	rest.Serve(s.api, api.SimulatePolicy, s.simulate)

	rest.Serve(s.api, api.ListPolicies,
		func(ctx context.Context, by *auth.Caller, in *api.Page) (api.List[api.Policy], error) {
			all, err := s.policies(ctx, by.Org.ID)
			return pageOf(in, all, func(p api.Policy) string { return p.ID }, err)
		})

	rest.Serve(s.api, api.GetPolicy,
		func(ctx context.Context, by *auth.Caller, in *api.ByID) (api.Policy, error) {
			all, err := s.policies(ctx, by.Org.ID)
			if i := indexOf(all, in.ID); i >= 0 {
				return all[i], err
			}
			return api.Policy{}, cmp.Or(err, error(api.NotFound("policy", in.ID)))
		})

	rest.Serve(s.api, api.GetPolicyVersion,
		func(ctx context.Context, by *auth.Caller, in *api.ByVersion) (api.PolicyVersion, error) {
			if version, err := strconv.Atoi(in.Version); err == nil {
				return registry.PolicyVersion(ctx, s.Store, by.Org.ID, version)
			}
			return registry.CurrentPolicies(ctx, s.Store, by.Org.ID)
		})

}

func (s *service) policies(ctx context.Context, org string) ([]api.Policy, error) {
	current, err := registry.CurrentPolicies(ctx, s.Store, org)
	for _, source := range policy.Baseline() {
		current.Policies = append(current.Policies, api.Policy{ID: source.ID, Cedar: source.Cedar, Baseline: true})
	}
	return current.Policies, err
}

func indexOf(policies []api.Policy, id string) int {
	return slices.IndexFunc(policies, func(p api.Policy) bool { return p.ID == id })
}

func checkPolicyID(id string) error {
	if !policyID.MatchString(id) || strings.HasPrefix(strings.ToUpper(id), "POL-") || id == "simulate" {
		return api.Invalid("id", "A policy's id is up to 100 letters, digits, dots, hyphens and underscores, and is not simulate. Those that begin with POL- are the gateway's own, which cannot be changed.")
	}
	return nil
}

// withDraft returns policies with one replaced, added, or without its text removed, if they all compile together.
func withDraft(policies []api.Policy, draft api.Policy) ([]api.Policy, *gate.Policies, error) {
	if err := checkPolicyID(draft.ID); err != nil {
		return nil, nil, err
	}
	next := slices.DeleteFunc(slices.Clone(policies), func(p api.Policy) bool { return p.ID == draft.ID })
	if draft.Cedar != "" {
		if wrong, ok := errors.AsType[*policy.SyntaxError](policy.Check(policy.Source{ID: draft.ID, Cedar: draft.Cedar})); ok {
			refusal := api.Errorf(http.StatusBadRequest, "invalid_policy", "The policy cannot be used: %v", wrong).About("cedar")
			refusal.Line, refusal.Column = wrong.Line, wrong.Column
			return nil, nil, refusal
		}
		next = append(next, draft)
	}
	slices.SortFunc(next, func(a, b api.Policy) int { return strings.Compare(a.ID, b.ID) })
	set, err := gate.CompilePolicies(api.PolicyVersion{Policies: next})
	if err != nil {
		return nil, nil, api.Errorf(http.StatusBadRequest, "invalid_policy", "The policies cannot be used together: %v", err).About("cedar")
	}
	return next, set, nil
}

// withoutBOM drops the mark that some editors put before a file's text. Alone it stays, since no text would mean a deletion.
func withoutBOM(cedar string) string { return cmp.Or(strings.TrimPrefix(cedar, "\ufeff"), cedar) }

func (s *service) putPolicy(ctx context.Context, by *auth.Caller, in *api.Change[api.PolicySpec]) (api.Policy, error) {
	in.Body.Cedar = withoutBOM(in.Body.Cedar)
	return registry.ChangePolicies(ctx, s.Store, by.Actor(ctx), evidence.PolicyStored, in.Body.Reason.Reason, func(next *api.PolicyVersion) (_ string, stored api.Policy, err error) {
		if i := indexOf(next.Policies, in.ID); i >= 0 {
			stored = next.Policies[i]
		}
		switch {
		case stored.Cedar == in.Body.Cedar:
			return in.ID, stored, registry.ErrUnchanged
		case in.Body.IfVersion != nil && *in.Body.IfVersion != stored.Version:
			return in.ID, stored, api.Conflict("stale_version", "The policy has changed, and its version is now %d. Read it again.", stored.Version)
		}
		stored = api.Policy{ID: in.ID, Cedar: in.Body.Cedar, Version: next.Version, UpdatedAt: new(s.Store.Now()), UpdatedBy: by.Principal.ID}
		next.Policies, _, err = withDraft(next.Policies, stored)
		return in.ID, stored, err
	})
}

func (s *service) deletePolicy(ctx context.Context, by *auth.Caller, in *api.Removal) (api.Policy, error) {
	return registry.ChangePolicies(ctx, s.Store, by.Actor(ctx), evidence.PolicyDeleted, in.Reason, func(next *api.PolicyVersion) (_ string, deleted api.Policy, err error) {
		i := indexOf(next.Policies, in.ID)
		if i < 0 {
			return "", deleted, cmp.Or(checkPolicyID(in.ID), error(api.NotFound("policy", in.ID)))
		}
		deleted, next.Policies = next.Policies[i], slices.Delete(slices.Clone(next.Policies), i, i+1)
		return in.ID, deleted, nil
	})
}

func (s *service) simulate(
	ctx context.Context, by *auth.Caller, in *api.Submission[api.Draft],
) (api.Simulation, error) {
	draft := in.Body
	draft.Cedar = withoutBOM(draft.Cedar)
	triesPolicy := draft.ID != "" || draft.Cedar != ""
	if !triesPolicy && draft.Exemption == nil {
		return api.Simulation{}, api.Invalid("cedar", "Send cedar, the id of a policy to try without, or an exemption.")
	}
	current, err := registry.CurrentPolicies(ctx, s.Store, by.Org.ID)
	if err != nil {
		return api.Simulation{}, err
	}
	inForce, err := gate.CompilePolicies(current)
	if err != nil {
		return api.Simulation{}, err
	}

	change := simulation.PolicyChange{Before: inForce, After: inForce}
	if triesPolicy {
		if change.After, err = proposedPolicies(current.Policies, draft); err != nil {
			return api.Simulation{}, err
		}
	}
	if draft.Exemption != nil {
		tool, err := s.toolToExempt(ctx, by.Org.ID, draft.Exemption.Tool, "exemption.tool")
		if err != nil {
			return api.Simulation{}, err
		}
		if err := s.checkHolds(ctx, by.Org.ID, tool); err != nil {
			return api.Simulation{}, err
		}
		change.Exemption = &simulation.Exemption{Rule: draft.Exemption.Rule, Tool: tool}
	}
	since := s.Store.Now().Add(-time.Duration(cmp.Or(draft.Days, simulatedDays)) * 24 * time.Hour)
	return simulation.Policies(ctx, s.Store, by.Org.ID, since, change)
}

// proposedPolicies compiles the policies as a draft would leave them. A draft without an id gets an unused one.
func proposedPolicies(current []api.Policy, draft api.Draft) (*gate.Policies, error) {
	if draft.Cedar == "" && indexOf(current, draft.ID) < 0 {
		return nil, cmp.Or(checkPolicyID(draft.ID), error(api.NotFound("policy", draft.ID)))
	}
	for name := "draft"; draft.ID == ""; name += "_" {
		if indexOf(current, name) < 0 {
			draft.ID = name
		}
	}
	_, proposed, err := withDraft(current, api.Policy{ID: draft.ID, Cedar: draft.Cedar})
	return proposed, err
}
