package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

// Any caller can cause sightings, so what they add is bounded.
const (
	maxUnregistered = 2000
	maxSeenFindings = 50 // Open at once, for one server.
)

// seenScope is the scope of a server's findings that come from requests.
func seenScope(serverID string) string { return "seen at " + serverID }

// Sightings folds in what the doors have noticed.
func (p *Planner) Sightings(ctx context.Context) (failure error) {
	room := maxUnregistered
	for _, server := range p.Servers.Sorted() {
		if server.IntegrationID == "" {
			room--
		}
	}
	err := table.Walk(ctx, p.Store, registry.Sightings(p.Org.ID), func(row *table.Row[registry.Sighting]) bool {
		if row.Value.ServerID != "" {
			failure = p.listedDifferently(ctx, row.Value)
		} else if room > 0 && p.unregistered(row.Value.URL) {
			room--
		}
		p.Then(table.Delete(row.Key))
		return failure == nil
	})
	return errors.Join(err, failure)
}

func (p *Planner) unregistered(raw string) (added bool) {
	u, err := egress.Parse(raw)
	if err != nil {
		return false
	}
	_, added = p.mention(u, false)
	return added
}

// listedDifferently opens a finding for each definition that a request was
// shown and the registry does not have. Fewer tools are no finding.
func (p *Planner) listedDifferently(ctx context.Context, sighting registry.Sighting) error {
	server := p.Servers.Get(sighting.ServerID)
	text, err := p.Store.GetBlob(ctx, sighting.Definitions)
	if server == nil || errors.Is(err, table.ErrBlobGone) {
		return nil
	}
	definitions, _ := rawjson.Elements(text)
	for _, raw := range definitions {
		listed, unreadable := mcpclient.ParseTool(raw)
		if unreadable != nil || len(p.OpenFindings(seenScope(server.ID))) >= maxSeenFindings {
			continue
		}
		key := server.ToolPrefix + "." + listed.Name
		stored := p.ToolByKey(key)
		if stored != nil && (stored.ServerID != server.ID || stored.Present && stored.Digest == listed.Digest) {
			continue
		}
		// No run has declared elicitation to this server yet, so the tool may have been there all along for clients
		// that do. The first run that declares it holds the tool for review. Until then the gate treats it as unknown.
		if sighting.Elicitation && !server.ContentAsked && (stored == nil || !stored.Present) {
			continue
		}
		f := api.Finding{
			Kind: api.FindingChange, Rule: "seen_in_request", Severity: api.SeverityHigh, Mock: server.Mock,
			ServerID: server.ID, ToolID: registry.ToolID(p.Org.ID, key), Digest: listed.Digest,
			Title:   fmt.Sprintf("%s was not listed as it was reviewed", inspect.Visible(key)),
			Detail:  "A request was shown another definition than discovery has. The gate treats that one as unknown. Run discovery, and review the server again.",
			Changes: []api.ToolChange{{Tool: key, Change: "added", After: excerpt(string(listed.Definition), 0)}},
		}
		if server.Auth == api.PerUser {
			f.Detail = "A caller was shown a definition that discovery does not have, so the gate treats it as unknown. " +
				"Run discovery with the connection of an administrator who is shown it, and review the server again."
		}
		if stored != nil && stored.Present {
			before, err := registry.Definitions(ctx, p.Store, p.Org.ID, &stored.Tool)
			if err != nil {
				return err
			}
			reviewed, unreadable := mcpclient.ParseTool(before[0].JSON())
			if server.Auth == api.PerUser && unreadable == nil && reviewed.SameButForText(listed) {
				continue
			}
			after, _ := rawjson.Members(listed.Definition)
			f.Changes = differences(key, before[0], after)
		}
		p.OpenFinding(p.Identify(f, seenScope(server.ID), key, listed.Digest))
	}
	return err
}

// settleSightings resolves those findings once discovery has stored the same
// definition, since its own finding then shows the change.
func (p *Planner) settleSightings(serverID string) {
	p.SyncFindings(seenScope(serverID), slices.DeleteFunc(p.OpenFindings(seenScope(serverID)), func(f api.Finding) bool {
		tool, server := p.Tools.Get(f.ToolID), p.Servers.Get(serverID)
		return server == nil || !server.Present || tool != nil && tool.Present && tool.Digest == f.Digest
	}))
}
