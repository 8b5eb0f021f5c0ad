// Command bench measures the gateway against the floor: a client that makes the
// same two model calls and one MCP call itself. It prints the tables of
// docs/performance.md. Everything is on loopback.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"toolgate/infra/local"
)

type options struct {
	Parts    []string      `enum:"latency,throughput,stream,growth,lambda,store,people,flow,tunnel,conversations,memory" default:"latency,throughput,stream,growth,lambda,store,people,flow,tunnel,conversations,memory" help:"What to measure: ${enum}."`
	Rounds   int           `default:"500" help:"Requests behind each median."`
	Load     time.Duration `default:"2s" help:"How long each side of a throughput figure runs."`
	Requests int           `default:"50000" help:"Requests over which memory must stay flat."`
	Turns    int           `default:"100" help:"Turns, or pauses, of each long conversation."`
	Disk     string        `default:"." type:"existingdir" help:"A directory on the disk, for temporary data."`
	Tmpfs    string        `default:"/dev/shm" type:"existingdir" help:"A directory in memory, for temporary data."`
	Profile  string        `type:"existingdir" placeholder:"DIR" help:"Write each local gateway's CPU and allocation profiles here."`
}

// A bench is one run.
type bench struct {
	options
	report
	upstream *upstream
	scratch  string // A directory for the chat binary.
}

func main() {
	if playRole() {
		return
	}
	var o options
	command := kong.Parse(&o, kong.Name("bench"), kong.Description("Measures the gateway on loopback. It needs Linux, and runs in the repository."))
	local.CollectSeldom() // So that the floor runs as the gateway does.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.FatalIfErrorf(run(ctx, o, os.Stdout))
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	if o.Rounds < 10 || o.Requests < 10*clients || o.Turns < 2 || o.Load <= 0 {
		return fmt.Errorf("--rounds must be at least 10, --requests at least %d, --turns at least 2, and --load above zero", 10*clients)
	}
	b := &bench{options: o}
	if b.scratch, err = os.MkdirTemp("", "bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if b.upstream, err = startUpstream(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.upstream.stop()) }()
	for _, part := range []struct {
		name    string
		measure func(context.Context) error
	}{
		{"latency", b.latency}, {"throughput", b.throughput}, {"stream", b.stream}, {"growth", b.growth},
		{"lambda", b.lambda}, {"store", b.store}, {"people", b.people}, {"flow", b.flow},
		{"tunnel", b.tunnel}, {"conversations", b.conversations}, {"memory", b.memory},
	} {
		if !slices.Contains(o.Parts, part.name) {
			continue
		}
		log.Print("measuring ", part.name)
		if err = part.measure(ctx); err != nil {
			err = fmt.Errorf("%s: %w", part.name, err)
			break
		}
	}
	return cmp.Or(err, b.print(out))
}
