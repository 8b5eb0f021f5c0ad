package deploy_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

// The portal's binary reaches only a public API, so this is what it does without one.
func thePortalKeepsTheStageInItsLinks(t *testing.T, s site) {
	d := s.deploy(t)
	d.Admin.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for path, want := range map[string]string{"/": "/live/sign-in", "/?a=b": "/live/sign-in?next=%3Fa%3Db"} {
		redirect := d.Do(http.MethodGet, path, "", nil)
		rig.Equal(t, "where "+path+" leads, and a body to end its stream", []string{redirect.Header.Get("Location"), redirect.Body}, []string{want, "\n"})
	}
	rig.Contains(t, "the page", d.Do(http.MethodGet, "/sign-in", "", nil).OK().Body, `<base href="/live/">`)
	style := d.Do(http.MethodGet, "/static/portal.css", "", nil).OK()
	rig.Equal(t, "it is a style sheet", strings.HasPrefix(style.Header.Get("Content-Type"), "text/css"), true)
	d.Do(http.MethodPost, "/v2/nothing", "", nil).Fails(http.StatusNotFound, "not_found")

	// The sign-in page asks the API for its providers, and the guard refuses this loopback address.
	log := d.fleets["Portal"].stop()
	rig.Contains(t, "the portal's log", log, `"route":"GET /sign-in"`, "/live/api/v1/sign-in-options", "loopback")
	rig.Equal(t, "errors in it", strings.Count(log, `"level":"ERROR"`), 1)
	d.checkLines("Portal", log)
}
