package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestARoutesHeadersInThePortal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	u := signIn(r, r.Admin.Key)
	route := func() api.ModelRoute { return rig.All[api.ModelRoute](r, "/model-routes")[0] }
	page := "model-routes/" + route().ID

	u.open(page).submit("Save route", "headers", "X-Title: Helpdesk\r\nOpenAI-Project: proj_1").is(http.StatusOK)
	u.open(page).submit("Save route", "provider", api.ProviderOpenAIResponses).says("OpenAI Responses")
	for _, wrong := range []string{"X-Title", "X-Api-Key: sesame"} {
		rig.Equal(t, wrong, u.open(page).submit("Save route", "headers", wrong).faulty(), []string{"headers"})
	}

	rig.Equal(t, "headers", route().Headers, map[string]string{"X-Title": "Helpdesk", "OpenAI-Project": "proj_1"})
}
