package registry

import (
	"crypto/sha256"
	"fmt"

	"toolgate/shared/api"
	"toolgate/shared/evidence"
)

// FindingPrefix begins the id of each finding in a scope. A scope is the id of
// an agent, server or tool, or any other name for findings that are worked out together.
func FindingPrefix(scope string) string {
	return fmt.Sprintf("find_%.8x", sha256.Sum256([]byte(scope)))
}

// Identify gives a finding its id. The facts make it what it is: with the same
// ones it is never opened twice, and with others it is a new finding.
func (c *Changes) Identify(f api.Finding, scope string, facts ...string) api.Finding {
	f.ID = FindingPrefix(scope) + c.Org.Fingerprint(append([]string{"id", "finding", scope, f.Kind, f.Rule}, facts...)...)[:hashChars]
	return f
}

// SyncFindings opens those of a scope's findings that apply, and resolves those
// that have ceased to. An open one follows what it describes, such as a tool's
// class. One that a person has closed stays closed.
func (c *Changes) SyncFindings(scope string, applying []api.Finding) {
	applies := make(map[string]bool, len(applying))
	for _, f := range applying {
		applies[f.ID] = true
		if earlier := c.Findings.Get(f.ID); earlier != nil && earlier.Status == api.FindingOpen {
			f.Status, f.OpenedAt, f.Reason = earlier.Status, earlier.OpenedAt, earlier.Reason
			Put(c, Findings, c.Findings, f.ID, f)
		} else {
			c.OpenFinding(f)
		}
	}
	for _, id := range c.children[FindingPrefix(scope)] {
		if f := *c.Findings.Get(id); f.Status == api.FindingOpen && !applies[id] {
			c.ResolveFinding(f, "It no longer applies.")
		}
	}
}

// ResolveFinding closes a finding that has ceased to apply. It is opened again if it comes to apply again.
func (c *Changes) ResolveFinding(f api.Finding, reason string) {
	f.Status, f.ClosedAt, f.ClosedBy, f.Reason = api.FindingResolved, &c.Now, "", reason
	c.PutFinding(f, reason)
	c.Notef("Resolve the finding: %s", f.Title)
}

// OpenFindings returns a scope's findings that are open.
func (c *Changes) OpenFindings(scope string) (open []api.Finding) {
	for _, id := range c.children[FindingPrefix(scope)] {
		if f := c.Findings.Get(id); f.Status == api.FindingOpen {
			open = append(open, *f)
		}
	}
	return open
}

// OpenFinding opens a finding, unless it is open or a person has closed it.
func (c *Changes) OpenFinding(f api.Finding) {
	earlier, known := c.Findings.Stored(f.ID)
	if known && (earlier.Status == api.FindingOpen || earlier.ClosedBy != "") {
		return
	}
	if !known {
		c.adopt(f.ID)
	}
	f.Status, f.OpenedAt = api.FindingOpen, c.Now
	c.PutFinding(f, "")
	c.Count(func(n *api.Counters) { n.FindingsOpened++ })
	c.Notef("Open the finding: %s", f.Title)
}

// PutFinding stores a finding, with evidence if that changes it.
func (c *Changes) PutFinding(f api.Finding, reason string) {
	if !Put(c, Findings, c.Findings, f.ID, f) {
		return
	}
	kind := evidence.FindingClosed
	if f.Status == api.FindingOpen {
		kind = evidence.FindingOpened
		announced := f
		announced.Changes = nil
		c.announce(api.FindingOpenedEvent, api.EventData{Finding: &announced})
	}
	f.Detail, f.Changes = "", nil // They quote third parties, and evidence is for ever.
	Record(c, kind, f.ID, reason, f)
}
