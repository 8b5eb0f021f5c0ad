package policy

import (
	"cmp"
	"strings"
	"time"
	_ "time/tzdata" // @timezone must not depend on the host's files.

	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
)

// A rule is one forbid.
type rule struct {
	hit       Hit
	text      string
	condition evaluator
	names     []string // Its strings and groups.

	readsVouching bool
	mayFail       bool
}

// failure returns the hit of a rule that could not be evaluated.
func (r *rule) failure(err error) Hit {
	hit := r.hit
	hit.Code, hit.Effect, hit.Group = CodeError, Deny, ""
	hit.Message = "A policy could not check this call: " + err.Error() + "."
	return hit
}

// A compiler types one rule and turns it into an evaluator. It visits the
// syntax tree in the order of the text, so that its cursor keeps up.
type compiler struct {
	cursor
	baseline bool
	zone     *time.Location
	names    []string // The strings and groups that it has met.

	readsVouching bool // It has met an attribute that depends on who has vouched for a destination.
	mayFail       bool // It has met an argument, or a function, that a call can make fail.
}

func (c *compiler) rule(id string, tree *ast.Policy) (rule, error) {
	hit, err := c.annotations(tree.Annotations)
	if err != nil {
		return rule{}, err
	}
	hit.Rule = id
	if at := c.seekWord("forbid", "permit"); tree.Effect == ast.EffectPermit {
		return rule{}, c.errorf(at, "only forbid is allowed: a call is permitted unless a rule forbids it, so write an exception with unless")
	}

	scope := *tree
	scope.Conditions = nil
	condition, err := c.typed(eval.PolicyToNode(&scope).AsIsNode(), kindBool)
	if err != nil {
		return rule{}, err
	}
	for _, clause := range tree.Conditions {
		c.seekWord("{")
		body, err := c.typed(clause.Body, kindBool)
		if err != nil {
			return rule{}, err
		}
		if clause.Condition == ast.ConditionUnless {
			body = not(body)
		}
		condition = junction(condition, body, false)
	}
	return rule{
		hit: hit, text: c.ruleText(), condition: condition, names: c.names,
		readsVouching: c.readsVouching, mayFail: c.mayFail,
	}, nil
}

// annotations returns the hit that they describe, and sets the rule's time zone.
func (c *compiler) annotations(annotations []ast.AnnotationType) (Hit, error) {
	hit := Hit{Effect: Deny}
	c.zone = time.UTC
	for _, annotation := range annotations {
		at, name, text := c.seekWord("@"), string(annotation.Key), string(annotation.Value)
		switch {
		case name == "monitor" && text != "":
			return hit, c.errorf(at, "@monitor takes no value")
		case name == "reviewer":
			if err := c.checkGroupName(text, at); text != "" && err != nil {
				return hit, err
			}
			hit.Effect, hit.Group = AskReviewer, text
		case name == "monitor":
			hit.Monitor = true
		case name == "message":
			if hit.Message = strings.TrimSpace(text); hit.Message == "" || len(text) > MaxMessageBytes {
				return hit, c.errorf(at, "@message takes a text of 1 to %d bytes", MaxMessageBytes)
			}
		case name == "timezone":
			zone, err := time.LoadLocation(text)
			if err != nil || text != "UTC" && !strings.Contains(text, "/") { // "Local" and its like differ by host.
				return hit, c.errorf(at, `%.60q is not a time zone: write a name such as "Europe/London"`, text)
			}
			c.zone = zone
		case name == "code" && c.baseline:
			hit.Code = text
		case name == "caller" && c.baseline:
			hit.Effect = AskCaller
		default:
			return hit, c.errorf(at, "unknown annotation @%.40s: a rule may have @message, @reviewer, @monitor and @timezone", name)
		}
	}
	code, message := CodeDenied, "The organisation's policy forbids this call."
	if hit.Effect == AskReviewer {
		code, message = CodeRequiresReview, "The organisation's policy requires a reviewer to approve this call."
	}
	hit.Code, hit.Message = cmp.Or(hit.Code, code), cmp.Or(hit.Message, message)
	return hit, nil
}
