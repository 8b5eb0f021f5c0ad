package policy

import (
	"fmt"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
)

// A signature is that of one of Cedar's extension functions. A method takes its receiver first.
type signature struct {
	takes []kind
	gives kind
}

var signatures = map[types.Path]signature{
	"decimal":  {[]kind{kindString}, kindNumber},
	"datetime": {[]kind{kindString}, kindDatetime},
	"duration": {[]kind{kindString}, kindDuration},
	"ip":       {[]kind{kindString}, kindIP},

	"isIpv4":      {[]kind{kindIP}, kindBool},
	"isIpv6":      {[]kind{kindIP}, kindBool},
	"isLoopback":  {[]kind{kindIP}, kindBool},
	"isMulticast": {[]kind{kindIP}, kindBool},
	"isInRange":   {[]kind{kindIP, kindIP}, kindBool},

	"toDate":        {[]kind{kindDatetime}, kindDatetime},
	"toTime":        {[]kind{kindDatetime}, kindDuration},
	"offset":        {[]kind{kindDatetime, kindDuration}, kindDatetime},
	"durationSince": {[]kind{kindDatetime, kindDatetime}, kindDuration},

	"toDays":         {[]kind{kindDuration}, kindNumber},
	"toHours":        {[]kind{kindDuration}, kindNumber},
	"toMinutes":      {[]kind{kindDuration}, kindNumber},
	"toSeconds":      {[]kind{kindDuration}, kindNumber},
	"toMilliseconds": {[]kind{kindDuration}, kindNumber},
}

// forms tell a model what each constructor accepts.
var forms = map[types.Path]string{
	"decimal":  `a decimal with a point and up to four places, such as "12.50"`,
	"datetime": `a date or time such as "2030-01-31" or "2030-01-31T09:00:00Z"`,
	"duration": `a duration such as "1h30m"`,
	"ip":       "an IP address or range",
}

func (c *compiler) function(n ast.NodeTypeExtensionCall) (expr, error) {
	if holds := orders[string(n.Name)]; holds != nil && len(n.Args) == 2 {
		return c.binary(ast.BinaryNode{Left: n.Args[0], Right: n.Args[1]}, c.order(holds))
	}
	form, constructor := forms[n.Name]
	e := expr{fixed: true}
	if constructor {
		e.at = c.seekWord(string(n.Name))
	}
	operands, err := c.exprs(n.Args...)
	if err != nil {
		return e, err
	}
	if !constructor {
		e.at = operands[0].at
	}
	signature := signatures[n.Name]
	if len(operands) != len(signature.takes) {
		return e, c.errorf(e.at, "%s is given the wrong number of arguments", n.Name)
	}
	evaluators := make([]evaluator, len(operands))
	for i, operand := range operands {
		if evaluators[i], err = c.as(operand, signature.takes[i]); err != nil {
			return e, err
		}
		e.fixed = e.fixed && operand.fixed
	}

	failure := fmt.Errorf("a time is out of range for %s", n.Name)
	if constructor {
		failure = fmt.Errorf("the text that %s() reads must be %s", n.Name, form)
	}
	if e.kind, e.eval = signature.gives, extension(n.Name, evaluators, failure); e.fixed {
		v, err := e.eval(nil)
		if err != nil {
			return e, c.errorf(e.at, "%v", err)
		}
		e.eval = constant(v)
	}
	c.mayFail = c.mayFail || !e.fixed
	return e, nil
}

// extension has cedar-go apply a function. Its errors quote values, so failure replaces them.
func extension(name types.Path, operands []evaluator, failure error) evaluator {
	return func(c *call) (value, error) {
		args := make([]ast.IsNode, len(operands))
		for i, operand := range operands {
			v, err := operand(c)
			if err != nil {
				return value{}, err
			}
			args[i] = ast.NodeValue{Value: v.cedar}
		}
		result, err := eval.Eval(ast.NodeTypeExtensionCall{Name: name, Args: args}, eval.Env{})
		if err != nil {
			return value{}, failure
		}
		return fromCedar(result), nil
	}
}
