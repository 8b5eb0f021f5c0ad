package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

const (
	maxConfigBytes = 16 << 10
	maxPrefixBytes = 120

	useTheVault = "Store the secret in the vault, and name it in credential_ref."
)

// checkIntegration refuses an integration that holds a secret, or that could never run.
func (s *service) checkIntegration(spec api.IntegrationSpec) error {
	if strings.TrimSpace(spec.Name) == "" {
		return api.Invalid("name", "name must not be blank.")
	}
	searched, err := withoutAuth(spec)
	if err != nil {
		return err
	}
	config, err := table.Encode(searched)
	if err != nil || len(config) > maxConfigBytes {
		return api.Invalid("config", "config is larger than the limit of %d KB.", maxConfigBytes>>10)
	}
	if err := refuseSecrets(config); err != nil {
		return err
	}
	if ref := spec.CredentialRef; ref != nil && (!vault.IsName(ref.Path) || isCredential(ref.Path)) {
		return api.Invalid("credential_ref.path", "credential_ref.path must be the name of a vault secret, and never the secret itself.")
	}
	catalogue := registry.Connectors()
	connector := catalogue[slices.IndexFunc(catalogue, func(c api.Connector) bool { return c.Kind == spec.Kind && c.Mode == spec.Mode })]
	for _, field := range connector.Config {
		if err := s.checkField(field, spec); err != nil {
			return err
		}
	}
	prefix := toolPrefixOf(spec)
	if connector.Key == api.KindMCP && (len(prefix) > maxPrefixBytes || strings.Contains(prefix, "*") || prefix != strings.TrimSpace(prefix)) {
		return api.Invalid("config.tool_prefix", "The tool prefix, which is by default the name, is at most %d bytes, with no * and no white space at either end.", maxPrefixBytes)
	}
	return nil
}

// toolPrefixOf returns what the keys of an MCP integration's tools begin with.
func toolPrefixOf(spec api.IntegrationSpec) string {
	return cmp.Or(spec.Config.Text("tool_prefix"), spec.Name)
}

func (s *service) checkField(field api.ConfigField, spec api.IntegrationSpec) error {
	param, raw := "config."+field.Name, spec.Config[field.Name]
	text, isText := rawjson.Text(raw)
	switch {
	case !isText && !rawjson.Absent(raw):
		return api.Invalid(param, "%s must be a string.", param)
	case text == "" && field.Required:
		return api.Invalid(param, "%s is required. %s", param, field.Description)
	case text == "" || !field.URL:
		return nil
	case spec.Kind == api.KindMCP:
		return s.checkServerURL(param, text, registry.IsPerUser(spec))
	}
	_, err := s.checkURL(param, text)
	return err
}

// refuseSecrets says where a config holds a secret, and never repeats it.
func refuseSecrets(config rawjson.Value) error {
	path, problem := findSecret(config, "config")
	if kinds := inspect.Arguments(config).Credentials; len(kinds) > 0 && (path == "" || isCredential(path)) {
		path, problem = "config", fmt.Sprintf("holds a credential (%s)", kinds[0])
	}
	if path == "" {
		return nil
	}
	path = fmt.Sprintf("%.300s", path)
	return api.Errorf(http.StatusBadRequest, "secret_in_config", "%s %s. %s", path, problem, useTheVault).About(path)
}

func isCredential(text string) bool {
	return len(inspect.Arguments(rawjson.String(text)).Credentials) > 0
}

// findSecret returns the path of a place for a secret, at any depth, and what gives it away.
func findSecret(value rawjson.Value, path string) (found, problem string) {
	switch text, ok := rawjson.Text(value); {
	case ok && secretInURL(text):
		return path, "is a URL with a user, or with a parameter that is named like a secret"
	case ok && rawjson.Check(rawjson.Value(text)) == nil: // JSON that was pasted as a string.
		return findSecret(rawjson.Value(strings.TrimSpace(text)), path)
	}
	members, _ := rawjson.Members(value)
	if members.Text("value") != "" && redact.SecretName(cmp.Or(members.Text("name"), members.Text("key"))) {
		return path, "is a name and a value, and the name is that of a secret"
	}
	for _, m := range members {
		if redact.SecretName(m.Name) {
			return path + "." + m.Name, "is named like a secret, and config cannot hold one"
		}
		if found, problem = findSecret(m.Value, path+"."+m.Name); found != "" {
			return found, problem
		}
	}
	elements, _ := rawjson.Elements(value)
	for i, element := range elements {
		if found, problem = findSecret(element, fmt.Sprintf("%s[%d]", path, i)); found != "" {
			return found, problem
		}
	}
	return "", ""
}

// secretInURL splits the parameters itself, since url.ParseQuery drops those that are malformed.
func secretInURL(text string) bool {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" {
		return false
	}
	pairs := strings.FieldsFunc(u.RawQuery+"&"+u.Fragment, func(r rune) bool { return r == '&' || r == ';' })
	return u.User != nil || slices.ContainsFunc(pairs, func(pair string) bool {
		name, _, hasValue := strings.Cut(pair, "=")
		unescaped, _ := url.QueryUnescape(name)
		return hasValue && redact.SecretParameter(cmp.Or(unescaped, name))
	})
}
