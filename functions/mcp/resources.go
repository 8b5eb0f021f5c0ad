package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

// Resources come and go, so the registry does not have them. resources/list asks a few servers for each page.

const (
	serversPerPage      = 8
	resourceListTimeout = 8 * time.Second // For one server, to be opened and to answer.

	// These bound one server's list.
	maxResourcesPerPage = 1000
	maxResourcePages    = 50
	maxCursorBytes      = 2048

	// incompleteMetaKey is where a page's _meta says, by tool prefix, why a server's list ends early or is missing.
	incompleteMetaKey = "toolgate/incomplete"
)

// A source is a server that a page takes resources from.
type source struct {
	shownTool // Its resources' row.
	server    *api.Server
	at        position
}

// A share is what one source adds to a page.
type share struct {
	resources  []mcpclient.Resource
	next       *position // Nil if its list has ended.
	incomplete string    // Why it has ended early, if it has.
}

// listResources answers resources/list. Clients ask when they connect, and some give up on a server that
// answers with an error. So a server that fails is only left out, even if it is the one in ?server=.
func (v *visit) listResources(params *sdk.ListResourcesParams) (sdk.Result, error) {
	cursor, err := v.openCursor(cmp.Or(params, new(sdk.ListResourcesParams)).Cursor)
	if err != nil {
		return nil, err
	}
	sources, more, err := v.nextSources(cursor)
	if err != nil {
		return nil, err
	}
	shares, err := v.fetchShares(sources)
	if err != nil {
		return nil, err
	}

	page := &sdk.ListResourcesResult{Cacheable: briefly, Resources: []*sdk.Resource{}}
	next := resourceCursor{After: cursor.After}
	incomplete := map[string]string{}
	for i, share := range shares {
		prefix := prefixOf(sources[i].row)
		for _, r := range share.resources {
			page.Resources = append(page.Resources, &sdk.Resource{
				URI:  string(v.uriStartOf(prefix)) + r.URI,
				Name: r.Name, Title: r.Title, Description: r.Description, MIMEType: r.MIMEType, Size: r.Size,
			})
		}
		next.After = max(next.After, sources[i].row.Key)
		if share.next != nil {
			next.Unfinished = append(next.Unfinished, *share.next)
		}
		if share.incomplete != "" {
			web.Log(v.ctx).Warn("a server's resources were left out of the list", "server_id", sources[i].server.ID)
			incomplete[prefix] = share.incomplete
		}
	}
	if len(incomplete) > 0 {
		page.Meta, page.TTLMs = sdk.Meta{incompleteMetaKey: incomplete}, 0
	}
	if more || len(next.Unfinished) > 0 {
		page.NextCursor, err = v.sealCursor(next)
	}
	return page, err
}

// nextSources returns the sources of the page at a cursor, and whether there may be servers after them.
func (v *visit) nextSources(cursor resourceCursor) (sources []source, more bool, err error) {
	catalogue, rows, err := v.gate.LoadContent(v.ctx, v.caller, api.KindResources, v.server)
	if err != nil {
		return nil, false, err
	}
	unfinished := map[string]position{}
	for _, at := range cursor.Unfinished {
		unfinished[at.Key] = at
	}
	rows = slices.DeleteFunc(rows, func(row *api.Tool) bool {
		_, goesOn := unfinished[row.Key]
		return row.Key <= cursor.After && !goesOn
	})
	// Each takes a slot under the organisation's cap.
	room := max(min(serversPerPage, v.caller.Org.Settings.MaxConcurrentRequests), len(unfinished))
	for shown, err := range v.shown(catalogue, rows) {
		if err != nil {
			return nil, false, err
		}
		if len(sources) == room {
			return sources, true, nil
		}
		key := shown.row.Key
		sources = append(sources, source{shown, catalogue.Server(shown.row), cmp.Or(unfinished[key], position{Key: key})})
	}
	return sources, false, nil
}

// fetchShares asks the sources side by side. Its error is the gateway's own.
func (v *visit) fetchShares(sources []source) ([]share, error) {
	shares := make([]share, len(sources))
	parts := make([]func() error, len(sources))
	for i, from := range sources {
		parts[i] = func() (err error) {
			shares[i], err = v.fetchShare(from, pageBytes/len(sources))
			if refusal, worded := errors.AsType[*api.Error](err); worded {
				shares[i].incomplete = web.Explain(v.ctx, refusal).Message
				return nil
			}
			return err
		}
	}
	return shares, table.Together(parts...)
}

func (v *visit) fetchShare(from source, roomBytes int) (share, error) {
	ctx, cancel := context.WithTimeout(v.ctx, resourceListTimeout)
	defer cancel()
	open, err := v.open(ctx, from.server)
	if err != nil && ctx.Err() != nil { // The time can run out in any step, and then looks like that step's fault.
		return share{incomplete: fmt.Sprintf("It did not answer within %v.", resourceListTimeout)}, nil
	}
	if err != nil {
		return share{}, err
	}
	defer open.Close(v.ctx)
	connection := open.Each[0]
	page, failure := connection.Session.ListResources(ctx, from.at.Cursor)
	if failure != nil {
		connection.NoteFailure(v.ctx, failure)
		return share{}, connection.Refusal(failure)
	}

	taken := takeShare(page, from.at, roomBytes)
	taken.resources, err = v.gate.AdmitResources(v.ctx, gate.Call{
		Kind: gate.ResourceRead, Door: api.DoorMCP, Caller: v.caller, Conversation: v.conversation,
		Server: &connection.Server, Tool: from.definition.Tool, Operation: gate.Invoke, Ask: gate.AskNever,
	}, taken.resources)
	return taken, err
}

// takeShare takes from a server's page the entries at a position, up to the one that fills the room.
func takeShare(page mcpclient.ResourcePage, at position, roomBytes int) share {
	rest := page.Resources[min(at.Skip, len(page.Resources)):]
	n := 0
	for n < min(len(rest), maxResourcesPerPage) && roomBytes > 0 {
		roomBytes -= len(rawjson.String(rest[n].Text()))
		n++
	}
	taken := share{resources: rest[:n]}

	next := position{Key: at.Key, Cursor: page.Next, Pages: at.Pages + 1}
	switch {
	case n < len(rest):
		next.Cursor, next.Skip = at.Cursor, at.Skip+n
	case page.Next == "" || page.Next == at.Cursor: // Some servers always send the same cursor.
		return taken
	}
	switch {
	case next.Pages >= maxResourcePages:
		taken.incomplete = fmt.Sprintf("Its list has more than the limit of %d pages.", maxResourcePages)
	case len(next.Cursor) > maxCursorBytes:
		taken.incomplete = fmt.Sprintf("Its cursor is longer than the limit of %d bytes.", maxCursorBytes)
	default:
		taken.next = &next
	}
	return taken
}
