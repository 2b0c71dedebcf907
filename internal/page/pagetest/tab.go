package pagetest

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

const patience = 30 * time.Second

// Tab is an open page. Its methods fail the test where they cannot do as asked.
type Tab struct {
	t   *testing.T
	ctx context.Context
	// CallsMayFail is set by a test that provokes failed HTTP calls, which the browser logs.
	CallsMayFail atomic.Bool
}

// NewTab starts a browser, or skips the test where there is no Chromium. The test fails on a
// script error, on anything in the console, and on a request for an address that does not start
// with home. Dialogs are accepted.
func NewTab(t *testing.T, home string) *Tab {
	t.Helper()
	tab := &Tab{t: t, ctx: startBrowser(t)}
	err := chromedp.Listen(tab.ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("script error: %v", &chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails})
		case *runtime.EventConsoleAPICalled:
			t.Errorf("a script called console.%s", e.Type)
		case *log.EventEntryAdded:
			if e.Entry.Source != log.EntrySourceNetwork || !tab.CallsMayFail.Load() {
				t.Errorf("the browser logged: %s %s", e.Entry.Text, e.Entry.URL)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, home) && !strings.HasPrefix(e.Request.URL, "data:") {
				t.Errorf("the page asked for %s", e.Request.URL)
			}
		case *page.EventJavascriptDialogOpening:
			go chromedp.Call(tab.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) //nolint:errcheck // the click that opened it fails
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return tab
}

// Open goes to home in a NewTab.
func Open(t *testing.T, home string) *Tab {
	t.Helper()
	tab := NewTab(t, home)
	tab.Do(chromedp.Navigate(home))
	return tab
}

// Do runs the steps in order.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		tab.t.Fatal(err)
	}
}

// Evaluate returns the value of a JavaScript expression, once it has settled.
func Evaluate[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		tab.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// Text returns the words that are visible in what the selector matches, a space apart.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	const script = `[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText).join(" ")`
	return strings.Join(strings.Fields(Evaluate[string](tab, fmt.Sprintf(script, selector))), " ")
}

// Await waits until the Text of the selector contains each phrase.
func (tab *Tab) Await(selector string, phrases ...string) {
	tab.t.Helper()
	deadline := time.Now().Add(patience)
	for _, phrase := range phrases {
		for !strings.Contains(tab.Text(selector), phrase) {
			if time.Now().After(deadline) {
				tab.t.Fatalf("%s does not show %q, but %q", selector, phrase, tab.Text(selector))
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}
