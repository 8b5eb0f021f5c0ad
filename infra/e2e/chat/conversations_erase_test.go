package chat_test

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
)

// exposureTalk has a key read HR data in a turn of chat, for an end user. It returns the conversation's id.
func exposureTalk(w *exposureWorld, key, user, name string) string {
	w.T.Helper()
	return w.chatFor(key, user, name, exposureReadHR).ConversationID
}

func (w *exposureWorld) erase(key, idOrName, query string) *rig.Reply {
	w.T.Helper()
	return w.Do(http.MethodDelete, "/api/v1/conversations/"+url.PathEscape(idOrName)+query, key, nil)
}

// turnRows counts a conversation's rows, but for those of its exposure.
func (w *exposureWorld) turnRows(id string) (rows int) {
	for _, item := range w.Rows(table.State, table.Partition("conversation", w.Org, id)) {
		if !strings.HasPrefix(item.Sort, "seen#") {
			rows++
		}
	}
	return rows
}

func TestErasingRemovesTurnsAndKeepsExposureAndActions(t *testing.T) {
	t.Parallel()
	w := exposureSetUp(t, "")
	const name = "tickets/7 é"
	id, bos := exposureTalk(w, w.key, "ann", name), exposureTalk(w, w.key, "bo", name)
	rig.Equal(t, "it has turns", w.turnRows(id) > 0, true)

	erased := rig.Read[api.ErasedConversation](t, w.erase(w.key, name, "?user=ann&reason=asked"))
	rig.Equal(t, "the reply", erased, api.ErasedConversation{ID: id, Turns: 1})
	rig.Equal(t, "rows of turns", w.turnRows(id), 0)
	rig.Equal(t, "another end user's stay", w.turnRows(bos) > 0, true)
	rig.Equal(t, "actions", len(rig.All[api.Action](w.Rig, "/actions", "conversation_id", id)), 1)
	rig.Equal(t, "the rule", exposureVerdict(w.act(w.key, "ann", name, exposureMailOutside)), exposureDenied)

	records := w.Evidence("conversation.erased")
	if len(records) != 1 {
		t.Fatalf("the records are %+v", records)
	}
	record := records[0]
	rig.Equal(t, "the record", []string{record.Subject, record.ConversationID, record.EndUser, record.Reason},
		[]string{id, id, "ann", "asked"})
	rig.Equal(t, "a repeat", rig.Read[api.ErasedConversation](t, w.erase(w.key, id, "")), api.ErasedConversation{ID: id})
}

func TestOnlyItsOwnerOrAControllerErasesAConversation(t *testing.T) {
	t.Parallel()
	w := exposureSetUp(t, "")
	id := exposureTalk(w, w.key, "ann", "payroll")
	stranger := w.newKey()
	w.act(stranger, "", id, exposureReadHR) // To take the id as a name makes nobody its owner.
	controller := w.NewKey(api.KeySpec{Name: "security", Permissions: []api.Permission{api.InventoryControl}}).Secret
	auditor := w.NewKey(api.KeySpec{Name: "auditor", Permissions: []api.Permission{api.EvidenceRead}}).Secret
	_, elsewhere := w.NewOrg("other")

	for _, attempt := range []struct{ key, idOrName, query string }{
		{auditor, id, ""}, {auditor, id, "?user=ann"}, {elsewhere.Key, id, ""},
		{stranger, "payroll", "?user=ann"}, {controller, "payroll", "?user=ann"},
		{w.key, "payroll", ""}, {w.key, "payroll", "?user=bo"}, {w.key, id, "?user=bo"}, {w.key, "nothing", ""},
	} {
		w.erase(attempt.key, attempt.idOrName, attempt.query).Fails(http.StatusNotFound, "not_found")
	}
	rig.Equal(t, "records", w.Evidence("conversation.erased"), nil)
	own := rig.Read[api.ErasedConversation](t, w.erase(stranger, id, ""))
	rig.Equal(t, "the stranger erases only its own", own.ID != id && w.turnRows(id) > 0, true)

	w.erase(controller, id, "").OK()
	rig.Equal(t, "rows of turns", w.turnRows(id), 0)
}

func TestAnUnnamedConversationIsErasedByItsIDAndNotWithoutEvidence(t *testing.T) {
	t.Parallel()
	w := exposureSetUp(t, "")
	id := exposureTalk(w, w.key, "", "")
	before := w.turnRows(id)
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && trip.Touches("pending") {
			return errors.New("the table is away")
		}
		return do()
	})
	w.erase(w.key, id, "").Fails(http.StatusInternalServerError, "internal_error")
	rig.Equal(t, "rows of turns, without a record", w.turnRows(id), before)

	w.Storage.Around(nil)
	rig.Equal(t, "turns erased", rig.Read[api.ErasedConversation](t, w.erase(w.key, id, "")).Turns, 1)
	rig.Equal(t, "rows of turns", w.turnRows(id), 0)
}
