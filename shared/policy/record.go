package policy

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

// The record of a call lacks some of what rules could read at the time. So a rule is evaluated for a record
// in three values: it applies, it does not, or that is unknown. An unknown travels as an error does, and
// likewise counts only where the rule's answer depends on it.

// Gaps are what a record lacks, besides what its Input shows to be redacted or partial.
type Gaps struct {
	Facts bool // The tool's flow facts.
	Send  bool // Where the call would go.
}

// A Doubt is a rule that may or may not apply to a recorded call.
type Doubt struct {
	Hit            // What it gives if it applies.
	Text    string // The rule's Cedar.
	Why     string // What the record lacks. It never quotes the call.
	MayDeny bool   // It denies, or could have failed.
}

// ForRecord returns the same rules for an Input that comes from a record. Its Evaluate
// returns only the rules that certainly apply, and its Doubts those that may.
func (s *Set) ForRecord(gaps Gaps) *Set {
	forRecord := *s
	forRecord.gaps = &gaps
	return &forRecord
}

// Doubts returns the rules whose answer depends on something that a record lacks.
func (s *Set) Doubts(in Input) []Doubt {
	_, doubts := s.evaluate(in)
	return doubts
}

func (r *rule) doubt(why error) Doubt {
	return Doubt{Hit: r.hit, Text: r.text, Why: why.Error(), MayDeny: r.hit.Effect == Deny || r.mayFail}
}

// An unknown says why a value cannot be had from a record.
type unknown string

func (u unknown) Error() string { return string(u) }

func isUnknown(err error) bool {
	_, is := errors.AsType[unknown](err)
	return is
}

// unsettled returns the error of an expression that none of its operands has settled, or nil if they have none.
// An unknown comes before a failure, since its real value might have settled the expression.
func unsettled(errs ...error) error {
	if i := slices.IndexFunc(errs, isUnknown); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

func (p path) redacted() error { return unknown(p.String() + " is stored redacted") }

func hasMark(text string) bool { return strings.Contains(text, redact.Mark) }

// whollyRedacted reports whether the mark stands for all of a value, which may then have been of any type.
func whollyRedacted(raw rawjson.Value) bool { return string(raw) == `"`+redact.Mark+`"` }

// redactionHides reports whether reading a stored value as a kind may not give what reading the real one gave.
func redactionHides(raw rawjson.Value, k kind) bool {
	element, wantsList := k.element()
	switch {
	case whollyRedacted(raw):
		return true
	case wantsList: // Only isEmpty reads a list of open values, and redaction keeps a list's length.
		return raw.Kind() == '[' && element != kindOpen && hasMark(string(raw))
	}
	return raw.Kind() == '"' && (k == kindString || k == kindOpen) && hasMark(string(raw))
}

// mayBeRedactedName reports whether an object may have had a member whose very name was taken for a secret.
func mayBeRedactedName(name string, members map[string]*argument) bool {
	for stored := range members {
		if hasMark(stored) {
			return inspect.RedactText(name) != name
		}
	}
	return false
}

const (
	beforeFlowControl unknown = "the call is older than flow control"
	vouchersNotRead   unknown = "the conversation's links and approvals were not read, as no rule needed them then"
)

func unknownIf(lost bool, why unknown) unknown {
	if lost {
		return why
	}
	return ""
}

func redactedIf(what string, texts ...string) unknown {
	return unknownIf(slices.ContainsFunc(texts, hasMark), unknown(what+" is stored redacted"))
}

func noOperation(c *call) unknown { return redactedIf("the operation", c.Operation) }
func noTarget(c *call) unknown    { return redactedIf("the target", c.Target) }
func noReadings(c *call) unknown  { return unknownIf(!c.Flow.Known, beforeFlowControl) }

func noFacts(c *call) unknown {
	return unknownIf(c.gaps.Facts, cmp.Or(noReadings(c), "the tool's flow facts are not in the inventory"))
}

func noSend(c *call) unknown {
	return unknownIf(c.gaps.Send, cmp.Or(noReadings(c), "the record does not say where the changed tool would send"))
}

func noDestinations(c *call) unknown {
	return cmp.Or(noSend(c), redactedIf("a destination", c.Flow.Send.Destinations...))
}

func noRecipients(c *call) unknown {
	return cmp.Or(noSend(c), redactedIf("a recipient", c.Flow.Send.Recipients...))
}

// noVouching relies on this: the vouchers that were not read could only have vouched for more.
func noVouching(c *call) unknown {
	send := c.Flow.Send
	return cmp.Or(noSend(c), unknownIf(c.Flow.Partial && !send.Vouched && len(send.Unvouched) > 0, vouchersNotRead))
}

func noUnvouched(c *call) unknown {
	unvouched := c.Flow.Send.Unvouched
	return cmp.Or(noSend(c), unknownIf(c.Flow.Partial && len(unvouched) > 0, vouchersNotRead),
		redactedIf("a destination", unvouched...))
}
