// Package dialect holds what the formats of a chat request have in common.
// Each format is a package below it.
package dialect

import (
	"fmt"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

const maxEndUserBytes = 512

// Each decodes the elements of a list, which must be objects.
func Each[T any](list []rawjson.Value, path string, decode func(in rawjson.Object, path string) (T, error)) ([]T, error) {
	out := make([]T, len(list))
	for i, raw := range list {
		at := fmt.Sprintf("%s[%d]", path, i)
		members, isObject := rawjson.Members(raw)
		if !isObject {
			return nil, api.Invalid(at, "%s must be an object.", at)
		}
		var err error
		if out[i], err = decode(members, at); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// CheckPassed refuses those of a request's unknown fields that must not reach a
// provider: a misspelt or misplaced mcp_servers could carry a token there, one of
// the gateway's own fields in another case could override it, and some choose a model.
func CheckPassed(fields rawjson.Object, own []string, hint string) error {
	for _, m := range fields {
		inner, _ := rawjson.Members(m.Value)
		if inner.Get("mcp_servers") != nil { // Python's extra_body, copied into another language.
			return api.Invalid(m.Name, "mcp_servers belongs at the top level of the request, not in %.100s.", m.Name)
		}
		list, _ := rawjson.Elements(m.Value)
		misspelt := strings.HasPrefix(strings.ToLower(m.Name), "mcp") || HasCredential(rawjson.Object{m}) || HasCredential(inner) || slices.ContainsFunc(list, isServerEntry)
		if misspelt || slices.ContainsFunc(own, func(name string) bool { return strings.EqualFold(name, m.Name) }) {
			return api.Invalid(m.Name, "%.100s is not a known field. %s", m.Name, hint)
		}
	}
	return CheckRouting(fields, "")
}

// NoHistory reads mcp_history, which is nil if the request lacks it.
func NoHistory(history *string) (bool, error) {
	if history != nil && *history != "full" && *history != "none" {
		return false, api.Invalid("mcp_history", `mcp_history must be "full" or "none".`)
	}
	return history != nil && *history == "none", nil
}

// NoModel is the refusal of a request that names no model.
func NoModel() error { return api.Invalid("model", "model is required. GET /v1/models lists them.") }

// CheckRequired refuses a request that lacks a model or messages.
func CheckRequired(model string, messages []rawjson.Value) error {
	switch {
	case model == "":
		return NoModel()
	case len(messages) == 0:
		return api.Invalid("messages", "messages must hold at least one message.")
	}
	return nil
}

// CheckMessage refuses mcp_servers inside a message, whose unknown members reach a provider too.
func CheckMessage(in rawjson.Object, path string) error {
	if !rawjson.Absent(in.Get("mcp_servers")) {
		return api.Invalid(path+".mcp_servers", "mcp_servers belongs at the top level of the request, not in %s.", path)
	}
	return nil
}

// HasCredential reports whether an object has a field that belongs only in an entry of mcp_servers.
func HasCredential(in rawjson.Object) bool {
	return in.Get("authorization_token") != nil || in.Get("vault_secret") != nil
}

func isServerEntry(raw rawjson.Value) bool {
	in, _ := rawjson.Members(raw)
	return HasCredential(in) || in.Get("url") != nil && in.Get("headers") != nil
}

// EndUser returns the first that is set of user, safety_identifier and metadata.user_id.
func EndUser(fields rawjson.Object) (string, error) {
	metadata, _ := rawjson.Members(fields.Get("metadata"))
	for _, source := range (rawjson.Object{
		{Name: "user", Value: fields.Get("user")},
		{Name: "safety_identifier", Value: fields.Get("safety_identifier")},
		{Name: "metadata.user_id", Value: metadata.Get("user_id")},
	}) {
		user, isText := rawjson.Text(source.Value)
		if !rawjson.Absent(source.Value) && (!isText || len(user) > maxEndUserBytes) {
			return "", api.Invalid(source.Name, "%s must be a string of at most %d bytes.", source.Name, maxEndUserBytes)
		}
		if user != "" {
			return user, nil
		}
	}
	return "", nil
}

// Present returns the members that are not null. SDKs echo every field of a type, set or not.
func Present(in rawjson.Object) rawjson.Object {
	return slices.DeleteFunc(slices.Clone(in), func(m rawjson.Member) bool { return rawjson.Absent(m.Value) })
}

// Only reports whether an object sets nothing but the named members.
func Only(in rawjson.Object, names ...string) bool { return len(Present(in.Without(names...))) == 0 }
