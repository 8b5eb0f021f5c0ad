package manage_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

const patience = 2 * time.Minute

// A browser is a tab of headless Chromium. Anything that it logs, such as a breach of the content policy, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser opens a tab. A test that provokes an error names the end of what the browser will log.
func newBrowser(t *testing.T, expected ...string) *browser {
	t.Helper()
	path, flags := outside.Chromium(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1360, 900), chromedp.WSURLReadTimeout(patience))
	for name, value := range flags {
		options = append(options, chromedp.Flag(name, value))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	if err := chromedp.Do(ctx); err != nil {
		stop()
		t.Fatal(err)
	}
	console, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range console {
			if err != nil {
				return
			}
			isExpected := slices.ContainsFunc(expected, func(end string) bool { return strings.HasSuffix(message.Text, end) })
			if (message.Type == "error" || message.Type == "exception") && !isExpected {
				t.Errorf("the browser logged: %s", message.Text)
			}
		}
	}()
	check.Cleanup(t, func() { closeTab(); stop(); <-read })
	return &browser{t, ctx}
}

func (b *browser) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%s: %v\n%s", what, err, b.read("document.body.innerText"))
	}
}

func (b *browser) read(expression string) string {
	b.t.Helper()
	return rig.Must(chromedp.Run(b.ctx, chromedp.Evaluate[string](expression)))(b.t)
}

// until waits for a condition, on this page or on one that replaces it.
func (b *browser) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && Boolean(`+condition+`)`)); met {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\n%s", condition, b.read("document.body.innerText"))
		}
	}
}

func (b *browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`document.querySelector("main").innerText.includes(%q)`, text))
	}
}

// click presses, with the mouse, the first visible link or button that begins with a text. An open dialog hides the rest.
func (b *browser) click(text string) {
	b.t.Helper()
	target := fmt.Sprintf(`[...(document.querySelector("dialog[open]") ?? document).querySelectorAll("a, button, summary")]`+
		`.find(e => e.checkVisibility() && !e.disabled && e.innerText.trim().startsWith(%q))`, text)
	b.until(target)
	point := rig.Must(chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](
		`(e => { e.scrollIntoView({block: "nearest"}); const r = e.getClientRects()[0]; return [r.x + r.width/2, r.y + r.height/2] })(`+target+`)`)))(b.t)
	b.do("clicking "+text, chromedp.MouseClickXY(point[0], point[1]))
}

// fill types pairs of a field's name and a text.
func (b *browser) fill(pairs ...string) {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		field := fmt.Sprintf(`[...document.getElementsByName(%q)].find(e => e.checkVisibility())`, pairs[i])
		b.until(field)
		b.read(field + `.focus(), ""`)
		b.do("typing", chromedp.KeyEvent(pairs[i+1]))
	}
}
