package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"toolgate/infra/local/demo"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/ids"
	"toolgate/shared/jobs"
	"toolgate/shared/redact"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
	"toolgate/shared/vault"
	"toolgate/shared/vault/filesecrets"
)

const (
	ticksPerExpiry = 10
	shutdownWait   = 10 * time.Second
)

// Config says how to run a Gateway.
type Config struct {
	Addr       string
	Data       string // The directory of its files.
	AllowHosts []string
	Demo       bool
	Model      *Model // A real model to route to, if any.
	MCPKey     bool   // Also make a key for an MCP client.
	Log        *slog.Logger
}

// hasDemoPeople is false wherever other machines can reach the gateway, since the demo's people have no passwords.
func (c Config) hasDemoPeople(listening netip.Addr) bool { return c.Demo && listening.IsLoopback() }

// A Model is where a route leads.
type Model struct {
	Provider string
	Name     string // "*" passes every name through.
	BaseURL  string
	Key      redact.Secret
}

// A Gateway is a running local gateway, with one organisation.
type Gateway struct {
	URL      string
	EnvFile  string
	AdminKey string
	APIKey   string
	MCPKey   string // It is empty unless the Config asks for it.

	ServersLog string // The file that takes what the servers of Serve write, which would bury the gateway's own output.

	DemoPeople bool // The demo's identity provider and notes server are on.

	notesURL string
	engine   *bolt.Engine
	secrets  *filesecrets.Backend
	stack    stack.Stack
	jobs     *Jobs
	server   *http.Server
	tasks    sync.WaitGroup

	running       context.Context // Close ends it, with stop.
	stop          context.CancelFunc
	stopConnector func() // It is nil unless Serve has started one.
}

// BallastBytes is the size of a block that is never touched, and so takes no memory. The collector counts it as live.
const BallastBytes = 20 << 20

var ballast = sync.OnceValue(func() []byte { return make([]byte, BallastBytes) })

// CollectSeldom tunes the process's garbage collector. So little is live that Go's default would run it every
// forty requests. A higher GOGC would fix that too, but would also multiply the memory of a large request.
func CollectSeldom() { ballast() }

// Start returns once the gateway is serving, is set up, and has written its env file.
func Start(ctx context.Context, c Config) (_ *Gateway, err error) {
	CollectSeldom()
	if err := os.MkdirAll(c.Data, 0o700); err != nil {
		return nil, err
	}
	g := &Gateway{EnvFile: filepath.Join(c.Data, "env"), secrets: filesecrets.New(filepath.Join(c.Data, "vault.json"))}
	g.ServersLog = filepath.Join(c.Data, "servers.log")
	if g.engine, err = bolt.Open(filepath.Join(c.Data, "tables.db")); err != nil {
		return nil, err
	}
	g.running, g.stop = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, g.Close())
		}
	}()
	demoToken := ids.New("demo")
	if err := g.listen(ctx, c, demoToken); err != nil {
		return nil, err
	}
	g.tasks.Go(g.schedule)
	if err := g.provision(ctx, c, demoToken); err != nil {
		return nil, err
	}
	env := fmt.Sprintf("export TOOLGATE_URL=%s\nexport TOOLGATE_ADMIN_KEY=%s\nexport TOOLGATE_API_KEY=%s\n", g.URL, g.AdminKey, g.APIKey)
	if c.MCPKey {
		env += fmt.Sprintf("export TOOLGATE_MCP_KEY=%s\n", g.MCPKey)
	}
	return g, filesecrets.WritePrivate(g.EnvFile, []byte(env))
}

func (g *Gateway) listen(ctx context.Context, c Config, demoToken string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --addr", err)
	}
	self := netip.MustParseAddrPort(listener.Addr().String())
	g.DemoPeople = c.hasDemoPeople(self.Addr())
	if self.Addr().IsUnspecified() {
		self = netip.AddrPortFrom(loopback, self.Port())
	}
	g.URL = "http://" + self.String()
	g.notesURL = "http://" + notesAddress(self) + demo.NotesPath
	guard, err := newGuard(c, self)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	store := table.New(g.engine, time.Now)
	g.stack = stack.Stack{Store: store, Vault: vault.New(store, g.secrets, guard), Egress: guard, Log: c.Log, URL: g.URL}
	g.stack.Signing = filesecrets.New(filepath.Join(c.Data, "signing.json"))
	g.jobs = NewJobs(&g.stack)
	if err := errors.Join(g.jobs.Recover(ctx), g.retireDemoProviders(ctx)); err != nil {
		return errors.Join(err, listener.Close())
	}
	mux := http.NewServeMux()
	mux.Handle("/", underEitherName(g.stack, self))
	mux.Handle(api.TunnelPrefix+"/", g.tunnelHandler())
	if c.Demo {
		mux.Handle(demo.HelpdeskPath, demo.Helpdesk(demoToken))
		mux.Handle("POST "+demo.WebhookPath, demo.Webhook())
		mux.Handle("POST "+demo.ModelPath+"/chat/completions", demo.Model())
	}
	if g.DemoPeople {
		g.mountDemoAccounts(mux, self, c.Data)
	}
	g.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelWarn)}
	g.tasks.Go(func() {
		if err := g.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			c.Log.Error("the gateway has stopped listening", "error", err.Error())
		}
	})
	return nil
}

// newGuard exempts the hosts that the operator named, in one flag or another.
func newGuard(c Config, self netip.AddrPort) (*egress.Guard, error) {
	exempt := slices.Clone(c.AllowHosts)
	if c.Demo {
		exempt = append(exempt, self.String(), notesAddress(self))
	}
	if c.Model != nil {
		u, err := egress.Parse(c.Model.BaseURL)
		if err != nil {
			return nil, fmt.Errorf("the model's URL cannot be used: %w", err)
		}
		exempt = append(exempt, egress.HostPort(u))
	}
	return egress.New(egress.Config{Exempt: exempt, ExemptRequests: true, Resolve: resolveNotes(self.Addr())})
}

// schedule does what EventBridge's schedules and DynamoDB's TTL do on AWS.
func (g *Gateway) schedule() {
	for tick := 0; ; tick++ {
		g.jobs.start(jobs.Job{Kind: jobs.Sweep})
		g.jobs.start(SealerSweep)
		if tick%ticksPerExpiry == 0 {
			if err := g.engine.Sweep(time.Now()); err != nil {
				g.stack.Log.Error("expired rows were not removed", "error", err.Error())
			}
		}
		select {
		case <-time.After(time.Minute):
		case <-g.running.Done():
			return
		}
	}
}

// Close lets running requests finish, for a while, and releases the files.
func (g *Gateway) Close() error {
	if g.stopConnector != nil { // It goes first, since it needs the gateway to finish its calls.
		g.stopConnector()
	}
	g.stop()
	if g.server != nil {
		g.stack.Egress.Close()
		ctx, cancel := context.WithTimeout(context.Background(), shutdownWait)
		defer cancel()
		if g.server.Shutdown(ctx) != nil {
			_ = g.server.Close()
		}
	}
	g.tasks.Wait()
	if g.jobs != nil {
		g.jobs.Close()
	}
	return g.engine.Close()
}
