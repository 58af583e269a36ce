package wirelog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// origin is the date that captures give to a trial's start, so that their time of day
// is the trace's time. Zero will not do: set-up comes earlier, and pcap has no sign.
var origin = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// AlignPcap moves the times in the fabric's capture, so that they count from started.
func AlignPcap(path string, started time.Time) error {
	const fileHeader, packetHeader = 24, 16
	return rewrite(path, func(in *bufio.Reader, out *bufio.Writer) error {
		_, err := io.CopyN(out, in, fileHeader)
		for fields, header := binary.LittleEndian, make([]byte, packetHeader); err == nil; {
			if _, err = io.ReadFull(in, header); err != nil {
				break
			}
			at := origin.Add(time.Unix(int64(fields.Uint32(header)), int64(fields.Uint32(header[4:]))).Sub(started))
			fields.PutUint32(header, uint32(at.Unix()))
			fields.PutUint32(header[4:], uint32(at.Nanosecond()))
			_, _ = out.Write(header) // Flush reports it.
			_, err = io.CopyN(out, in, int64(fields.Uint32(header[8:])))
		}
		return err
	})
}

// AlignQlogs does the same to each qlog in a folder.
func AlignQlogs(dir string, started time.Time) error {
	entries, err := os.ReadDir(dir)
	reference := regexp.MustCompile(`"wall_clock_time":"([^"]+)"`)
	for _, entry := range entries {
		err = errors.Join(err, rewrite(filepath.Join(dir, entry.Name()), func(in *bufio.Reader, out *bufio.Writer) error {
			return alignQlog(in, out, reference, started)
		}))
	}
	return err
}

// alignQlog reads a record a line. A node that was killed may have left any part of one.
func alignQlog(in *bufio.Reader, out *bufio.Writer, reference *regexp.Regexp, started time.Time) error {
	const eventStart = "\x1e" + `{"time":`
	header, err := in.ReadBytes('\n')
	found := reference.FindSubmatch(header)
	if found == nil {
		_, _ = out.Write(header) // Flush reports it, here and below.
		_, err = in.WriteTo(out)
		return err
	}
	opened, parseErr := time.Parse(time.RFC3339Nano, string(found[1]))
	if parseErr != nil {
		return parseErr
	}
	_, _ = out.Write(bytes.Replace(header, found[1], []byte(origin.Format(time.RFC3339)), 1))
	shift := float64(opened.Sub(started)) / float64(time.Millisecond)
	for err == nil {
		var line []byte
		line, err = in.ReadBytes('\n')
		number, rest, whole := bytes.Cut(bytes.TrimPrefix(line, []byte(eventStart)), []byte(","))
		if at, parseErr := strconv.ParseFloat(string(number), 64); whole && parseErr == nil {
			line = fmt.Appendf(nil, "%s%.6f,%s", eventStart, at+shift, rest)
		}
		_, _ = out.Write(line)
	}
	return err
}

// rewrite replaces a file only with a whole copy. The edit may end with io.EOF.
func rewrite(path string, edit func(*bufio.Reader, *bufio.Writer) error) error {
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.Create(path + ".tmp")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(copied)
	if err = edit(bufio.NewReader(source), out); errors.Is(err, io.EOF) {
		err = nil
	}
	if err = errors.Join(err, out.Flush(), copied.Close()); err != nil {
		return fmt.Errorf("moving %s to the trial's time origin: %w", path, errors.Join(err, os.Remove(copied.Name())))
	}
	return os.Rename(copied.Name(), path)
}
