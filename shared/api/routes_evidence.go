package api

import "net/http"

// The routes that read the evidence.
var (
	ListAudit = declare[AuditQuery, List[AuditRecord]](Operation{
		ID: "list-audit", Method: http.MethodGet, Path: "/audit",
		Summary: "List the evidence, sealed or not",
		Needs:   []Permission{EvidenceRead}, ServedBy: SealerFunction,
	})
	GetAuditRecord = declare[ByID, AuditRecord](Operation{
		ID: "get-audit-record", Method: http.MethodGet, Path: "/audit/{id}",
		Summary: "Show one record",
		Needs:   []Permission{EvidenceRead}, ServedBy: SealerFunction,
	})
	TellStory = declare[PageUnder, List[AuditRecord]](Operation{
		ID: "tell-story", Method: http.MethodGet, Path: "/audit/actions/{id}",
		Summary: "List the records of one action, from its decision to its outcome",
		Needs:   []Permission{EvidenceRead}, ServedBy: SealerFunction,
	})
	ListUsage = declare[UsageQuery, List[Usage]](Operation{
		ID: "list-usage", Method: http.MethodGet, Path: "/usage",
		Summary: "List daily sums of what is sealed, oldest first",
		Needs:   []Permission{EvidenceRead}, ServedBy: SealerFunction,
	})
)

// AuditQuery is the request of ListAudit.
type AuditQuery struct {
	Page
	Period
	Order     string `query:"order" enum:"latest,oldest" default:"latest"`
	Kind      string `query:"kind" doc:"Such as action.decided, or action.* for a family."`
	Principal string `query:"principal"`
	EndUser   string `query:"end_user"`
	Tool      string `query:"tool" doc:"A tool's key."`
	Server    string `query:"server" doc:"A server's URL, name or id."`
	Decision  string `query:"decision" enum:"allow,deny,require_approval"`
	Subject   string `query:"subject" doc:"The id or name of what was acted on."`
	RequestID string `query:"request_id"`
}

// UsageQuery is the request of ListUsage.
type UsageQuery struct {
	Page
	Period
	GroupBy string `query:"group_by" enum:"day,principal,model,tool" default:"day" doc:"A row for each day, or for each day and principal, model or tool."`
}

// The routes of the signed log.
var (
	SealEvidence = declare[Submission[*Reason], Seal](Operation{
		ID: "seal-evidence", Method: http.MethodPost, Path: "/evidence/seal",
		Summary: "Seal what is pending, for up to 20 seconds",
		Needs:   []Permission{EvidenceRead}, ServedBy: SealerFunction,
	})
	GetSigningKeys = declare[NoInput, SigningKeys](Operation{
		ID: "get-signing-keys", Method: http.MethodGet, Path: "/evidence/key",
		Summary: "Show the public keys that sign the log",
		Needs:   []Permission{EvidenceRead}, ServedBy: SealerFunction,
	})
	RotateSigningKey = declare[Submission[*KeyRotation], SigningKeys](Operation{
		ID: "rotate-signing-key", Method: http.MethodPost, Path: "/evidence/key/rotate",
		Summary: "Hand the log over to a new key",
		Needs:   []Permission{SettingsWrite}, ServedBy: SealerFunction,
	})
	ExportEvidence = declareText[ExportQuery]("application/x-ndjson", Operation{
		ID: "export-evidence", Method: http.MethodGet, Path: "/evidence/export",
		Summary: "Export the sealed log as JSON Lines",
		Needs:   []Permission{EvidenceRead}, ServedBy: SealerFunction,
	})
	GetCheckpoint = declareText[NoInput]("text/plain", Operation{
		ID: "get-checkpoint", Method: http.MethodGet, Path: "/evidence/checkpoint",
		Summary: "Show the latest signed checkpoint",
		Needs:   []Permission{EvidenceRead}, ServedBy: SealerFunction,
	})
)

// ExportQuery is the request of ExportEvidence.
type ExportQuery struct {
	Limit   int    `query:"limit" minimum:"1" doc:"The most records in a page. By default, as many as fit."`
	Cursor  string `query:"cursor" maxLength:"100"`
	Gateway string `header:"X-Toolgate-Base-Url" hidden:"true"` // See BaseURLHeader. A client leaves it empty.
}
