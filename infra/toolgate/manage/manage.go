// Package manage holds the commands that are a client of the management API, a file a collection.
package manage

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
)

// Commands are the package's commands.
type Commands struct {
	Keys              keyCommands          `cmd:"" help:"Manage API keys."`
	Whoami            whoamiCommand        `cmd:"" help:"Show as whom the commands act, and what that allows."`
	People            peopleCommands       `cmd:"" help:"List and suspend people."`
	Groups            groupCommands        `cmd:"" help:"Say what the members of a group may do."`
	IdentityProviders providerCommands     `cmd:"" help:"Manage the providers that vouch for people and workloads."`
	Logins            loginCommands        `cmd:"" help:"List and end people's logins."`
	Connections       connectionCommands   `cmd:"" help:"Connect accounts at per-user servers, and revoke them."`
	Secrets           secretCommands       `cmd:"" help:"Manage the vault's secrets."`
	Models            modelCommands        `cmd:"" help:"Manage model routes."`
	Integrations      integrationCommands  `cmd:"" help:"Manage the sources of the inventory."`
	Tunnels           tunnelCommands       `cmd:"" help:"Manage the tunnels to local and private servers."`
	Discover          discoverCommand      `cmd:"" help:"Run an integration, and show what it found."`
	Servers           serverCommands       `cmd:"" help:"Review and contain MCP servers."`
	Tools             toolCommands         `cmd:"" help:"Read, reclassify and block tools."`
	Findings          findingCommands      `cmd:"" help:"Read and close findings."`
	Policies          policyCommands       `cmd:"" help:"Manage and simulate Cedar policies."`
	Exemptions        exemptionCommands    `cmd:"" help:"Free tools from baseline rules."`
	Approvals         approvalCommands     `cmd:"" help:"Decide the calls that wait for a reviewer."`
	Actions           actionCommands       `cmd:"" help:"List the calls that the gate has decided."`
	Conversations     conversationCommands `cmd:"" help:"Erase what is stored of a conversation."`
	Settings          settingCommands      `cmd:"" help:"Read and change the organisation's settings."`
}

// A Session is what each of the commands works with.
type Session struct {
	ctx    context.Context
	client api.Client
	*console.Console
}

// Open connects with the administrator's key, or else as the person who has signed in.
func Open(ctx context.Context, c *console.Console) (*Session, error) {
	client, err := gateway.Connect(gateway.EnvAdminKey)
	return &Session{ctx, client, c}, err
}

// Why is the reason for a change that may have one.
type Why struct {
	Reason string `short:"r" placeholder:"TEXT" help:"Why. It is kept in the evidence."`
}

// Because is the reason for a change that must have one.
type Because struct {
	Reason string `short:"r" required:"" placeholder:"TEXT" help:"Why. It is kept in the evidence."`
}

// A collection is a list of the API whose members can be named.
type collection[In api.Paged, T any] struct {
	list          api.Route[In, api.List[T]]
	noun, command string
	narrow        func(name string) In // Filters the list by a name, if it can be.
	names         func(T) []string     // Its id first.
	current       func(T) bool         // Of those that share a name, these are meant.
	anyCase       bool                 // Letter case does not matter in a name.
}

var idForm = regexp.MustCompile(`^[a-z]+_[a-z0-9_]{26,}$`)

// id returns the id of the one member with a name. An id is never taken for a name, so no name can stand in for one.
func (c collection[In, T]) id(s *Session, name string) (string, error) {
	if idForm.MatchString(name) {
		return name, nil
	}
	var query In
	if c.narrow != nil {
		query = c.narrow(name)
	}
	members, err := api.ReadAll(s.ctx, s.client, c.list, query)
	if err != nil {
		return "", err
	}
	matches := func(known string) bool {
		return name != "" && (known == name || c.anyCase && strings.EqualFold(known, name))
	}
	members = slices.DeleteFunc(members, func(m T) bool { return !slices.ContainsFunc(c.names(m), matches) })
	if c.current != nil && slices.ContainsFunc(members, c.current) {
		members = slices.DeleteFunc(members, func(m T) bool { return !c.current(m) })
	}
	var ids []string
	for _, member := range members {
		ids = append(ids, c.names(member)[0])
	}
	switch len(ids) {
	case 0:
		return "", console.Errorf(console.NotFound, "there is no %s %q: `toolgate %s list` shows them", c.noun, name, c.command)
	case 1:
		return ids[0], nil
	}
	return "", console.Errorf(console.Invalid, "more than one %s is called %q: give one of the ids %s", c.noun, name, strings.Join(ids, ", "))
}

// A finder turns a name or an id into the id. Each collection is one.
type finder interface {
	id(s *Session, name string) (string, error)
}

// get reads the member of a collection that has a name or id.
func get[Out any](s *Session, among finder, name string, route api.Route[api.ByID, Out]) (member Out, err error) {
	id, err := among.id(s, name)
	if err != nil {
		return member, err
	}
	return route.Call(s.ctx, s.client, api.ByID{ID: id})
}

// update changes the member of a collection that has a name or id.
func update[Body, Out any](
	s *Session, among finder, name string, route api.Route[api.Change[Body], Out], body Body,
) (member Out, err error) {
	id, err := among.id(s, name)
	if err != nil {
		return member, err
	}
	return route.Call(s.ctx, s.client, api.Change[Body]{ID: id, Body: body})
}

// remove deletes or revokes the member of a collection that has a name or id.
func remove[Out any](
	s *Session, among finder, name string, route api.Route[api.Removal, Out], why Why,
) (member Out, err error) {
	id, err := among.id(s, name)
	if err != nil {
		return member, err
	}
	return route.Call(s.ctx, s.client, api.Removal{ID: id, Why: api.Why(why)})
}

// when returns a word if a condition holds.
func when(holds bool, word string) string {
	if holds {
		return word
	}
	return ""
}

// words joins those that are not empty.
func words(some ...string) string {
	return console.Join(slices.DeleteFunc(some, func(word string) bool { return word == "" }))
}
