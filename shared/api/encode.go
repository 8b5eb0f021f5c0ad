package api

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// A request is a route's In as HTTP carries it.
type request struct {
	method string
	path   string // Whole, and escaped.
	query  url.Values
	header http.Header
	body   any // Nil if there is none.
}

// encode puts each field of a route's In where its tag says: the same tags by which the server reads it.
// A query or header parameter with its zero value is left out, so that the server's default applies.
func (op Operation) encode(in any) request {
	req := request{method: op.Method, path: Prefix + op.Path, query: url.Values{}, header: http.Header{}}
	fields := reflect.ValueOf(in)
	for _, field := range reflect.VisibleFields(fields.Type()) {
		value := fields.FieldByIndex(field.Index)
		inPath, inQuery, inHeader := field.Tag.Get("path"), field.Tag.Get("query"), field.Tag.Get("header")
		switch {
		case inPath != "":
			req.path = strings.Replace(req.path, "{"+inPath+"}", escapeSegment(value.String()), 1)
		case inQuery != "" && !value.IsZero():
			req.query.Set(inQuery, fmt.Sprint(value))
		case inHeader != "" && !value.IsZero():
			req.header.Set(inHeader, value.String())
		case field.Name == "Body" && !isNil(value):
			req.body = value.Interface()
		}
	}
	return req
}

func isNil(value reflect.Value) bool { return value.Kind() == reflect.Pointer && value.IsNil() }

// escapeSegment keeps a path parameter within its one segment, whatever it holds.
func escapeSegment(text string) string {
	if text == "." || text == ".." { // PathEscape leaves these alone, and they would lead to another route.
		return strings.Repeat("%2E", len(text))
	}
	return url.PathEscape(text)
}

// target returns the path with its query.
func (r request) target() string {
	if len(r.query) == 0 {
		return r.path
	}
	return r.path + "?" + r.query.Encode()
}

// Target returns the path and query of a request. After the gateway's URL, it makes a link to hand out.
func (r Route[In, Out]) Target(in In) string { return r.encode(in).target() }

// Target returns the path and query of a request. After the gateway's URL, it makes a link to hand out.
func (r TextRoute[In]) Target(in In) string { return r.encode(in).target() }

// Filtered returns the route's request with some query parameters set by name, for a caller that has them as text,
// such as a form. It fails on a name that is not one of the route's text parameters. The server checks the values.
func (r Route[In, Out]) Filtered(filters url.Values) (In, error) {
	var in In
	values := reflect.ValueOf(&in).Elem()
	fields := reflect.VisibleFields(values.Type())
	for name := range filters {
		i := slices.IndexFunc(fields, func(field reflect.StructField) bool {
			return field.Tag.Get("query") == name && field.Type.Kind() == reflect.String
		})
		if name == "" || i < 0 {
			return in, fmt.Errorf("api: %s has no filter %q", r.ID, name)
		}
		values.FieldByIndex(fields[i].Index).SetString(filters.Get(name))
	}
	return in, nil
}
