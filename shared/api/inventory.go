package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// An Item is what every member of the inventory has.
type Item struct {
	ID            string     `json:"id"`
	IntegrationID string     `json:"integration_id,omitzero" doc:"The integration that reports it."`
	Mock          bool       `json:"mock" doc:"It is fictional data from a mock integration."`
	Present       bool       `json:"present" doc:"False once its source no longer reports it."`
	FirstSeenAt   time.Time  `json:"first_seen_at"`
	LastSeenAt    *time.Time `json:"last_seen_at,omitzero" doc:"Set once it is no longer present."`
	// A deleted item keeps its row, so that a block or a suspension outlives the deletion.
	Deleted bool `json:"deleted,omitzero"`
}

// Base gives generic code the Item within an item.
func (i *Item) Base() *Item { return i }

// Live reports whether the item exists and its source still reports it.
func (i *Item) Live() bool { return i.Present && !i.Deleted }

// Risk is a score with the factors that add up to it.
type Risk struct {
	RiskScore   int          `json:"risk_score" minimum:"0" maximum:"100"`
	RiskFactors []RiskFactor `json:"risk_factors"`
}

// A RiskFactor is one reason for a score.
type RiskFactor struct {
	Code   string `json:"code"`
	Points int    `json:"points"`
	Detail string `json:"detail"`
}

// An Owner is who answers for an agent.
type Owner struct {
	Name  string `json:"name,omitzero" maxLength:"200"`
	Email string `json:"email,omitzero" maxLength:"320"`
}

// AgentSpec is an agent's manifest.
type AgentSpec struct {
	Name        string   `json:"name" minLength:"1" maxLength:"200"`
	Description string   `json:"description,omitzero" maxLength:"2000"`
	Purpose     string   `json:"purpose,omitzero" maxLength:"2000"`
	Framework   string   `json:"framework,omitzero" maxLength:"200"`
	Environment string   `json:"environment,omitzero" maxLength:"200"`
	Owner       Owner    `json:"owner,omitzero"`
	Tools       []string `json:"tools,omitempty" maxItems:"500" doc:"Tool keys. Each becomes a permission once that tool is in the inventory."`
}

// Limits on the tools of an AgentSpec.
const (
	MaxAgentTools     = 500
	MaxToolKeyBytes   = 640
	MaxAgentToolBytes = 50 << 10 // All of its keys together.
)

// The statuses of an agent.
const (
	AgentActive    = "active"
	AgentSuspended = "suspended"
)

// An Agent is a program that acts through a model.
type Agent struct {
	Item
	AgentSpec
	ExternalID    string   `json:"external_id,omitzero"`
	RegisteredBy  []string `json:"registered_by,omitempty" doc:"Who registered it through the API, last, after those who made that key. None of them reviews its requests."`
	Status        string   `json:"status" enum:"active,suspended"`
	OwnerAssigned bool     `json:"owner_assigned,omitzero" doc:"A person set the owner, so discovery leaves it alone."`
	ModelID       string   `json:"model_id,omitzero"`
	IdentityID    string   `json:"identity_id,omitzero"`
	ServerIDs     []string `json:"mcp_server_ids,omitempty" doc:"Servers that its platform connects it to."`
	ResourceIDs   []string `json:"resource_ids,omitempty" doc:"Where it lives, such as its repository."`
	Risk
}

// AgentPatch changes the fields that it holds.
type AgentPatch struct {
	Status *string   `json:"status,omitzero" enum:"active,suspended"`
	Owner  *Owner    `json:"owner,omitzero"`
	Tools  *[]string `json:"tools,omitzero" maxItems:"500" doc:"Only for an agent that was registered through the API."`
	Justified
}

// An Asset is a model, a resource or an identity.
type Asset struct {
	Item
	Name       string `json:"name"`
	Kind       string `json:"kind" doc:"A model's provider; a resource's or identity's type, such as repository or service_principal."`
	ExternalID string `json:"external_id"`
	Detail     string `json:"detail,omitzero"`
}

// A TrustState is how far a server's definitions are believed.
type TrustState string

// The trust states.
const (
	TrustApproved     TrustState = "approved"
	TrustUnknown      TrustState = "unknown"
	TrustUnsigned     TrustState = "unsigned"
	TrustQuarantined  TrustState = "quarantined"
	TrustUnregistered TrustState = "unregistered"
)

// Reviewed reports whether the state says that a person has read the server's definitions.
func (t TrustState) Reviewed() bool { return t == TrustApproved || t == TrustUnsigned }

