package gate_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

func TestASlowSearchOfActionsEndsItsPageEarlyAndMissesNone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	key := w.key()
	propose := func(user string) string {
		w.Advance(time.Second)
		return w.decode(w.post(key, "", rig.Object{"tool": hr + "." + admin, "user": user}.JSON())).ID
	}
	wanted := []string{propose("sam"), propose("sam")}

	// Copies of one action, which sort just after it, make its shard longer than a page.
	filler := propose("ann")
	var copies []table.Op
	for _, row := range w.Rows(table.State, table.Partition("action", w.Org, strconv.Itoa(ids.Shard(filler)))) {
		for i := 0; row.Sort == filler && i < 99; i++ {
			at := row.Key
			at.Sort += strconv.Itoa(i)
			copies = append(copies, table.Put(at, rawjson.Value(strings.ReplaceAll(string(row.Value), filler, at.Sort))))
		}
	}
	rig.Equal(t, "copying", w.Stack.Store.Write(t.Context(), copies...), nil)
	wanted = append(wanted, propose("sam"))
	slices.Reverse(wanted)
	rig.Equal(t, "every action", len(rig.All[api.Action](w.Rig, "/actions")), 103)

	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "query" {
			w.Advance(time.Second)
		}
		return do()
	})
	var found []string
	pages := 0
	for cursor := new(""); cursor != nil; pages++ {
		page := rig.Manage[api.List[api.Action]](w.Rig, http.MethodGet, "/actions?end_user=sam&cursor="+*cursor, nil)
		for _, action := range page.Data {
			found = append(found, action.ID)
		}
		cursor = page.NextCursor
	}
	rig.Equal(t, "the actions", found, wanted)
	rig.Equal(t, "the search was split", pages > 1, true)
}
