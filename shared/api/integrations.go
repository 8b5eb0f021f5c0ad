package api

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The kinds of integration, and their modes.
const (
	KindMCP       = "mcp"
	KindOpenAI    = "openai"
	KindAnthropic = "anthropic"
	KindEntra     = "entra_id"
	KindGitHub    = "github"

	ModeLive = "live"
	ModeMock = "mock"
)

// A Connector is an entry of the catalogue.
type Connector struct {
	Key         string        `json:"key" doc:"Such as mcp or mock.mcp."`
	Kind        string        `json:"kind"`
	Mode        string        `json:"mode"`
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Credential  string        `json:"credential,omitzero" doc:"What its vault secret holds."`
	Config      []ConfigField `json:"config"`
}

// A ConfigField is a member of an integration's config. Each is a string.
type ConfigField struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
	URL         bool   `json:"url,omitzero"`
}

// Config is an integration's settings. It holds no secrets. Members that its
// connector does not know are kept and not read.
type Config map[string]jsontext.Value

// Text returns a member's text, or "" if it is absent or not a string.
func (c Config) Text(name string) string {
	var text string
	if json.Unmarshal(c[name], &text, jsontext.AllowInvalidUTF8(true)) != nil {
		return ""
	}
	return text
}

// A CredentialRef points to a vault secret.
type CredentialRef struct {
	Provider string `json:"provider" enum:"aws_secrets_manager"`
	Path     string `json:"path" minLength:"1" maxLength:"100" doc:"The name of a vault secret."`
}

// IntegrationSpec is a source to discover.
type IntegrationSpec struct {
	Kind            string         `json:"kind" enum:"mcp,openai,anthropic,entra_id,github"`
	Name            string         `json:"name" minLength:"1" maxLength:"100"`
	Mode            string         `json:"mode,omitzero" enum:"live,mock" doc:"By default live."`
	CredentialRef   *CredentialRef `json:"credential_ref,omitzero"`
	Config          Config         `json:"config,omitempty"`
	ScheduleMinutes *int           `json:"schedule_minutes,omitzero" minimum:"0" maximum:"525600" doc:"By default 60. 0 is never."`
}

// An Integration is a stored source.
type Integration struct {
	ID string `json:"id"`
	IntegrationSpec
	CredentialRevokedAt *time.Time `json:"credential_revoked_at,omitzero"`
	CreatedAt           time.Time  `json:"created_at"`
	LastRunID           string     `json:"last_run_id,omitzero" doc:"The latest run, which may be running."`
	LastRunAt           *time.Time `json:"last_run_at,omitzero" doc:"When the latest run that was not a dry run began."`
	LastSuccessAt       *time.Time `json:"last_success_at,omitzero"`
}

// IntegrationPatch changes the fields that it holds.
type IntegrationPatch struct {
	Name            *string        `json:"name,omitzero" minLength:"1" maxLength:"100"`
	CredentialRef   *CredentialRef `json:"credential_ref,omitzero" doc:"Rotates the reference, and ends its revocation."`
	Config          Config         `json:"config,omitzero" doc:"Replaces the whole config."`
	ScheduleMinutes *int           `json:"schedule_minutes,omitzero" minimum:"0" maximum:"525600"`
	Reason
}

// RunRequest starts a discovery run.
type RunRequest struct {
	IdempotencyKey string `json:"idempotency_key,omitzero" maxLength:"500" doc:"A repeat gets the same run."`
	DryRun         bool   `json:"dry_run,omitzero" doc:"Report what would change, and change nothing."`
	Reason
}

// The statuses of a run.
const (
	RunRunning   = "running"
	RunSucceeded = "succeeded"
	RunFailed    = "failed"
)

// A Run is one discovery of an integration.
type Run struct {
	ID            string     `json:"id"`
	IntegrationID string     `json:"integration_id"`
	Mock          bool       `json:"mock"`
	DryRun        bool       `json:"dry_run"`
	RequestedBy   string     `json:"requested_by" doc:"A key's id, or schedule."`
	Status        string     `json:"status" enum:"running,succeeded,failed"`
	Counters      Counters   `json:"counters"`
	Warnings      []string   `json:"warnings"`
	Error         *string    `json:"error"`
	Preview       *Preview   `json:"preview,omitzero" doc:"Of a dry run."`
	CreatedAt     time.Time  `json:"created_at"`
	StartedAt     *time.Time `json:"started_at,omitzero"`
	FinishedAt    *time.Time `json:"finished_at,omitzero"`
}

// Counters say what a run changed, or would.
type Counters struct {
	AgentsAdded      int `json:"agents_added"`
	ModelsAdded      int `json:"models_added"`
	ServersAdded     int `json:"mcp_servers_added"`
	ToolsAdded       int `json:"tools_added"`
	ResourcesAdded   int `json:"resources_added"`
	IdentitiesAdded  int `json:"identities_added"`
	PermissionsAdded int `json:"permissions_added"`
	ToolsChanged     int `json:"tools_changed"`
	FindingsOpened   int `json:"findings_opened"`

	ContentAdded   int `json:"content_added,omitzero" doc:"Prompts, and one each for a server's resources and instructions."`
	ContentChanged int `json:"content_changed,omitzero"`
}

// A Preview is what a dry run found.
type Preview struct {
	Changes   []string     `json:"changes"`
	WouldDeny []DeniedCall `json:"would_deny" doc:"Calls of the last week that were allowed, and then would not be."`
	Truncated bool         `json:"truncated"`
	Undecided
}

// A DeniedCall is an action that a change would have stopped.
type DeniedCall struct {
	ActionID   string    `json:"action_id"`
	Principal  string    `json:"principal"`
	Tool       string    `json:"tool"`
	ReasonCode string    `json:"reason_code"`
	At         time.Time `json:"at"`
}
