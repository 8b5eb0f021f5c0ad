package portal

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"toolgate/shared/api"
)

const examplePolicy = `@reviewer
@message("A destructive call needs a second person.")
forbid (principal, action, resource)
when { context.tool.privilege_class == "destructive" };
`

func (p *portal) policyRoutes() {
	adding := needing(policy, api.PoliciesWrite)
	p.get("/policies", policies)
	p.get("/new/policy", adding)
	p.post("/new/policy", savePolicy, adding)
	p.get("/policies/{id}", policy)
	p.post("/policies/{id}", savePolicy, policy)
	p.post("/policies/{id}/delete", removal(api.DeletePolicy, "policies", "The policy has been deleted."), policy)
	p.post("/new/exemption", saveExemption, policies)
	p.post("/exemptions/{id}/revoke", removal(api.DeleteExemption, "policies", "The exemption has ended."), policies)
}

type policyList struct {
	api.PolicyVersion
	Baseline   map[string]string
	Exempt     form
	Simulation *api.Simulation // Of the exemption in the form.
}

func (l policyList) view() view {
	return view{template: "policies", section: "policies", Title: "Policies", Data: l}
}

func policies(v *visit) (view, error) {
	list, err := openPolicies(v)
	return list.view(), err
}

func openPolicies(v *visit) (policyList, error) {
	current, err := call(v, api.GetPolicyVersion, api.ByVersion{Version: "current"})
	data := policyList{PolicyVersion: current}
	rules := field{Name: "rule", Label: "Rule", Kind: "select"}
	for _, id := range []string{"POL-005", "POL-008", "POL-009", "POL-010"} {
		rules.Options = append(rules.Options, option{Value: id, Label: id + ": " + baseline[id]})
	}
	data.Baseline, data.Exempt = baseline, v.fill(form{
		Action: "new/exemption", Open: "Add exemption", Title: "Exempt a tool from a rule", Submit: "Add exemption",
		Preview: "Simulate",
		Fields:  []field{rules, {Name: "tool", Label: "Tool", Required: true, Help: "The key of a tool in the inventory."}, reasonField(true)},
	})
	return data, err
}

func saveExemption(v *visit) (outcome, error) {
	spec := api.ExemptionSpec{Rule: v.typed("rule"), Tool: v.typed("tool"), Justified: v.justified()}
	if v.typed("preview") == "" {
		err := send(v, api.CreateExemption, api.Submission[api.ExemptionSpec]{Body: spec})
		return goTo("policies", "The exemption is in force."), err
	}
	result, err := runSimulation(v, api.Draft{Exemption: &api.DraftExemption{Rule: spec.Rule, Tool: spec.Tool}})
	if err != nil {
		return outcome{}, err
	}
	list, err := openPolicies(v)
	list.Simulation = result
	return outcome{view: new(list.view())}, err
}

var firstMessage = regexp.MustCompile(`@message\("((?:[^"\\]|\\.)*)"\)`)

// gist returns a policy's first message, or else its text.
func gist(cedar string) string {
	if found := firstMessage.FindStringSubmatch(cedar); found != nil {
		return found[1]
	}
	return cedar
}

type editor struct {
	api.Policy
	Form, Delete form
	Fault        *fault
	Simulation   *api.Simulation
}

// A fault is the place of a policy's error.
type fault struct {
	Line              int
	Before, At, After string
	Offset            int // In the whole text, as a browser counts.
}

func policy(v *visit) (view, error) {
	e, err := openEditor(v)
	return e.view(), err
}

func (e editor) view() view {
	if e.ID == "" {
		return view{template: "policy", section: "policies", Title: "New policy", Data: e}
	}
	return view{template: "policy", section: "policies", Title: e.ID, Data: e}
}

func openEditor(v *visit) (e editor, err error) {
	f := form{Action: "new/policy", Submit: "Save policy", Preview: "Simulate", Fields: []field{{Name: "id", Label: "Id", Required: true, Example: "destructive-needs-review"}}}
	if e.Cedar = examplePolicy; v.id() != "" {
		e.Policy, err = get(v, api.GetPolicy)
		f.Action, f.Fields = "policies/"+v.id(), nil
		e.Delete = v.confirmation(f.Action+"/delete", "Delete", "Delete "+e.ID, "What it forbids is allowed from then on.", false)
	}
	// A draft stays one of the version from which it was written, until its author has been told of another.
	version := strconv.Itoa(e.Version)
	if v.typed("if_version") != "" && (v.refusal == nil || v.refusal.Code != "stale_version") {
		version = v.typed("if_version")
	}
	if e.ID == "" && v.refusal != nil && v.refusal.Code == "stale_version" {
		v.refusal = api.Conflict("already_exists", "A policy with this id exists. Choose another, or edit that one.").About("id")
	}
	f.Fields = append(f.Fields, hidden("if_version", version), field{Name: "cedar", Label: "Cedar", Kind: "code", Required: true, Value: e.Cedar}, reasonField(false))
	if e.Form = v.fill(f); v.refusal != nil {
		e.Fault = locate(typedCedar(v), v.refusal.Line, v.refusal.Column)
	}
	return e, err
}

func locate(text string, line, column int) *fault {
	lines := strings.SplitAfter(text, "\n")
	if line < 1 || line > len(lines) {
		return nil
	}
	runes := []rune(strings.TrimSuffix(lines[line-1], "\n") + " ")
	at := min(max(column, 1), len(runes)) - 1
	earlier := []rune(strings.Join(lines[:line-1], "") + string(runes[:at]))
	return &fault{line, string(runes[:at]), string(runes[at]), string(runes[at+1:]), len(utf16.Encode(earlier))}
}

// typedCedar undoes the line endings that a browser gives a form.
func typedCedar(v *visit) string { return strings.ReplaceAll(v.posted.Get("cedar"), "\r\n", "\n") }

func savePolicy(v *visit) (outcome, error) {
	id := v.member()
	if strings.TrimSpace(typedCedar(v)) == "" {
		return outcome{}, api.Invalid("cedar", "Write at least one rule.")
	}
	if v.typed("preview") != "" {
		return simulate(v, api.Draft{ID: id, Cedar: typedCedar(v)})
	}
	if id == "" {
		if id = v.typed("id"); strings.Trim(id, ".") == "" {
			return outcome{}, api.Invalid("id", "Give the policy an id.")
		}
	}
	version, err := v.number("if_version")
	if err == nil {
		spec := api.PolicySpec{Cedar: typedCedar(v), IfVersion: version, Reason: v.reason()}
		err = send(v, api.PutPolicy, api.Change[api.PolicySpec]{ID: id, Body: spec})
	}
	return goTo("policies/"+url.PathEscape(id), "The policy is in force."), err
}

func simulate(v *visit, draft api.Draft) (outcome, error) {
	result, err := runSimulation(v, draft)
	if err != nil {
		return outcome{}, err
	}
	e, err := openEditor(v)
	e.Simulation = result
	return outcome{view: new(e.view())}, err
}

// runSimulation also learns the names of the callers that its result lists.
func runSimulation(v *visit, draft api.Draft) (*api.Simulation, error) {
	result, err := call(v, api.SimulatePolicy, api.Submission[api.Draft]{Body: draft})
	if err != nil {
		return nil, err
	}
	v.learn(each(result.Changes, func(c api.ChangedDecision) string { return c.Principal })...)
	return &result, nil
}
