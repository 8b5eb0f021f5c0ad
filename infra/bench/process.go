package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json"
)

// The servers and the gateway are this program again, in processes of their
// own, so that every hop crosses a process for the floor as for the gateway.
const roleVariable = "TOOLGATE_BENCH_ROLE"

// playRole reports whether this process is a child, once it has done its work.
func playRole() bool {
	var err error
	switch os.Getenv(roleVariable) {
	case "upstream":
		err = serveUpstream()
	case "gateway":
		err = serveGateway()
	case "connector":
		err = serveConnector()
	default:
		return false
	}
	if err != nil {
		log.Fatal(err)
	}
	return true
}

// A child answers each line of JSON with one, and ends when its input does.
type child struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startChild(ctx context.Context, role string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.CommandContext(ctx, self)}
	c.cmd.Env, c.cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	if c.in, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.out = bufio.NewReader(out)
	return c, c.cmd.Start()
}

func (c *child) ask(question, answer any) error {
	if err := writeLine(c.in, question); err != nil {
		return err
	}
	return readLine(c.out, answer)
}

func (c *child) stop() error { return errors.Join(c.in.Close(), c.cmd.Wait()) }

func writeLine(w io.Writer, value any) error {
	line, err := json.Marshal(value)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

func readLine(r *bufio.Reader, value any) error {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, value)
}

// resident returns one of a process's sizes in bytes, such as VmHWM or RssAnon.
func resident(pid int, field string) (uint64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	size := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)
	if size == nil {
		return 0, fmt.Errorf("the system does not report %s", field)
	}
	kib, err := strconv.ParseUint(string(size[1]), 10, 64)
	return kib << 10, err
}
