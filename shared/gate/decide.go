package gate

import "toolgate/shared/api"

// A Purpose is the question that a decision answers. The loader of the facts sets it.
// It chooses which steps have anything to judge: see stepsFor. No purpose has rules of its own.
type Purpose int

// The purposes.
const (
	NewCall      Purpose = iota + 1 // May this call be made? Only such a decision can be recorded and run.
	Listing                         // Is this tool shown to the caller? There are no arguments yet.
	StoredResult                    // May the result of this earlier call be given again?
	DryRun                          // Would this past call be allowed, with another inventory?
	Simulation                      // Would this past call have been allowed, with other policies?
)

// A step is one check. Its name is public, as a line of an action's trace.
type step struct {
	name  string
	check func(*Facts, *Decision)
}

var (
	stepAuthenticate = step{"authenticate", authenticate}
	stepReplay       = step{"replay", keepEarlierDenial}
	stepResolve      = step{"resolve", resolve}
	stepContainment  = step{"containment", checkContainment}
	stepPermission   = step{"permission", checkPermission}
	stepValidate     = step{"validate", validateArguments}
	stepInspect      = step{"inspect", inspectCall}
	stepPolicy       = step{"policy", applyPolicies}
	stepApproval     = step{"approval", checkApproval}

	stepResolveAsRecorded = step{"resolve", resolveAsRecorded}
)

// stepsFor has each purpose's steps, in order. A new call takes nine. The tenth, evidence, is Gate.Record.
var stepsFor = [...][]step{
	NewCall: {
		stepAuthenticate, stepReplay, stepResolve, stepContainment, stepPermission,
		stepValidate, stepInspect, stepPolicy, stepApproval,
	},
	Listing:      {stepAuthenticate, stepResolve, stepContainment, stepPermission, stepInspect},
	StoredResult: {stepAuthenticate, stepResolve, stepContainment, stepPermission, stepPolicy},
	DryRun:       {stepResolve, stepContainment, stepPermission, stepValidate, stepInspect, stepPolicy},
	Simulation:   {stepResolveAsRecorded, stepInspect, stepPolicy, stepApproval},
}

// The results of a step in a trace, besides the verdicts.
const (
	resultPassed   = "pass"
	resultSkipped  = "skipped"
	resultRecorded = "recorded"
)

// Decide takes a call through its steps. The first to deny ends the decision.
// It is a pure function: it reads nothing, not even the clock, and changes nothing.
func Decide(f *Facts) *Decision {
	if f.purpose == 0 {
		panic("gate: the facts did not come from a loader") // With no steps, the verdict would be allow.
	}
	d := &Decision{Verdict: api.Allow, facts: f}
	steps := stepsFor[f.purpose]
	if f.purpose != NewCall {
		for _, s := range steps {
			d.take(s)
		}
		return d
	}

	d.Trace = make([]api.Step, 0, len(steps)+1)
	for _, s := range steps {
		d.Trace = append(d.Trace, api.Step{Name: s.name, Result: d.take(s)})
	}
	d.Trace = append(d.Trace, api.Step{Name: "evidence", Result: resultRecorded})
	if d.Tool.Key == "" { // It was denied before the resolve step, and its evidence must still name the tool.
		d.Tool = resolveTool(f)
	}
	return d
}

// take runs a step, unless the call is denied already, and returns the step's result.
func (d *Decision) take(s step) string {
	if d.Verdict == api.Deny {
		return resultSkipped
	}
	s.check(d.facts, d)
	if d.Verdict == api.Allow {
		return resultPassed
	}
	return string(d.Verdict)
}
