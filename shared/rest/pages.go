package rest

import (
	"context"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"toolgate/shared/api"
	"toolgate/shared/table"
)

// pageBytes keeps a page, once Lambda has quoted it, within the 6 MB of a reply.
const pageBytes = 5 << 19

// After returns where the page begins.
func After(p *api.Page) (string, error) {
	after, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || !utf8.Valid(after) {
		return "", api.Invalid("cursor", "cursor must be the next_cursor of an earlier page.")
	}
	return string(after), nil
}

// A Pager fills a page up to its limit, or its size.
type Pager[T any] struct {
	api.List[T]
	limit, size int
	last        string
}

// NewPager returns an empty page.
func NewPager[T any](p *api.Page) *Pager[T] { return &Pager[T]{limit: p.Limit} }

// Add reports whether there was room for the member at a position.
func (p *Pager[T]) Add(position string, member T) bool {
	encoded, _ := table.Encode(member) // If it cannot be encoded, writing the reply says so.
	if p.size += len(encoded); len(p.Data) == p.limit || len(p.Data) > 0 && p.size > pageBytes {
		p.more()
		return false
	}
	p.Data, p.last = append(p.Data, member), position
	return true
}

func (p *Pager[T]) more() { p.NextCursor = new(base64.RawURLEncoding.EncodeToString([]byte(p.last))) }

// List returns one page of what read finds after the cursor. Unless it is "", next is where the next page begins.
func List[T any](
	p *api.Page, position func(T) string, read func(after string, limit int) (found []T, next string, err error),
) (api.List[T], error) {
	page := NewPager[T](p)
	after, err := After(p)
	if err != nil {
		return page.List, err
	}
	found, next, err := read(after, p.Limit)
	for _, member := range found {
		if !page.Add(position(member), member) {
			return page.List, err
		}
	}
	if next != "" {
		page.last = next
		page.more()
	}
	return page.List, err
}

// Walk returns one page of the rows of a query that keep accepts.
func Walk[T any](
	ctx context.Context, store *table.Store, q table.Query, p *api.Page, keep func(*T) bool,
) (_ api.List[T], err error) {
	page := NewPager[T](p)
	if q.After, err = After(p); err != nil {
		return page.List, err
	}
	if q.After != "" && !strings.HasPrefix(q.After, q.Prefix) {
		return page.List, api.Invalid("cursor", "cursor belongs to a list with other filters.")
	}
	q.Limit = max(p.Limit+1, 250)
	err = table.Walk(ctx, store, q, func(row *table.Row[T]) bool { return !keep(&row.Value) || page.Add(row.Key.Sort, row.Value) })
	return page.List, err
}

// Is reports whether a value passes a filter, which may be unset.
func Is[T ~string](filter string, value T) bool { return filter == "" || filter == string(value) }
