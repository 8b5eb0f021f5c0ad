package deploy_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestContentAtTheCommand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	wiki := r.NewServer("wiki", rig.ServerOptions{
		Instructions: "Pages are in Markdown.",
		Prompts:      []rig.ServerPrompt{{Name: "summarise", Arguments: []string{"page_title"}}},
		Templates:    []rig.Resource{{URI: "wiki://pages/{name}"}},
	}, rig.Helpdesk()...)
	r.Integrate(wiki)

	rig.Contains(t, "the run", sh.ok("discover", "wiki"), "tools added 3", "content added 3")
	rig.Contains(t, "the review", sh.ok("servers", "show", "wiki"),
		"Pages are in Markdown.", "wiki.@prompts/summarise", "page_title", "wiki://pages/{name}")
	rig.Lacks(t, "the tools", sh.ok("tools"), "@")
	sh.ok("tools", "block", "wiki.@prompts/summarise", "-r", "Not needed.")
	rig.Contains(t, "the prompts", sh.ok("tools", "--kind", "prompt"), "wiki.@prompts/summarise", "blocked")
	sh.fails(2, "class is fixed", "tools", "reclassify", "wiki.@resources", "write", "-r", "Stricter.")

	sh.ok("servers", "approve", "wiki", "--hash", r.Registered("wiki").CapabilityHash, "-r", "Read.")
	wiki.SetInstructions("Pages are in HTML.")
	rig.Contains(t, "the next run", sh.ok("discover", "wiki"), "content changed 1")
	rig.Contains(t, "the difference", sh.ok("servers", "show", "wiki"), "Pages are in Markdown.", "Pages are in HTML.")
}
