package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/inspect"
	"toolgate/shared/table"
)

// A Tool is a tool's row. Its definition is a row of its own, so that the whole inventory fits in memory.
//
// Held is set with the definition, and is cleared some time after the review. HeldBy is exact.
type Tool struct {
	api.Tool
	RuleClass  string         `json:"rule_class"`          // What the rules say, whatever a person has decided.
	RuleFlow   *api.FlowFacts `json:"rule_flow,omitzero"`  // Likewise. See HasFlow.
	Corrected  api.FlowFacts  `json:"corrected,omitzero"`  // Which of the facts a person has set.
	Generation int            `json:"generation,omitzero"` // Its server's, when this definition was stored.
	Flags      []inspect.Flag `json:"flags,omitempty"`
	Mentions   []string       `json:"mentions,omitempty"`
	Reviewed   *ReviewedTool  `json:"reviewed,omitzero"`
}

// The collections.
var (
	Agents       = Collection[api.Agent]{"agent", "agent"}
	Models       = Collection[api.Asset]{"model", "model"}
	Resources    = Collection[api.Asset]{"resource", "resource"}
	Identities   = Collection[api.Asset]{"identity", "identity"}
	Servers      = Collection[api.Server]{"MCP server", "server"}
	Tools        = Collection[Tool]{"tool", "tool"}
	Grants       = Collection[api.Grant]{"permission", "permission"}
	Findings     = Collection[api.Finding]{"finding", "finding"}
	Integrations = Collection[api.Integration]{"integration", "integration"}
)

// An Inventory is all that an organisation's registry knows. It is not a snapshot.
type Inventory struct {
	Org        auth.Organisation
	Agents     Set[api.Agent]
	Models     Set[api.Asset]
	Resources  Set[api.Asset]
	Identities Set[api.Asset]
	Servers    Set[api.Server]
	Tools      Set[Tool]
	Grants     Set[api.Grant]
	Findings   Set[api.Finding]
}

// NewInventory returns an empty inventory, to be filled with the part that a change concerns.
func NewInventory(org auth.Organisation) *Inventory {
	return &Inventory{
		Org: org, Agents: Set[api.Agent]{}, Models: Set[api.Asset]{}, Resources: Set[api.Asset]{}, Identities: Set[api.Asset]{},
		Servers: Set[api.Server]{}, Tools: Set[Tool]{}, Grants: Set[api.Grant]{}, Findings: Set[api.Finding]{},
	}
}

// LoadInventory reads an organisation's inventory.
func LoadInventory(ctx context.Context, store *table.Store, org auth.Organisation) (*Inventory, error) {
	var b table.Batch
	var (
		agents     = Agents.WantUnder(&b, org.ID, "")
		models     = Models.WantUnder(&b, org.ID, "")
		resources  = Resources.WantUnder(&b, org.ID, "")
		identities = Identities.WantUnder(&b, org.ID, "")
		servers    = Servers.WantUnder(&b, org.ID, "")
		tools      = Tools.WantUnder(&b, org.ID, "")
		grants     = Grants.WantUnder(&b, org.ID, "")
		findings   = Findings.WantUnder(&b, org.ID, "")
	)
	if err := store.Read(ctx, &b); err != nil {
		return nil, err
	}
	return &Inventory{
		Org: org, Agents: agents.Rows(), Models: models.Rows(), Resources: resources.Rows(),
		Identities: identities.Rows(), Servers: servers.Rows(), Tools: tools.Rows(), Grants: grants.Rows(),
		Findings: findings.Rows(),
	}, nil
}

// ToolByKey returns the tool with a key, or nil.
func (inv *Inventory) ToolByKey(key string) *Tool { return inv.Tools.Get(ToolID(inv.Org.ID, key)) }

// hashChars is the length of the keyed hash that ends a derived id: 128 bits.
const hashChars = 32

// DerivedID returns the id of whatever the parts identify. It is a keyed hash,
// so it cannot be guessed, and finding the same thing twice gives one row.
func DerivedID(org auth.Organisation, prefix string, parts ...string) string {
	return prefix + "_" + org.Fingerprint(append([]string{"id", prefix}, parts...)...)[:hashChars]
}

// ToolID returns the id of the one tool that can have a key. It needs only the
// organisation's id, so that a door can read the tool together with the caller's key.
func ToolID(org, key string) string {
	sum := sha256.Sum256([]byte(org + "#" + key))
	if toolPrefix, kind := splitContentKey(key); kind.IsContent() {
		return fmt.Sprintf("%s%.14x", ContentIDPrefix(org, kind, toolPrefix), sum)
	}
	return fmt.Sprintf("tool_%.16x", sum)
}

// ServerID returns the id of the server at a URL in normal form, with or without a trailing slash.
func ServerID(org auth.Organisation, u *url.URL) string {
	return HostPrefix(u) + org.Fingerprint("id", "server", u.Scheme, u.Host, strings.TrimRight(u.EscapedPath(), "/"), u.RawQuery)[:hashChars]
}

// HostPrefix begins the id of every server on a URL's host and port, so that one query finds them all.
// A server behind a tunnel counts as a host of its own, since it has exactly one URL.
func HostPrefix(u *url.URL) string {
	host := egress.HostPort(u)
	if egress.IsTunnel(u) {
		host = u.String()
	}
	return fmt.Sprintf("srv_%.8x", sha256.Sum256([]byte(host)))
}

// HostPrefixOf returns the HostPrefix with which a server's id begins.
func HostPrefixOf(serverID string) string { return serverID[:max(0, len(serverID)-hashChars)] }
