package manage_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestPagesJoinToTheWholeList(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for i := range 4 {
		r.NewKey(api.KeySpec{Name: fmt.Sprint("key", i), Permissions: chatOnly})
		r.PutSecret(fmt.Sprint("secret", i), "value", deskURL)
		addRoute(r, fmt.Sprint(strings.Repeat("😀", 199), i), "", "")
	}
	type page = api.List[struct{ Name string }]
	for path, size := range map[string]int{"/keys": 6, "/vault/secrets": 4, "/model-routes": 5} {
		whole := rig.Read[page](t, asAdmin(r, "GET "+path+"?limit=1000", ""))
		rig.Equal(t, path, len(whole.Data), size)
		var pages [][]struct{ Name string }
		for cursor := new(""); cursor != nil && len(pages) <= size; {
			next := rig.Read[page](t, asAdmin(r, "GET "+path+"?limit=2&cursor="+*cursor, ""))
			pages, cursor = append(pages, next.Data), next.NextCursor
		}
		rig.Equal(t, path, pages, slices.Collect(slices.Chunk(whole.Data, 2)))

		for _, query := range []string{"limit=0", "limit=1001", "limit=many", "cursor=!", "cursor=_w", "cursor=" + strings.Repeat("YWFh", 400), "page=2"} {
			param, _, _ := strings.Cut(query, "=")
			rig.Equal(t, "param", asAdmin(r, "GET "+path+"?"+query, "").Fails(http.StatusBadRequest, "invalid_request").Param, param)
		}
	}
}

func TestAnEmptyListIsAnEmptyArray(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	_, other := r.NewOrg("other")
	for _, path := range append([]string{"/vault/secrets", "/model-routes", "/integrations", "/discovery-runs"}, collections...) {
		rig.Equal(t, path, call(r, other.Key, "GET "+path, "").Body, `{"data":[],"next_cursor":null}`)
	}
}
