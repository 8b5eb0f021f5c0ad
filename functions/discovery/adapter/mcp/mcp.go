// Package mcp discovers one MCP server's tools and content.
package mcp

import (
	"cmp"
	"context"
	"time"

	"toolgate/functions/discovery/adapter"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/mcpclient"
)

const timeout = 2 * time.Minute

// Adapter reads the server at config.url.
type Adapter struct{}

// Discover implements adapter.Adapter.
func (Adapter) Discover(ctx context.Context, source adapter.Source) (*adapter.Result, error) {
	u, err := egress.ParseServer(source.Config.Text("url"))
	if err != nil {
		return nil, adapter.Errorf("config.url cannot be used: %v.", err)
	}
	if !source.Secret.IsZero() && !source.Covers(u) {
		return nil, adapter.Errorf("The allowed_urls of the integration's vault secret do not cover config.url.")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	endpoint := mcpclient.Endpoint{URL: u, Source: egress.Administrator, Token: source.Secret, Tunnel: source.Tunnel}
	survey, failure := mcpclient.Discover(ctx, source.Egress, endpoint, source.Renew)
	refused := failure != nil && failure.Fault == mcpclient.Unauthorized
	if refused && source.Config.Text(api.ConfigAuth) == api.PerUser {
		return nil, adapter.Errorf("The MCP server refused the connection that discovery uses: %v. "+
			"Check config.scopes, and have the administrator whom config.discover_as names connect again.", failure)
	}
	if refused {
		return nil, adapter.Errorf("The MCP server %s", failure.Explain(credentialFields(source)))
	}
	if failure != nil {
		return nil, adapter.Errorf("The MCP server cannot be listed: %v.", failure)
	}
	found := &adapter.Result{Servers: []adapter.Server{{
		Name: source.Name, URL: u.String(), ToolPrefix: cmp.Or(source.Config.Text("tool_prefix"), source.Name),
		Revision: survey.Revision, Tools: survey.Tools,
		Content: &adapter.Content{Definitions: survey.Content, Unread: survey.Unread},
	}}}
	found.Warnings = survey.Warnings
	for _, skipped := range survey.Skipped {
		found.Warnf("The tool %q was left out, because %s.", skipped.Name, skipped.Reason)
	}
	return found, nil
}

func credentialFields(source adapter.Source) mcpclient.CredentialFields {
	fields := mcpclient.CredentialFields{Secret: "the integration's credential_ref"}
	switch {
	case source.Renew != nil:
		fields.Sent = mcpclient.SentMintedToken
	case !source.Secret.IsZero():
		fields.Sent = mcpclient.SentSecret
	}
	return fields
}
