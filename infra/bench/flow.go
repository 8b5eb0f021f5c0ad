package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// office is the server whose tools have the three flow facts between them.
var office = workload{server: "office", result: 1000}

const (
	searchTool   = "search_web"
	customerTool = "get_customer"
	fetchTool    = "fetch_url"

	manyLinks = 100_000
)

func addOfficeTools(server *mcp.Server) {
	add := func(name, description, properties string, text func(arguments []byte) string) {
		definition := &mcp.Tool{
			Name: name, Description: description,
			InputSchema: jsontext.Value(`{"type":"object","properties":{` + properties + `}}`),
		}
		server.AddTool(definition, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text(call.Params.Arguments)}}}, nil
		})
	}
	plain := func([]byte) string { return prose(office.result) }
	add(searchTool, "Search the web.", `"query":{"type":"string"},"count":{"type":"integer"}`, searchResults)
	add(customerTool, "Get a customer's record.", `"id":{"type":"string"}`, plain)
	add(fetchTool, "Fetch a URL and return the page's text.", `"url":{"type":"string"}`, plain)
}

// link is short, so that manyLinks fit in the 2 MiB that a result may have.
func link(i int) string { return "http://a.test/" + strconv.FormatInt(int64(i), 36) }

func searchResults(arguments []byte) string {
	var search struct {
		Count int `json:"count"`
	}
	_ = json.Unmarshal(arguments, &search) // The gate has checked them against the schema.
	var text strings.Builder
	for i := range search.Count {
		text.WriteString(link(i) + "\n")
	}
	return text.String()
}

// research returns the script of a turn that reads so many links and a private record, and then follows the first link.
// That is the most that flow control has to do for a call which it lets through.
func research(name string, links int) script {
	return script{Name: name, Calls: []string{searchTool, customerTool, fetchTool}, Repeat: 1, Links: links}
}

// flow counts what flow control asks of AWS.
func (b *bench) flow(ctx context.Context) error {
	return b.deploy(ctx, func(d *deployment) error {
		return d.withInstance(ctx, func(_ *instance, e endpoint) error {
			c := counter{bench: b, aws: d.aws, gateway: e}
			plain, err := c.oneTurn(ctx, usual, func(name string) script {
				return script{Name: name, Calls: []string{calledTool}, Repeat: 3}
			})
			if err != nil {
				return err
			}
			few, err := c.oneTurn(ctx, office, func(name string) script { return research(name, 10) })
			if err != nil {
				return err
			}
			many, err := c.oneTurn(ctx, office, func(name string) script { return research(name, manyLinks) })
			if err != nil {
				return err
			}

			b.add("Round trips in sequence of a turn that searches, reads a record and follows a link",
				target{"no more than any three calls", few.longest <= plain.longest},
				"%d, of %d in all. Any three make %d, of %d", few.longest, len(few.trips), plain.longest, len(plain.trips))
			const mostKB = 32
			b.add(fmt.Sprintf("Stored for a result's links, with 10 and with %d", manyLinks),
				atMost(float64(linkBytes(many))/1000, mostKB, " kB"), "%d B and %d B", linkBytes(few), linkBytes(many))
			return nil
		})
	})
}

// oneTurn has a few conversations of one turn, and returns the meter with the fewest trips in sequence.
// The first of them warms the instance.
func (c counter) oneTurn(ctx context.Context, server workload, scriptFor func(name string) script) (*meter, error) {
	var all []*meter
	for i := range tries {
		s := scriptFor(fmt.Sprint(server.server, i))
		app := newChatApp(c.gateway, c.upstream.entry(server), s, true)
		only := step{text: question, want: appReply{answer: s.answer(len(s.Calls)*s.Repeat, server.result)}}
		meters, err := c.run(ctx, app, []step{only}, 1)
		if err != nil {
			return nil, fmt.Errorf("calling %v: %w", s.Calls, err)
		}
		all = append(all, meters...)
	}
	return shortestChain(all), nil
}

// linkBytes returns the size of the rows of links that a request wrote.
func linkBytes(m *meter) (bytes int) {
	for _, t := range m.trips {
		for _, op := range t.written {
			if strings.HasPrefix(op.Sort, "links#") {
				bytes += size(op.Item)
			}
		}
	}
	return bytes
}
