//go:build linux

package gate_test

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"toolgate/functions/sealer"
	"toolgate/functions/sealer/ledger"
	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/evidence/proof"
	"toolgate/shared/jobs"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
	"toolgate/shared/vault/filesecrets"
)

// BenchmarkSeal times sweeps of a backlog on the embedded store, with all that they do: sealing, deleting and counting.
func BenchmarkSeal(b *testing.B) {
	const records, apart = 100_000, time.Second / 5000
	dir := b.TempDir()
	engine := rig.Must(bolt.Open(filepath.Join(dir, "tables.db")))(b)
	s := stack.Stack{Store: table.New(engine, time.Now), Signing: filesecrets.New(filepath.Join(dir, "signing.json")), Log: slog.New(slog.DiscardHandler)}
	background := local.NewJobs(&s)
	b.Cleanup(func() { background.Close(); _ = engine.Close() })
	org, _, err := auth.CreateOrganisation(b.Context(), s.Store, "acme")
	check.Must(b, err)
	log, at, written := ledger.New(s.Store, s.Signing, evidence.Actor{Org: org}), time.Now().Add(-24*time.Hour), int64(0)
	var cpu time.Duration
	for b.Loop() {
		b.StopTimer()
		for range records / table.MaxWriteItems {
			ops := make([]table.Op, table.MaxWriteItems)
			for i := range ops {
				at, written = at.Add(apart), written+1
				record := decision(org, at)
				record.Principal, record.Call.Tool = fmt.Sprintf("key_%032d", written%50), fmt.Sprint("desk.tool_", written%200)
				ops[i] = record.Op()
			}
			check.Must(b, s.Store.Write(b.Context(), ops...))
		}
		cpu -= rig.CPUTime(b)
		b.StartTimer()
		for rig.Must(log.Head(b.Context()))(b).Size < written {
			check.Must(b, sealer.New(s).Handle(b.Context(), jobs.Job{Kind: jobs.Sweep}))
		}
		cpu += rig.CPUTime(b)
	}
	b.ReportMetric(float64(written)/b.Elapsed().Seconds(), "records/s")
	b.ReportMetric(float64(written)/cpu.Seconds(), "records/cpu-s")
}

// BenchmarkVerifyAMillion pipes a file to the command, and reports the process's peak resident memory.
func BenchmarkVerifyAMillion(b *testing.B) {
	const org, records = "org_benchmark", 1_000_000
	private, public, err := note.GenerateKey(rand.Reader, proof.Origin(org))
	check.Must(b, err)
	body := filepath.Join(b.TempDir(), "records")
	file := rig.Must(os.Create(body))(b)
	w := bufio.NewWriter(file)
	var tree proof.Tree
	for range records {
		_, _ = w.Write(tree.Append(w.AvailableBuffer(), decision(org, time.Now()).Op().Value)) // Flush reports any fault.
	}
	check.Must(b, errors.Join(w.Flush(), file.Close()))
	checkpoint := proof.Checkpoint{Origin: proof.Origin(org), Size: tree.Size, Root: rig.Must(tree.Root())(b), Time: time.Now(), Key: 1}
	header := rig.Must(proof.Header{Format: proof.Format, Checkpoint: rig.Must(checkpoint.Sign(rig.Must(note.NewSigner(private))(b)))(b)}.Line())(b)
	binary := outside.Program(b, "infra/toolgate")

	var peakKiB int
	var cpu time.Duration
	for b.Loop() {
		var out strings.Builder
		c := exec.CommandContext(b.Context(), binary, "verify", "-", "--key", public)
		c.Stdout, c.Stderr = &out, &out
		in, file := rig.Must(c.StdinPipe())(b), rig.Must(os.Open(body))(b)
		check.Must(b, c.Start())
		_, err := in.Write(header)
		size, copyErr := file.WriteTo(in)
		// The process has all but the last of its input. Its rusage would count this one's memory too.
		_, status, _ := strings.Cut(string(rig.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Process.Pid)))(b)), "VmHWM:")
		_, scanErr := fmt.Sscan(status, &peakKiB)
		check.Must(b, errors.Join(err, copyErr, scanErr, file.Close(), in.Close(), c.Wait()))
		rig.Contains(b, "the output", out.String(), "Verified 1000000 records")
		b.SetBytes(size)
		cpu += c.ProcessState.UserTime() + c.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
}
