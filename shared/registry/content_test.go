package registry_test

import (
	"strings"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/registry"
)

func TestOneQueryFindsAKindOfContent(t *testing.T) {
	t.Parallel()
	toolID := registry.ToolID("org", "docs.get_page")
	for _, prefix := range []string{"docs", "acme.docs", "acme.@docs"} {
		for _, name := range []string{"@resources", "@instructions", "@prompts/a", "@prompts/a.@resources"} {
			id, kind := registry.ToolID("org", prefix+"."+name), api.KindOfName(name)
			ofServer, ofAll := registry.ContentIDPrefix("org", kind, prefix), registry.ContentIDPrefix("org", kind, "")
			if !strings.HasPrefix(id, ofServer) || !strings.HasPrefix(id, ofAll) || strings.HasPrefix(toolID, ofAll) {
				t.Errorf("%s.%s has the id %s, and is looked for under %s and %s", prefix, name, id, ofServer, ofAll)
			}
		}
	}
	for _, key := range []string{"docs.@resource", "docs.@prompts", "docs.get@resources", "@resources"} {
		if id := registry.ToolID("org", key); len(id) != len(toolID) {
			t.Errorf("the tool %s has an id of content, %s", key, id)
		}
	}
}
