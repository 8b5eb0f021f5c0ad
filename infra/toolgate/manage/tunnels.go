package manage

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
	"toolgate/shared/tunnel"
)

type tunnelCommands struct {
	List     listTunnels          `cmd:"" default:"withargs" help:"List the tunnels."`
	Create   createTunnel         `cmd:"" help:"Create a tunnel, and print its token once."`
	Show     showTunnel           `cmd:"" help:"Show a tunnel's connectors and servers."`
	Register registerTunnelServer `cmd:"" help:"Add an integration for a server behind a tunnel, and discover it."`
	Revoke   revokeTunnel         `cmd:"" help:"Revoke a tunnel's token. Create the tunnel again for a new one."`
}

type listTunnels struct {
	All bool `help:"Include revoked tunnels."`
}

func (c *listTunnels) Run(s *Session) error {
	list, err := api.ReadAll(s.ctx, s.client, api.ListTunnels, api.Page{})
	if err != nil {
		return err
	}
	list = slices.DeleteFunc(list, func(t api.Tunnel) bool { return t.RevokedAt != nil && !c.All })
	return console.List(s.Console, list, "There are no tunnels. Create one with `toolgate tunnels create NAME`.",
		"NAME STATUS CONNECTORS SERVERS REGISTERED SEEN", func(t api.Tunnel) []string {
			return []string{
				t.Name, t.Status(), strconv.Itoa(len(t.Connectors)), strconv.Itoa(len(t.Servers)),
				strconv.Itoa(len(t.Dependants())), console.Time(t.LastSeenAt),
			}
		})
}

type createTunnel struct {
	Name string `arg:"" help:"Lower-case letters, digits and hyphens. Its servers' URLs are tunnel://NAME/SERVER."`
	Why
}

// Run keeps the token out of its notes, so that a script which captures the result logs nothing secret.
func (c *createTunnel) Run(s *Session) error {
	request := api.Creation[api.TunnelSpec]{Why: api.Why(c.Why), Body: api.TunnelSpec{Name: c.Name}}
	created, err := api.CreateTunnel.Call(s.ctx, s.client, request)
	if err != nil {
		return err
	}
	s.Note("Created the tunnel %s. Start its connector beside the servers, with your MCP client's file:", created.Name)
	s.Note("  export TOOLGATE_URL=%s", console.Word(s.client.URL))
	s.Note("  export TOOLGATE_TUNNEL_TOKEN=TOKEN")
	s.Note("  toolgate tunnel --config FILE")
	s.Note("Then `toolgate tunnels show %s` lists its servers. TOKEN is shown only once:", created.Name)
	return s.Done(created, "%s", created.Token)
}

// TunnelName is the argument that names a tunnel.
type TunnelName struct {
	Tunnel string `arg:"" help:"The tunnel's name."`
}

// read never sends a token that was given by mistake, since the name becomes part of a URL and of an error.
func (n TunnelName) read(s *Session) (api.Tunnel, error) {
	if _, isToken := tunnel.RefOf(n.Tunnel); isToken {
		return api.Tunnel{}, console.Errorf(console.Invalid,
			"give the tunnel's name, and not its token: `toolgate tunnels list` shows them")
	}
	return api.GetTunnel.Call(s.ctx, s.client, api.ByName{Name: n.Tunnel})
}

type showTunnel struct{ TunnelName }

func (c *showTunnel) Run(s *Session) error {
	t, err := c.read(s)
	if err != nil {
		return err
	}
	if err := s.Result(t, func(p console.Page) { printTunnel(p, t) }); err != nil {
		return err
	}
	awaiting := slices.IndexFunc(t.Servers, func(v api.TunnelServer) bool { return v.Online && !v.Registered() })
	switch {
	case t.RevokedAt != nil:
		s.Note("For a new token: toolgate tunnels create %s", t.Name)
	case !t.Connected:
		s.Note("No connector is running. Start `toolgate tunnel --config FILE` beside the servers.")
	case awaiting >= 0:
		s.Note("To register a server: toolgate tunnels register %s -- %s",
			t.Name, console.Word(t.Servers[awaiting].Name))
	}
	return nil
}

