package peers_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

// browserPatience only ends a test that has hung.
const browserPatience = 2 * time.Minute

// A tab is headless Chromium with a profile of its own, and so one person's cookies.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) tab {
	t.Helper()
	path, flags := outside.Chromium(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(browserPatience))
	for name, value := range flags {
		options = append(options, chromedp.Flag(name, value))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	check.Cleanup(t, func() { closeTab(); stop() })
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return tab{t, ctx}
}

// open goes to a URL as if it had been typed, or opened by another program.
func (b tab) open(address string) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, chromedp.Navigate(address)); err != nil {
		b.t.Fatal(err)
	}
}

// await returns an expression's text once it has some, on this page or on one that replaces it.
func (b tab) await(expression string) string {
	b.t.Helper()
	loaded := chromedp.Evaluate[string](`document.readyState == "complete" && !window.left && (` + expression + `) || ""`)
	for deadline := time.Now().Add(browserPatience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if text, _ := chromedp.Run(b.ctx, loaded); text != "" {
			return text
		}
	}
	b.t.Fatalf("never true: %s\n%s", expression, b.run(`location.href + "\n" + document.body.innerText`))
	return ""
}

func (b tab) run(script string) string {
	b.t.Helper()
	return rig.Must(chromedp.Run(b.ctx, chromedp.Evaluate[string](script)))(b.t)
}

// press fills the page's email field, if it has one, and presses a button that leads to another page.
// It fails at once if the next page to load has no such button.
func (b tab) press(label, email string) {
	b.t.Helper()
	text := b.text()
	pressed := b.run(fmt.Sprintf(`{
		const button = [...document.querySelectorAll("button, a")].find(e => e.innerText.includes(%q));
		document.getElementsByName("email").forEach(field => field.value = %q);
		window.left = true;
		button?.click();
		button?.innerText ?? "";
	}`, label, email))
	if pressed == "" {
		b.t.Fatalf("the page has no button %q:\n%s", label, text)
	}
}

// text returns the address and text of the page, once one has loaded that does not send the browser on.
func (b tab) text() string {
	b.t.Helper()
	return b.await(`!document.querySelector("meta[http-equiv=refresh]") && location.href + "\n" + document.body.innerText`)
}

func (b tab) cookie(name string) string {
	b.t.Helper()
	for _, cookie := range rig.Must(chromedp.Call(b.ctx, storage.GetCookies, storage.GetCookiesParams{}))(b.t).Cookies {
		if cookie.Name == name {
			return cookie.Value
		}
	}
	b.t.Fatalf("the browser has no cookie %s, and shows %s", name, b.text())
	return ""
}
