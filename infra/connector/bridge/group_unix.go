//go:build unix

package bridge

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A processGroup is a program and all that it starts, such as the Node process behind npx.
type processGroup struct{ leader *os.Process }

func startGroup(cmd *exec.Cmd) (processGroup, error) {
	// In a session of its own, it also gets no Ctrl-C from the terminal, and so can finish its calls.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	err := cmd.Start()
	return processGroup{cmd.Process}, err
}

// end sends TERM to whatever is left of the group, and KILL to what is left after grace.
func (g processGroup) end(grace time.Duration) {
	const pollInterval = 10 * time.Millisecond
	deadline := time.Now().Add(grace)
	for remains := g.signal(syscall.SIGTERM); remains; remains = g.signal(0) {
		if time.Now().After(deadline) {
			g.kill()
			return
		}
		time.Sleep(pollInterval)
	}
}

func (g processGroup) kill() { g.signal(syscall.SIGKILL) }

// signal reports whether the group still has a member. Signal 0 only asks.
func (g processGroup) signal(signal syscall.Signal) bool {
	return syscall.Kill(-g.leader.Pid, signal) == nil
}
