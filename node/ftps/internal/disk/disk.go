// Package disk keeps a [storage.Image] in a folder, with bbolt. It is for processes
// that run by hand.
//
// Format 1 is two files. NAME.db has the buckets "head", with a header and the state,
// and "log", with the records by number. Each value ends in a checksum of itself and
// its key. NAME.serial holds the number of the last update that was synced. When its
// newest root page is bad, bbolt goes back one update without a word. That is right
// after a torn write, and the number tells that case from damage.
package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"

	"go.etcd.io/bbolt"

	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	format = 1
	// copyBytes bounds one transaction of a copy, which bbolt holds in memory.
	copyBytes = 16 << 20
)

// ErrDamaged says that a file does not hold what was written to it.
var ErrDamaged = errors.New("is damaged")

// ErrInUse says that another process has the folder open.
var ErrInUse = errors.New("give each its own folder")

var (
	headBucket, logBucket = []byte("head"), []byte("log")
	headerKey, stateKey   = []byte("header"), []byte("state")
)

type header struct {
	format int
	// serial counts the updates. The records are numbered from first up to end.
	serial, first, end int
	hasState           bool
	notes              []byte
}

func (h *header) Code(c *wire.Codec) {
	for _, number := range [...]*int{&h.format, &h.serial, &h.first, &h.end} {
		wire.Int(c, number)
	}
	c.Bool(&h.hasState)
	if c.More() {
		c.Slice(&h.notes, math.MaxInt)
	}
}

// A Disk is an open folder. One goroutine writes it at a time.
type Disk struct {
	path   string
	db     *bbolt.DB
	serial *os.File
	header header
}

// Open checks and returns what a folder holds under a name, and creates both if
// need be. It goes on in a new copy of the file, because the checksums cover the
// contents but not bbolt's own pages. So it needs room for that copy.
func Open(dir, name string) (*Disk, storage.Image, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, storage.Image{}, err
	}
	d, image, err := open(dir, name, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, image, err
	}
	if err := d.rewrite(image); err != nil {
		_ = d.Close() // the first error is the cause
		return nil, image, fmt.Errorf("cannot write a new copy of %s: %w", d.path, err)
	}
	return d, image, nil
}

// Read checks and returns what a folder holds under a name, and changes nothing.
func Read(dir, name string) (storage.Image, error) {
	d, image, err := open(dir, name, os.O_RDONLY)
	if err != nil {
		return image, err
	}
	return image, d.Close()
}

// open locks a folder and reads it.
func open(dir, name string, flags int) (_ *Disk, image storage.Image, err error) {
	stem := filepath.Join(dir, name)
	d := &Disk{path: stem + ".db", header: header{format: format}}
	if d.serial, err = os.OpenFile(stem+".serial", flags, 0o600); err != nil {
		return nil, image, err
	}
	defer func() {
		if err != nil {
			_ = d.Close() // the first error is the cause
		}
	}()
	if err := syscall.Flock(int(d.serial.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, image, fmt.Errorf("another %s is using %s: %w", name, dir, ErrInUse)
	} else if err != nil {
		return nil, image, fmt.Errorf("cannot lock %s: %w", d.serial.Name(), err)
	}
	if image, err = d.load(); err != nil {
		return nil, image, err
	}
	return d, image, nil
}

// Close releases the folder.
func (d *Disk) Close() (err error) {
	if d.db != nil {
		err = d.db.Close()
	}
	return errors.Join(err, d.serial.Close())
}

func checksum(key, value []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(key, table), table, value)
}

func seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, len(value)+crc32.Size), value...), checksum(key, value))
}

func unseal(key, sealed []byte) (value []byte, ok bool) {
	size := len(sealed) - crc32.Size
	if size < 0 || binary.BigEndian.Uint32(sealed[size:]) != checksum(key, sealed[:size]) {
		return nil, false
	}
	return slices.Clone(sealed[:size]), true
}

func number(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func (d *Disk) damaged(cause error) error { return fmt.Errorf("%s %w: %w", d.path, ErrDamaged, cause) }

func (d *Disk) load() (image storage.Image, err error) {
	// bbolt trusts its pages, so it meets a bad one with a panic or a bad address.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = d.damaged(fmt.Errorf("its pages do not fit together (%v)", cause))
		}
	}()
	db, err := bbolt.Open(d.path, 0, &bbolt.Options{ReadOnly: true})
	switch {
	case err == nil:
		defer db.Close()
		if err := db.View(func(tx *bbolt.Tx) (err error) { image, err = d.read(tx); return err }); err != nil {
			return image, err
		}
	case errors.Is(err, fs.ErrPermission):
		return image, err
	case !errors.Is(err, fs.ErrNotExist):
		return image, d.damaged(err)
	}
	// The number is not synced, so it may be old or torn. It is never too high.
	sealed, err := io.ReadAll(io.NewSectionReader(d.serial, 0, 8+crc32.Size))
	if synced, ok := unseal(nil, sealed); ok && len(synced) == 8 && int(binary.BigEndian.Uint64(synced)) > d.header.serial {
		return image, d.damaged(fmt.Errorf("it holds %d of the %d writes that were synced", d.header.serial, binary.BigEndian.Uint64(synced)))
	}
	return image, err
}

