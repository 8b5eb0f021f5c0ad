package api

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/url"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Call sends a request to the route, and returns the reply. A refusal comes back as an *Error.
// It is not for a Signed route, whose body only the signer can make.
func (r Route[In, Out]) Call(ctx context.Context, c Client, in In) (Out, error) {
	return exchange[Out](ctx, c, r.encode(in))
}

// CallRaw is Call for a caller that shows the reply as it came.
func (r Route[In, Out]) CallRaw(ctx context.Context, c Client, in In) (jsontext.Value, error) {
	return exchange[jsontext.Value](ctx, c, r.encode(in))
}

// ReadPage reads one page of a list. What page sets takes the place of what the request's own Page says.
func ReadPage[In Paged, T any](
	ctx context.Context, c Client, route Route[In, List[T]], in In, page Page,
) (List[T], error) {
	req := route.encode(in)
	maps.Copy(req.query, route.encode(page).query)
	return exchange[List[T]](ctx, c, req)
}

// ReadAll reads every page of a list. With an error, it returns the members of the pages before it.
func ReadAll[In Paged, T any](ctx context.Context, c Client, route Route[In, List[T]], in In) ([]T, error) {
	return everyPage[T](ctx, c, route.encode(in))
}

// largestPage is the most members that the server gives at once.
const largestPage = 1000

func everyPage[T any](ctx context.Context, c Client, req request) ([]T, error) {
	if !req.query.Has("limit") {
		req.query.Set("limit", strconv.Itoa(largestPage))
	}
	var members []T
	for {
		page, err := exchange[List[T]](ctx, c, req)
		members = append(members, page.Data...)
		if err != nil || page.NextCursor == nil {
			return members, err
		}
		req.query.Set("cursor", *page.NextCursor)
	}
}

// nextPage finds the query of a Link. The rest is not followed, so the key goes nowhere else.
var nextPage = regexp.MustCompile(`\?([^>]*)>; rel="next"`)

// Copy writes the route's reply to w, and after it every page that the reply links to.
func (r TextRoute[In]) Copy(ctx context.Context, c Client, in In, w io.Writer) error {
	req := r.encode(in)
	for {
		resp, err := c.open(ctx, req)
		if err != nil {
			return err
		}
		_, err = io.Copy(w, resp.Body)
		err = errors.Join(err, resp.Body.Close())
		next := nextPage.FindStringSubmatch(resp.Header.Get("Link"))
		if err != nil || next == nil {
			return err
		}
		req.query, err = url.ParseQuery(next[1])
		if err != nil {
			return err
		}
	}
}
