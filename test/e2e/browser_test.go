package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// TestDemoInABrowser does what a newcomer does after `make demo`. With
// NODEREPAIR_SCREENSHOTS set to a folder, it leaves pictures there.
func TestDemoInABrowser(t *testing.T) {
	office.awaitLull(t)
	page := openBrowser(t)
	demo := startDemo(t)
	page.do(chromedp.EmulateViewport(1440, 900), chromedp.Navigate(demo.URL))

	page.await("#nodes", "node-12")
	page.do(chromedp.Click(`//*[@data-story="diagnosed"]`))
	page.await("#channel", "node-1 healed")
	page.await("#channel", "over 16 MiB")
	page.do(chromedp.Click(`//*[@data-story="approved"]`))
	page.await("#channel", "run restart-runtime on node-")
	page.do(chromedp.Click(`(//button[@data-thread])[1]`))
	page.await("#thread", "the list fits again")
	page.screenshot("demo")

	const approve = `//*[@id="channel"]//*[@data-action-id="approve"]`
	page.do(chromedp.SetValue(chromedp.CSS("#user"), "viewer"), chromedp.Click(approve))
	page.await("#channel", "only approvers can decide")
	page.await("#channel", "Only visible to you")
	page.do(chromedp.SendKeys(chromedp.CSS("#command"), "/noderepair status\r"))
	page.await("#channel", "1 needs you")
	page.screenshot("refused")

	page.do(chromedp.SetValue(chromedp.CSS("#user"), "approver"))
	page.poll(`!document.querySelector("#channel").innerText.includes("only approvers can decide")`)
	page.do(chromedp.Click(chromedp.CSS("#close-thread")), chromedp.EmulateViewport(390, 844), chromedp.Click(`//*[@data-show="slack"]`))
	page.screenshot("phone")
	page.do(chromedp.Click(approve))
	page.await("#channel", "Healed by restart-runtime")
	page.await("#channel", "approved by @approver")

	jobs, err := exec.CommandContext(t.Context(), demo.Kubectl, "--kubeconfig", demo.Kubeconfig, "-n", "kube-system", "get", "nodejobs").CombinedOutput()
	must(t, err)
	wantText(t, "kubectl's table", string(jobs), "prune-containers", "restart-runtime", "approver")
}

// startDemo runs the program behind `make demo`, and requires it to end cleanly on SIGTERM.
func startDemo(t *testing.T) sandbox.Info {
	t.Helper()
	dir := t.TempDir()
	command := exec.CommandContext(context.Background(), filepath.Join(binDir, "noderepair-sandbox"), "--dir", dir)
	command.Stderr = os.Stderr
	must(t, command.Start())
	t.Cleanup(func() {
		must(t, command.Process.Signal(syscall.SIGTERM))
		must(t, command.Wait())
	})

	var info sandbox.Info
	await(t, "sandbox.json", func() bool {
		data, err := os.ReadFile(filepath.Join(dir, "sandbox.json"))
		return err == nil && json.Unmarshal(data, &info) == nil
	})
	return info
}

type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("CI must have Chromium, and none is on PATH")
	}
	t.Skip("install Chromium or Chrome to test the demo page")
	return ""
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) poll(expression string) {
	b.t.Helper()
	await(b.t, expression, func() bool {
		done, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression))
		must(b.t, err)
		return done
	})
}

func (b browser) await(selector, text string) {
	b.t.Helper()
	b.poll(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}

func (b browser) screenshot(name string) {
	b.t.Helper()
	if dir := os.Getenv("NODEREPAIR_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
}
