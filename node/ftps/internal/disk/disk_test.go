package disk

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lossybench/lossybench/node/ftps/internal/storage"
)

// A folder is a disk, and the image that it should hold.
type folder struct {
	*testing.T
	dir    string
	disk   *Disk
	want   storage.Image
	random *rand.Rand
}

func newFolder(t *testing.T) *folder {
	f := &folder{T: t, dir: filepath.Join(t.TempDir(), "new", "data"), random: rand.New(rand.NewPCG(1, 2))}
	f.reopen()
	t.Cleanup(f.close)
	return f
}

func (f *folder) close() {
	if f.disk != nil {
		must(f.T, f.disk.Close())
		f.disk = nil
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(a, b storage.Image) bool {
	return bytes.Equal(a.State, b.State) && a.First == b.First && slices.EqualFunc(a.Records, b.Records, bytes.Equal)
}

func (f *folder) reopen() {
	f.Helper()
	f.close()
	disk, got, err := Open(f.dir, "store")
	must(f.T, err)
	if f.disk = disk; !same(got, f.want) {
		f.Fatalf("got %d records from %d on, want %d others from %d on", len(got.Records), got.First, len(f.want.Records), f.want.First)
	}
}

func (f *folder) noise(size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(f.random.Uint32())
	}
	return data
}

func (f *folder) appending(sizes ...int) storage.Update {
	u := storage.Update{State: f.noise(20), First: f.want.First, From: f.want.First + len(f.want.Records)}
	for _, size := range sizes {
		u.Records = append(u.Records, f.noise(size))
	}
	return u
}

func (f *folder) write(u storage.Update) {
	f.Helper()
	must(f.T, f.disk.Write(u))
	f.want.Apply(u)
}

func (f *folder) file(name string) []byte {
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	must(f.T, err)
	return data
}

func (f *folder) replace(name string, data []byte) {
	path := filepath.Join(f.dir, name)
	must(f.T, os.RemoveAll(path)) // overwriting makes ext4 sync
	must(f.T, os.WriteFile(path, data, 0o600))
}

func TestAFolderKeepsWhatAnImageDoes(t *testing.T) {
	f := newFolder(t)
	for step := range 30 {
		u := f.appending(f.random.IntN(9000), 0, f.random.IntN(50))
		u.First += f.random.IntN(3)
		if step%13 == 0 { // as after a snapshot
			u.First = u.From + 5
		}
		if u.From = max(u.From-f.random.IntN(3), u.First); step%3 == 0 {
			u.State, u.Records = nil, u.Records[:1]
		}
		if f.write(u); step%6 == 0 {
			f.reopen()
		}
	}
	f.reopen()
}

// A write syncs its data pages, and then one of the two root pages at the file's start.
func TestATornWriteIsUndone(t *testing.T) {
	f := newFolder(t)
	f.write(f.appending(100, 5000))
	before, serial, roots := f.file("store.db"), f.file("store.serial"), 2*os.Getpagesize()
	must(t, f.disk.Write(f.appending(3000, 3000)))
	f.close()
	after := f.file("store.db")
	rootBegins := 0
	for before[rootBegins] == after[rootBegins] {
		rootBegins++
	}
	for _, torn := range [][]byte{
		slices.Concat(before[:roots], after[roots:len(before)/2], before[len(before)/2:]),
		slices.Concat(before[:roots], after[roots:]),
		slices.Concat(after[:rootBegins+8], before[rootBegins+8:roots], after[roots:]),
	} {
		f.replace("store.db", torn)
		f.replace("store.serial", serial)
		f.replace("store.db.new", after[:100]) // as a crash during an earlier start leaves
		f.reopen()
		f.close()
	}
}

func TestAFullDiskFailsAWriteAndKeepsTheEarlierOnes(t *testing.T) {
	f := newFolder(t)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	lift := func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
	defer lift()
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	var err error
	for err == nil {
		u := f.appending(50_000)
		if err = f.disk.Write(u); err == nil {
			f.want.Apply(u)
		}
	}
	if lift(); len(f.want.Records) == 0 || !strings.Contains(err.Error(), "store.db") || !strings.Contains(err.Error(), syscall.EFBIG.Error()) {
		t.Errorf("after %d writes: %v", len(f.want.Records), err)
	}
	f.reopen()
	f.write(f.appending(20_000))
	f.reopen()
}

func TestDamageIsReportedOrHarmless(t *testing.T) {
	f := newFolder(t)
	for range 4 {
		f.write(f.appending(700, 30, 1500))
	}
	whole, reported := f.file("store.db"), 0
	try := func(what string, damaged []byte) {
		f.replace("store.db", damaged)
		got, err := (&Disk{path: f.disk.path, serial: f.disk.serial}).load()
		if errors.Is(err, ErrDamaged) {
			reported++
		} else if err != nil || !same(got, f.want) {
			t.Fatalf("%s: got %d of %d records, and the error %v", what, len(got.Records), len(f.want.Records), err)
		}
	}
	page := os.Getpagesize()
	for start := 0; start < len(whole); start += page {
		try(fmt.Sprint("cut at ", start), whole[:start])
		try(fmt.Sprint("zeros at ", start), slices.Concat(whole[:start], make([]byte, page), whole[start+page:]))
		// A page that is in use begins with its structure.
		for at := start; at < start+page && whole[start]+whole[start+8] != 0; at += 3 + (at-start)/4 {
			flipped := slices.Clone(whole)
			flipped[at] ^= 0xff
			try(fmt.Sprint("flip at ", at), flipped)
		}
	}
	if reported < 20 {
		t.Errorf("only %d kinds of damage were reported", reported)
	}
}

func TestOpenRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*folder){
		"give each its own folder": func(*folder) {},
		"holds 0 of the 1 writes": func(f *folder) {
			f.close()
			must(f.T, os.Remove(filepath.Join(f.dir, "store.db")))
		},
		"has format 2": func(f *folder) {
			f.disk.header.format = 2
			must(f.T, f.disk.db.Update(f.disk.putHeader))
			f.close()
		},
	} {
		f := newFolder(t)
		f.write(f.appending(10))
		spoil(f)
		if _, _, err := Open(f.dir, "store"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheLastNotesComeBack(t *testing.T) {
	f := newFolder(t)
	for _, notes := range []string{"the earlier notes", "notes"} {
		u := f.appending(10)
		u.Notes = []byte(notes)
		f.write(u)
	}
	f.reopen()
	f.close()
	got, err := Read(f.dir, "store")
	if err != nil || string(got.Notes) != "notes" {
		t.Errorf("got the notes %q and %v", got.Notes, err)
	}
}

func TestALogCanBeginAgain(t *testing.T) {
	f := newFolder(t)
	f.write(storage.Update{First: 7, From: 7, Records: [][]byte{{7}, {8}}})
	f.write(storage.Update{First: 1, From: 1, Records: [][]byte{{1}}})
	f.close()
	got, err := Read(f.dir, "store")
	if err != nil || got.First != 1 || len(got.Records) != 1 || got.Records[0][0] != 1 {
		t.Errorf("got %+v and %v", got, err)
	}
}
