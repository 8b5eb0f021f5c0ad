package policy

import (
	_ "embed" // The baseline's text.
)

var (
	//go:embed baseline/POL-005.cedar
	secrets string
	//go:embed baseline/POL-006.cedar
	untrusted string
	//go:embed baseline/POL-007.cedar
	unregistered string
	//go:embed baseline/POL-008.cedar
	highPrivilege string
	//go:embed baseline/POL-009.cedar
	tainted string
	//go:embed baseline/POL-010.cedar
	dataMayLeave string
)

// Baseline returns the policies that every organisation has, in order.
//
// A rule names the principals and doors that it spares, never those that it holds.
// So a new kind of principal, or a new door, is held until somebody decides otherwise.
func Baseline() []Source {
	return []Source{
		{"POL-005", secrets},
		{"POL-006", untrusted},
		{"POL-007", unregistered},
		{"POL-008", highPrivilege},
		{"POL-009", tainted},
		{"POL-010", dataMayLeave},
	}
}

// Exemptible reports whether an organisation may exempt a tool from a rule.
func Exemptible(rule string) bool {
	return rule == "POL-005" || rule == "POL-008" || rule == "POL-009" || rule == "POL-010"
}
