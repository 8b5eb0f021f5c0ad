package upstream

import (
	"slices"

	"toolgate/shared/approval"
	"toolgate/shared/mcpclient"
)

// Links are what a later request needs in order to go on with a request's servers, by name.
// They hold no credential, and are stored with a pause.
type Links map[string]Link

// A Link is one of those servers.
type Link struct {
	Destination approval.Destination `json:"destination"`
	Session     mcpclient.State      `json:"session,omitzero"`
	Used        bool                 `json:"used,omitzero"` // It has been called, or a call is waiting for it.
}

// Links returns the servers as they now stand. Those named are marked as used.
func (open *Connections) Links(used []string) Links {
	links := Links{}
	for _, c := range open.Each {
		links[c.Name] = Link{Destination: c.Destination, Session: c.Session.State(), Used: slices.Contains(used, c.Name)}
	}
	return links
}

// CoveredBy reports whether the targets have every server that was used, at the same URL and with
// the same credential. If they have not, what was stored with the links may be somebody else's.
func (l Links) CoveredBy(targets []*Target, endUser string) bool {
	for name, link := range l {
		same := func(t *Target) bool { return t.Name == name && link.Destination.Admits(t.Destination, endUser) }
		if link.Used && !slices.ContainsFunc(targets, same) {
			return false
		}
	}
	return true
}

// session returns the state of the session that a target goes on with. It is zero if there is none.
func (l Links) session(t *Target, endUser string) mcpclient.State {
	if link := l[t.Name]; link.Destination.Admits(t.Destination, endUser) {
		return link.Session
	}
	return mcpclient.State{}
}
