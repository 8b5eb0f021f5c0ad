package manage_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
)

type lostWakes struct{}

func (lostWakes) Wake(context.Context, jobs.Job) error { return nil }

// withoutJobs sends later requests to an instance that starts no background
// work, so that whatever is stored is the request's own doing.
func withoutJobs(r *rig.Rig) {
	r.Jobs.Wait()
	s := r.Stack
	s.Jobs = lostWakes{}
	server := httptest.NewServer(local.Handler(s, r.Timing))
	check.Cleanup(r.T, server.Close)
	r.URL, r.Admin.URL = server.URL, server.URL
}

func credential(secret string) rig.Object {
	return rig.Object{"credential_ref": api.CredentialRef{Provider: "aws_secrets_manager", Path: secret}}
}

// addDesk discovers a server called desk, with the helpdesk's tools.
func addDesk(r *rig.Rig) (desk *rig.Server, integration string) {
	r.T.Helper()
	desk = r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	integration = r.Integrate(desk)
	r.Discover(integration)
	return desk, integration
}

func addMock(r *rig.Rig, kind string) (integration string) {
	r.T.Helper()
	integration = rig.Manage[api.Integration](r, http.MethodPost, "/integrations", api.IntegrationSpec{Kind: kind, Name: kind, Mode: api.ModeMock}).ID
	r.Discover(integration)
	return integration
}

func register(r *rig.Rig, manifest rig.Object) api.Agent {
	r.T.Helper()
	return rig.Manage[api.Agent](r, http.MethodPost, "/agents", manifest)
}

func patch[T any](r *rig.Rig, path string, change rig.Object) T {
	r.T.Helper()
	return rig.Manage[T](r, http.MethodPatch, path, rig.Object{"reason": "Reviewed."}.With(change))
}

func remove(r *rig.Rig, path string) {
	r.T.Helper()
	rig.Manage[rig.Object](r, http.MethodDelete, path, nil)
}

// column returns one text of each member of a list, sorted.
func column[T any](r *rig.Rig, text func(T) string, path string, filters ...string) (texts []string) {
	r.T.Helper()
	for _, member := range rig.All[T](r, path, filters...) {
		texts = append(texts, text(member))
	}
	slices.Sort(texts)
	return texts
}

func toolKeys(r *rig.Rig, filters ...string) []string {
	r.T.Helper()
	return column(r, func(tool api.Tool) string { return tool.Key }, "/tools", filters...)
}

func findings(r *rig.Rig, filters ...string) []string {
	r.T.Helper()
	return column(r, func(f api.Finding) string { return f.Kind + " " + f.Status }, "/findings", filters...)
}

func grants(r *rig.Rig, agent api.Agent) []string {
	r.T.Helper()
	return column(r, func(g api.Grant) string { return g.Tool + " " + g.Origin + " " + g.Status }, "/permissions", "agent_id", agent.ID, "status", "all")
}