func (d *Disk) read(tx *bbolt.Tx) (image storage.Image, err error) {
	head, log := tx.Bucket(headBucket), tx.Bucket(logBucket)
	if head == nil {
		return image, d.damaged(errors.New("it has no header"))
	}
	encoded, ok := unseal(headerKey, head.Get(headerKey))
	if version, _ := binary.Uvarint(encoded); ok && version != format {
		return image, fmt.Errorf("%s has format %d, and this version of lossybench reads only format %d", d.path, version, format)
	}
	if !ok || log == nil || !new(wire.Coder).Decode(encoded, &d.header) {
		return image, d.damaged(errors.New("its header is wrong"))
	}
	if image.State, ok = unseal(stateKey, head.Get(stateKey)); ok != d.header.hasState {
		return image, d.damaged(errors.New("its state fails its checksum"))
	}
	image.First, image.Notes = d.header.first, d.header.notes
	for n := d.header.first; n < d.header.end; n++ {
		record, ok := unseal(number(n), log.Get(number(n)))
		if !ok {
			return image, d.damaged(fmt.Errorf("record %d is missing or fails its checksum", n))
		}
		image.Records = append(image.Records, record)
	}
	return image, nil
}

// rewrite replaces the file in one step, so a crash leaves the old one or the new.
func (d *Disk) rewrite(image storage.Image) (err error) {
	draft := d.path + ".new"
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer os.Remove(draft)
	options := bbolt.Options{NoSync: true, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType}
	if d.db, err = bbolt.Open(draft, 0o600, &options); err != nil {
		return err
	}
	d.header.first, d.header.end = image.First, image.First
	for rest, more := image.Records, true; more; more = len(rest) > 0 {
		count := 0
		for size := 0; count < len(rest) && size < copyBytes; count++ {
			size += len(rest[count])
		}
		if err := d.commit(storage.Update{State: image.State, First: image.First, From: d.header.end, Records: rest[:count], Notes: image.Notes}, d.header.serial); err != nil {
			return err
		}
		rest = rest[count:]
	}
	// bbolt falls back on the root page before the last, which must not hold a partial copy.
	if err := d.db.Update(d.putHeader); err != nil {
		return err
	}
	d.db.NoSync = false
	if err := d.db.Sync(); err != nil {
		return err
	}
	if err := os.Rename(draft, d.path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(d.path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Write returns once a crash can no longer undo the update. After an error the file
// holds all earlier updates, and the disk must not be written again.
func (d *Disk) Write(u storage.Update) error {
	err := d.commit(u, d.header.serial+1)
	if err == nil {
		_, err = d.serial.WriteAt(seal(nil, number(d.header.serial)), 0)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err // the open file still has the name of its draft
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", d.path, err)
	}
	return nil
}

func (d *Disk) commit(u storage.Update, serial int) error {
	old := d.header
	d.header = header{format, serial, u.First, u.From + len(u.Records), old.hasState || len(u.State) > 0, u.Notes}
	return d.db.Update(func(tx *bbolt.Tx) error {
		head, headErr := tx.CreateBucketIfNotExists(headBucket)
		log, logErr := tx.CreateBucketIfNotExists(logBucket)
		if err := errors.Join(headErr, logErr); err != nil {
			return err
		}
		log.FillPercent = 1 // records only come at the end
		err := errors.Join(remove(log, old.first, min(u.First, old.end)), remove(log, max(d.header.end, old.first), old.end))
		for i, record := range u.Records {
			err = errors.Join(err, put(log, number(u.From+i), record))
		}
		if len(u.State) > 0 {
			err = errors.Join(err, put(head, stateKey, u.State))
		}
		return errors.Join(err, d.putHeader(tx))
	})
}

func (d *Disk) putHeader(tx *bbolt.Tx) error {
	return put(tx.Bucket(headBucket), headerKey, new(wire.Coder).Encode(nil, &d.header))
}

func put(b *bbolt.Bucket, key, value []byte) error { return b.Put(key, seal(key, value)) }

func remove(log *bbolt.Bucket, from, to int) error {
	for n := from; n < to; n++ {
		if err := log.Delete(number(n)); err != nil {
			return err
		}
	}
	return nil
}
