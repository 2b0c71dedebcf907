// Package pagetest opens pages in headless Chromium, for tests.
package pagetest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// Rendered is what a reader would see.
type Rendered struct {
	Text    string `json:"text"`
	Figures int    `json:"figures"`
	// Drawn counts the figures that have something in colour on their canvas.
	Drawn int `json:"drawn"`
}

const inspect = `(async () => {
	await new Promise(requestAnimationFrame);
	const hasColour = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
		.some((red, i, pixels) => i % 4 === 0 && pixels[i + 3] > 100 && Math.abs(red - pixels[i + 2]) > 100);
	return {
		text: document.body.innerText,
		figures: document.querySelectorAll("figure").length,
		drawn: [...document.querySelectorAll("figure canvas")].filter(hasColour).length,
	};
})()`

// Render opens html from a file. It fails the test on a script error, a complaint in the
// browser's log or a request for anything else, and skips it where there is no Chromium.
func Render(t *testing.T, html []byte) Rendered {
	t.Helper()
	path := filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(path, html, 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(t, "file://"+path).Rendered()
}

// Rendered returns what the tab shows.
func (tab *Tab) Rendered() Rendered {
	tab.t.Helper()
	return Evaluate[Rendered](tab, inspect)
}

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("no chromium on the PATH; scripts/test installs it where it can")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}
