// Package upstream opens the MCP servers of one request. Chat and /mcp both open them this way.
//
// Each stage returns what the next one takes. The first two contact no server:
//
//	plan := opener.Plan(&batch, owner, specs) // Then read the batch, with the request's other reads.
//	targets, err := plan.Authorize(caller)    // May the caller reach each URL, with that credential?
//	open, err := opener.Open(ctx, request)    // A session and a list of tools for each target.
//	defer open.Close(ctx)
//
// A request that is part of a conversation ends with KeepSessions and Release, in place of Close.
package upstream

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/redact"
	"toolgate/shared/stack"
)

// An Opener opens servers. An instance has one, which holds its caches. It is safe for concurrent use.
type Opener struct {
	stack          stack.Stack
	listings       *mcpclient.Cache
	sightings      *sightings
	listingTimeout time.Duration

	// perUserIDs has the ids of the per-user servers that requests have named. They are only
	// guesses, with which a request can read its connection together with the servers.
	perUserIDs *lru.Cache[mention, []string]
}

// NewOpener returns an Opener that gives a server listingTimeout to list its tools.
func NewOpener(s stack.Stack, listingTimeout time.Duration) *Opener {
	perUserIDs, _ := lru.New[mention, []string](4096) // The one error is for a size below one.
	return &Opener{
		stack: s, listings: mcpclient.NewCache(s.Store), sightings: newSightings(s), listingTimeout: listingTimeout,
		perUserIDs: perUserIDs,
	}
}

// A Spec is what a request says about a server.
type Spec struct {
	Param       string // Where the request says it, for errors to point to. It is "" if the registry does.
	Name        string
	URL         string // If it is "", Name is that of a registered server.
	Token       redact.Secret
	VaultSecret string
	Headers     map[string]redact.Secret // By lower-case name.
	Optional    bool                     // The request goes on without the server if it is blocked, or fails.
	Answers     mcpclient.Answers        // The questions that the server may ask, because the caller can answer them.

	registered *api.Server // Set if the server's row has been read already.
}

// Registered returns the Spec of a server whose row the request has just read, with the server's own vault secret.
func Registered(server *api.Server) Spec {
	return Spec{Name: server.Name, URL: server.URL, VaultSecret: gate.SharedSecret(server), registered: server}
}
