package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"toolgate/shared/rawjson"
)

// MaxURIBytes is the limit on a resource's URI, which the modern revision also sends as a header.
const MaxURIBytes = 4096

// A resource's texts are cut to these lengths.
const (
	maxLabelChars       = 200
	maxDescriptionChars = 1000
)

// A Resource is one entry of a server's list of resources. Its texts have a bounded length.
type Resource struct {
	URI, Name, Title, Description, MIMEType string
	Size                                    int64 // In bytes. It is 0 if the server does not say.
}

// Text returns everything in the entry that a model could read.
func (r Resource) Text() string {
	return strings.Join([]string{r.URI, r.Name, r.Title, r.Description, r.MIMEType}, "\n")
}

// A ResourcePage is one page of that list.
type ResourcePage struct {
	Resources []Resource
	Next      string // The server's cursor for the next page, or "" if this is the last.
}

// ListResources asks for the page at a cursor, which is "" for the first. It leaves out entries without a usable URI.
// A server that has only templates need not have the method, and then has one empty page.
func (s *Session) ListResources(ctx context.Context, cursor string) (ResourcePage, *Failure) {
	var params rawjson.Object
	if cursor != "" {
		params.Set("cursor", rawjson.String(cursor))
	}
	result, _, failure := s.request(ctx, outgoing{method: "resources/list", params: params})
	switch {
	case failure != nil && failure.namesNoMethod():
		return ResourcePage{}, nil
	case failure != nil:
		return ResourcePage{}, failure
	}
	return parseResourcePage(result)
}

func parseResourcePage(result rawjson.Value) (ResourcePage, *Failure) {
	members, isObject := rawjson.MembersInPlace(result)
	entries, isList := rawjson.Elements(members.Get("resources"))
	// Servers in Go write an empty list as null.
	if !isObject || !isList && !rawjson.Absent(members.Get("resources")) {
		return ResourcePage{}, fail(Rejected, "its answer to resources/list is not a list of resources")
	}
	page := ResourcePage{Next: members.Text("nextCursor")}
	for _, entry := range entries {
		if resource, usable := parseResource(entry); usable {
			page.Resources = append(page.Resources, resource)
		}
	}
	return page, nil
}

func parseResource(raw rawjson.Value) (resource Resource, usable bool) {
	members, _ := rawjson.MembersInPlace(raw)
	uri := members.Text("uri")
	resource = Resource{
		URI:         uri,
		Name:        fmt.Sprintf("%.*s", maxLabelChars, cmp.Or(members.Text("name"), uri)), // Clients demand one.
		Title:       fmt.Sprintf("%.*s", maxLabelChars, members.Text("title")),
		Description: fmt.Sprintf("%.*s", maxDescriptionChars, members.Text("description")),
		MIMEType:    fmt.Sprintf("%.*s", maxLabelChars, members.Text("mimeType")),
	}
	if size, err := strconv.ParseInt(string(members.Get("size")), 10, 64); err == nil && size > 0 {
		resource.Size = size
	}
	return resource, uri != "" && len(uri) <= MaxURIBytes
}
