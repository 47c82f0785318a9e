//go:build browser

package browser

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// chromium is the one browser in which every test opens a tab.
var chromium context.Context

func TestMain(m *testing.M) {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, _ = exec.LookPath(name); path != "" {
			break
		}
	}
	if path == "" {
		log.Fatal("these tests need chromium on the PATH")
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	defer stop()
	chromium, _ = chromedp.NewContext(allocator)
	if err := chromedp.Do(chromium); err != nil {
		log.Panic("start Chromium: ", err)
	}
	m.Run()
}

// patience bounds a wait that would otherwise never end.
const patience = 90 * time.Second

// A tab shows a site's inspector. Its test fails on a console error, which a breach
// of the content security policy is too, and on a request to another origin.
type tab struct {
	testing.TB
	ctx context.Context
	url string

	mu       sync.Mutex
	problems []string
	excused  []string
}

func (s *site) newTab() *tab {
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext()) // with cookies and storage of its own
	t := &tab{TB: s.TB, ctx: ctx, url: s.url() + "/"}
	t.do(chromedp.EmulateViewport(1360, 900))
	s.must(chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok && !strings.HasPrefix(strings.TrimPrefix(sent.Request.URL, "blob:"), t.url) {
			t.complain("a request went to " + sent.Request.URL)
		}
	}))
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			t.complain(fmt.Sprintf("the console says: %s (%s:%d)", message.Text, message.URL, message.Line+1))
		}
	})
	t.Cleanup(func() {
		closeTab()
		reading.Wait()
		for _, problem := range t.problems {
			if !slices.ContainsFunc(t.excused, func(excuse string) bool { return strings.Contains(problem, excuse) }) {
				t.Error(problem)
			}
		}
	})
	return t
}

// open signs a new tab in, and goes to a route.
func (s *site) open(route ...any) *tab {
	t := s.newTab()
	t.do(chromedp.Navigate(strings.Replace(s.web.SignInURL(), s.web.URL(), s.url(), 1)))
	t.sees("#link", "live")
	t.visit(route...)
	return t
}

func (t *tab) complain(problem string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.problems = append(t.problems, problem)
}

// excuse allows the console messages that hold one of the phrases.
func (t *tab) excuse(phrases ...string) { t.excused = append(t.excused, phrases...) }

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func evaluate[T any](t *tab, script string) T {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return value
}

// until waits for a condition in JavaScript, on a page that has finished loading.
func (t *tab) until(format string, args ...any) {
	t.Helper()
	condition := fmt.Sprintf(format, args...)
	poll := chromedp.Poll[bool]("!document.querySelector('[aria-busy]') && Boolean("+condition+")",
		chromedp.WithPollingInterval(10*time.Millisecond), chromedp.WithPollingTimeout(patience))
	if _, err := chromedp.Run(t.ctx, poll); err != nil {
		t.Fatalf("%s: %v\n%.3000s", condition, err, evaluate[string](t, "location.hash + '\\n' + document.body.innerText"))
	}
}

// visit goes to the route that its parts spell, and waits until it is drawn.
func (t *tab) visit(route ...any) {
	t.Helper()
	evaluate[bool](t, fmt.Sprintf(`new Promise((done) => {
		const before = location.hash;
		addEventListener("hashchange", () => done(true), {once: true});
		location.hash = %q;
		if (location.hash === before) done(true);
	})`, "#/"+fmt.Sprint(route...)))
	t.until("true")
}

func matching(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q))", selector, text)
}

func (t *tab) sees(selector, text string)  { t.Helper(); t.until("%s", matching(selector, text)) }
func (t *tab) lacks(selector, text string) { t.Helper(); t.until("!%s", matching(selector, text)) }
func (t *tab) press(keys string)           { t.Helper(); t.do(chromedp.KeyEvent(keys)) }

// shortcut presses a key as one event, like a keyboard. press sends its character
// apart, where the page cannot hold it back.
func (t *tab) shortcut(key string) {
	t.Helper()
	if _, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: strings.Replace(key, "Enter", "\r", 1)}); err != nil {
		t.Fatal(err)
	}
}

func (t *tab) count(selector string) int {
	t.Helper()
	return evaluate[int](t, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// click moves the mouse to the first match that holds the text, and presses it once that is enabled.
// If a live update moves it at that instant, the press is held back and made again.
func (t *tab) click(selector, text string) {
	t.Helper()
	for range 5 {
		x, y := t.hover(selector, text)
		evaluate[bool](t, `window.landed = false, addEventListener("click", (event) => {
			landed = target.contains(event.target) && !target.ariaDisabled;
			if (!landed) event.preventDefault(), event.stopPropagation();
		}, {capture: true, once: true}), true`)
		if t.do(chromedp.MouseClickXY(x, y)); evaluate[bool](t, "landed") {
			return
		}
	}
	t.Fatalf("%s with %q cannot be clicked", selector, text)
}

// hover moves the mouse to what click would press, and returns where that is.
func (t *tab) hover(selector, text string) (x, y float64) {
	t.Helper()
	t.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	t.until(`(window.target = %s) && (target.scrollIntoView({block: "center", inline: "center"}), !target.ariaDisabled)`, matching(selector, text))
	at := evaluate[[]float64](t, `{
		const box = target.getClientRects()[0];
		[box.x + Math.min(box.width / 2, 20), box.y + box.height / 2];
	}`)
	t.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
	return at[0], at[1]
}

// fill types text in the place of what a field holds.
func (t *tab) fill(selector, text string) {
	t.Helper()
	t.until("(window.target = document.querySelector(%q))", selector)
	evaluate[bool](t, "target.focus(), target.select(), true")
	if _, err := chromedp.Call(t.ctx, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
		t.Fatal(err)
	}
}

// choose picks the option of a list that has that text.
func (t *tab) choose(selector, text string) {
	t.Helper()
	t.until("(window.target = %s)", matching(selector+" option", text))
	evaluate[bool](t, `target.selected = true, target.parentElement.dispatchEvent(new Event("input", {bubbles: true}))`)
}

// holds waits until a field has that value.
func (t *tab) holds(selector, text string) {
	t.Helper()
	t.until("document.querySelector(%q)?.value === %q", selector, text)
}

func (t *tab) back() {
	t.Helper()
	evaluate[bool](t, `new Promise((done) => (addEventListener("hashchange", () => done(true), {once: true}), history.back()))`)
	t.until("true")
}

func (t *tab) reload() {
	t.Helper()
	t.do(chromedp.Reload())
	t.sees("#link", "live")
}
