package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lossybench/lossybench/bench"
)

const checkout = "../../.."

var slowPages = []string{"README.md", "labs.md"}

// TestMain puts this binary on the PATH as lossybench.
func TestMain(m *testing.M) {
	bench.Init()
	testscript.Main(m, map[string]func(){"lossybench": main})
}

// workFolder is empty but for links to the checkout's examples and scripts.
func workFolder(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"bench", "scripts"} {
		target, err := filepath.Abs(filepath.Join(checkout, name))
		if err == nil {
			err = os.Symlink(target, filepath.Join(dir, name))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-euc", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%s%v", script, out, err)
	}
	return string(out)
}

// TestManual runs each page's sh blocks in order, in one folder. A block of
// another kind that begins with the comment "# NAME.EXT" is saved there.
func TestManual(t *testing.T) {
	block := regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	fileName := regexp.MustCompile(`^# ([\w-]+\.\w+)\n`)
	pages, _ := filepath.Glob(filepath.Join(checkout, "docs", "*.md"))
	top, _ := filepath.Glob(filepath.Join(checkout, "*.md"))
	if len(pages) == 0 {
		t.Fatal("found no page")
	}
	for _, page := range append(top, pages...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			if testing.Short() && slices.Contains(slowPages, filepath.Base(page)) {
				t.Skip("its commands take several seconds")
			}
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			dir := workFolder(t)
			for _, match := range block.FindAllStringSubmatch(string(text), -1) {
				if kind, body := match[1], match[2]; kind == "sh" {
					shell(t, dir, body)
				} else if name := fileName.FindStringSubmatch(body); name != nil {
					if err := os.WriteFile(filepath.Join(dir, name[1]), []byte(body), 0o666); err != nil {
						t.Fatal(err)
					}
				}
			}
		})
	}
}

func TestScripts(t *testing.T) {
	for script, want := range map[string]string{
		"scripts/node-sweep.sh out --network sim --nodes 5..15:5 && ls out/plots":               "messages-against-nodes.pdf",
		"scripts/compare-transports.sh out --workload ring --nodes 2 --trials 1 --loss 0% 2>&1": "quic",
	} {
		t.Run(filepath.Base(strings.Fields(script)[0]), func(t *testing.T) {
			if testing.Short() && !strings.Contains(script, "--network sim") {
				t.Skip("it runs in real time")
			}
			t.Parallel()
			if out := shell(t, workFolder(t), script); !strings.Contains(out, want) {
				t.Errorf("want %q in\n%s", want, out)
			}
		})
	}
}
