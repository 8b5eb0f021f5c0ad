package bridge

import (
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A processGroup is a program and all that it starts, such as the Node process behind npx.
// It is a job, whose processes Windows kills when its handle is closed: also if the connector is killed.
type processGroup struct{ job windows.Handle }

func startGroup(cmd *exec.Cmd) (processGroup, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return processGroup{}, err
	}
	g := processGroup{job}
	if err := g.start(cmd); err != nil {
		g.end(0)
		return processGroup{}, err
	}
	return g, nil
}

func (g processGroup) start(cmd *exec.Cmd) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	// In a group of its own, it gets no Ctrl-C from the console, and so can finish its calls.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := g.add(cmd.Process.Pid); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return err
	}
	return nil
}

func (g processGroup) add(pid int) error {
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	return windows.AssignProcessToJobObject(g.job, handle)
}

func (g processGroup) kill() { _ = windows.TerminateJobObject(g.job, 1) }

// end kills whatever is left of the group. Windows has no TERM to send first.
func (g processGroup) end(time.Duration) { _ = windows.CloseHandle(g.job) }
