//go:build monitoring

package monitoring

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// overlappingTexts lists the texts of plots that touch another, in a font that is wider than the intended one.
const overlappingTexts = `[...document.querySelectorAll(".panels svg")].flatMap(svg => {
	const texts = [...svg.querySelectorAll("text")];
	texts.forEach(text => text.style.fontFamily = "monospace");
	const touch = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
	return texts.filter(a => texts.some(b => a != b && touch(a.getBoundingClientRect(), b.getBoundingClientRect()))).map(text => text.textContent);
})`

func TestReportOpensOfflineWithoutErrors(t *testing.T) {
	const name = `<script>console.error("run")</script><img src=x>`
	dir := t.TempDir()
	scenario, control := filepath.Join(dir, "scenario.yaml"), filepath.Join(dir, "control.html")
	for path, content := range map[string]string{scenario: "name: '" + name + "'\n", control: name} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	output(t, exec.Command(binary, append([]string{"run", scenario, "--out", filepath.Join(dir, "out")},
		strings.Fields("--workload yoyo --nodes 4,6 --transport tcp,quic --delay 5ms --loss 0%,2% --trials 6 --trace")...)...))

	b := startBrowser(t)
	if requests, complaints := b.open(control); len(requests) != 1 || len(complaints) != 2 {
		t.Fatalf("a page with a script's error and a missing image gave the requests %q and the complaints %q", requests, complaints)
	}
	if requests, complaints := b.open(filepath.Join(dir, "out", "report.html")); len(requests)+len(complaints) > 0 {
		t.Errorf("the report made the requests %q, and the console has %q", requests, complaints)
	}
	for _, width := range []int{1280, 360} {
		b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":800,"deviceScaleFactor":1,"mobile":false}`, width))
		for expression, want := range map[string]string{
			`document.querySelector("h1").textContent`:                           name,
			`document.scripts.length + document.images.length`:                   "0",
			`[...document.querySelectorAll("section")].map(s => s.id)`:           "findings,plots,traces,tables,setup",
			`document.querySelectorAll(".panels svg path, .diagram").length > 0`: "true",
			overlappingTexts: "",
			`document.documentElement.scrollWidth <= innerWidth`: "true",
		} {
			if got := b.evaluate(expression); got != want {
				t.Errorf("at %d pixels, %s is %q, want %q", width, expression, got, want)
			}
		}
	}
}

// A browser is one tab of Chromium, driven by the DevTools protocol over a pipe.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *bufio.Reader
	session string
	calls   int
	events  []message
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func startBrowser(t *testing.T) *browser {
	pipe := func() (read, write *os.File) {
		read, write, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { read.Close(); write.Close() })
		return read, write
	}
	commands, in := pipe()
	out, answers := pipe()
	cmd := exec.Command("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium does not start as root with it.
	}
	cmd.ExtraFiles = []*os.File{commands, answers}
	background(t, cmd)
	answers.Close() // so that Chromium's end is seen
	if err := out.SetReadDeadline(time.Now().Add(waitLimit)); err != nil {
		t.Fatal(err)
	}
	b := &browser{t: t, in: in, out: bufio.NewReader(out)}
	var tab struct{ TargetID, SessionID string }
	b.decode(b.call("Target.createTarget", `{"url":"about:blank"}`), &tab)
	b.decode(b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, tab.TargetID)), &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Log", "Runtime", "Network"} {
		b.call(domain+".enable", "{}")
	}
	return b
}

func (b *browser) decode(data []byte, into any) {
	if err := json.Unmarshal(data, into); err != nil {
		b.t.Fatal(err)
	}
}

// call keeps the events that come before the answer.
func (b *browser) call(method, params string) json.RawMessage {
	b.calls++
	fmt.Fprintf(b.in, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.calls, b.session, method, params)
	for {
		data, err := b.out.ReadBytes(0)
		if err != nil {
			b.t.Fatalf("%s: %v", method, err)
		}
		var m message
		b.decode(data[:len(data)-1], &m)
		if m.Error != nil {
			b.t.Fatalf("%s: %s", method, m.Error)
		}
		if m.ID == b.calls {
			return m.Result
		}
		b.events = append(b.events, m)
	}
}

func (b *browser) evaluate(expression string) string {
	var answer struct{ Result struct{ Value string } }
	b.decode(b.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%q}`, "String("+expression+")")), &answer)
	return answer.Result.Value
}

// open loads a file, and returns what else it asked for and all that came to the console.
func (b *browser) open(path string) (requests, complaints []string) {
	address := "file://" + path
	b.events = nil
	b.call("Page.navigate", fmt.Sprintf(`{"url":%q}`, address))
	await(b.t, "the page to load", func() bool { return b.evaluate(`[location.href, document.readyState]`) == address+",complete" })
	b.call("Page.captureScreenshot", "{}") // Painting asks for whatever loading left out.
	for _, event := range b.events {
		var params struct{ Request struct{ URL string } }
		b.decode(event.Params, &params)
		if event.Method == "Network.requestWillBeSent" && params.Request.URL != address {
			requests = append(requests, params.Request.URL)
		} else if slices.Contains([]string{"Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"}, event.Method) {
			complaints = append(complaints, string(event.Params))
		}
	}
	return requests, complaints
}
