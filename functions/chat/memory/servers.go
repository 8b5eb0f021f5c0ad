package memory

import (
	"slices"

	"toolgate/shared/approval"
	"toolgate/shared/upstream"
)

// A Server is one that a conversation's requests have named.
type Server struct {
	Name        string               `json:"name"`
	Destination approval.Destination `json:"destination"`
	// Personal says that the request brought its own token or headers, which may stand for one person.
	Personal bool `json:"personal,omitzero"`
	Used     bool `json:"used,omitzero"`
}

// maxServers bounds what a conversation remembers of servers that it has named and never used.
const maxServers = 100

// withServers returns a conversation's servers after a request that named the targets, and called those in used.
func withServers(earlier []Server, targets []*upstream.Target, used []string) []Server {
	servers := slices.Clone(earlier)
	if len(servers) > maxServers {
		servers = slices.DeleteFunc(servers, func(s Server) bool { return !s.Used })
	}
	for _, t := range targets {
		now := Server{Name: t.Name, Destination: t.Destination, Personal: t.Personal(), Used: slices.Contains(used, t.Name)}
		at := slices.IndexFunc(servers, func(s Server) bool { return s.Name == t.Name })
		if at < 0 {
			servers = append(servers, now)
			continue
		}
		now.Used = now.Used || servers[at].Used
		servers[at] = now
	}
	return servers
}

// sameHolder reports whether a request may come from whoever reached the server before.
//
// One key can serve many people, each with a token of their own. So the request must have the server at the
// same URL and with the same credential. It may leave the server out only if that cannot hide such a difference.
func (s Server) sameHolder(targets []*upstream.Target, endUser string) bool {
	named := false
	for _, t := range targets {
		if s.Destination.Admits(t.Destination, endUser) {
			return true
		}
		named = named || t.Name == s.Name
	}
	return !named && (!s.Personal || endUser != "")
}
