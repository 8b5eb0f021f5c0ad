package gate

import (
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/classify"
	"toolgate/shared/conversation"
	"toolgate/shared/history"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
	"toolgate/shared/vault"
)

// Facts are everything that one decision rests on. They come from one of two loaders, which only
// gather and never judge: Gate.Load reads the tables, and a Snapshot works from rows in memory.
type Facts struct {
	purpose Purpose
	now     time.Time

	// call has its Caller as it is now, and its Server filled in if the tool is known.
	call Call
	// credentialEnded is the 401 for a key that has been revoked, or has expired, since its request began.
	credentialEnded error
	grants          registry.Set[api.Grant] // An agent's permissions for tools.

	tool     toolFacts
	trust    ServerTrust
	toolRows map[string]*registry.Tool // By key. It has a row for each of trust.toolKeys that exists.
	secret   *vault.Binding            // The secret that call.Server uses, as it is now.
	grantID  string                    // Of the connection that call.Server uses, as it is now.
	policies *Policies                 // Nil for a listing, which has no policy step.
	lasting  lastingExposure
	vouchers *conversation.Vouchers // Nil unless they could sway the decision.

	earlier  *history.Action // Set if the call's idempotency key has been used before.
	past     *history.Action // Set if the call is this action, decided again. Its arguments are then redacted.
	approval *heldApproval   // Set if the call claims an approval.
}

// A heldApproval is an approval with the exact arguments that it is for.
type heldApproval struct {
	approval.Approval
	arguments []byte
}

// toolFacts are what is known of a tool's definition. The zero value is a tool that does not exist.
type toolFacts struct {
	name      string
	digest    string
	ruleClass classify.Class // What the rules make of the definition, whatever a person has decided.

	// definition is nil where only the registry's row, or the record of a call, is at hand.
	definition *mcpclient.Tool
}

func (t toolFacts) exists() bool { return t.name != "" }

// flow returns what the rules make of the definition, if it is at hand.
func (t toolFacts) flow() api.FlowFacts {
	if t.definition == nil {
		return api.FlowFacts{}
	}
	return t.definition.Flow().Facts
}

func factsOfDefinition(tool *mcpclient.Tool) toolFacts {
	return toolFacts{name: tool.Name, digest: tool.Digest, ruleClass: tool.Classification().Class, definition: tool}
}

func factsOfRow(row *registry.Tool) toolFacts {
	return toolFacts{name: row.Name, digest: row.Digest, ruleClass: classify.Class(row.RuleClass)}
}

// setInventoryTool completes a call that named its tool by key, from the rows of the tool and its server.
// If either is missing or gone, the facts stay without a tool.
func (f *Facts) setInventoryTool(tool *registry.Tool, server api.Server) {
	if tool == nil || !tool.Live() || !server.Live() {
		return
	}
	// The key says which prefix is meant, even while a discovery run is changing the server's.
	server.ToolPrefix = strings.TrimSuffix(tool.Key, "."+tool.Name)
	f.trust = trustOf(&server)
	f.tool = factsOfRow(tool)
	f.call.Server = &Server{
		ID: server.ID, Name: server.Name, Destination: approval.Destination{Address: server.ID}, Trust: f.trust,
	}
}

// Registered returns the server of a call by key, and the server's name for the tool.
// The server is nil if the registry has no such tool.
func (f *Facts) Registered() (server *api.Server, toolName string) {
	return f.trust.Registered, f.tool.name
}

// Age returns how long ago the facts were read.
func (f *Facts) Age(now time.Time) time.Duration { return now.Sub(f.now) }

// WithListing returns the facts of a call by key once its server has been opened. The tool is
// then as the server lists it, which need not be as the registry has it. Nothing is read again.
func (f *Facts) WithListing(server *Server, tool *mcpclient.Tool) *Facts {
	listed := *f
	listed.call.Key = ""
	listed.call.Server, listed.call.Tool = server, tool
	listed.tool = factsOfDefinition(tool)
	listed.secret = server.Secret
	listed.grantID = server.Connection.Grant
	return &listed
}

// WithArguments returns the facts of the same call with other arguments. Nothing is read again.
func (f *Facts) WithArguments(arguments []byte) *Facts {
	changed := *f
	changed.call.Arguments = arguments
	return &changed
}

// Call returns the call that the facts are about.
func (f *Facts) Call() Call { return f.call }

// Definition returns the definition of the call's tool, or nil if the registry has no such tool.
func (f *Facts) Definition() *mcpclient.Tool { return f.tool.definition }