// Untrusted reports whether the state is one in which the gate refuses the server's privileged tools.
func (t TrustState) Untrusted() bool {
	return t == TrustUnknown || t == TrustUnsigned || t == TrustQuarantined
}

// A Server is an MCP server.
type Server struct {
	Item
	Name           string     `json:"name"`
	URL            string     `json:"url"`
	ToolPrefix     string     `json:"tool_prefix,omitzero"`
	Revision       string     `json:"protocol_version,omitzero"`
	VaultSecret    string     `json:"vault_secret,omitzero"`
	SecretSetBy    string     `json:"vault_secret_set_by,omitzero" doc:"The key that last chose or removed it."`
	TrustState     TrustState `json:"trust_state" enum:"approved,unknown,unsigned,quarantined,unregistered"`
	Blocked        bool       `json:"blocked"`
	CapabilityHash string     `json:"capability_hash" doc:"Empty until an MCP integration has listed its tools."`
	Generation     int        `json:"generation" doc:"How many times its tools have changed."`
	ToolCount      int        `json:"tool_count"`
	Updating       bool       `json:"updating,omitzero" doc:"A run has begun to store changed definitions. It cannot be approved until one finishes."`
	ReviewedAt     *time.Time `json:"reviewed_at,omitzero"`
	ReviewedBy     string     `json:"reviewed_by,omitzero"`
	ChangeFinding  string     `json:"change_finding_id,omitzero" doc:"The finding that shows what changed since its review."`
	Auth           string     `json:"auth,omitzero" enum:"per_user" doc:"Set if each caller reaches it with a connection of their own."`
	Risk

	OnChange  OnChange      `json:"on_change" enum:"server,tool" doc:"Whether a change to its tools stops all the privileged ones, or only those that are new or changed."`
	Review    *ServerReview `json:"review,omitzero" doc:"The review that holds, or would hold again if its tools went back to what they were."`
	HeldTools int           `json:"held_tools,omitzero" doc:"How many of its tools are held."`

	CallTimeoutSeconds int `json:"call_timeout_seconds,omitzero" doc:"How long a call may take. If it is absent, the setting of the same name holds."`

	ContentCount int    `json:"content_count,omitzero" doc:"Its prompts, and one each for its resources and instructions."`
	HasResources bool   `json:"has_resources,omitzero"`
	ToolsHash    string `json:"tools_hash,omitzero" doc:"The capability_hash of its tools alone, if it has content too."`
	ContentAsked bool   `json:"content_asked,omitzero" doc:"A run has asked it for its content."`

	// SecretOffer is worked out for a reply, and is never stored.
	SecretOffer *SecretOffer `json:"secret_offer,omitzero" doc:"Not in lists."`
}

// PerUser is the Auth of a server that never gets a shared secret.
const PerUser = "per_user"

// A SecretOffer is the vault secret with which a server is discovered, while the server has none for calls.
type SecretOffer struct {
	VaultSecret string `json:"vault_secret"`
	Default     bool   `json:"default" doc:"An approval that leaves out vault_secret accepts it."`
	Everyone    bool   `json:"everyone" doc:"Its allowed_principals are every key, agent and person, and not a list."`
	Problem     string `json:"problem,omitzero" doc:"Why no call could use it, and what to change."`
}

// Users says who could call the server with the secret.
func (o SecretOffer) Users() string {
	if o.Everyone {
		return "every key and agent, and every person"
	}
	return "the keys, agents and people that the secret lists"
}

// DeclineOffer returns the vault_secret with which an approval leaves the server's secret as it is.
func (s Server) DeclineOffer() *string {
	if s.SecretOffer == nil {
		return nil
	}
	return new("")
}

// SteadyUntil reports whether the tools that were read between this reading of
// a server and a later one are those that its capability hash stands for.
func (s Server) SteadyUntil(later Server) bool {
	return !s.Updating && !later.Updating && s.Generation == later.Generation && s.CapabilityHash == later.CapabilityHash
}

// ServerPatch changes the fields that it holds.
type ServerPatch struct {
	TrustState     *TrustState `json:"trust_state,omitzero" enum:"approved,unknown,unsigned,quarantined"`
	CapabilityHash string      `json:"capability_hash,omitzero" doc:"The hash that was reviewed. If the server's is another, nothing changes."`
	Blocked        *bool       `json:"blocked,omitzero"`
	VaultSecret    *string     `json:"vault_secret,omitzero" maxLength:"100" doc:"Empty for none. If it is absent, a first approval accepts the server's secret_offer."`
	OnChange       *OnChange   `json:"on_change,omitzero" enum:"server,tool"`

	CallTimeoutSeconds *int `json:"call_timeout_seconds,omitzero" minimum:"0" maximum:"290" doc:"How long a call may take. 0 returns to the setting of the same name."`
	Justified
}

