package manage_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"toolgate/functions/admin"
	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/lambdahttp"
	"toolgate/shared/rawjson"
)

// pages reads a route as Lambda would answer it. It returns how many pages and members it has, and the largest page's bytes.
func pages(r *rig.Rig, path string) (count, members, largest int) {
	t, handler := r.T, lambda.NewHandler(lambdahttp.Buffered(admin.New(r.Stack)))
	event := events.APIGatewayProxyRequest{
		HTTPMethod: http.MethodGet, Path: "/api/v1" + path, Headers: map[string]string{"Authorization": "Bearer " + r.Admin.Key},
		QueryStringParameters: map[string]string{},
	}
	if path != "/graph" {
		event.QueryStringParameters["limit"] = "1000"
	}
	for {
		quoted := rig.Must(handler.Invoke(t.Context(), rig.Must(json.Marshal(event))(t)))(t)
		if largest = max(largest, len(quoted)); len(quoted) > 6<<20 {
			t.Errorf("a page of %s is %d bytes", path, len(quoted))
		}
		var reply events.APIGatewayProxyResponse
		var page api.List[struct{}]
		if json.Unmarshal(quoted, &reply) != nil || reply.StatusCode != http.StatusOK || json.Unmarshal([]byte(reply.Body), &page) != nil {
			t.Fatalf("%s answered %.500s", path, quoted)
		}
		if count, members = count+1, members+len(page.Data); page.NextCursor == nil {
			return count, members, largest
		}
		event.QueryStringParameters["cursor"] = *page.NextCursor
	}
}

func TestTheLargestToolsFitAReply(t *testing.T) {
	long.Only(t)
	t.Parallel()
	for name, unit := range map[string]string{"quotes": `\"`, "markup": "<", "line separators": "\u2028"} {
		t.Run(name, func(t *testing.T) {
			r := startLarge(t)
			definition := func(name string, size int) string {
				half := strings.Repeat(unit, size/2/len(unit))
				return fmt.Sprintf(`{"name":"%s","description":"%s","inputSchema":{"title":"%s"}}`, name, half, half)
			}
			newSource(r, "large").discover(definition("get_a", 2<<20-300), definition("get_b", 1<<19-2000), definition("get_c", 1<<20))

			count, members, _ := pages(r, "/tools")
			rig.Equal(t, "pages and tools", []int{count, members}, []int{2, 3})
		})
	}
}

func TestTheLargestAgentsAndFindingsFitAReply(t *testing.T) {
	long.Only(t)
	r := startLarge(t)
	quotes := func(n int) string { return strings.Repeat(`"`, n) }
	var toolKeys, manifests []string
	for i := range api.MaxAgentToolBytes / api.MaxToolKeyBytes {
		toolKeys = append(toolKeys, fmt.Sprintf("%02d", i)+quotes(api.MaxToolKeyBytes-2))
	}
	for i := range 35 {
		manifests = append(manifests, string(rig.Object{"name": fmt.Sprint(i, quotes(198)), "description": quotes(2000), "purpose": quotes(2000), "tools": toolKeys}.JSON()))
	}
	s := newSource(r, "large")
	version := func(n int) []string {
		definitions := make([]string, 20)
		for i := range definitions {
			definitions[i] = fmt.Sprintf(`{"name":%s,"title":%s}`, rawjson.String(fmt.Sprint(i, quotes(500))), rawjson.String(fmt.Sprint(n, quotes(1500))))
		}
		return definitions
	}
	s.discover(version(0)...)
	r.PatchServer("large", approved)
	for n := range 32 {
		s.discover(version(n + 1)...)
	}
	rig.Equal(t, "warnings, with the one that counts the rest", len(newForge(r).discover(manifests...).Warnings), 151)

	for path, want := range map[string][]int{"/agents": {2, 35}, "/findings": {2, 35 + 32}, "/discovery-runs": {1, 34}, "/mcp-servers": {1, 1}, "/resources": {1, 35}} {
		count, members, _ := pages(r, path)
		rig.Equal(t, "pages and members of "+path, []int{count, members}, want)
	}
}

func TestTheLargestGraphFitsAReply(t *testing.T) {
	long.Only(t)
	r := startLarge(t)
	definitions := make([]string, 1000)
	for i := range definitions {
		definitions[i] = tool(fmt.Sprint(i, strings.Repeat("\x01", 200)), "")
	}
	for _, name := range []string{"a", "b"} {
		newSource(r, name).discover(definitions...)
	}

	pages(r, "/graph")
	graph := rig.Get[api.Graph](r, "/graph")
	rig.Equal(t, "truncated", graph.Truncated, true)
	rig.Equal(t, "nodes in all", graph.Totals.Nodes, 2002)
}
