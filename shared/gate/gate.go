// Package gate is the one way to a tool. Whatever door a call comes through, the gate
// decides it, makes the decision durable, sends it at most once, and records the outcome.
//
// Each stage returns what the next one takes:
//
//	facts, err := g.Load(ctx, call)                     // Reads what the decision rests on.
//	decision := gate.Decide(facts)                      // A pure function: see steps.go.
//	recorded, err := g.Record(ctx, decision)            // Writes the action and its evidence.
//	outcome, err := g.Run(ctx, recorded, conn, options) // Sends the call, if it was allowed.
//
// A call that needs an approval is recorded with a Ticket. Once it is approved, Claim takes the
// place of the first three stages. An MCP client holds no ticket, so its door uses Submit, which
// finds the ticket by the call. An agent that makes its own calls uses Propose, ClaimAction and Report.
//
// A server may ask its user a question before it finishes. If the answer must come in a later request,
// Run's outcome has an Input, and Continue then takes the place of the first three stages.
//
// Decide also answers every other question of the form "may this happen?": which tools a caller
// is shown, whether a stored result may be given again, and what a change would do. See Purpose.
//
// An error from any of these means that the call has not been sent.
package gate

import (
	"context"
	"net/url"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolgate/shared/jobs"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
)

// A Gate decides and runs calls. It is safe for concurrent use.
type Gate struct {
	store *table.Store
	wake  func(context.Context, jobs.Job)

	// These caches hold only what can never change, so they cannot delay a block or a revocation.
	policies    *lru.Cache[policiesID, *Policies]
	definitions *lru.Cache[string, *mcpclient.Tool] // By digest.
	urls        *lru.Cache[string, url.URL]         // By their text.
}

// New returns a Gate, which calls wake when it has stored work for later.
func New(store *table.Store, wake func(context.Context, jobs.Job)) *Gate {
	g := &Gate{store: store, wake: wake}
	// Their one error is for a size below one.
	g.policies, _ = lru.New[policiesID, *Policies](64)
	g.definitions, _ = lru.New[string, *mcpclient.Tool](512)
	g.urls, _ = lru.New[string, url.URL](512)
	return g
}
