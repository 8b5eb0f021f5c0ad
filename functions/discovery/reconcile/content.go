package reconcile

import (
	"context"
	"maps"
	"slices"

	"toolgate/functions/discovery/adapter"
	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
)

// A server's content is stored, reviewed and pinned with its tools, and a change to it is a change like any other.
// The exception is a review that was made before any run had asked the server for content. The reviewer saw none,
// and the server has not changed. So that review stands for the tools, and the content is held until the next one.
// So are the tools that are new in the first such run, since servers list more to a client that can take questions.

// withContent returns the definitions of a server's tools and content together.
// Where a list could not be read, what is stored takes its place.
func (p *Planner) withContent(
	ctx context.Context, reported adapter.Server, stored map[string]*registry.Tool,
) ([]*mcpclient.Tool, error) {
	if reported.Content == nil {
		return reported.Tools, nil
	}
	unread := maps.Clone(stored)
	maps.DeleteFunc(unread, func(_ string, row *registry.Tool) bool {
		return !slices.Contains(reported.Content.Unread, row.Kind)
	})
	content, err := p.knownTools(ctx, unread)
	if err != nil {
		return nil, err
	}
	for _, definition := range reported.Content.Definitions {
		if content[definition.Name] == nil {
			content[definition.Name] = definition
		}
	}
	return slices.AppendSeq(slices.Clone(reported.Tools), maps.Values(content)), nil
}

// nextGeneration returns the generation in which this run would store a change.
func nextGeneration(server *api.Server) int {
	if server.Updating { // This run completes the generation that another began.
		return server.Generation
	}
	return server.Generation + 1
}

// noteFirstAsking marks the review of a trusted server that this run is the first to ask for content.
func noteFirstAsking(server *api.Server, reported adapter.Server) {
	first := reported.Content != nil && !server.ContentAsked
	if !first || !server.TrustState.Reviewed() || server.ToolPrefix != reported.ToolPrefix {
		return
	}
	if server.Review == nil { // Format 1 stored only the state.
		server.BeginReview()
	}
	review := *server.Review
	review.FirstAskedIn = nextGeneration(server)
	server.Review = &review
}

// isBeyondReview reports whether a listed definition is one that a server's review could not have covered.
// Its stored row may be nil.
func isBeyondReview(server *api.Server, listed *mcpclient.Tool, row *registry.Tool) bool {
	review := server.Review
	switch {
	case review == nil || review.CoversContent:
		return false
	case listed.Kind.IsContent():
		return true
	case review.FirstAskedIn == 0 || row != nil && (row.Deleted || row.Reviewed != nil):
		return false
	case row == nil || !row.Present:
		return review.FirstAskedIn == nextGeneration(server)
	}
	return row.Generation == review.FirstAskedIn && row.Digest == listed.Digest
}

// withinReview returns a listing without what is beyond a server's review.
func (l listing) withinReview(server *api.Server) listing {
	l.now = maps.Clone(l.now)
	maps.DeleteFunc(l.now, func(key string, listed *mcpclient.Tool) bool {
		return isBeyondReview(server, listed, l.before[key])
	})
	return l
}

// noteAsked records that a run has asked a server for content.
// If it found nothing beyond the review, that is from now on a review like any other.
func noteAsked(server *api.Server, content *adapter.Content, beyondReview bool) {
	if content == nil {
		return
	}
	server.ContentAsked = true
	if server.Review == nil || server.Review.CoversContent || beyondReview {
		return
	}
	review := *server.Review
	review.FirstAskedIn, review.CoversContent = 0, len(content.Unread) == 0
	server.Review = &review
}

// flowOf returns the flow facts that the rules give a listed definition. Those of resources also follow from the
// server's tools. A change of the tools never lowers them, since the resources may be the same as before.
func (l listing) flowOf(listed *mcpclient.Tool, row *registry.Tool) classify.FlowResult {
	if listed.Kind != api.KindResources || row.HasFlow() && row.RuleFlow.ReadsOutside {
		return listed.Flow()
	}
	var tools, templates []classify.FlowResult
	for _, other := range l.now {
		if !other.Kind.IsContent() {
			tools = append(tools, other.Flow())
		}
	}
	for _, template := range listed.Templates {
		about, _ := rawjson.Members(template.Definition)
		templates = append(templates,
			classify.TemplateFlow(template.URI.Raw(), about.Text("name"), about.Text("description")))
	}
	return classify.ResourcesFlowBeside(listed.Flow(), tools, templates)
}

// hasContent reports whether a server has content, or had some until now.
func (l listing) hasContent() bool {
	for _, listed := range l.now {
		if listed.Kind.IsContent() {
			return true
		}
	}
	for _, row := range l.before {
		if row.Kind.IsContent() && row.Live() {
			return true
		}
	}
	return false
}

// describe sets what a server's row says of its listing.
func (l listing) describe(server *api.Server) {
	server.ForgetListing()
	var tools []*mcpclient.Tool
	for _, listed := range l.now {
		if !listed.Kind.IsContent() {
			tools = append(tools, listed)
		}
		if listed.Kind == api.KindResources {
			server.HasResources = true
		}
	}
	server.CapabilityHash, server.ToolCount, server.ContentCount = l.hash(), len(tools), len(l.now)-len(tools)
	if server.ContentCount > 0 {
		server.ToolsHash = mcpclient.CapabilityHash(tools)
	}
}
