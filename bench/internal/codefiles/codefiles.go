// Package codefiles finds the files that decide what a command does, so that a
// sweep can tell when one has been edited.
package codefiles

import (
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// longestScript bounds what is searched for the names of other files.
const longestScript = 1 << 20

const sourceEndings = ".sh .bash .py .rb .js .mjs .cjs .ts .pl .lua .php .jl .go .rs .c .cc .cpp .java .jar .class .kt .scala .clj .cs .ex .exs .erl .hs .ml"

// A File is a program or a script, or another file that a command names.
type File struct {
	// Name is relative to the command's folder, unless the file was found elsewhere.
	Name, Digest string
	// Code says that it is a program or a script. Any other file may be the command's output.
	Code bool

	path string
	info fs.FileInfo
}

// Read describes the file at a path.
func Read(name, path string) (File, error) {
	content, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return File{}, err
	}
	// Only accidents need noticing, and every run reads its own large executable.
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, content)
	code := info.Mode()&0o111 != 0 || isSource(path)
	return File{Name: name, Digest: fmt.Sprintf("%08x-%d", sum.Sum32(), size), Code: code, path: path, info: info}, err
}

// Touched says that the file has been written or removed since it was read.
func (f File) Touched() bool {
	now, err := os.Stat(f.path)
	return err != nil || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())
}

// Reread describes the file as it is now.
func (f File) Reread() (File, error) { return Read(f.Name, f.path) }

func isSource(path string) bool {
	return slices.Contains(strings.Fields(sourceEndings), filepath.Ext(path))
}

// A Finder gathers the files of commands that run in one folder.
type Finder struct {
	// Dir is empty for the working directory.
	Dir   string
	Files []File

	// folders are those that the commands have named, in which they may go on after cd.
	folders []string
}

// Words finds the files of a command that no shell reads. A word may itself be a line for one.
func (f *Finder) Words(words ...string) {
	for _, word := range words {
		f.word(word)
	}
	f.Line(strings.Join(words, " "))
}

// Line finds what the lines of a shell name: files, and programs on the PATH. It looks
// into shell scripts in the same way, and into other scripts for the modules beside them.
func (f *Finder) Line(text string) {
	text = regexp.MustCompile(`(?m)(^|\s)#.*|>\s*\S+`).ReplaceAllString(text, " ") // Comments and outputs.
	previous := ""
	for _, word := range regexp.MustCompile("\"[^\"\n]*\"|'[^'\n]*'|[^\\s\"'`;&|<()=]+").FindAllString(text, -1) {
		unquoted := word
		if word[0] == '"' || word[0] == '\'' {
			unquoted = word[1 : len(word)-1]
		}
		f.word(unquoted)
		switch {
		case unquoted != word:
			f.Line(unquoted)
		case previous == "cd":
			f.folders = append(f.folders, word)
		case previous == "run":
			f.module(".", word, ".go")
		case previous == "-m":
			f.module(".", word, ".py")
		}
		previous = word
	}
}

func (f *Finder) word(word string) {
	for _, folder := range f.folders {
		f.add(filepath.Join(folder, word))
	}
	f.add(word)
	if strings.Contains(word, "/") {
		return
	}
	path, err := exec.LookPath(word)
	if err == nil {
		f.read(word+" on the PATH", path)
	}
}

// module finds a file or a package under any of the spellings that an import may have.
func (f *Finder) module(folder, name, ending string) {
	for _, spelling := range []string{name, strings.ReplaceAll(name, ".", "/")} {
		stem := filepath.Join(folder, strings.TrimSuffix(spelling, ending))
		f.add(stem + ending)
		entries, _ := os.ReadDir(f.path(stem)) // Most words name no folder.
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ending && !strings.HasSuffix(entry.Name(), "_test.go") {
				f.add(filepath.Join(stem, entry.Name()))
			}
		}
	}
}

func (f *Finder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.Dir, name)
}

func (f *Finder) add(name string) {
	name = filepath.Clean(name)
	isKernels := strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/") || strings.HasPrefix(name, "/dev/")
	if isKernels || !f.read(name, f.path(name)) {
		return
	}
	file := f.Files[len(f.Files)-1]
	if !file.Code || file.info.Size() > longestScript {
		return
	}
	text, _ := os.ReadFile(file.path) // It has just been read.
	switch ending := filepath.Ext(name); {
	case ending == ".sh" || ending == ".bash" || regexp.MustCompile(`^#!.*sh\b`).Match(text):
		f.Line(string(text))
	case isSource(name):
		f.imports(name, string(text))
	}
}

func (f *Finder) imports(name, text string) {
	for _, line := range regexp.MustCompile(`\b(?:import|from|require|require_relative|include|use|mod)\b([^#\n]*)`).FindAllStringSubmatch(text, -1) {
		for _, module := range regexp.MustCompile(`[./]*\w[\w./-]*`).FindAllString(line[1], -1) {
			f.module(filepath.Dir(name), module, filepath.Ext(name))
		}
	}
}

// read says whether the path is a regular file that is new to the finder.
func (f *Finder) read(name, path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || slices.ContainsFunc(f.Files, func(known File) bool { return known.Name == name }) {
		return false
	}
	file, err := Read(name, path)
	if err == nil {
		f.Files = append(f.Files, file)
	}
	return err == nil
}
