package gate

import (
	"context"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/flow"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A server's resources, prompts and instructions are its content. The registry keeps content as tools with
// reserved names, so a read of it takes the same steps as a call. This file has what differs.

// CodeNotReviewed is the reason code of content that no review of its server covers as it stands.
const CodeNotReviewed = "NOT_REVIEWED"

// kindFor returns the one kind of call that can reach what has a name.
func kindFor(name string) Kind {
	switch api.KindOfName(name) {
	case api.KindResources:
		return ResourceRead
	case api.KindPrompt:
		return PromptGet
	case api.KindInstructions:
		return showInstructions
	case api.KindTool:
	}
	return ToolCall
}

// noun is what a message calls the thing that a call of this kind names.
func (k Kind) noun() string {
	if k == ResourceRead || k == PromptGet {
		return string(k)
	}
	return "tool"
}

// ResourceArguments returns the arguments of a ResourceRead.
func ResourceArguments(uri string) []byte {
	return rawjson.Object{{Name: "uri", Value: rawjson.String(uri)}}.JSON()
}

// Kind returns what the call asks of its server.
func (d *Decision) Kind() Kind { return d.facts.call.Kind }

// Server returns the registry's row for the call's server, or nil if it has none.
func (d *Decision) Server() *api.Server { return d.facts.trust.Registered }

// uri returns the URI of a ResourceRead.
func (c *Call) uri() string {
	arguments, _ := rawjson.MembersInPlace(c.Arguments)
	return arguments.Text("uri")
}

// applyURI makes the read of a web address what a tool that fetches it would be. One row stands for all of
// a server's resources, so its facts cannot say that. What a person has corrected stays as they set it.
func (t *Tool) applyURI(f *Facts) {
	if f.call.Kind != ResourceRead || !flow.IsRemote(f.call.uri()) {
		return
	}
	var corrected api.FlowFacts
	if row := f.toolRows[t.Key]; row != nil && t.pinned {
		corrected = row.Corrected
	}
	t.Flow = t.Flow.Or(api.FlowFacts{ReadsOutside: !corrected.ReadsOutside, SendsOutside: !corrected.SendsOutside})
}

// uriShowsAudience reports whether the call is a read that goes where its URI says, and nowhere else.
// That does not hold if the row knows of a way out which the templates do not show, as after a correction.
func (d *Decision) uriShowsAudience() bool {
	f := d.facts
	if f.call.Kind != ResourceRead || f.tool.definition == nil {
		return false
	}
	row := f.toolRows[d.Tool.Key]
	return row == nil || !row.SendsOutside || f.tool.definition.Flow().Facts.SendsOutside
}

// LoadContent returns the catalogue of one kind of content, and the rows of it that the caller is shown, in order
// of key. It is that of the server with a tool prefix or, given "", of every server. It reads no other tools,
// and only those servers and secrets that the rows lead to. If there are no such rows it takes one round trip.
func (g *Gate) LoadContent(
	ctx context.Context, caller *auth.Caller, kind api.ToolKind, toolPrefix string,
) (*Catalogue, []*api.Tool, error) {
	var b table.Batch
	org := caller.Org.ID
	grants := wantGrants(&b, caller)
	rows := registry.Tools.WantUnder(&b, org, registry.ContentIDPrefix(org, kind, toolPrefix))
	if err := g.store.Read(ctx, &b); err != nil {
		return nil, nil, err
	}

	content := registry.Set[registry.Tool]{}
	var serverIDs []string
	for id, row := range rows.Rows() {
		tool := &row.Value
		// Tool prefixes can share the start of an id.
		named := toolPrefix == "" || tool.Key == toolKey(toolPrefix, tool.Name)
		if named && tool.Live() && api.KindOfName(tool.Name) == kind {
			content[id] = row
			serverIDs = append(serverIDs, tool.ServerID)
		}
	}
	slices.Sort(serverIDs)
	servers, err := registry.Servers.Some(ctx, g.store, org, slices.Compact(serverIDs)...)
	if err != nil {
		return nil, nil, err
	}

	snapshot := NewSnapshot(&registry.Inventory{Org: caller.Org, Servers: servers, Tools: content, Grants: grants.set()})
	if snapshot.secrets, err = g.loadSecretsOf(ctx, org, servers); err != nil {
		return nil, nil, err
	}
	catalogue := &Catalogue{g, caller, snapshot}
	return catalogue, catalogue.shownOfKind(kind, catalogue.Servers()), nil
}

func (g *Gate) loadSecretsOf(
	ctx context.Context, org string, servers registry.Set[api.Server],
) (map[string]*table.Row[vault.Binding], error) {
	var b table.Batch
	wanted := map[string]*table.Wanted[vault.Binding]{}
	for _, server := range servers.Sorted() {
		if name := SharedSecret(server); name != "" && wanted[name] == nil {
			wanted[name] = vault.Want(&b, org, name)
		}
	}
	if err := g.store.Read(ctx, &b); err != nil {
		return nil, err
	}
	secrets := map[string]*table.Row[vault.Binding]{}
	for name, secret := range wanted {
		secrets[name] = secret.Row()
	}
	return secrets, nil
}
