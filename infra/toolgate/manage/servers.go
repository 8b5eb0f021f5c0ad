package manage

import (
	"cmp"
	"slices"
	"strconv"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

var servers = collection[api.ServerQuery, api.Server]{
	list: api.ListServers, noun: "MCP server", command: "servers",
	names:   func(s api.Server) []string { return []string{s.ID, s.Name, s.ToolPrefix, s.URL} },
	current: func(s api.Server) bool { return s.Present && s.CapabilityHash != "" }, // Any request can give another server its name.
}

type serverCommands struct {
	List       listServers      `cmd:"" default:"withargs" help:"List the MCP servers, riskiest first."`
	Show       showServer       `cmd:"" help:"Show a server's tools in full, its findings, and what changed since its review."`
	Approve    approveServer    `cmd:"" help:"Approve the definitions that you have read."`
	Quarantine quarantineServer `cmd:"" help:"Quarantine a server, and block it."`
	Block      blockServer      `cmd:"" help:"Deny every call to a server."`
	Unblock    unblockServer    `cmd:"" help:"Lift a server's block."`
	Secret     setServerSecret  `cmd:"" help:"Choose the vault secret for a server's calls."`
	OnChange   setOnChange      `cmd:"" help:"Choose what a change to a server's tools stops."`
	Timeout    setServerTimeout `cmd:"" help:"Choose how long a call to a server may take."`
}

type listServers struct {
	Trust   string `placeholder:"STATE" help:"Only approved, unknown, unsigned, quarantined or unregistered ones."`
	Search  string `placeholder:"TEXT" help:"Only names that hold this."`
	Waiting bool   `help:"Only those that wait for a review."`
}

func (c *listServers) Run(s *Session) error {
	query := api.ServerQuery{ItemQuery: api.ItemQuery{Search: c.Search}, TrustState: c.Trust}
	query.AwaitsReview = when(c.Waiting, "true")
	list, err := api.ReadAll(s.ctx, s.client, api.ListServers, query)
	if err != nil {
		return err
	}
	slices.SortFunc(list, func(a, b api.Server) int { return cmp.Or(b.RiskScore-a.RiskScore, cmp.Compare(a.Name, b.Name)) })
	return console.List(s.Console, list, "No server matches. Add one with `toolgate integrations add NAME --url URL`, then `toolgate discover NAME`.",
		"NAME STATE TOOLS RISK URL", func(v api.Server) []string {
			return []string{v.Name, serverState(v), strconv.Itoa(v.ToolCount), strconv.Itoa(v.RiskScore), v.URL}
		})
}

func serverState(v api.Server) string {
	return words(string(v.TrustState), when(v.Blocked, "blocked"), when(v.ChangeFinding != "", "changed"),
		when(v.HeldTools > 0, strconv.Itoa(v.HeldTools)+" held"),
		when(!v.Present, "gone"), when(v.Mock, "mock"), when(v.Auth == api.PerUser, "per user"))
}

// ServerChange names a server, and says why it is changed.
type ServerChange struct {
	Server string `arg:"" help:"Its name, URL or id."`
	Because
}

func (c ServerChange) apply(s *Session, patch api.ServerPatch) error {
	_, err := c.change(s, patch)
	return err
}

// change is apply for a caller that has more to say about the server.
func (c ServerChange) change(s *Session, patch api.ServerPatch) (api.Server, error) {
	patch.Reason = c.Reason
	server, err := update(s, servers, c.Server, api.UpdateServer, patch)
	if err != nil {
		return server, err
	}
	state := words(serverState(server), when(server.VaultSecret != "", "with the secret "+server.VaultSecret))
	return server, s.Done(server, "%s (%s) is now %s.", server.Name, server.URL, state)
}

type quarantineServer struct {
	ServerChange
	NoBlock bool `help:"Do not block it too."`
}

func (c *quarantineServer) Run(s *Session) error {
	change := api.ServerPatch{TrustState: new(api.TrustQuarantined)}
	if !c.NoBlock {
		change.Blocked = new(true)
	}
	return c.apply(s, change)
}

type blockServer struct{ ServerChange }

func (c *blockServer) Run(s *Session) error { return c.apply(s, api.ServerPatch{Blocked: new(true)}) }

type unblockServer struct{ ServerChange }

func (c *unblockServer) Run(s *Session) error {
	return c.apply(s, api.ServerPatch{Blocked: new(false)})
}

type setOnChange struct {
	ServerChange
	Stops api.OnChange `arg:"" enum:"server,tool" help:"server, for all its privileged tools; or tool, for the new and changed ones."`
}

func (c *setOnChange) Run(s *Session) error {
	server, err := c.change(s, api.ServerPatch{OnChange: &c.Stops})
	if err == nil {
		s.Note("A change stops %s.", stoppedBy(server.OnChange))
	}
	return err
}

func stoppedBy(onChange api.OnChange) string {
	if onChange == api.OnChangeTool {
		return "only its new and changed tools"
	}
	return "all its privileged tools"
}

type setServerTimeout struct {
	ServerChange
	Seconds int `arg:"" help:"From 1 to 290, or 0 for the organisation's setting."`
}

func (c *setServerTimeout) Run(s *Session) error {
	server, err := c.change(s, api.ServerPatch{CallTimeoutSeconds: &c.Seconds})
	if err == nil {
		s.Note("Its timeout is %s.", timeoutOf(server))
	}
	return err
}

func timeoutOf(server api.Server) string {
	return cmp.Or(when(server.CallTimeoutSeconds > 0, strconv.Itoa(server.CallTimeoutSeconds)+" s"), "the organisation's")
}

type setServerSecret struct {
	ServerChange
	Secret string `arg:"" help:"The vault secret's name, or '' for none."`
}

func (c *setServerSecret) Run(s *Session) error {
	err := c.apply(s, api.ServerPatch{VaultSecret: &c.Secret})
	if err == nil && c.Secret != "" {
		notePrincipals(s, c.Secret)
	}
	return err
}

// notePrincipals says who may use a server's secret, since every other request that names the server is refused.
func notePrincipals(s *Session, name string) {
	switch secret, err := api.GetSecret.Call(s.ctx, s.client, api.ByName{Name: name}); {
	case err != nil:
		s.Note("A request that names the server is refused unless its key is a principal of %s. "+
			"They could not be read: %v", name, err)
	case len(secret.AllowedPrincipals) == 0:
		s.Note("Warning: no key may use %s, so a request that names the server is refused. Store it again with `toolgate secrets put %s --principal KEY`, or --principal '*' for all.",
			name, console.Word(name))
	case !slices.Contains(secret.AllowedPrincipals, "*"):
		s.Note("Only these may use %s, and another's request that names the server is refused: %s",
			name, console.Join(secret.AllowedPrincipals))
	}
}
