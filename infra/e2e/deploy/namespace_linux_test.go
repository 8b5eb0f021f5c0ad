package deploy_test

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

// envWayOut makes the test binary the first process of a namespace. It names the Unix socket that leads to the gateway.
const envWayOut = "TOOLGATE_TEST_WAY_OUT"

// newPrivateNetwork makes a namespace whose only way out leads to one gateway.
func newPrivateNetwork(t *testing.T, gatewayURL string) privateNetwork {
	t.Helper()
	if _, err := exec.LookPath("nsenter"); err != nil {
		outside.Missing(t, "util-linux's nsenter on PATH")
	}
	gateway := rig.Must(url.Parse(gatewayURL))(t)
	holder := command(t, []string{envWayOut + "=" + wayOutTo(t, gateway.Host)}, rig.Must(os.Executable())(t))
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	enter := []string{"--net"}
	if os.Geteuid() != 0 { // Only the root of a user namespace may then make one.
		holder.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		holder.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		holder.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		enter = append(enter, "--user", "--preserve-credentials")
	}
	lifeline, report := rig.Must(holder.StdinPipe())(t), rig.Must(holder.StdoutPipe())(t)
	if err := holder.Start(); err != nil {
		outside.Missing(t, fmt.Sprintf("the right to make a network namespace (%v)", err))
	}
	check.Cleanup(t, func() {
		_ = lifeline.Close()
		_ = holder.Wait()
	})
	if line, _ := bufio.NewReader(report).ReadString('\n'); line != "ready\n" {
		outside.Missing(t, fmt.Sprintf("the right to set up a network namespace (%q)", line))
	}
	pid := strconv.Itoa(holder.Process.Pid)
	return privateNetwork{
		t: t, pid: pid, enter: append(enter, "--target", pid),
		gatewayURL: "http://" + relayAddress + gateway.Path, serverPort: reservePort(t),
	}
}

// wayOutTo returns a Unix socket that leads to an address. A socket with a path can be reached from any namespace.
func wayOutTo(t *testing.T, address string) (path string) {
	t.Helper()
	dir := rig.Must(os.MkdirTemp("", "wayout"))(t) //nolint:usetesting // The test's own is too long for a socket's path.
	path = filepath.Join(dir, "socket")
	listener := rig.Must(new(net.ListenConfig).Listen(t.Context(), "unix", path))(t)
	check.Cleanup(t, func() {
		_ = listener.Close()
		_ = os.RemoveAll(dir)
	})
	go forward(listener, "tcp", address)
	return path
}

// reservePort binds a port of the test's own loopback, and does not listen on it.
// So a connection to that port can reach no other program of this machine.
func reservePort(t *testing.T) int {
	t.Helper()
	socket := rig.Must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))(t)
	check.Cleanup(t, func() { _ = unix.Close(socket) })
	rig.Equal(t, "binding a port", unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), nil)
	return rig.Must(unix.Getsockname(socket))(t).(*unix.SockaddrInet4).Port
}

// holdNamespaceIfAsked does not return in the first process of a namespace. That relays until its input ends.
func holdNamespaceIfAsked() {
	wayOut := os.Getenv(envWayOut)
	if wayOut == "" {
		return
	}
	log.SetOutput(os.Stdout)
	if err := raiseLoopback(); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", relayAddress) //nolint:noctx // It lasts as long as the process.
	if err != nil {
		log.Fatal(err)
	}
	go forward(listener, "unix", wayOut)
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// raiseLoopback is `ip link set lo up`, which a new namespace needs.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// forward joins each connection of a listener to a new one to an address, until the listener is closed.
func forward(listener net.Listener, network, address string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = near.Close() }()
			far, err := net.Dial(network, address) //nolint:noctx // It is on this machine, and answers at once.
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(far, near)
				_ = far.Close()
			}()
			_, _ = io.Copy(near, far)
		}()
	}
}
