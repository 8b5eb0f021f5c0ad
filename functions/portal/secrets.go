package portal

import (
	"cmp"
	"net/http"
	"strings"

	"toolgate/shared/api"
)

func (p *portal) secretRoutes() {
	editing := needing(secret, api.VaultWrite)
	p.get("/secrets", func(v *visit) (view, error) {
		found, err := browse(v, api.ListSecrets)
		return view{template: "secrets", section: "secrets", Title: "Vault secrets", Data: found}, err
	})
	p.get("/new/secret", editing)
	p.post("/new/secret", storeSecret, editing)
	p.get("/secrets/{id}", editing)
	p.post("/secrets/{id}", storeSecret, editing)
	p.post("/secrets/{id}/revoke", func(v *visit) (outcome, error) {
		_, err := v.client.RevokeSecret(v.ctx, v.member(), v.typed("reason"))
		return goTo("secrets", "The secret has been revoked."), err
	}, editing)
	p.post("/secrets/{id}/delete", func(v *visit) (outcome, error) {
		err := send(v, api.DeleteSecret, api.NamedRemoval{Name: v.member(), Why: v.why()})
		return goTo("secrets", "The secret has been deleted."), err
	}, editing)
}

func secret(v *visit) (view, error) {
	page := formPage{Back: "secrets", BackLabel: "Vault secrets"}
	if v.id() == "" {
		name := field{Name: "name", Label: "Name", Required: true, Example: "helpdesk-token", Help: "Letters, digits, dots, hyphens and underscores."}
		page.Form = form{Action: "new/secret", Intro: "Its value is never shown again, and goes only where you allow.", Submit: "Store secret", Fields: append([]field{name}, secretFields(api.Secret{})...)}
		return v.formView("secrets", "Add a secret", page), nil
	}
	s, err := call(v, api.GetSecret, api.ByName{Name: v.member()})
	at := "secrets/" + v.id()
	page.Form = form{Action: at, Intro: "To rotate it, or to let it go anywhere new, enter its value. Without one you can only narrow where it goes.", Submit: "Save", Edits: true, Fields: secretFields(s)}
	page.Form.Fields = append(page.Form.Fields, field{Name: "revoked", Label: "Whether it is revoked", Kind: "hidden", Value: ticked(s.RevokedAt != nil)})
	if s.RevokedAt == nil {
		page.Actions = []form{v.Revocation(s.Name, at)}
	} else {
		page.Notes = []note{{"bad", "This secret is revoked. " +
			"Saving it with a value, a secret in Secrets Manager or a client that has no secret ends that."}}
	}
	page.Actions = append(page.Actions, v.confirmation(at+"/delete", "Delete", "Delete "+s.Name, "Whatever uses it stops working.", false))
	return v.formView("secrets", s.Name, page), err
}

