package config

import (
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"toolgate/infra/connector/bridge"
)

// readEndpoint reads a server that has a URL.
func readEndpoint(address, headers node, vars variables) (spec bridge.Spec, err error) {
	spec.URL, err = vars.text(address)
	if err != nil {
		return spec, err
	}
	spec.URL = strings.TrimSpace(spec.URL)
	u, err := url.Parse(spec.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return spec, address.faultf("%s must be a URL that begins with http:// or https://", address.name)
	}
	spec.Headers, err = readHeaders(headers, vars)
	return spec, err
}

func readHeaders(object node, vars variables) (map[string]string, error) {
	fields, err := object.members()
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	headers := map[string]string{}
	for _, field := range fields {
		if field.absent() || isComment(field.name) {
			continue
		}
		// The name is not quoted: a whole header, with its token, may have been written as one.
		if !httpguts.ValidHeaderFieldName(field.name) {
			return nil, field.faultf("a header's name has a space, a colon or another character that it cannot have")
		}
		name := http.CanonicalHeaderKey(field.name)
		if _, repeated := headers[name]; repeated {
			return nil, field.faultf("the header %.80s is there twice: remove one", name)
		}
		value, err := vars.scalar(field)
		if err != nil {
			return nil, err
		}
		headers[name] = strings.TrimSpace(value)
		if strings.ContainsFunc(headers[name], func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, field.faultf("the header %.80s has a line break, or a character outside plain ASCII", name)
		}
	}
	return headers, nil
}
