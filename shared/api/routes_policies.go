package api

import "net/http"

// The routes of policies.
var (
	PutPolicy = declare[Change[PolicySpec], Policy](Operation{
		ID: "put-policy", Method: http.MethodPut, Path: "/policies/{id}",
		Summary: "Check a policy, and put it in force",
		Needs:   []Permission{PoliciesWrite},
	})
	DeletePolicy = declare[Removal, Policy](Operation{
		ID: "delete-policy", Method: http.MethodDelete, Path: "/policies/{id}",
		Summary: "Delete a policy",
		Needs:   []Permission{PoliciesWrite},
	})
	SimulatePolicy = declare[Submission[Draft], Simulation](Operation{
		ID: "simulate-policy", Method: http.MethodPost, Path: "/policies/simulate",
		Summary: "List the recent decisions that a draft would change",
		Needs:   []Permission{PoliciesWrite},
	})
	ListPolicies = declare[Page, List[Policy]](Operation{
		ID: "list-policies", Method: http.MethodGet, Path: "/policies",
		Summary: "List the baseline and the organisation's policies",
		Needs:   []Permission{PoliciesWrite, EvidenceRead},
	})
	GetPolicy = declare[ByID, Policy](Operation{
		ID: "get-policy", Method: http.MethodGet, Path: "/policies/{id}",
		Summary: "Read a policy",
		Needs:   []Permission{PoliciesWrite, EvidenceRead},
	})
	GetPolicyVersion = declare[ByVersion, PolicyVersion](Operation{
		ID: "get-policy-version", Method: http.MethodGet, Path: "/policy-versions/{version}",
		Summary: "Read the policies and exemptions that a decision names",
		Needs:   []Permission{PoliciesWrite, EvidenceRead},
	})
)

// ByVersion is the request of GetPolicyVersion.
type ByVersion struct {
	Version string `path:"version" pattern:"^([0-9]{1,9}|current)$" patternDescription:"a version's number, or current"`
}

// The routes of exemptions.
var (
	CreateExemption = declare[Submission[ExemptionSpec], Exemption](Operation{
		ID: "create-exemption", Method: http.MethodPost, Path: "/exemptions", Status: http.StatusCreated,
		Summary: "Exempt a tool from a baseline rule",
		Needs:   []Permission{PoliciesWrite},
	})
	ListExemptions = declare[Page, List[Exemption]](Operation{
		ID: "list-exemptions", Method: http.MethodGet, Path: "/exemptions",
		Summary: "List exemptions",
		Needs:   []Permission{PoliciesWrite, EvidenceRead},
	})
	GetExemption = declare[ByID, Exemption](Operation{
		ID: "get-exemption", Method: http.MethodGet, Path: "/exemptions/{id}",
		Summary: "Describe an exemption",
		Needs:   []Permission{PoliciesWrite, EvidenceRead},
	})
	DeleteExemption = declare[Removal, Exemption](Operation{
		ID: "delete-exemption", Method: http.MethodDelete, Path: "/exemptions/{id}",
		Summary: "End an exemption",
		Needs:   []Permission{PoliciesWrite},
	})
)
