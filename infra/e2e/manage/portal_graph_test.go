package manage_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/web"
)

// drawn returns the names of the graph's nodes.
func (p *page) drawn() (names []string) {
	for _, title := range p.all("title") {
		if has(title.Parent, "data-id") {
			names = append(names, textOf(title))
		}
	}
	return slices.Sorted(slices.Values(names))
}

func (p *page) next() *page {
	p.t.Helper()
	for _, a := range p.all("a") {
		if attr(a, "rel") == "next" {
			return p.open(attr(a, "href"))
		}
	}
	p.t.Fatalf("%s has no next page", p.at)
	return nil
}

func TestChoosingANodeShowsOnlyWhatPermissionsReach(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	register := func(name string, tools ...string) string {
		return rig.Manage[api.Agent](d.Rig, http.MethodPost, "/agents", api.AgentSpec{Name: name, Tools: tools}).ID
	}
	reader, both := register("reader", "desk.get_ticket"), register("both", "desk.get_ticket")
	rig.Manage[api.Grant](d.Rig, http.MethodPost, "/permissions", api.GrantSpec{AgentID: both, Tool: "desk.*"})
	u := signIn(d.Rig, d.Admin.Key)
	for node, want := range map[string][]string{
		reader:                          {"desk", "desk.get_ticket", "reader"},
		both:                            {"both", "desk", "desk.close_ticket", "desk.delete_ticket", "desk.get_ticket", "desk.search_tickets"},
		d.Tool("desk.delete_ticket").ID: {"both", "desk", "desk.delete_ticket"},
		d.Tool("desk.get_ticket").ID:    {"both", "desk", "desk.get_ticket", "reader"},
	} {
		rig.Equal(t, "drawn", u.open("graph?node="+node).drawn(), want)
	}
}

func TestALargeInventoryIsPagedAndDrawnRiskiestFirst(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	for i := range 51 {
		spec := api.AgentSpec{Name: fmt.Sprintf("agent %02d", i), Tools: []string{"desk.delete_ticket"}}
		if i == 50 {
			spec.Environment = "production"
		}
		rig.Must(api.Send[api.Agent](t.Context(), d.Admin, http.MethodPost, "/agents", spec))(t)
	}
	d.Jobs.Wait()
	u := signIn(d.Rig, d.Admin.Key)
	first := u.open("graph")
	second := first.next()
	rig.Equal(t, "nodes of three drawings", []int{len(first.drawn()), len(second.drawn()), len(second.next().drawn())}, []int{20, 20, 17})
	rig.Equal(t, "the riskiest is in the first", slices.Contains(first.drawn(), "agent 50"), true)

	list := u.open("agents?q=AGENT&status=active")
	rig.Equal(t, "rows, with the heading", []int{len(list.all("tr")), len(list.next().all("tr"))}, []int{51, 2})
	rig.Contains(t, "the first row", textOf(list.all("tr")[1]), "agent 50")
	rig.Contains(t, "the last row", textOf(list.next().all("tr")[1]), "agent 49")
	u.open("agents?q=nobody").says("Nothing matches")
	u.open("agents?cursor=-1").is(http.StatusBadRequest)
	u.open("agents?cursor=999").says("agent 49")
	rig.Equal(t, "permissions, with the heading", len(u.open("permissions?q=DELETE").next().all("tr")), 2)
	u.open("permissions?q=close").says("Nothing matches")
}

// Some thousands of paths fill the graph's reply, and leave out whatever is on none of them.
func TestTheOverviewRanksWhatTheGraphLeavesOut(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	rig.Manage[api.Agent](d.Rig, http.MethodPost, "/agents", api.AgentSpec{Name: "triage"})
	u := signInBehind(d.Rig, func(w http.ResponseWriter, req *http.Request, gateway http.Handler) {
		if req.URL.Path == "/api/v1/graph" {
			web.WriteJSON(w, http.StatusOK, api.Graph{Truncated: true, Totals: api.GraphSize{HighRiskPaths: 9000}})
		} else {
			gateway.ServeHTTP(w, req)
		}
	})
	rig.Contains(t, "the rankings", u.open("./").says("9000").text("ol"), "triage", "desk")
}
