package upstream

import (
	"context"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/jobs"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

// reportAgain is how long an instance waits before it reports the same thing.
const reportAgain = time.Hour

// ReportSightings begins to tell discovery of servers that are not in the inventory, and of
// lists of tools that are not the reviewed ones. Release waits for it. The gate does not:
// a tool that is not the reviewed one is unknown whether or not discovery hears of it.
func (open *Connections) ReportSightings(ctx context.Context) {
	open.reportSightings(ctx, open.Each...)
}

func (open *Connections) reportSightings(ctx context.Context, connections ...*Connection) {
	var news []sighting
	for _, c := range connections {
		if s, found := sightingOf(open.caller.Org, c); found && open.opener.sightings.isNews(s) {
			news = append(news, s)
		}
	}
	if len(news) == 0 {
		return
	}
	open.reporting.Go(func() {
		for _, s := range news { // In turn, since each writes the row that wakes discovery.
			open.opener.sightings.report(ctx, open.caller.Org.ID, s)
		}
	})
}

// A sighting is something that a request has noticed about one of its servers.
type sighting struct {
	registry.Sighting
	fingerprint string
	listing     *mcpclient.Listing
}

func sightingOf(org auth.Organisation, c *Connection) (s sighting, found bool) {
	if c.Listing == nil {
		return s, false
	}
	s.listing = c.Listing
	if known := c.Trust.Registered; known != nil {
		difference := c.differenceFrom(known)
		if !known.TrustState.Reviewed() || difference == "" {
			return s, false
		}
		s.ServerID = known.ID
		s.Elicitation = c.Session.Declared() != mcpclient.Modes{}
		s.fingerprint = org.Fingerprint("sighting", known.ID+known.HashOfTools()+difference, strconv.FormatBool(s.Elicitation))
		return s, true
	}
	withoutQuery := *c.URL // The query may be a secret, so the inventory knows an unregistered server without it.
	withoutQuery.RawQuery = ""
	if c.located.neighbours.Get(registry.ServerID(org, &withoutQuery)) != nil {
		return s, false
	}
	s.URL = egress.Display(c.URL)
	s.fingerprint = org.Fingerprint("sighting", s.URL)
	return s, true
}

// differenceFrom identifies how the connection's list differs from a server's in the registry. It is "" if it does not.
// At a per-user server only a tool of a new shape is a difference, and it is the same one for everybody who sees it.
func (c *Connection) differenceFrom(known *api.Server) string {
	switch {
	case isPerUser(known):
		return strings.Join(c.strangers, " ")
	case known.HashOfTools() == c.Listing.Hash, c.onlyFewer:
		return ""
	}
	return c.Listing.Hash
}

// noteOnlyFewer finds out whether a list is just a part of the registry's, as it is for a caller that cannot answer
// a server's questions. That is nothing to report. The answer is cached with the list, so a warm request reads nothing.
func (c *Connection) noteOnlyFewer(ctx context.Context, listing *mcpclient.Listing) (bool, error) {
	c.onlyFewer = false
	known := c.Trust.Registered
	if len(listing.Tools) >= known.ToolCount {
		return false, nil
	}
	rows, err := loadRows(ctx, c.among.opener.stack.Store, c.among.caller.Org.ID, known, listing.Tools)
	if err != nil {
		return false, err
	}
	for i, row := range rows {
		if row == nil || row.Digest != listing.Tools[i].Digest {
			return false, nil
		}
	}
	c.onlyFewer = true
	return true, nil
}

// sightings remembers what an instance has reported, and when.
type sightings struct {
	stack    stack.Stack
	reported *lru.Cache[string, time.Time] // By fingerprint.
}

func newSightings(s stack.Stack) *sightings {
	reported, _ := lru.New[string, time.Time](4096) // The one error is for a size below one.
	return &sightings{s, reported}
}

func (r *sightings) isNews(s sighting) bool {
	at, reported := r.reported.Get(s.fingerprint)
	return !reported || r.stack.Store.Now().Sub(at) >= reportAgain
}

func (r *sightings) report(ctx context.Context, org string, s sighting) {
	if !r.isNews(s) { // The request has named the same server twice.
		return
	}
	if err := r.store(ctx, org, s); err != nil {
		web.Log(ctx).Warn("a sighting is left to a later request", "error", err.Error())
		return
	}
	r.reported.Add(s.fingerprint, r.stack.Store.Now())
	r.stack.Wake(ctx, jobs.Job{Kind: jobs.Recalculate, Org: org})
}

func (r *sightings) store(ctx context.Context, org string, s sighting) error {
	store := r.stack.Store
	if s.ServerID != "" { // Discovery is shown what changed.
		tools := s.listing.Tools
		definitions := make([]rawjson.Value, len(tools))
		for i, tool := range tools {
			definitions[i] = tool.Definition
		}
		var err error
		s.Definitions, err = store.PutBlob(ctx, table.State, org, rawjson.Array(definitions), registry.SightingUntil(store.Now()))
		if err != nil {
			return err
		}
	}
	return store.Write(ctx, s.Put(org, s.fingerprint, store.Now())...)
}
