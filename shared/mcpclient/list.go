package mcpclient

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/shared/rawjson"
)

// Limits on one server's listing.
const (
	MaxTools        = 2000
	MaxPages        = 200
	MaxListingBytes = 16 << 20
)

// A listKind is one of the lists that a server gives in pages.
type listKind struct {
	method   string
	member   string // Of the result, which holds the items.
	noun     string // For the items, in the plural.
	maxItems int
	maxBytes int
}

var toolList = listKind{
	method: "tools/list", member: "tools", noun: "tools", maxItems: MaxTools, maxBytes: MaxListingBytes,
}

type page struct {
	Items      rawjson.Value
	NextCursor rawjson.Value
	TTLMillis  rawjson.Value // Only a hint, so a malformed one is ignored.

	bytes int
}

// listAll fetches every item of a list, and says how long they may be kept: for ttl, or less if the server asks.
func (s *Session) listAll(
	ctx context.Context, kind listKind, ttl time.Duration,
) ([]rawjson.Value, time.Duration, *Failure) {
	var all []rawjson.Value
	var params rawjson.Object
	var previous page
	size, cursors := 0, map[string]bool{}
	for range MaxPages {
		p, failure := s.listPage(ctx, kind, params)
		if failure != nil {
			return nil, 0, failure
		}
		switch n, _ := rawjson.Len(p.Items); {
		case n > 0 && p.repeats(previous): // The server always sends a cursor, and takes no notice of it.
			return all, ttl, nil
		case len(all)+n > kind.maxItems:
			return nil, 0, fail(Rejected, "it lists more than the limit of %d %s", kind.maxItems, kind.noun)
		}
		items, _ := rawjson.Elements(p.Items)
		all, size, ttl = append(all, items...), size+p.bytes, p.shorten(ttl)
		switch {
		case size > kind.maxBytes:
			return nil, 0, fail(Rejected, "its list of %s is larger than the limit of %d MB",
				kind.noun, kind.maxBytes>>20)
		case p.isLast():
			return all, ttl, nil
		case cursors[string(p.NextCursor)]:
			return nil, 0, fail(Rejected, "its list of %s repeats a cursor, and so never ends", kind.noun)
		}
		cursors[string(p.NextCursor)], previous = true, p
		params = rawjson.Object{{Name: "cursor", Value: p.NextCursor}}
	}
	return nil, 0, fail(Rejected, "its list of %s has more than the limit of %d pages", kind.noun, MaxPages)
}

// list is listAll for tools.
func (s *Session) list(ctx context.Context, ttl time.Duration) ([]rawjson.Value, time.Duration, *Failure) {
	return s.listAll(ctx, toolList, ttl)
}

// listPage fetches one page. A server that declares no tools is asked for them all the same, since some have them.
// If it then has no list to give, it is a server of only resources or prompts, and its one page is empty.
func (s *Session) listPage(ctx context.Context, kind listKind, params rawjson.Object) (page, *Failure) {
	result, _, failure := s.request(ctx, outgoing{method: kind.method, params: params})
	declared := s.declaration()
	mayHaveNone := kind == toolList && params == nil && declared.noTools
	switch {
	case failure != nil && mayHaveNone && failure.lacksMethod():
		return page{}, nil
	case failure != nil && mayHaveNone && failure.refusesMessage() && (declared.resources || declared.prompts):
		return page{}, nil
	case failure != nil:
		return page{}, failure
	}
	var members map[string]rawjson.Value
	err := json.Unmarshal(result, &members, rawjson.Lenient)
	p := page{
		Items: members[kind.member], NextCursor: members["nextCursor"], TTLMillis: members["ttlMs"],
		bytes: len(result),
	}
	// Servers in Go write an empty list as null.
	isList := p.Items.Kind() == '[' || p.Items.Kind() == 'n' || mayHaveNone && string(result) == "{}"
	if err != nil || !isList {
		return page{}, fail(Rejected, "its answer to %s is not a list of %s", kind.method, kind.noun)
	}
	return p, nil
}

func (p page) isLast() bool { return rawjson.Absent(p.NextCursor) || string(p.NextCursor) == `""` }

func (p page) repeats(previous page) bool {
	return bytes.Equal(p.NextCursor, previous.NextCursor) && bytes.Equal(p.Items, previous.Items)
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
