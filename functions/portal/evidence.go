package portal

import (
	"fmt"
	"html/template"
	"io"
	"net/http"

	"toolgate/shared/api"
)

func (p *portal) evidenceRoutes() {
	p.get("/evidence", records)
	p.get("/evidence/{id}", func(v *visit) (view, error) {
		raw, err := api.GetAuditRecord.CallRaw(v.ctx, v.client, api.ByID{ID: v.member()})
		return view{template: "record", section: "evidence", Title: "Evidence record", Data: struct {
			ID   string
			JSON template.HTML
		}{v.member(), indented(raw)}}, err
	})
	p.post("/evidence/seal", func(v *visit) (outcome, error) {
		seal, err := v.client.Seal(v.ctx, "")
		notice := fmt.Sprintf("Records sealed: %d. The log now holds %d.", seal.Sealed, seal.Size)
		if !seal.Complete {
			notice += " More are waiting, so seal again."
		}
		return goTo("evidence", notice), err
	}, records)
	p.signedIn("GET /evidence/export", export)
}

func records(v *visit) (view, error) {
	kinds := field{Name: "kind", Label: "Kind", Options: []option{{Label: "Any kind"}}}
	for _, family := range []string{
		"action", "approval", "request", "trust", "mcp_server", "tool", "agent", "permission", "finding", "inventory", "integration", "discovery_run",
		"tunnel", "policy", "exemption", "person", "group", "login", "identity_provider", "connection",
		"key", "session", "secret", "model_route", "notification", "settings", "evidence",
	} {
		kinds.Options = append(kinds.Options, option{Value: family + ".*", Label: label(family)})
	}
	found, err := browse(v, api.ListAudit,
		search("subject", "A subject's id or name"), principalFilter(v),
		field{Name: "since", Label: "Since", Kind: "date"}, kinds)
	var named []string
	for _, record := range found.Page.Data {
		named = append(named, v.actorOfRecord(record))
		if isPerson(record.Subject) {
			named = append(named, record.Subject)
		}
	}
	v.learn(named...)
	return view{template: "evidence", section: "evidence", Title: "Evidence", Data: found}, err
}

// download becomes a file at its first byte, so that an earlier failure can still be a page.
type download struct {
	w     http.ResponseWriter
	begun bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", "application/x-ndjson")
		d.w.Header().Set("Content-Disposition", `attachment; filename="evidence.jsonl"`)
	}
	return d.w.Write(p)
}

func export(v *visit) {
	file := &download{w: v.w}
	switch err := v.client.Export(v.ctx, file); {
	case err != nil && file.begun: // The line also makes the file fail verification.
		_, _ = io.WriteString(file, "\nThis export is incomplete. "+v.explain(err).Message+"\n")
	case err != nil:
		v.fail(err)
	}
}
