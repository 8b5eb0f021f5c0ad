package manage_test

import (
	"net/http"
	"strings"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/evidence"
)

// A sample is a request that succeeds, and what is expected of its route.
type sample struct {
	permissions string        // Any one of them opens the route. It may also be ownOnly, or keyless.
	record      evidence.Kind // None for a route that must write nothing.
	body        string
	alongside   string // The kinds of row that its write holds besides the change and its record.
}

// The ways in besides a permission.
const (
	ownOnly = "own"     // Any key, for what its principal asked for.
	keyless = "keyless" // A signature in the request.
)

// scenes prepare the visits that need more than newVisit gives them.
var scenes = map[string]func(*visit){
	"PUT /vault/secrets/{name}": func(v *visit) { v.refusal = refusedWith(http.StatusBadRequest, "value_required") },
}

// declare adds a sample from another file's init. The scene may be nil.
func declare(operation string, s sample, scene func(*visit)) {
	samples[operation], scenes[operation] = s, scene
}

func refusedWith(status int, code string) func(*rig.Reply) {
	return func(reply *rig.Reply) { reply.Fails(status, code) }
}

// unexplained are the only operations that change something and take no reason:
// an agent's, whose why is its justification and the rules, and a click in Slack.
var unexplained = []string{"POST /actions", "POST /actions/{id}/claim", "POST /actions/{id}/outcome", "POST /callbacks/slack/{id}"}

// samples has an entry for every operation in the OpenAPI document, from here or from declare.
var samples = map[string]sample{
	"POST /keys":        {"keys:write", evidence.KeyCreated, `{"name":"new","permissions":["keys:write"]}`, ""},
	"GET /keys":         {"keys:write", "", "", ""},
	"GET /keys/{id}":    {"keys:write", "", "", ""},
	"DELETE /keys/{id}": {"keys:write", evidence.KeyRevoked, "", ""},

	"PUT /vault/secrets/{name}":         {"vault:write", evidence.SecretNarrowed, `{"allowed_urls":["` + deskURL + `/a"]}`, ""},
	"GET /vault/secrets":                {"vault:write", "", "", ""},
	"GET /vault/secrets/{name}":         {"vault:write", "", "", ""},
	"POST /vault/secrets/{name}/revoke": {"vault:write inventory:control", evidence.SecretRevoked, `{"reason":"because"}`, ""},
	"DELETE /vault/secrets/{name}":      {"vault:write", evidence.SecretDeleted, "", "cleanup"},

	"POST /model-routes":        {"settings:write", evidence.RouteCreated, `{"name":"new","provider":"openai"}`, ""},
	"GET /model-routes":         {"settings:write", "", "", ""},
	"GET /model-routes/{id}":    {"settings:write", "", "", ""},
	"PATCH /model-routes/{id}":  {"settings:write", evidence.RouteChanged, `{"name":"renamed"}`, ""},
	"DELETE /model-routes/{id}": {"settings:write", evidence.RouteDeleted, "", ""},

	"GET /settings":   {"settings:write", "", "", ""},
	"PATCH /settings": {"settings:write", evidence.SettingsChanged, `{"max_rounds":3,"reason":"because"}`, ""},

	"GET /connectors":                  {readOrWrite, "", "", ""},
	"POST /integrations":               {write, evidence.IntegrationCreated, `{"kind":"mcp","name":"new","mode":"mock"}`, ""},
	"GET /integrations":                {readOrWrite, "", "", ""},
	"GET /integrations/{id}":           {readOrWrite, "", "", ""},
	"PATCH /integrations/{id}":         {write, evidence.IntegrationChanged, `{"schedule_minutes":5,"reason":"because"}`, ""},
	"POST /integrations/{id}/revoke":   {control, evidence.IntegrationRevoked, `{"reason":"because"}`, ""},
	"DELETE /integrations/{id}":        {write, evidence.IntegrationDeleted, "", "outbox"},
	"POST /integrations/{id}/discover": {write, evidence.RunStarted, `{"reason":"because"}`, "run"},
	"GET /discovery-runs":              {readOrWrite, "", "", ""},
	"GET /discovery-runs/{id}":         {readOrWrite, "", "", ""},

	"POST /agents":             {write, evidence.AgentRegistered, `{"name":"new","owner":{"name":"Sam"}}`, "outbox"},
	"PATCH /agents/{id}":       {control, evidence.AgentChanged, `{"status":"suspended","reason":"because"}`, "outbox"},
	"DELETE /agents/{id}":      {control, evidence.ItemDeleted, "", "permission pending finding pending outbox"},
	"PATCH /mcp-servers/{id}":  {control, evidence.TrustChanged, `{"trust_state":"approved","reason":"because"}`, "outbox outbox"},
	"DELETE /mcp-servers/{id}": {control, evidence.ItemDeleted, "", "tool tool tool outbox"},
	"PATCH /tools/{id}":        {control, evidence.ToolChanged, `{"blocked":true,"reason":"because"}`, "override outbox"},
	"DELETE /tools/{id}":       {control, evidence.ItemDeleted, "", "outbox"},
	"DELETE /models/{id}":      {control, evidence.ItemDeleted, "", "outbox"},
	"DELETE /resources/{id}":   {control, evidence.ItemDeleted, "", "outbox"},
	"DELETE /identities/{id}":  {control, evidence.ItemDeleted, "", "outbox"},
	"POST /permissions":        {control, evidence.PermissionGranted, `{"agent_id":"{id}","tool":"acme-desk.*","reason":"because"}`, "outbox"},
	"DELETE /permissions/{id}": {control, evidence.PermissionEnded, "", "outbox"},
	"PATCH /findings/{id}":     {control, evidence.FindingClosed, `{"status":"dismissed","reason":"because"}`, "outbox"},
	"GET /graph":               {readOnly, "", "", ""},
}

const (
	readOnly    = "inventory:read"
	write       = "inventory:write"
	control     = "inventory:control"
	readOrWrite = readOnly + " " + write
)

// collections are the lists of the inventory.
var collections = strings.Fields("/agents /models /resources /identities /mcp-servers /tools /permissions /findings")

func init() {
	for _, path := range collections {
		samples["GET "+path], samples["GET "+path+"/{id}"] = sample{permissions: readOnly}, sample{permissions: readOnly}
	}
}