func secretFields(s api.Secret) []field {
	kind, client, source := "token", *cmp.Or(s.OAuth, &api.OAuthClient{}), *cmp.Or(s.Source, &api.SecretSource{})
	if s.OAuth != nil {
		kind = "oauth"
	} else if s.Source != nil {
		kind = "source"
	}
	const token, oauth, pointer = "kind=token", "kind=oauth", "kind=source"
	isNew := s.Name == ""
	return []field{
		{Name: "kind", Label: "Kind", Kind: "select", Value: kind, Options: []option{
			{Value: "token", Label: "A token or API key"}, {Value: "oauth", Label: "An OAuth client"},
			{Value: "source", Label: "A secret in AWS Secrets Manager"},
		}},
		{When: token, Name: "value", Label: "Value", Kind: "password", Required: isNew},
		{When: oauth, Name: "oauth.token_url", Label: "Token URL", Value: client.TokenURL, Required: true},
		{When: oauth, Name: "oauth.client_id", Label: "Client ID", Value: client.ClientID, Required: true},
		{
			When: oauth, Name: "oauth.client_secret", Label: "Client secret", Kind: "password",
			Help: "It is sent to the token URL alone.",
		},
		{When: oauth, Name: "oauth.scopes", Label: "Scopes", Value: strings.Join(client.Scopes, " "), Help: "Separated by spaces."},
		{When: oauth, Name: "oauth.resource", Label: "Resource", Value: client.Resource, Help: "Usually the MCP server's URL."},
		{When: oauth, Name: "oauth.audience", Label: "Audience", Value: client.Audience},
		{When: oauth, Name: "oauth.auth_method", Label: "Send the client secret", Kind: "select", Value: client.AuthMethod, Options: []option{
			{Value: "client_secret_basic", Label: "In a header (client_secret_basic)"}, {Value: "client_secret_post", Label: "In the body (client_secret_post)"},
			{Value: api.NoClientSecret, Label: "It has none (only for a per-user server)"},
		}},
		{When: pointer, Name: "source.arn", Label: "ARN", Value: source.ARN, Required: true, Help: "The secret needs two tags: toolgate:org, your organisation's id, which is under Settings, and toolgate:stack, the name of the gateway's stack."},
		{When: pointer, Name: "source.json_key", Label: "JSON key", Value: source.JSONKey, Help: "The member that holds the token, if the secret is a JSON object."},
		{
			Name: "allowed_urls", Label: "Where it may be sent", Kind: "lines", Required: true,
			Value: strings.Join(s.AllowedURLs, "\n"), Example: "https://mcp.example.com/mcp",
			Help: "One URL a line. Each covers the paths below it. tunnel://NAME/SERVER covers that one server.",
		},
		{Name: "allowed_principals", Label: "Who may call an MCP server with it", Kind: "lines",
			Value: strings.Join(s.AllowedPrincipals, "\n"),
			Help: "One id of a key, an agent or a person a line, or * for all. Fill this in for an MCP server's token: " +
				"if it is empty, only discovery, model routes and notifications can use the secret."},
	}
}

func storeSecret(v *visit) (outcome, error) {
	name := cmp.Or(v.member(), v.typed("name"))
	if strings.Trim(name, ".") == "" {
		return outcome{}, api.Invalid("name", "Give the secret a name.")
	}
	stored, err := call(v, api.GetSecret, api.ByName{Name: name})
	switch {
	case err == nil && v.id() == "":
		return outcome{}, api.Conflict("already_exists", "A secret with this name exists. Choose another, or open that one to rotate it.").About("name")
	case err != nil && v.explain(err).Status != http.StatusNotFound:
		return outcome{}, err
	}
	spec := api.SecretSpec{AllowedURLs: v.lines("allowed_urls"), AllowedPrincipals: v.lines("allowed_principals")}
	switch v.typed("kind") {
	case "oauth":
		if spec.OAuth, err = typedOAuth(v, stored); err != nil {
			return outcome{}, err
		}
	case "source":
		spec.Source = &api.SecretSource{ARN: v.typed("source.arn"), JSONKey: v.typed("source.json_key")}
	default:
		if spec.Value = v.typed("value"); spec.Value == "" && (stored.OAuth != nil || stored.Source != nil) {
			return outcome{}, api.Invalid("value", "Enter the token. The secret's kind cannot change without it.")
		}
	}
	_, err = v.client.PutSecret(v.ctx, name, spec)
	return goTo("secrets", "The secret has been saved."), err
}

// typedOAuth returns nil if the form leaves a stored client as it is.
func typedOAuth(v *visit, stored api.Secret) (*api.OAuthSpec, error) {
	spec := &api.OAuthSpec{ClientSecret: v.typed("oauth.client_secret"), OAuthClient: api.OAuthClient{
		TokenURL: v.typed("oauth.token_url"), ClientID: v.typed("oauth.client_id"), Scopes: strings.Fields(v.typed("oauth.scopes")),
		Resource: v.typed("oauth.resource"), Audience: v.typed("oauth.audience"), AuthMethod: v.typed("oauth.auth_method"),
	}}
	if spec.ClientSecret != "" || spec.AuthMethod == api.NoClientSecret {
		return spec, nil
	}
	if stored.OAuth == nil || settingsOf(*stored.OAuth) != settingsOf(spec.OAuthClient) {
		return nil, api.Invalid("oauth.client_secret", "Enter the client secret. The client's settings cannot change without it.")
	}
	return nil, nil
}

func settingsOf(c api.OAuthClient) [6]string {
	return [...]string{c.TokenURL, c.ClientID, strings.Join(c.Scopes, " "), c.Resource, c.Audience, cmp.Or(c.AuthMethod, "client_secret_basic")}
}
