package codefiles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestACommandLeadsToItsFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"node.py": "import json, helper\nfrom lib.wire import send # not plot\n", "helper.py": "import node\n", "lib/wire.py": "", "plot.py": "",
		"server.sh": "# unlike plot.py\nexec server --config=raft.toml >out.txt\n", "raft.toml": "", "out.txt": "", "bin/server": "\x7fELF",
		"sub/main.go": "", "sub/main_test.go": "", "sub/index.js": "require('./util')", "sub/util.js": "", "my node.rb": "",
	} {
		path, mode := filepath.Join(dir, name), os.FileMode(0o666)
		if strings.HasPrefix(name, "bin/") {
			mode = 0o777
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), mode); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	for line, want := range map[string]string{
		"python3 ./node.py":           "helper.py,lib/wire.py,node.py",
		"python3 -m node":             "helper.py,lib/wire.py,node.py",
		"sh server.sh":                "raft.toml,server on the PATH,server.sh",
		"go run ./sub":                "sub/main.go",
		"cd sub && node index.js":     "sub/index.js,sub/util.js",
		"sh -c 'ruby \"my node.rb\"'": "my node.rb",
		"bin/server </dev/null":       "bin/server",
	} {
		finder := Finder{Dir: dir}
		finder.Line(line)
		var names []string
		for _, file := range finder.Files {
			names = append(names, file.Name)
		}
		slices.Sort(names)
		if got := strings.Join(names, ","); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
