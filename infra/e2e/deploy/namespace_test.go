package deploy_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
)

// relayAddress is where a private network's programs find the gateway. It is an address of that network only.
const relayAddress = "127.0.0.1:8080"

// A privateNetwork is a network namespace with only a loopback interface, so nothing can connect into it.
type privateNetwork struct {
	t     *testing.T
	pid   string   // Of the process that holds it.
	enter []string // The flags of nsenter.

	gatewayURL string // As its programs reach it.
	serverPort int    // For a private server. Outside the namespace, the test holds it.
}

// start runs a program in the network, and returns once that has written a text to its standard error.
// Stop ends the program as a service manager would, and returns how it ended and all that it wrote there.
func (n privateNetwork) start(ready string, env []string, program ...string) (stop func() outcome) {
	n.t.Helper()
	process := command(n.t, env, "nsenter", slices.Concat(n.enter, []string{"--"}, program)...)
	stderr := bufio.NewReader(rig.Must(process.StderrPipe())(n.t))
	if err := process.Start(); err != nil {
		n.t.Fatal(err)
	}
	var log strings.Builder
	for !strings.Contains(log.String(), ready) {
		line, err := stderr.ReadString('\n')
		log.WriteString(line)
		if err != nil {
			n.t.Fatalf("%q has ended: %v\n%s", program, process.Wait(), &log)
		}
	}
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(&log, stderr) })
	stop = sync.OnceValue(func() outcome {
		_ = process.Process.Signal(syscall.SIGTERM)
		reading.Wait()
		_ = process.Wait()
		return outcome{stderr: log.String(), code: process.ProcessState.ExitCode()}
	})
	check.Cleanup(n.t, func() {
		ended := stop()
		if n.t.Failed() {
			n.t.Logf("the log of %q:\n%s", program, ended.stderr)
		}
	})
	return stop
}

// checkClosed requires that the private server cannot be dialled from
// outside, and that nothing listens in the network but it and the relay.
func (n privateNetwork) checkClosed() {
	n.t.Helper()
	_, err := new(net.Dialer).DialContext(n.t.Context(), "tcp", fmt.Sprint("127.0.0.1:", n.serverPort))
	rig.Equal(n.t, "a connection from outside is refused", errors.Is(err, syscall.ECONNREFUSED), true)
	rig.Equal(n.t, "routes", n.table("route"), nil)
	rig.Equal(n.t, "UDP sockets", slices.Concat(n.table("udp"), n.table("udp6")), nil)

	const tcpListening, unixListening = "0A", "00010000"
	var listening []string
	for _, socket := range slices.Concat(n.table("tcp"), n.table("tcp6")) {
		if socket[3] == tcpListening {
			_, port, _ := strings.Cut(socket[1], ":")
			listening = append(listening, fmt.Sprint("127.0.0.1:", rig.Must(strconv.ParseUint(port, 16, 16))(n.t)))
		}
	}
	for _, socket := range n.table("unix") {
		if socket[3] == unixListening {
			listening = append(listening, socket[len(socket)-1])
		}
	}
	want := []string{relayAddress, fmt.Sprint("127.0.0.1:", n.serverPort)}
	rig.Equal(n.t, "what listens", slices.Sorted(slices.Values(listening)), slices.Sorted(slices.Values(want)))
}

// table returns the rows of one of the kernel's tables of the network.
func (n privateNetwork) table(name string) (rows [][]string) {
	n.t.Helper()
	text, err := os.ReadFile("/proc/" + n.pid + "/net/" + name)
	if err != nil && !strings.HasSuffix(name, "6") { // A kernel may lack IPv6.
		n.t.Fatal(err)
	}
	_, belowHeading, _ := strings.Cut(string(text), "\n")
	for line := range strings.Lines(belowHeading) {
		rows = append(rows, strings.Fields(line))
	}
	return rows
}
