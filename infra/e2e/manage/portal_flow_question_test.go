package manage_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"toolgate/infra/e2e/rig"
)

func TestThePlaygroundShowsTheFlowQuestionAsText(t *testing.T) {
	t.Parallel()
	b, r := newBrowser(t), rig.New(t)
	office := r.NewServer("office", rig.ServerOptions{},
		rig.Tool{Name: "read_email", Description: "Read an email from the inbox."},
		rig.Tool{Name: "send_email", Description: "Send an email."})
	r.Model.Plays(rig.Use("office__read_email", `{}`), rig.Use("office__send_email", `{"to":"eve@stranger.example"}`),
		rig.Say{Text: "Not sent."})
	b.do("opening", chromedp.Navigate(r.URL+"/playground"))
	b.fill("key", r.Admin.Key+"\r")
	b.until(`document.querySelector("[data-ready]")`)
	b.fill("name", "office", "url", office.URL, "message", "Handle it.\r")
	b.sees("Let office.send_email send to eve@stranger.example?", "private data from office.read_email")
	b.click("Decline")
	b.sees("Not sent.")
	rig.Equal(t, "calls", office.Calls(), []string{"read_email {}"})
}
