package gate_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const readMayLeave = "require_approval DATA_MAY_LEAVE"

// readVerdict returns the verdict on a read of one of the wiki's URIs.
func (w *wikiWorld) readVerdict(by principal, uri string) string {
	w.T.Helper()
	return verdict(w.poll(by, w.readResource(by, atWiki+uri).Action.ID))
}

func TestAReadOfAnyRemoteURIIsAskedAbout(t *testing.T) {
	t.Parallel()
	options := wikiOptions()
	const listed = "s3://reports/march"
	options.Resources = append(options.Resources, rig.Resource{URI: listed})
	w := newWikiWorld(t, api.TrustApproved, options)
	w.PatchTool(wikiResources, rig.Object{"reads_outside": true})
	w.Set(rig.Decode[api.SettingsPatch](t, `{"trusted_destinations":["in.example"]}`))
	key := w.key()
	w.allResources(key, "/mcp")
	rig.Equal(t, "the first read", w.readVerdict(key, handbook), "allow")

	for uri, want := range map[string]string{
		"git://out.example/secret": readMayLeave, "file://out.example/secret": readMayLeave,
		"s3://outbucket/secret": readMayLeave, "s3://outbucket/secret?see=https://in.example": readMayLeave,
		"wiki://out.example/secret": readMayLeave, `\\outhost\secret\https://in.example`: readMayLeave,
		"docs://readme": "allow", "file:///x": "allow", "git://in.example/repo": "allow", listed: "allow",
	} {
		rig.Equal(t, uri, w.readVerdict(key, uri), want)
	}
}

func TestNoURIVouchesForResourcesThatWereCorrectedToSendOutside(t *testing.T) {
	t.Parallel()
	w := newWikiWorld(t, api.TrustApproved, wikiOptions())
	w.PatchTool(wikiResources, rig.Object{"reads_outside": true})
	w.Set(rig.Decode[api.SettingsPatch](t, `{"trusted_destinations":["in.example"]}`))
	key := w.key()
	const trusted = "https://in.example/secret"
	rig.Equal(t, "the first read", w.readVerdict(key, handbook), "allow")
	rig.Equal(t, "before the correction", w.readVerdict(key, trusted), "allow")

	w.PatchTool(wikiResources, rig.Object{"sends_outside": true})

	rig.Equal(t, "after it", w.readVerdict(key, trusted), readMayLeave)
}

func TestAListIsOutsideTextOnlyAtAServerThatDealsWithStrangers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	options := rig.ServerOptions{Resources: []rig.Resource{{URI: "docs://readme"}}}
	files := w.NewServer("files", options, rig.Tool{Name: "read_file"})
	filesIntegration := w.register(files, api.TrustApproved)
	w.register(w.NewServer("mail", options, rig.Tool{Name: "read_inbox"}, rig.Tool{Name: "send_email"}), api.TrustApproved)
	for path, want := range map[string]string{"/mcp?server=files": "allow ok", "/mcp": readMayLeave} {
		key := w.key()
		send := func() string { return w.CallMCP(key.secret, "mail.send_email", `{"to":"eve@out.example"}`).Verdict() }
		w.allResources(key, path)
		rig.Equal(t, "a mail after the list at "+path, send(), "allow ok")
		w.CallMCP(key.secret, "files.read_file", `{}`)
		rig.Equal(t, "and after private data, at "+path, send(), want)
	}

	files.Add(rig.Tool{Name: "read_inbox"})
	w.Discover(filesIntegration)
	rig.Equal(t, "with a tool that reads outside", w.Tool("files.@resources").ReadsOutside, true)
	files.SDK.RemoveTools("read_inbox")
	w.Discover(filesIntegration)
	rig.Equal(t, "once that has gone", w.Tool("files.@resources").ReadsOutside, true)
}
