package mcpclient

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

// Limits on one server's listing.
const (
	MaxTools        = 2000
	MaxPages        = 200
	MaxListingBytes = 16 << 20
)

type page struct {
	Tools      rawjson.Value `json:"tools"`
	NextCursor rawjson.Value `json:"nextCursor"`
	TTLMillis  rawjson.Value `json:"ttlMs"` // Only a hint, so a malformed one is ignored.

	bytes int
}

// discoveryClient is the name by which servers' owners know inventory runs in their logs.
var discoveryClient = client{"cydra-discovery", "2025-06-18"}

// Discover lists a server's tools for the inventory, past any cache, and
// returns the revision that it spoke. It shakes hands first, and turns to the
// modern revision if the server will not.
// The source is nil unless the endpoint's token can be replaced.
func Discover(
	ctx context.Context, guard *egress.Guard, endpoint Endpoint, source TokenSource,
) (*Listing, string, *Failure) {
	s := NewSession(guard, endpoint, State{})
	s.client = discoveryClient
	s.RenewFrom(source)
	defer s.Close(ctx)
	if failure := s.negotiateHandshakeFirst(ctx); failure != nil {
		return nil, "", failure
	}
	s.ready = true
	definitions, _, failure := s.list(ctx, 0)
	if failure != nil {
		return nil, "", failure
	}
	return parseListing(definitions, s.state.State), s.state.Revision, nil
}

// list fetches every definition, and says how long they may be kept: for ttl, or less if the server asks.
func (s *Session) list(ctx context.Context, ttl time.Duration) ([]rawjson.Value, time.Duration, *Failure) {
	var definitions []rawjson.Value
	var params rawjson.Object
	var previous page
	size, cursors := 0, map[string]bool{}
	for range MaxPages {
		p, failure := s.listPage(ctx, params)
		if failure != nil {
			return nil, 0, failure
		}
		switch n, _ := rawjson.Len(p.Tools); {
		case n > 0 && p.repeats(previous): // The server always sends a cursor, and takes no notice of it.
			return definitions, ttl, nil
		case len(definitions)+n > MaxTools:
			return nil, 0, fail(Rejected, "it lists more than the limit of %d tools", MaxTools)
		}
		tools, _ := rawjson.Elements(p.Tools)
		definitions, size, ttl = append(definitions, tools...), size+p.bytes, p.shorten(ttl)
		switch {
		case size > MaxListingBytes:
			return nil, 0, fail(Rejected, "its list of tools is larger than the limit of %d MB", MaxListingBytes>>20)
		case p.isLast():
			return definitions, ttl, nil
		case cursors[string(p.NextCursor)]:
			return nil, 0, fail(Rejected, "its list of tools repeats a cursor, and so never ends")
		}
		cursors[string(p.NextCursor)], previous = true, p
		params = rawjson.Object{{Name: "cursor", Value: p.NextCursor}}
	}
	return nil, 0, fail(Rejected, "its list of tools has more than the limit of %d pages", MaxPages)
}

// listPage fetches one page. A server that declares no tools is asked all the same, since some have them.
// If it then has no list to give, it is a server of only resources or prompts, and its one page is empty.
func (s *Session) listPage(ctx context.Context, params rawjson.Object) (page, *Failure) {
	result, _, failure := s.request(ctx, outgoing{method: "tools/list", params: params})
	mayHaveNone := params == nil && s.declared.noTools.Load()
	switch {
	case failure != nil && mayHaveNone && failure.lacksMethod():
		return page{}, nil
	case failure != nil && mayHaveNone && failure.refusesMessage() && s.declared.content.Load():
		return page{}, nil
	case failure != nil:
		return page{}, failure
	}
	p := page{bytes: len(result)}
	err := json.Unmarshal(result, &p, rawjson.Lenient)
	// Servers in Go write an empty list as null.
	isList := p.Tools.Kind() == '[' || p.Tools.Kind() == 'n' || mayHaveNone && string(result) == "{}"
	if err != nil || !isList {
		return page{}, fail(Rejected, "its answer to tools/list is not a list of tools")
	}
	return p, nil
}

func (p page) isLast() bool { return rawjson.Absent(p.NextCursor) || string(p.NextCursor) == `""` }

func (p page) repeats(previous page) bool {
	return bytes.Equal(p.NextCursor, previous.NextCursor) && bytes.Equal(p.Tools, previous.Tools)
}

// shorten returns ttl, or the page's own if that is shorter.
// SDKs send a ttlMs of 0 when their user has set none, so only a positive one counts.
func (p page) shorten(ttl time.Duration) time.Duration {
	millis, err := strconv.ParseFloat(string(p.TTLMillis), 64)
	if err == nil && millis > 0 && millis < float64(ttl.Milliseconds()) {
		return time.Duration(millis) * time.Millisecond
	}
	return ttl
}
