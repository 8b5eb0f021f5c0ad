package gate

import (
	"net/url"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/classify"
	"toolgate/shared/conversation"
	"toolgate/shared/egress"
	"toolgate/shared/flow"
	"toolgate/shared/history"
	"toolgate/shared/mcpclient"
	"toolgate/shared/policy"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Snapshot is the loader that works from rows in memory. It serves the questions that are asked
// about many calls or tools at once, where reading the tables for each would cost too much.
// No call is ever made on its facts.
type Snapshot struct {
	org     auth.Organisation
	servers registry.Set[api.Server]
	hosts   map[string]registry.Set[api.Server] // By registry.HostPrefix.
	tools   map[string]*registry.Tool           // By key.
	grants  map[string]registry.Set[api.Grant]  // By agent.
	secrets map[string]*table.Row[vault.Binding]
}

// NewSnapshot indexes an inventory's servers, tools and grants.
func NewSnapshot(inv *registry.Inventory) *Snapshot {
	s := &Snapshot{
		org: inv.Org, servers: inv.Servers,
		hosts:  map[string]registry.Set[api.Server]{},
		tools:  make(map[string]*registry.Tool, len(inv.Tools)),
		grants: map[string]registry.Set[api.Grant]{},
	}
	for id, row := range inv.Servers {
		addTo(s.hosts, registry.HostPrefixOf(id), id, row)
	}
	for _, row := range inv.Tools {
		s.tools[row.Value.Key] = &row.Value
	}
	for id, row := range inv.Grants {
		addTo(s.grants, row.Value.AgentID, id, row)
	}
	return s
}

func addTo[T any](groups map[string]registry.Set[T], group, id string, row *table.Row[T]) {
	if groups[group] == nil {
		groups[group] = registry.Set[T]{}
	}
	groups[group][id] = row
}

func (s *Snapshot) newFacts(purpose Purpose, call Call) *Facts {
	return &Facts{purpose: purpose, call: call, grants: s.grants[call.Caller.Principal.ID], toolRows: s.tools}
}

func (s *Snapshot) match(serverID string) ServerTrust {
	return MatchServer(s.hosts[registry.HostPrefixOf(serverID)], serverID)
}

// setToolByKey completes the facts of a call by key. It returns the tool's row, or nil if there is no such tool.
func (s *Snapshot) setToolByKey(f *Facts) *registry.Tool {
	row := s.tools[f.call.Key]
	if row == nil {
		return nil
	}
	server, _ := s.servers.Stored(row.ServerID)
	f.setInventoryTool(row, server)
	if !f.tool.exists() {
		return nil
	}
	return row
}

// setToolBySource completes the facts of an earlier call to a server that a request named.
//
// What that server lists now is not known. A registered server is supposed to list what the
// inventory has, and the tool's row is returned. Any other tool is known by its source alone.
func (s *Snapshot) setToolBySource(f *Facts, source Source) *registry.Tool {
	f.call.Server = &Server{ID: source.ServerID, Name: source.Server}
	f.trust = s.match(source.ServerID)
	if server := f.trust.Registered; server != nil {
		row := s.tools[toolKey(server.ToolPrefix, source.Tool)]
		if row != nil && row.Live() && row.ServerID == server.ID {
			f.tool = factsOfRow(row)
			return row
		}
	}
	f.tool = toolFacts{name: source.Tool, ruleClass: source.class()}
	return nil
}

// useSecret has the facts' server use a vault secret, as it is now.
func (s *Snapshot) useSecret(f *Facts, name string) {
	if name == "" {
		return
	}
	f.secret = new(vault.Binding) // A missing secret allows nothing.
	if row := s.secrets[name]; row != nil {
		f.secret = &row.Value
	}
	f.call.Server.Secret = f.secret
}

// serverIDOf returns the id of the server that a record means by a URL. Records leave out a URL's query,
// which may be a secret, so a registered server that differs only in its query supplies it.
// If the record has the tool's key, that server must be the one whose tool has the key.
func (s *Snapshot) serverIDOf(u *url.URL, toolKey string) string {
	asWritten := registry.ServerID(s.org, u)
	if toolKey == "" && s.match(asWritten).Registered != nil {
		return asWritten
	}
	for _, server := range onHost(s.hosts[registry.HostPrefix(u)], "") {
		own, err := egress.ParseServer(server.URL)
		if err != nil || server.Deleted || server.IntegrationID == "" {
			continue
		}
		samePath := strings.TrimRight(own.Path, "/") == strings.TrimRight(u.Path, "/")
		holder := s.tools[toolKey]
		if samePath && (toolKey == "" || holder != nil && holder.ServerID == server.ID) {
			return server.ID
		}
	}
	return asWritten
}

// A PastCall is an action that reached the policy step, made ready to be decided again.
type PastCall struct {
	Action    *history.Action
	Arguments []byte   // As stored, which is redacted.
	Groups    []string // All that a person was in.
}

// call returns the call as its action has it, for a caller.
func (p PastCall) call(caller *auth.Caller) Call {
	then := p.Action.PolicyInput
	call := Call{
		Kind: kindFor(then.Tool.Name), // A call of any other kind would not have reached the policy step.
		Door: api.Door(then.Door), Caller: caller.ActingFor(then.EndUser), Key: p.Action.Call.Tool,
		Arguments: p.Arguments, Operation: then.Operation, Target: then.Target, Ask: AskNever,
		Exposure: conversation.Exposure{ReadFrom: then.ReadFrom, Tainted: then.Tainted, TaintedBy: then.TaintedBy},
	}
	if read := then.Flow; read.ReadOutside || read.ReadPrivate { // An action does not keep which calls brought them.
		call.Exposure.Readings = []conversation.Reading{{Outside: read.ReadOutside, Private: read.ReadPrivate}}
	}
	if p.Action.CallerAsks {
		call.Ask = AskAlways
	}
	return call
}

// A DryRunCall is a past call, with what else a Snapshot needs in order to decide it again.
type DryRunCall struct {
	PastCall
	Caller   *auth.Caller // Its principal, as the snapshot's inventory has it.
	Policies *Policies
	// Current is the inventory as it is. It tells which server the action's URL means.
	Current *Snapshot
	// Definition returns the definition of one of the snapshot's tools.
	Definition func(*registry.Tool) (*mcpclient.Tool, error)
}

// DryRunFacts returns the facts that a past call would have with the snapshot's inventory.
func (s *Snapshot) DryRunFacts(c DryRunCall) (*Facts, error) {
	action := c.Action
	f := s.newFacts(DryRun, c.call(c.Caller))
	f.now = action.PolicyInput.Time
	f.past = action

	var row *registry.Tool
	switch f.call.Door {
	case api.DoorActions, api.DoorMCP:
		row = s.setToolByKey(f)
	case api.DoorChat:
		u, err := egress.ParseServer(action.Call.Server)
		if err != nil {
			return nil, err
		}
		row = s.setToolBySource(f, Source{
			Server: action.PolicyInput.Tool.Server, ServerID: c.Current.serverIDOf(u, action.Call.Tool),
			Tool: action.Call.ToolName, Class: classify.Class(action.Call.Class),
		})
	}
	if row == nil { // Its flow facts came from a definition that only its server has.
		f.policies = c.Policies.forRecord(policy.Gaps{Facts: true, Send: !action.PolicyInput.Flow.Known})
		return f, nil
	}
	var err error
	if f.tool.definition, err = c.Definition(row); err != nil {
		return nil, err
	}

	sends := resolveTool(f).Flow.SendsOutside
	if !sends {
		f.past = withoutSend(action)
	}
	f.policies = c.Policies.forRecord(policy.Gaps{Send: sends && !recordsSend(action, row)})
	return f, nil
}

// recordsSend reports whether an action says where its call would go with a tool as it now is. Destinations
// are sought only if a tool sends outside, by its definition, and in arguments that are not redacted.
func recordsSend(action *history.Action, tool *registry.Tool) bool {
	return action.PolicyInput.Tool.Flow.SendsOutside && action.Call.ToolDigest == tool.Digest
}

// withoutSend returns an action as it would be if its tool did not send outside.
func withoutSend(action *history.Action) *history.Action {
	changed, input := *action, *action.PolicyInput
	input.Flow.Send, input.Flow.Partial = flow.Send{}, false
	changed.PolicyInput = &input
	return &changed
}

// SimulationFacts returns the facts that a past call had at the time, but with other policies.
// All of them are in its action, so this needs no Snapshot. Its tool has
// the exemptions that it had, and is also exempt from any rules that are given.
func SimulationFacts(past PastCall, policies *Policies, alsoExempt ...string) *Facts {
	then := past.Action.PolicyInput
	caller := &auth.Caller{}
	caller.Org.Settings.AllowUnregisteredServers = then.AllowUnregistered
	who := &caller.Principal
	who.Kind, who.ID = then.Principal.Kind, then.Principal.ID
	who.Name, who.Owner, who.Environment = then.Principal.Name, then.Principal.Owner, then.Principal.Environment
	who.Groups = past.Groups

	policies = policies.forRecord(policy.Gaps{Facts: !then.Flow.Known, Send: !then.Flow.Known})
	policies.exempt = map[string][]string{then.Tool.Key: slices.Concat(then.Exempt, alsoExempt)}
	return &Facts{
		purpose: Simulation, now: then.Time, call: past.call(caller), past: past.Action,
		tool: toolFacts{name: then.Tool.Name}, policies: policies,
	}
}
