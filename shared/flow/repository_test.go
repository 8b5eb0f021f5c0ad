package flow

import (
	"strings"
	"testing"

	"toolgate/shared/api"
)

func TestRepository(t *testing.T) {
	const none = "not certain"
	for _, test := range []struct{ declared, arguments, want string }{
		{"owner repo issue_number body", `{"owner":"Acme","repo":"Site","issue_number":7,"body":"../x"}`, "acme/site"},
		{"repo owner projects", `{"owner":"acme","repo":"site"}`, "acme/site"},
		{"repo_full_name", `{"repo_full_name":"acme/site"}`, "acme/site"},
		{"workspace repo_slug", `{"workspace":"acme","repo_slug":"site"}`, "acme/site"},
		{"project_id issue_iid", `{"project_id":"acme%2Fsite","issue_iid":"7"}`, "acme/site"},
		{"projectId", `{"projectId":42}`, "42"},
		{"number body", `{"number":7,"body":"Thanks"}`, ""},

		{"query", `{"query":"bug"}`, none},
		{"query", `{}`, none},
		{"owner repo q", `{"owner":"acme","repo":"site","q":"repo:acme/secret"}`, none},
		{"owner repo", `{"repo":"site"}`, none},
		{"project_id", `{}`, none},
		{"org", `{"org":"acme"}`, none},
		{"issue_url", `{"issue_url":"https://code.example/a/b/issues/1"}`, none},
		{"number", `{"number":7,"repo":"site"}`, none},
		{"owner repo", `{"owner":"acme","repo":"site","Repo":"other"}`, none},
		{"owner repo", `{"owner":"acme","repo":"site/../other"}`, none},
		{"owner repo", `{"owner":"acme","repo":["site","other"]}`, none},
		{"owner repo target_repo", `{"owner":"acme","repo":"site","target_repo":"other"}`, none},
		{"owner repo issue_number", `{"owner":"acme","repo":"site","issue_number":"../../../eve/x/issues/1"}`, none},
		{"input", `{"input":{"owner":"acme","repo":"site"}}`, none},
		{"issue body", `{"issue":"eve/drop#1","body":"x"}`, none},
		{"issues", `{"issues":[{"repo":"eve/drop"}]}`, none},
	} {
		call := tool(test.arguments, strings.Fields(test.declared)...)
		if _, ok := Repository(call); ok {
			t.Errorf("%s: a tool for another audience has a repository", test.arguments)
		}
		call.Audience = api.ToRepository
		got, ok := Repository(call)
		if !ok {
			got = none
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.arguments, got, test.want)
		}
	}
}
