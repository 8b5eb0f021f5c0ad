package deploy_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A terminal is a pseudo-terminal with the command running at it.
type terminal struct {
	t       *testing.T
	screen  *os.File
	process *exec.Cmd
	unread  string
}

func (s shell) atTerminal(typedAhead string, args ...string) *terminal {
	s.t.Helper()
	screen := rig.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0))(s.t)
	check.Cleanup(s.t, func() { _ = screen.Close() })
	var number uint32
	for _, request := range []uintptr{syscall.TIOCSPTLCK, syscall.TIOCGPTN} {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, screen.Fd(), request, uintptr(unsafe.Pointer(&number))); errno != 0 {
			s.t.Fatal(errno)
		}
	}
	device := rig.Must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0))(s.t)
	defer func() { _ = device.Close() }()
	term := &terminal{t: s.t, screen: screen, process: s.command(args...)}
	term.process.Stdin, term.process.Stdout, term.process.Stderr = device, device, device
	term.types(typedAhead)
	rig.Equal(s.t, "starting", term.process.Start(), nil)
	return term
}

func (term *terminal) types(text string) { rig.Must(term.screen.WriteString(text))(term.t) }

// until returns what appears before a text.
func (term *terminal) until(text string) string {
	term.t.Helper()
	for piece := make([]byte, 4096); ; {
		if before, after, found := strings.Cut(term.unread, text); found {
			term.unread = after
			rig.Lacks(term.t, "the screen", before, "\x1b", "\u202e", "\u200b")
			return before
		}
		n, err := term.screen.Read(piece)
		if err != nil {
			term.t.Fatalf("no %q on the screen:\n%s", text, term.unread)
		}
		term.unread += string(piece[:n])
	}
}

func (term *terminal) exits(status int) {
	term.t.Helper()
	_ = term.process.Wait()
	rig.Equal(term.t, "the exit status", term.process.ProcessState.ExitCode(), status)
}

func TestChatRunsOnlyWhatAPersonApprovesAfterSeeingIt(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	const arguments = "{\"id\":\"SUP-1\u202e\",\"n\":12345678901234567890.10}"
	r.Model.Script(closing(arguments))
	for _, c := range []struct {
		ahead, answer string
		calls         int
	}{{"y\n", "\n", 0}, {"", "yes please, not\n", 0}, {"", "Y\n", 1}} {
		term := adminShell(t, r).atTerminal(c.ahead, "chat", "-s", "desk="+desk.URL, "Close it.")
		rig.Contains(t, "the question", term.until("Run it? [y/N]"), "close_ticket on desk", `"id": "SUP-1\u202e"`, "12345678901234567890.10")
		term.types(c.answer)
		term.until("Result: ")
		term.exits(0)
		rig.Equal(t, "calls after "+c.ahead+c.answer, len(desk.Calls()), c.calls)
	}
	rig.Equal(t, "what ran", desk.Calls(), []string{"close_ticket " + arguments})
}

func TestChatWaitsForAReviewer(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	r.Model.Script(closing(`{"id":"SUP-1"}`))
	sh := adminShell(t, r).with("TOOLGATE_API_KEY=" + r.App.Secret)
	sh.ok("policies", "put", sh.save("second.cedar", `@reviewer forbid (principal, action, resource);`))
	waiting := func(flags ...string) (*terminal, string) {
		term := sh.atTerminal("", append([]string{"chat", "-s", "desk=" + desk.URL, "Close it."}, flags...)...)
		term.until("if a reviewer agrees? [y/N]")
		term.types("y\n")
		term.until("toolgate approvals approve ")
		return term, term.until("\r\n")
	}

	reviewer := sh.with("TOOLGATE_ADMIN_KEY=" + r.Reviewer().Secret)
	term, id := waiting()
	rig.Contains(t, "the queue", sh.ok("approvals"), id, "close_ticket")
	rig.Contains(t, "the approval", sh.ok("approvals", "show", id), `"id": "SUP-1"`, "second")
	reviewer.ok("approvals", "deny", id, "-r", "Not today.")
	term.until("Result: ")
	term.exits(0)
	rig.Contains(t, "what the model was told", r.Model.Last().Results()[0], "Not today.")
	reviewer.fails(5, "", "approvals", "approve", id)

	term, _ = waiting("--wait", "50ms")
	term.until("no reviewer decided")
	term.exits(6)
	term, _ = waiting()
	rig.Equal(t, "interrupting", term.process.Process.Signal(os.Interrupt), nil)
	term.exits(130)
	rig.Equal(t, "approvals left in the queue", asJSON[[]api.Approval](sh, "approvals"), nil)
	rig.Equal(t, "calls so far", desk.Calls(), nil)

	term, id = waiting()
	reviewer.ok("approvals", "approve", id)
	term.until("Result: The ticket is now closed.")
	term.exits(0)
	rig.Equal(t, "calls", len(desk.Calls()), 1)

	sh.ok("policies", "put", sh.save("second.cedar", `@reviewer("finance") forbid (principal, action, resource);`))
	term, id = waiting()
	term.until("It needs a yes from finance.")
	sh.with("TOOLGATE_ADMIN_KEY="+r.NewPerson("fay@example.com", "finance").Client.Key).ok("approvals", "approve", id)
	term.until("Result: The ticket is now closed.")
	term.exits(0)
}

func TestAConversationRemembersItsResults(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	r.Model.Plays(rig.Use("desk__get_ticket", `{"id":"SUP-1"}`), rig.Say{Text: "Read."}, rig.Say{Text: "Friday."})
	term := adminShell(t, r).atTerminal("Read it.\nWhen is it due?\n\x04", "chat", "-s", "desk="+desk.URL)
	term.until("Friday.")
	term.exits(0)
	rig.Contains(t, "the last prompt", strings.Join(r.Model.Last().Transcript(), "\n"), "Read it.", "Priya owns it", "When is it due?")
}

func TestApprovingAServerApprovesWhatWasOnTheScreen(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	integration, sh := r.Integrate(desk), adminShell(t, r)
	r.Discover(integration)
	answer := func(text string, status int, meanwhile func()) api.TrustState {
		term := sh.atTerminal("", "servers", "approve", "desk", "-r", "Read it.")
		rig.Contains(t, "the review", term.until("[y/N]"), "Close a ticket.", r.Registered("desk").CapabilityHash)
		meanwhile()
		term.types(text)
		term.exits(status)
		return r.Registered("desk").TrustState
	}
	rig.Equal(t, "after a no", answer("n\n", 6, func() {}), api.TrustUnknown)
	rig.Equal(t, "after a change", answer("y\n", 5, func() {
		desk.Add(rig.Tool{Name: "wipe_tickets"})
		r.Discover(integration)
	}), api.TrustUnknown)
	rig.Equal(t, "after a yes", answer("y\n", 0, func() {}), api.TrustApproved)
}

func TestATerminalIsShownNoSecretAndNoRawExport(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for want, args := range map[string][]string{"pipe the value in": {"secrets", "put", "s", "--url", "https://a.example.com"}, "name a directory": {"export"}} {
		term := adminShell(t, r).atTerminal("", args...)
		term.until(want)
		term.exits(2)
	}
	rig.Equal(t, "the secret", r.Do(http.MethodGet, "/api/v1/vault/secrets/s", r.Admin.Key, nil).Status, http.StatusNotFound)
}
