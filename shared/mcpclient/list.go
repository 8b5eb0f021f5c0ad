package mcpclient

import (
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
	NextCursor string        `json:"nextCursor"`
	TTLMillis  rawjson.Value `json:"ttlMs"` // Only a hint, so a malformed one is ignored.
}

// discoveryClient is the name by which servers' owners know inventory runs in their logs.
var discoveryClient = client{"cydra-discovery", "2025-06-18"}

// Discover lists a server's tools for the inventory, past any cache, and
// returns the revision that it spoke. It shakes hands first, and turns to the
// modern revision if the server will not.
func Discover(ctx context.Context, guard *egress.Guard, endpoint Endpoint) (*Listing, string, *Failure) {
	s := NewSession(guard, endpoint, State{})
	s.client = discoveryClient
	defer s.Close(ctx)
	if failure := s.initialize(ctx); failure != nil {
		if failure.Fault == Refused || failure.Fault == Unauthorized {
			return nil, "", failure
		}
		if modern, _ := s.tryModern(ctx); !modern {
			return nil, "", failure
		}
	}
	s.ready = true
	definitions, _, failure := s.list(ctx, 0)
	if failure != nil {
		return nil, "", failure
	}
	return parseListing(definitions, s.state.State), s.state.Revision, nil
}

// list fetches every definition, and says how long they may be kept: for ttl,
// or less if the server asks. SDKs send a ttlMs of 0 when their user has set
// none, so only a positive one counts.
func (s *Session) list(ctx context.Context, ttl time.Duration) ([]rawjson.Value, time.Duration, *Failure) {
	var definitions []rawjson.Value
	var params rawjson.Object
	size, cursors := 0, map[string]bool{}
	for range MaxPages {
		result, _, failure := s.request(ctx, outgoing{method: "tools/list", params: params})
		if failure != nil {
			return nil, 0, failure
		}
		var p page
		err := json.Unmarshal(result, &p, rawjson.Lenient)
		switch n, isList := rawjson.Len(p.Tools); {
		case err != nil || !isList:
			return nil, 0, fail(Rejected, "its answer to tools/list is not a list of tools")
		case len(definitions)+n > MaxTools:
			return nil, 0, fail(Rejected, "it lists more than the limit of %d tools", MaxTools)
		}
		tools, _ := rawjson.Elements(p.Tools)
		if millis, err := strconv.ParseFloat(string(p.TTLMillis), 64); err == nil && millis > 0 && millis < float64(ttl.Milliseconds()) {
			ttl = time.Duration(millis) * time.Millisecond
		}
		definitions, size = append(definitions, tools...), size+len(result)
		switch {
		case size > MaxListingBytes:
			return nil, 0, fail(Rejected, "its list of tools is larger than the limit of %d MB", MaxListingBytes>>20)
		case p.NextCursor == "":
			return definitions, ttl, nil
		case cursors[p.NextCursor]:
			return nil, 0, fail(Rejected, "its list of tools repeats a cursor, and so never ends")
		}
		cursors[p.NextCursor] = true
		params = rawjson.Object{{Name: "cursor", Value: rawjson.String(p.NextCursor)}}
	}
	return nil, 0, fail(Rejected, "its list of tools has more than the limit of %d pages", MaxPages)
}