func printTunnel(p console.Page, t api.Tunnel) {
	p.Fields("Tunnel", t.Name, "Status", t.Status(), "Last seen", console.Time(t.LastSeenAt),
		"Created", console.Time(&t.CreatedAt), "Revoked", console.Time(t.RevokedAt))
	if len(t.Connectors) > 0 {
		p.Line("")
	}
	console.Table(p, t.Connectors, "CONNECTOR SERVERS SEEN", func(c api.TunnelConnector) []string {
		return []string{c.Host, strconv.Itoa(len(c.Servers)), console.Time(&c.LastSeenAt)}
	})
	if len(t.Servers) > 0 {
		p.Line("")
	}
	printTunnelServers(p, t.Servers)
}

func printTunnelServers(p console.Page, servers []api.TunnelServer) {
	console.Table(p, servers, "SERVER STATE PREFIX URL", func(v api.TunnelServer) []string {
		state := cmp.Or(string(v.TrustState), when(v.Registered(), "not yet discovered"), "not registered")
		return []string{v.Name, words(state, when(!v.Online, "offline")), when(v.Registered(), v.ToolPrefix), v.URL}
	})
}

type registerTunnelServer struct {
	TunnelName
	Server string  `arg:"" help:"The server's name in the connector's file."`
	Prefix string  `placeholder:"NAME" help:"Its integration's name and tool prefix. By default from its own."`
	Secret *string `placeholder:"NAME" help:"The vault secret with the server's token, if it needs one."`
}

func (c *registerTunnelServer) Run(s *Session) error {
	t, err := c.read(s)
	if err != nil {
		return err
	}
	server, err := t.Server(c.Server)
	switch {
	case err != nil:
		return console.Errorf(console.NotFound, "no connector of %s has had a server called %q: "+
			"`toolgate tunnels show %[1]s` lists them", t.Name, c.Server)
	case server.Registered() && (c.Prefix != "" || c.Secret != nil):
		return console.Errorf(console.Conflict, "%s is already registered: change it with "+
			"`toolgate integrations update %s`", server.URL, server.IntegrationID)
	}
	server.ToolPrefix = cmp.Or(c.Prefix, server.ToolPrefix)
	run, err := s.client.RegisterTunnelServer(s.ctx, server, SourceFlags{Secret: c.Secret}.credential())
	if err != nil {
		return err
	}
	s.Note("%s is registered, with the tool prefix %s. Discovering it, as %s.", server.URL, server.ToolPrefix, run.ID)
	if _, err := watchRun(s, run.ID); err != nil {
		return err
	}
	if !server.TrustState.Reviewed() {
		s.Note("Next, review it: toolgate servers approve %s --reason TEXT", console.Word(server.URL))
	}
	return nil
}

type revokeTunnel struct {
	TunnelName
	Yes bool `short:"y" help:"Do not ask, even if registered servers depend on it."`
	Why
}

func (c *revokeTunnel) Run(s *Session) error {
	t, err := c.read(s)
	if err != nil {
		return err
	}
	if !c.Yes && t.RevokedAt == nil && len(t.Dependants()) > 0 {
		if err := confirmRevocation(s, t); err != nil {
			return err
		}
	}
	revoked, err := api.RevokeTunnel.Call(s.ctx, s.client, api.NamedRemoval{Name: t.Name, Why: api.Why(c.Why)})
	if err != nil {
		return err
	}
	return s.Done(revoked, "Revoked the tunnel %s. `toolgate tunnels create %[1]s` gives it a new token.", t.Name)
}

func confirmRevocation(s *Session, t api.Tunnel) error {
	var names []string
	for _, server := range t.Dependants() {
		names = append(names, server.Name)
	}
	if !console.Attended() {
		return console.Errorf(console.Invalid, "these servers depend on %s: %s. "+
			"There is no terminal to ask at, so give --yes to revoke it", t.Name, console.Join(names))
	}
	printTunnelServers(s.Aside(), t.Dependants())
	yes, err := s.Confirm(s.ctx, "Calls to these servers will fail. Revoke "+t.Name+"?")
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !yes {
		return console.Errorf(console.NotApproved, "%s was not revoked", t.Name)
	}
	return nil
}
