package bridge

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"time"

	"toolgate/shared/tunnel"
)

const (
	inputGrace = time.Second     // From closing a program's input to TERM.
	termGrace  = 3 * time.Second // From TERM to KILL.

	// drainTime is how long output may follow a program's exit. A child that it left behind can keep the pipe open.
	drainTime = time.Second
	// exitTime is how long a program's exit may follow the end of its input or output.
	exitTime = 3 * time.Second
)

// A process is a link to a program, over its stdin and stdout.
type process struct {
	life    context.Context // Its session's.
	stdin   *os.File
	writing chan struct{} // It has an element while a line is being written.
	lines   *bufio.Scanner

	group  processGroup
	exited chan struct{}
	state  *os.ProcessState // It is set before exited is closed.
}

// startProcess starts a program. Its error names no argument, path or variable.
func startProcess(life context.Context, spec Spec, log *serverLog) (link, error) {
	p, err := spawn(spec, log)
	if err != nil {
		log.failure("a program could not be started", err)
		return nil, tunnel.NotSent("its program could not be started: %s", whyNotStarted(err))
	}
	p.life = life
	return p, nil
}

func whyNotStarted(err error) string {
	switch {
	case errors.Is(err, errNoDirectory):
		return "its working directory does not exist"
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return "no such command"
	case errors.Is(err, fs.ErrPermission):
		return "its command may not be run"
	}
	return "the connector's log says why"
}

func spawn(spec Spec, log *serverLog) (*process, error) {
	cmd, err := command(spec)
	if err != nil {
		return nil, err
	}
	// These are not cmd's own pipes, which Wait would close with the last output unread.
	inRead, stdin, inErr := os.Pipe()
	stdout, outWrite, outErr := os.Pipe()
	stderr, errWrite, errErr := os.Pipe()
	defer closeAll(inRead, outWrite, errWrite)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inRead, outWrite, errWrite

	p := &process{stdin: stdin, writing: make(chan struct{}, 1), exited: make(chan struct{})}
	if err = errors.Join(inErr, outErr, errErr); err == nil {
		err = p.start(cmd)
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	p.lines = bufio.NewScanner(stdout)
	p.lines.Buffer(make([]byte, 64<<10), maxMessageBytes)
	go log.copyLines(stderr)
	go func() {
		<-p.exited
		time.Sleep(drainTime)
		closeAll(stdout, stderr)
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// start starts cmd, and has p.exited closed when it exits.
func (p *process) start(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		// Linux kills the program when the thread that started it ends, so no other goroutine may have that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		p.group, err = startGroup(cmd)
		started <- err
		if err == nil {
			_ = cmd.Wait() // The state says the same.
			p.state = cmd.ProcessState
			close(p.exited)
		}
	}()
	return <-started
}

func (p *process) send(ctx context.Context, _ http.Header, line []byte) error {
	select {
	case p.writing <- struct{}{}:
	case <-ctx.Done():
		return errOutOfTime
	}
	if ctx.Err() != nil {
		<-p.writing
		return errOutOfTime
	}
	// A line that has been begun is finished whatever becomes of ctx, or it would spoil the next.
	written := make(chan error, 1)
	go func() {
		defer func() { <-p.writing }()
		written <- p.write(append(line, '\n'))
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *process) write(line []byte) error {
	n, err := p.stdin.Write(line)
	if err == nil {
		return nil
	}
	return brokenLink{&tunnel.Failure{Text: p.whyClosed("input").Error(), NotSent: n == 0}}
}

var byteOrderMark = []byte("\uFEFF")

func (p *process) receive() ([]byte, error) {
	switch {
	case p.lines.Scan():
		return bytes.Clone(bytes.TrimPrefix(p.lines.Bytes(), byteOrderMark)), nil
	case errors.Is(p.lines.Err(), bufio.ErrTooLong):
		return nil, errTooLarge
	}
	return nil, p.whyClosed("output")
}

var errTooLarge = tunnel.Lost("it sent a message of more than %d MB", maxMessageBytes>>20)

// whyClosed explains the end of one of the program's pipes.
func (p *process) whyClosed(pipe string) error {
	if !p.exitsWithin(exitTime) {
		return fmt.Errorf("its program has closed its %s", pipe)
	}
	return fmt.Errorf("its program has ended (%v); the connector's log has what it wrote", p.state)
}

func (p *process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// close ends the program and all that it has started, as gently as they allow.
func (p *process) close() {
	if errors.Is(context.Cause(p.life), errStale) { // It must get no chance to save what it loaded.
		p.group.kill()
		p.exitsWithin(exitTime)
	}
	_ = p.stdin.Close()
	p.exitsWithin(inputGrace)
	p.group.end(termGrace)
	<-p.exited
}
