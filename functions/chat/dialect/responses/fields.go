package responses

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

const removeIt = "Remove it."

// unsupported is the refusal of something that no provider can be asked for.
func unsupported(param, what, advice string) error {
	param = fmt.Sprintf("%.200s", param)
	return api.Errorf(http.StatusBadRequest, "untranslatable", "%.200s is not supported on /v1/responses. %s", what, advice).About(param)
}

// onlyDefaults refuses a member unless it asks for nothing.
func onlyDefaults(members rawjson.Object, path string, defaults map[string][]string) error {
	for _, m := range members {
		if !isDefault(m, defaults) {
			return unsupported(objectTo(m, path, defaults))
		}
	}
	return nil
}

// isDefault reports whether a member is null, or has one of the values that ask for nothing.
func isDefault(m rawjson.Member, defaults map[string][]string) bool {
	return rawjson.Absent(m.Value) || slices.Contains(defaults[m.Name], string(rawjson.Canonical(m.Value)))
}

// objectTo returns the words in which to refuse a member.
func objectTo(m rawjson.Member, path string, defaults map[string][]string) (param, what, advice string) {
	param = at(path, m.Name)
	if allowed := defaults[m.Name]; allowed != nil {
		return param, "This value of " + param, "Use " + strings.Join(allowed, " or ") + "."
	}
	return param, param, removeIt
}

// at returns the path of a member. That of the request itself is "".
func at(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// object returns the members of what must be an object, if it is there at all.
func object(raw rawjson.Value, path string) (rawjson.Object, error) {
	members, isObject := rawjson.Members(raw)
	if !isObject && !rawjson.Absent(raw) {
		return nil, api.Invalid(path, "%s must be an object.", path)
	}
	return members, nil
}

// read decodes the members that T has, and refuses the others unless they ask for nothing.
func read[T hasRest](raw rawjson.Value, path string, defaults map[string][]string) (T, error) {
	in, others, err := split[T](raw, path)
	if err != nil {
		return in, err
	}
	return in, onlyDefaults(others, path, defaults)
}

// split decodes the members that T has, and returns the others.
func split[T hasRest](raw rawjson.Value, path string) (in T, others rawjson.Object, err error) {
	if rawjson.Absent(raw) {
		return in, nil, nil
	}
	in, err = web.Decode[T](raw, path)
	others, _ = rawjson.Members(in.others())
	return in, others, err
}

type hasRest interface{ others() rawjson.Value }

// rest is embedded in each type that read decodes.
type rest struct {
	Others rawjson.Value `json:",embed"`
}

func (r rest) others() rawjson.Value { return r.Others }

func value[T any](p *T) (v T) {
	if p != nil {
		return *p
	}
	return v
}