// A Tool is one tool of a server, or a part of its content: see ToolKind.
type Tool struct {
	Item
	Key          string   `json:"key"`
	Name         string   `json:"name"`
	Kind         ToolKind `json:"kind,omitzero" enum:"resources,prompt,instructions" doc:"Absent for a tool."`
	ServerID     string   `json:"mcp_server_id"`
	Digest       string   `json:"digest" doc:"Of its definition."`
	ReadOnlyHint *bool    `json:"read_only_hint,omitzero" doc:"The server's claim. It never decides the class."`
	Class        string   `json:"privilege_class" enum:"read,write,destructive,financial,admin"`
	ClassReasons []string `json:"class_reasons"`
	ClassSetBy   string   `json:"class_set_by,omitzero" doc:"The key that reclassified it."`
	NeedsReview  bool     `json:"needs_review"`
	Blocked      bool     `json:"blocked"`
	Held         bool     `json:"held,omitzero" doc:"It is new or changed, so the gate treats it as unknown until its server is reviewed again."`
	ResourceIDs  []string `json:"resource_ids,omitempty"`

	FlowFacts
	FlowReasons FlowReasons `json:"flow_reasons"`
	FlowSetBy   string      `json:"flow_set_by,omitzero" doc:"The key or person that corrected its flow facts."`
}

// A DefinedTool is a tool with its definition, as its server listed it.
type DefinedTool struct {
	Tool
	Title        string         `json:"title,omitzero"`
	Description  string         `json:"description" doc:"For a server's instructions, their text."`
	InputSchema  jsontext.Value `json:"input_schema,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`
	Annotations  jsontext.Value `json:"annotations,omitzero"`

	Arguments         jsontext.Value `json:"arguments,omitzero" doc:"A prompt's."`
	ResourceTemplates jsontext.Value `json:"resource_templates,omitzero" doc:"Those of a server's resources."`
}

// ToolPatch changes the fields that it holds.
type ToolPatch struct {
	Class   *string `json:"privilege_class,omitzero" enum:"read,write,destructive,financial,admin"`
	Digest  string  `json:"digest,omitzero" doc:"The definition that was reviewed. If the tool's is another, nothing changes."`
	Blocked *bool   `json:"blocked,omitzero"`
	FlowPatch
	Justified
}

// FlowPatch corrects the flow facts that it holds.
type FlowPatch struct {
	ReadsOutside *bool `json:"reads_outside,omitzero"`
	ReadsPrivate *bool `json:"reads_private,omitzero"`
	SendsOutside *bool `json:"sends_outside,omitzero"`
}

// Where a Grant comes from, and whether it is in force.
const (
	GrantFromManifest = "manifest"
	GrantFromAPI      = "api"
	GrantFromSource   = "source"

	GrantActive  = "active"
	GrantRemoved = "removed" // Its manifest or source no longer has it.
	GrantRevoked = "revoked" // By a person. Discovery never restores it.
)

// A Grant is a permission: an agent's to call tools, or an identity's on a resource.
type Grant struct {
	ID            string    `json:"id"`
	AgentID       string    `json:"agent_id,omitzero"`
	Tool          string    `json:"tool,omitzero" doc:"A tool key, or a prefix and .* for every key below it."`
	IdentityID    string    `json:"identity_id,omitzero"`
	ResourceID    string    `json:"resource_id,omitzero"`
	Access        string    `json:"access,omitzero" doc:"The source's name for an identity's role or scope."`
	Privileged    bool      `json:"privileged,omitzero" doc:"That role or scope can change something."`
	Origin        string    `json:"origin" enum:"manifest,api,source"`
	Status        string    `json:"status" enum:"active,removed,revoked"`
	IntegrationID string    `json:"integration_id,omitzero"`
	Mock          bool      `json:"mock"`
	CreatedAt     time.Time `json:"created_at"`
}

// GrantSpec lets an agent call tools.
type GrantSpec struct {
	AgentID string `json:"agent_id" minLength:"1"`
	Tool    string `json:"tool" minLength:"1" maxLength:"640" doc:"A tool key, or a prefix and .* for every key below it."`
	Reason
}
